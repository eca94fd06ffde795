package preflight

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestADeadGateGoesAtTheHopThatDropsIt(t *testing.T) {
	in := onPath("1.31.4 1.32.3 1.33.4 1.34.3")
	silent(t, in, "removed-gate")
	configure(t, in, cluster.APIServer, "feature-gates", "PodDisruptionConditions=true,UserNamespacesSupport=true")
	in.Facts.Config.Text = "# ask before changing\n" + in.Facts.Config.Text + "fromTheFuture: [1]\n"
	fires(t, in, "removed-gate", cluster.Blocker, "v1.34.3", "kube-apiserver/PodDisruptionConditions", "kubeadm-config")

	if repairs := Repairs(in, in.Route[2]); len(repairs) > 0 {
		t.Errorf("nobody asked for %+v", repairs)
	}
	in.Options.Fix = []string{"removed-gate"}
	if repairs := Repairs(in, in.Route[1]); len(repairs) > 0 {
		t.Errorf("too early for %+v", repairs)
	}
	repair := repaired(t, in, "removed-gate")[0]
	holds(t, repair.After, "# ask before changing\n", "fromTheFuture: [1]\n", "value: UserNamespacesSupport=true\n")
	if strings.Count(repair.Diff, "\n-") != 1 {
		t.Errorf("more than one line changes:\n%s", repair.Diff)
	}
	silent(t, in, "manifest-drift") // the manifests still have the gate
}

func TestGatesAreFoundWhereverTheyAreSet(t *testing.T) {
	in := onPath("1.32.3 1.33.4")
	in.Facts.KubeProxy = &cluster.Addon{Name: "kube-proxy", Image: "registry.k8s.io/kube-proxy:v1.32.3"}
	const gates = "featureGates:\n  CPUManager: true\n  NodeSwap: true\n"
	in.Facts.Config.Text += "featureGates:\n  EtcdLearnerMode: true\n"
	in.Facts.Survey.KubeletConfig += gates
	in.Facts.Survey.KubeProxyConfig = "featureGates:\n  KubeProxyDrainingTerminatingNodes: true\n"
	surveyOf(in, "w1").KubeletConfig.Text += gates
	surveyOf(in, "w2").KubeletConfig = cluster.File{Path: "/etc/kubernetes/kubelet-config.yaml", Text: surveyOf(in, "w1").KubeletConfig.Text}
	fileOn(surveyOf(in, "w1"), "/etc/default/kubelet").Text = "KUBELET_EXTRA_ARGS=--feature-gates=SidecarContainers=false --v=2\n"
	fileOn(surveyOf(in, "cp1"), cluster.DefaultPatchesDir+"/kube-scheduler+json.json").Text =
		`[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--feature-gates=AppArmor=true"}]`
	fires(t, in, "removed-gate", cluster.Blocker, "kubeadm/EtcdLearnerMode", "kubelet/CPUManager", "kube-proxy/KubeProxyDraining",
		"locks the feature gate SidecarContainers", "kube-scheduler/AppArmor")
	if repairs := repaired(t, in, "removed-gate"); len(repairs) != 6 {
		t.Errorf("want three ConfigMaps and three files, got %+v", repairs)
	}
	holds(t, in.Facts.Survey.KubeletConfig, "NodeSwap: true")
	holds(t, fileOn(surveyOf(in, "w1"), "/etc/default/kubelet").Text, "KUBELET_EXTRA_ARGS=--v=2\n")
	silent(t, in, "kubelet-drift")
	silent(t, in, cluster.FindingNotChecked)
}

func TestKubeadmIsLeftToRemoveItsOwnFlags(t *testing.T) {
	silent(t, onPath("1.25.3 1.26.15 1.27.16"), "removed-flag")
	in := onPath("1.34.3 1.35.9")
	silent(t, in, "removed-flag")
	fileOn(surveyOf(in, "w1"), "/etc/default/kubelet").Text = `KUBELET_EXTRA_ARGS="--v=2 --pod-infra-container-image=r.example/pause:3.9"`
	fires(t, in, "removed-flag", cluster.Blocker, "w1", "/etc/default/kubelet")
	repaired(t, in, "removed-flag")

	in = onPath("1.35.9 1.36.4") // this node missed kubeadm 1.35
	fileOn(surveyOf(in, "w1"), cluster.KubeadmFlagsFile).Text = `KUBELET_KUBEADM_ARGS="--pod-infra-container-image=pause --v=2"`
	fires(t, in, "removed-flag", cluster.Blocker, "kubeadm-flags.env")
}

func TestEncryptionIsRenamedAndNeverRemoved(t *testing.T) {
	in := onPath("1.23.6 1.24.3")
	configure(t, in, cluster.APIServer, "experimental-encryption-provider-config", "/etc/kubernetes/pki/enc.yaml")
	repaired(t, in, "removed-flag")
	holds(t, in.Facts.Config.Text, "    encryption-provider-config: /etc/kubernetes/pki/enc.yaml\n")
	silent(t, in, "manifest-drift")

	in = onPath("1.23.6 1.24.3")
	addFlag(t, in, cluster.APIServer, "--experimental-encryption-provider-config=/etc/kubernetes/pki/enc.yaml")
	fires(t, in, "manifest-drift", cluster.Blocker, "Secrets would be unreadable")
	repaired(t, in, "manifest-drift")
	holds(t, in.Facts.Config.Text, "    encryption-provider-config: /etc/kubernetes/pki/enc.yaml\n")
}

func TestAFlagWhoseJobMustMoveHasNoRepair(t *testing.T) {
	in := onPath("1.22.4 1.23.6")
	in.Options.Fix = []string{"removed-flag"}
	configure(t, in, cluster.Scheduler, "policy-config-file", "/policy.json")
	if f := fires(t, in, "removed-flag", cluster.Blocker, "KubeSchedulerConfiguration"); !f.Blocks() || len(Repairs(in, in.Route[0])) > 0 {
		t.Errorf("it was repaired: %+v", f)
	}
}

func TestARemovedPluginLeavesTheOthers(t *testing.T) {
	in := onPath("1.24.3 1.25.3")
	silent(t, in, "removed-admission-plugin")
	configure(t, in, cluster.APIServer, "enable-admission-plugins", "NodeRestriction,PodSecurityPolicy")
	fires(t, in, "removed-admission-plugin", cluster.Blocker, "PodSecurityPolicy")
	repaired(t, in, "removed-admission-plugin")
	holds(t, in.Facts.Config.Text, "enable-admission-plugins: NodeRestriction\n")
}

func TestADeadGateInAManifestIsNotAdopted(t *testing.T) {
	for path, severity := range map[string]cluster.Severity{"1.33.4 1.34.3": cluster.Info, "1.32.3 1.33.4 1.34.3": cluster.Blocker} {
		in := onPath(path)
		silent(t, in, "removed-setting-dropped")
		addFlag(t, in, cluster.APIServer, "--feature-gates=PodDisruptionConditions=true,UserNamespacesSupport=true")
		fires(t, in, "removed-setting-dropped", severity, "PodDisruptionConditions")
		repaired(t, in, "manifest-drift")
		holds(t, in.Facts.Config.Text, "value: UserNamespacesSupport=true\n")
		silent(t, in, "removed-gate")
	}
}
