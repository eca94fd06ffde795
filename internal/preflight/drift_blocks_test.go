package preflight

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// blocks wants the finding to stop a run until it is accepted.
func blocks(t *testing.T, in Input, id string, texts ...string) cluster.Finding {
	t.Helper()
	f := fires(t, in, id, cluster.Blocker, texts...)
	in.Options.Ignore = []string{id}
	if !f.Blocks() || fires(t, in, id, cluster.Blocker).Blocks() {
		t.Errorf("it should block until it is accepted: %+v", f)
	}
	return f
}

func TestAnyAddedFlagBlocksUntilItIsKept(t *testing.T) {
	for _, flag := range []string{"--service-node-port-range=80-32767", "--runtime-config=api/all=true", "--tls-min-version=VersionTLS13"} {
		in := onPath("1.33.4 1.34.3")
		addFlag(t, in, cluster.APIServer, flag)
		blocks(t, in, "manifest-drift", flag)
		repaired(t, in, "manifest-drift")
	}
}

func TestARemovedFlagBlocks(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	editManifests(t, in, cluster.APIServer, "    - --enable-bootstrap-token-auth=true\n", "")
	if f := blocks(t, in, "manifest-drift", "+ --enable-bootstrap-token-auth=true", "cannot leave a flag out of only one manifest"); f.Repair != "" {
		t.Errorf("got %+v", f)
	}
	silent(t, in, "config-pending")

	in = onPath("1.33.4 1.34.3")
	configure(t, in, cluster.APIServer, "profiling", "false")
	editManifests(t, in, cluster.APIServer, "    - --profiling=false\n", "", "cp2")
	blocks(t, in, "manifest-drift", "cp2", "kube-apiserver/profiling")

	in = onPath("1.33.4 1.34.3")
	editManifests(t, in, cluster.APIServer, "--authorization-mode=Node,RBAC", "--authorization-config=/etc/kubernetes/pki/authz.yaml")
	repaired(t, in, "manifest-drift")
}

func TestAnyOtherEditToAManifestBlocksUntilItIsKept(t *testing.T) {
	for name, edit := range map[string][2]string{
		"resources":        {"cpu: 250m", "cpu: \"2\""},
		"no request":       {"    resources:\n      requests:\n        cpu: 250m\n", ""},
		"readiness":        {"periodSeconds: 1\n", "periodSeconds: 5\n"},
		"startup":          {"failureThreshold: 24", "failureThreshold: 90"},
		"probe path":       {"path: /livez", "path: /livez?exclude=etcd"},
		"no liveness":      {"    livenessProbe:", "    formerProbe:"},
		"pull policy":      {"IfNotPresent", "Never"},
		"priority":         {"priority: 2000001000", "priority: 5"},
		"seccomp":          {"type: RuntimeDefault", "type: Unconfined"},
		"security context": {"    image: ", "    securityContext: {readOnlyRootFilesystem: true}\n    image: "},
		"port":             {"    image: ", "    ports: [{name: https, containerPort: 6443}]\n    image: "},
		"writable volume":  {"name: k8s-certs\n      readOnly: true\n", "name: k8s-certs\n"},
		"no volume":        {"    - mountPath: /etc/ssl/certs\n      name: ca-certs\n      readOnly: true\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			in := onPath("1.33.4 1.34.3")
			editManifests(t, in, cluster.APIServer, edit[0], edit[1], "cp2")
			blocks(t, in, "manifest-drift", "cp2")
			repaired(t, in, "manifest-drift")
		})
	}
}

func TestAnyKubeletFieldBlocksUntilItIsKept(t *testing.T) {
	for field, edit := range map[string][2]string{
		"maxPods":            {"kind:", "maxPods: 250\nkind:"},
		"clusterDNS":         {"10.96.0.10", "169.254.20.10"},
		"systemReserved.cpu": {"kind:", "systemReserved: {cpu: 500m}\nkind:"},
		"resolvConf":         {"kind:", "resolvConf: \"\"\nkind:"},
		"rotateCertificates": {"rotateCertificates: true\n", ""},
		"imageGCHigh":        {"imageGCHighThresholdPercent: 100\n", ""},
	} {
		t.Run(field, func(t *testing.T) {
			in := onPath("1.33.4 1.34.3")
			config := &surveyOf(in, "w1").KubeletConfig
			config.Text = replaced(t, config.Text, edit[0], edit[1])
			blocks(t, in, "kubelet-drift", "w1", field)
			repaired(t, in, "kubelet-drift")
		})
	}
}

func TestTheKubeletsDNSIsComparedWhereTheConfigMapIsSilent(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	in.Facts.Survey.KubeletConfig = replaced(t, in.Facts.Survey.KubeletConfig, "clusterDNS:\n- 10.96.0.10\nclusterDomain: cluster.local\n", "")
	silent(t, in, "kubelet-drift")
	config := &surveyOf(in, "w1").KubeletConfig
	config.Text = strings.Replace(config.Text, "10.96.0.10", "169.254.20.10", 1)
	blocks(t, in, "kubelet-drift", "169.254.20.10")
}

func TestASettingThatAllOldKubeletsShareGoesToTheConfigMap(t *testing.T) {
	in := onPath("1.23.6 1.24.3")
	for _, host := range in.Facts.Hosts {
		host.Survey.KubeletConfig.Text += "maxPods: 250\n"
	}
	blocks(t, in, "kubelet-drift")
	repaired(t, in, "kubelet-drift")
	holds(t, in.Facts.Survey.KubeletConfig, "maxPods: 250\n", "rotateCertificates: true\n")
}

func TestAnImageFromAnotherRepositoryBlocks(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	editManifests(t, in, cluster.EtcdPod, "image: registry.k8s.io", "image: r.example/db", "cp1")
	if f := blocks(t, in, "image-drift", "r.example/db"); f.Repair != "" {
		t.Errorf("the other members would move too: %+v", f)
	}
	editManifests(t, in, cluster.EtcdPod, "image: registry.k8s.io", "image: r.example/db", "cp2", "cp3")
	repaired(t, in, "image-drift")

	in = onPath("1.33.4 1.34.3")
	for _, component := range cluster.Components() {
		editManifests(t, in, component, "image: registry.k8s.io", "image: r.example/k8s")
	}
	repaired(t, in, "image-drift")
	holds(t, in.Facts.Config.Text, "\nimageRepository: r.example/k8s\n")
}

func TestAProxyThatTheAPIServerLacksBlocksUntilItIsKept(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	editManifests(t, in, cluster.ControllerManager, "    image: ",
		"    env:\n    - {name: HTTPS_PROXY, value: 'http://p:3128'}\n    image: ")
	blocks(t, in, "manifest-drift", "HTTPS_PROXY")
	repaired(t, in, "manifest-drift")
}

func TestAnotherProgramInAManifestBlocks(t *testing.T) {
	in := onPath("1.33.4 1.34.3")
	editManifests(t, in, cluster.Scheduler, "    - kube-scheduler\n", "    - /go-runner\n    - kube-scheduler\n")
	blocks(t, in, "manifest-drift", "/go-runner", "cannot keep another program")
}

func TestASocketThatKubeadmWouldChangeBackBlocks(t *testing.T) {
	in := onPath("1.34.3 1.35.9")
	delete(nodeNamed(in, "w1").Annotations, criSocketAnnotation)
	survey := surveyOf(in, "w1")
	survey.InstanceConfig.Text = "containerRuntimeEndpoint: unix:///var/run/containerd/containerd.sock\n"
	silent(t, in, "cri-socket")
	survey.KubeletConfig.Text = replaced(t, survey.KubeletConfig.Text, "containerd/containerd.sock", "crio/crio.sock")
	blocks(t, in, "cri-socket", "crio.sock", cluster.InstanceConfigFile)
}
