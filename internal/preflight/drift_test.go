package preflight

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

func noDrift(t *testing.T, in Input) {
	t.Helper()
	for _, f := range Run(in) {
		if strings.Contains(f.ID, "drift") || strings.HasPrefix(f.ID, "removed-") ||
			f.ID == "config-pending" || f.ID == "etcd-data-dir" || f.ID == cluster.FindingNotChecked {
			t.Errorf("want no drift, got %+v", f)
		}
	}
}

func TestWhatKubeadmWroteIsNoDrift(t *testing.T) {
	for minor := 19; minor <= route.NewestKnownMinor(); minor++ {
		in := onPath(fmt.Sprintf("1.%d.3 1.%d.3", minor, minor+1))
		if minor == 19 {
			editManifests(t, in, cluster.APIServer, "    - --service-account-issuer=https://kubernetes.default.svc.cluster.local\n", "")
			editManifests(t, in, cluster.APIServer, "    - --service-account-signing-key-file=/etc/kubernetes/pki/sa.key\n", "")
			addFlag(t, in, cluster.ControllerManager, "--node-cidr-mask-size=24")
		}
		addFlag(t, in, cluster.EtcdPod, "--initial-cluster-state=existing", "cp2", "cp3")
		for _, component := range cluster.VersionedComponents() {
			editManifests(t, in, component, "    image: ", "    env:\n    - {name: HTTPS_PROXY, value: 'http://p:3128'}\n    image: ")
		}
		surveyOf(in, "w1").KubeletConfig.Text += "resolvConf: /run/systemd/resolve/resolv.conf\n"
		noDrift(t, in)

		// In the middle of the hop, the ConfigMaps and one control plane are new.
		next := kubeadmsFiles(in.Route[0].Kubernetes)
		in.Facts.Config, _ = cluster.ParseKubeadmConfig(next["ClusterConfiguration"])
		in.Facts.Survey.KubeletConfig, surveyOf(in, "cp1").KubeletConfig.Text = next["kubelet"], next["kubelet"]
		addManifests(nodeNamed(in, "cp1"), 0, next)
		noDrift(t, in)
	}
}

func encryptByHand(t *testing.T, in Input, nodes ...string) {
	t.Helper()
	addFlag(t, in, cluster.APIServer, "--encryption-provider-config=/etc/kubernetes/enc/enc.yaml", nodes...)
	addMount(t, in, cluster.APIServer, "enc", "/etc/kubernetes/enc", nodes...)
	addFlag(t, in, cluster.APIServer, "--oidc-issuer-url=https://id.example", nodes...)
	addFlag(t, in, cluster.APIServer, "--oidc-client-id=007", nodes...)
}

func TestEncryptionAndOIDCAreAdoptedWithADeadGateRemoved(t *testing.T) {
	for _, scenario := range []struct{ path, gate, adopted string }{
		{"1.24.3 1.25.3", "TTLAfterFinished", `    oidc-client-id: "007"`},
		{"1.33.4 1.34.3", "PodDisruptionConditions", "  - name: oidc-client-id\n    value: \"007\""},
	} {
		in := onPath(scenario.path)
		encryptByHand(t, in)
		configure(t, in, cluster.Scheduler, "feature-gates", scenario.gate+"=true")
		fires(t, in, "manifest-drift", cluster.Blocker, "Secrets would be unreadable", "- --oidc-issuer-url=https://id.example", "extraVolumes:", "cp3")
		if repairs := repaired(t, in, "manifest-drift", "removed-gate"); len(repairs) != 1 || len(repairs[0].Findings) != 2 {
			t.Fatalf("want one edit of kubeadm-config for both, got %+v", repairs)
		}
		holds(t, in.Facts.Config.Text, scenario.adopted, "hostPath: /etc/kubernetes/enc\n", "readOnly: true", "pathType: Directory\n")
		lacks(t, in.Facts.Config.Text, scenario.gate)
		silent(t, in, "config-pending")
	}
}

func TestRepairsConvergeAfterAnInterruption(t *testing.T) {
	cause := func() Input {
		in := onPath("1.33.4 1.34.3")
		in.Options.Fix = []string{"manifest-drift"}
		encryptByHand(t, in, "cp1", "cp2")
		addFlag(t, in, cluster.APIServer, "--audit-log-maxage=7")
		editManifests(t, in, cluster.Scheduler, "--bind-address=127.0.0.1", "--bind-address=0.0.0.0", "cp3")
		editManifests(t, in, cluster.EtcdPod, "cpu: 100m", "cpu: 500m", "cp2")
		editManifests(t, in, cluster.APIServer, "name: k8s-certs\n      readOnly: true\n", "name: k8s-certs\n", "cp3")
		return in
	}
	in := cause()
	all := Repairs(in, in.Route[0])
	for done := range len(all) {
		in := cause()
		carryOut(t, in, all[:done]...)
		if rest := repaired(t, in, "manifest-drift"); len(rest) != len(all)-done {
			t.Errorf("after %d of %d repairs, %d are left", done, len(all), len(rest))
		}
		noDrift(t, in)
		holds(t, in.Facts.Config.Text, "audit-log-maxage")
		lacks(t, in.Facts.Config.Text, "oidc", "0.0.0.0")
		holds(t, fileOn(surveyOf(in, "cp2"), "/etc/kubernetes/patches/kube-apiserver_kubehop+json.yaml").Text, "value: --oidc-client-id=007")
	}
}

func TestOtherEditsAreKeptInAPatch(t *testing.T) {
	in := healthyOf(1, 0, "1.33.4", "1.34.3")
	addFlag(t, in, cluster.APIServer, "--webhook-password=hunter2")
	addFlag(t, in, cluster.APIServer, "--bind-address=192.0.2.11")
	editManifests(t, in, cluster.APIServer, "    image: ", "    env:\n    - {name: VAULT, value: hunter2}\n    image: ")
	editManifests(t, in, cluster.APIServer, "failureThreshold: 8", "failureThreshold: 20")
	f := fires(t, in, "manifest-drift", cluster.Blocker, "failureThreshold: 20", "VAULT", "--webhook-password=<hidden>")
	lacks(t, fmt.Sprint(f), "hunter2")
	for _, repair := range repaired(t, in, "manifest-drift") {
		lacks(t, repair.Diff+repair.Summary, "hunter2")
	}
	lacks(t, in.Facts.Config.Text, "192.0.2.11") // it would be wrong on the next control plane
	holds(t, in.Facts.Config.Text, "hunter2")

	editManifests(t, in, cluster.APIServer, "  hostNetwork:", "  - {name: kms, image: r.example/kms:1}\n  hostNetwork:")
	fires(t, in, "manifest-drift", cluster.Blocker, "r.example/kms:1")
	holds(t, repaired(t, in, "manifest-drift")[0].After, "---\nspec:\n  containers:\n  - name: kube-apiserver\n  - image: r.example/kms:1")
}

func TestAListThatDiffersBetweenControlPlanesHasNoRepair(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	in.Options.Fix = []string{"manifest-drift"}
	editManifests(t, in, cluster.APIServer, "Node,RBAC", "Node,RBAC,Webhook", "cp2")
	if f := fires(t, in, "manifest-drift", cluster.Blocker, "+ --authorization-mode=Node,RBAC\n"); !f.Blocks() {
		t.Errorf("an appended mode would be a duplicate: %+v", f)
	}
}

func TestAManifestLostInACrashMakesNoDriftInTheOthers(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	delete(nodeNamed(in, "cp1").Host.Manifests, cluster.APIServer)
	silent(t, in, "manifest-drift")
	unchecked(t, in, "manifest-drift", cluster.Blocker, "etcd.yaml")
}

func TestAnAcceptedEditIsNotAdopted(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	encryptByHand(t, in)
	in.Options.Fix, in.Options.Ignore = []string{"manifest-drift"}, []string{"manifest-drift:kube-apiserver/oidc-client-id"}
	after := Repairs(in, in.Route[0])[0].After
	holds(t, after, "encryption-provider-config")
	lacks(t, after, "oidc-client-id")
}

func TestARestoredEtcdKeepsItsDirectory(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	editManifests(t, in, cluster.EtcdPod, "path: /var/lib/etcd\n", "path: /var/lib/etcd-restored\n", "cp1")
	if f := fires(t, in, "etcd-data-dir", cluster.Blocker, "/var/lib/etcd-restored"); f.Repair != "" {
		t.Errorf("the others would lose their data: %+v", f)
	}
	editManifests(t, in, cluster.EtcdPod, "path: /var/lib/etcd\n", "path: /var/lib/etcd-restored\n", "cp2", "cp3")
	repaired(t, in, "etcd-data-dir")
	noDrift(t, in)
}

func TestAStrayManifestIsMovedAside(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	survey := surveyOf(in, "cp2")
	vip := cluster.File{Path: cluster.ManifestDir + "/kube-vip.yaml", Text: "metadata: {name: vip}\nspec: {containers: [{name: vip}]}"}
	survey.OtherManifests = []cluster.File{vip, {Path: cluster.ManifestDir + "/README", Text: "hands off"}}
	silent(t, in, "stray-manifest")
	survey.OtherManifests = append(survey.OtherManifests,
		cluster.File{Path: cluster.ManifestDir + "/a.bak", Text: nodeNamed(in, "cp2").Host.Manifests[cluster.APIServer]})
	fires(t, in, "stray-manifest", cluster.Blocker, "a.bak", "kube-apiserver.yaml")
	repaired(t, in, "stray-manifest")
	survey.OtherManifests = []cluster.File{{Path: cluster.ManifestDir + "/0-old-kube-vip.yaml", Text: vip.Text}, vip}
	if f := fires(t, in, "stray-manifest", cluster.Warning, "mv /etc/kubernetes/manifests/0-old-kube-vip.yaml"); f.Repair != "" {
		t.Errorf("either might be the copy: %+v", f)
	}
	survey.OtherManifests = []cluster.File{{Path: cluster.ManifestDir + "/kube-vip.bak", Text: vip.Text}, vip}
	if moved := repaired(t, in, "stray-manifest")[0].Path; moved != cluster.ManifestDir+"/kube-vip.bak" {
		t.Errorf("%s was moved", moved)
	}
}

func TestOnlyAnExactCopyOfAManifestIsMovedAsideWithoutLoss(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	original := nodeNamed(in, "cp2").Host.Manifests[cluster.APIServer]
	edited := strings.Replace(original, "--secure-port=6443", "--encryption-provider-config=/etc/kubernetes/keys.yaml", 1)
	if edited == original {
		t.Fatal("the copy was not edited")
	}
	for text, lossless := range map[string]bool{original: true, edited: false} {
		surveyOf(in, "cp2").OtherManifests = []cluster.File{{Path: cluster.ManifestDir + "/kube-apiserver.yaml.new", Text: text}}
		f := fires(t, in, "stray-manifest", cluster.Blocker, "kube-apiserver.yaml.new")
		if f.Repair == "" || f.RepairLoses == "" || f.RepairIsLossless() != lossless {
			t.Errorf("want lossless=%v, but the repair %q loses %q", lossless, f.Repair, f.RepairLoses)
		}
	}
}

func TestEditsThatGuardTheClusterBlock(t *testing.T) {
	for _, flag := range []string{"--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt", "--disable-admission-plugins=ServiceAccount"} {
		in := onPath("1.33.4 1.34.3")
		addFlag(t, in, cluster.APIServer, flag)
		fires(t, in, "manifest-drift", cluster.Blocker, flag)
	}
	in := onPath("1.33.4 1.34.3")
	editManifests(t, in, cluster.APIServer, "    readinessProbe:\n      failureThreshold: 3\n      httpGet:",
		"    readinessProbe:\n      failureThreshold: 3\n      tcpSocket:")
	fires(t, in, "manifest-drift", cluster.Blocker, "tcpSocket")
}

func TestOneKubeletsSettingsAreKeptInAPatch(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	config := &surveyOf(in, "w1").KubeletConfig
	config.Text = replaced(t, config.Text, "nodefs.available: 0%", "nodefs.available: 5%") + "maxPods: 250\n"
	fires(t, in, "kubelet-drift", cluster.Blocker, "w1", "- maxPods: 250", `+ evictionHard.nodefs.available: "0%"`)
	spared := in
	spared.Options = cluster.Options{Fix: []string{"kubelet-drift"}, Ignore: []string{"kubelet-drift:evictionHard.nodefs.available"}}
	if repairs := Repairs(spared, in.Route[0]); len(repairs) != 1 || repairs[0].After != "maxPods: 250\n" {
		t.Errorf("with one setting given up, got %+v", repairs)
	}
	if repair := repaired(t, in, "kubelet-drift")[0]; repair.After != "evictionHard:\n  nodefs.available: 5%\nmaxPods: 250\n" || repair.Node != "w1" {
		t.Errorf("got %+v", repair)
	}
	config.Text += "failSwapOn: false\n"
	fires(t, in, "kubelet-drift", cluster.Blocker, "failSwapOn")

	in = onPath("1.23.6 1.24.3")
	surveyOf(in, "w1").KubeletConfig.Text += "maxPods: 250\n"
	if f := fires(t, in, "kubelet-drift", cluster.Blocker); f.Repair != "" {
		t.Errorf("kubeadm 1.24 cannot patch a kubelet: %+v", f)
	}
}

func TestOtherDrift(t *testing.T) {
	const path = "1.33.4 1.34.3"
	runScenarios(t,
		scenario{"config-pending", cluster.Warning, path, func(in Input) {
			in.Facts.Config.Text = replaced(t, in.Facts.Config.Text, "scheduler: {}", "scheduler: {extraArgs: [{name: config, value: /s.yaml}]}")
		}, []string{"+ --config=/s.yaml"}},
		scenario{"image-drift", cluster.Blocker, path, func(in Input) {
			editManifests(t, in, cluster.Scheduler, "image: registry.k8s.io", "image: r.example/k8s", "cp3")
		}, []string{"cp3", "r.example/k8s"}},
	)
}

func TestEditsToCoreDNSAreShownAsAPatch(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	in.Facts.CoreDNS, in.Facts.Corefile = &cluster.Addon{Name: "coredns", Image: "registry.k8s.io/coredns/coredns:v1.12.0"}, ".:53 {\n errors\n}\n"
	deploy := func(memory, more string) {
		in.Facts.Survey.CoreDNS = &appsv1.Deployment{}
		if err := yaml.Unmarshal([]byte(`
metadata: {name: coredns}
spec:
  template:
    spec:
      nodeSelector: {kubernetes.io/os: linux`+more+`}
      tolerations: [{key: CriticalAddonsOnly}, {key: node-role.kubernetes.io/control-plane}]
      affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100}]}}
      volumes: [{name: config-volume}]
      containers:
      - name: coredns
        args: [-conf, /etc/coredns/Corefile]
        resources: {limits: {memory: `+memory+`}, requests: {cpu: 100m, memory: 70Mi}}
        volumeMounts: [{name: config-volume}]`), in.Facts.Survey.CoreDNS); err != nil {
			t.Fatal(err)
		}
	}
	deploy("170Mi", "")
	noDrift(t, in)
	deploy("1Gi", ", pool: infra")
	f := fires(t, in, "addon-drift", cluster.Blocker, "deployment/coredns", "memory: 1Gi", "pool: infra", "corednsdeployment_kubehop")
	lacks(t, f.Detail, "70Mi", "linux")
	in.Facts.ControlPlanes()[0].Host.PatchesDir = "/opt/patches"
	fires(t, in, "addon-drift", cluster.Blocker, "/opt/patches/corednsdeployment_kubehop")
}
