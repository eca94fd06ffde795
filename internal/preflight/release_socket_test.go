package preflight

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

const ownSocket = "unix:///run/own/containerd.sock"

// withOwnSocket gives w1 a socket that only its annotation and its config.yaml name.
func withOwnSocket(path string) Input {
	in := onPath(path)
	node, survey := nodeNamed(in, "w1"), surveyOf(in, "w1")
	node.Annotations[criSocketAnnotation] = ownSocket
	node.Host.KubeletArgs = slices.DeleteFunc(node.Host.KubeletArgs, func(arg string) bool { return strings.Contains(arg, socketFlag) })
	fileOn(survey, cluster.KubeadmFlagsFile).Text = "KUBELET_KUBEADM_ARGS=\"--hostname-override=w1\"\n"
	lines := slices.DeleteFunc(strings.SplitAfter(survey.KubeletConfig.Text, "\n"), func(line string) bool { return strings.HasPrefix(line, socketField) })
	survey.KubeletConfig.Text = strings.Join(lines, "") + socketLine(ownSocket)
	survey.NoDefaultSocket = true
	return in
}

// socketRepairs returns the new text of each file that cri-socket writes on w1 before a hop.
func socketRepairs(in Input, hop int) map[string]string {
	written := map[string]string{}
	for _, repair := range Repairs(in, in.Route[hop]) {
		if repair.Node == "w1" && slices.Contains(repair.Findings, "cri-socket") {
			written[repair.Path] = repair.After
		}
	}
	return written
}

func TestASocketThatKubeadmWouldLoseIsKeptUnasked(t *testing.T) {
	for name, c := range map[string]struct {
		path  string
		cause func(node *cluster.Node)
	}{
		"only config.yaml names it": {"1.33.4 1.34.3 1.35.9", func(*cluster.Node) {}},
		"a flag outside kubeadm-flags.env": {"1.33.4 1.34.3", func(node *cluster.Node) {
			node.Host.KubeletArgs = append(node.Host.KubeletArgs, "--"+socketFlag+"=/run/own/containerd.sock")
			fileOn(node.Host.Survey, cluster.KubeadmFlagsFile).Text = `KUBELET_KUBEADM_ARGS="--` + socketFlag + "=" + defaultSocket + `"`
		}},
		"kubeadm has left the file without one": {"1.34.3 1.35.9", func(node *cluster.Node) {
			node.Host.Survey.InstanceConfig.Text = socketLine("")
		}},
		"neither annotation nor file": {"1.34.3 1.35.9", func(node *cluster.Node) {
			delete(node.Annotations, criSocketAnnotation)
			node.Host.Survey.InstanceConfig = cluster.File{}
		}},
		"kubeadm no longer reads the flag": {"1.36.4 1.37.3", func(node *cluster.Node) {
			node.Host.Survey.InstanceConfig = cluster.File{}
			fileOn(node.Host.Survey, cluster.KubeadmFlagsFile).Text = `KUBELET_KUBEADM_ARGS="--` + socketFlag + "=" + ownSocket + `"`
		}},
		"the kubelet needs the flag that kubeadm would move": {"1.33.4 1.34.3", func(node *cluster.Node) {
			node.Host.KubeletArgs = []string{"--config=/etc/kubelet.yaml", "--" + socketFlag + "=" + ownSocket}
			node.Host.Survey.KubeletConfig = cluster.File{Path: "/etc/kubelet.yaml", Text: "kind: KubeletConfiguration\n"}
			fileOn(node.Host.Survey, cluster.KubeadmFlagsFile).Text = `KUBELET_KUBEADM_ARGS="--` + socketFlag + "=" + ownSocket + `"`
		}},
		"only the annotation is left": {"1.33.4 1.34.3", func(node *cluster.Node) {
			node.Host.Survey.KubeletConfig.Text = "kind: KubeletConfiguration\n"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			in := withOwnSocket(c.path)
			c.cause(nodeNamed(in, "w1"))
			fires(t, in, "cri-socket", cluster.Info, "w1", in.Route[0].Kubernetes.String())
			holds(t, socketRepairs(in, 0)[cluster.InstanceConfigFile], ownSocket)
			repaired(t, in, "cri-socket")
		})
	}
}

func TestASocketIsKeptWhereEachHopsKubeadmLooks(t *testing.T) {
	const patch = cluster.DefaultPatchesDir + "/kubeletconfiguration_kubehop+merge.yaml"
	in := withOwnSocket("1.32.3 1.33.4 1.34.3")
	if written := socketRepairs(in, 0); len(written) != 1 || !strings.Contains(written[patch], ownSocket) {
		t.Errorf("before 1.33: %v", written)
	}
	holds(t, socketRepairs(in, 1)[cluster.InstanceConfigFile], ownSocket)
	repaired(t, in, "cri-socket")

	in = withOwnSocket("1.33.4 1.34.3")
	in.Facts.Config.Text += "featureGates:\n  NodeLocalCRISocket: false\n"
	if written := socketRepairs(in, 0); len(written) != 1 || written[patch] == "" {
		t.Errorf("with the gate off: %v", written)
	}
}

func TestASocketThatKubeadmMovesItselfIsLeftToIt(t *testing.T) {
	silent(t, onPath("1.32.3 1.33.4 1.34.3 1.35.9 1.36.4 1.37.3"), "cri-socket")
	in := withOwnSocket("1.33.4 1.34.3")
	surveyOf(in, "w1").KubeletFlagFiles = nil // a unit of an installer's own
	surveyOf(in, "w1").KubeadmFlags = `KUBELET_KUBEADM_ARGS="--` + socketFlag + "=" + ownSocket + `"`
	silent(t, in, "cri-socket")
}

func TestAnotherSocketIsOnlyReplacedWhenAsked(t *testing.T) {
	in := withOwnSocket("1.34.3 1.35.9")
	fires(t, in, "cri-socket", cluster.Blocker, ownSocket, defaultSocket)
	if written := socketRepairs(in, 0); len(written) > 0 {
		t.Errorf("written unasked: %v", written)
	}
	repaired(t, in, "cri-socket")
	holds(t, surveyOf(in, "w1").InstanceConfig.Text, ownSocket)

	in = withOwnSocket("1.33.4 1.34.3")
	delete(nodeNamed(in, "w1").Annotations, criSocketAnnotation)
	fires(t, in, "cri-socket", cluster.Blocker, "no annotation")
	repaired(t, in, "cri-socket")
}

func TestASocketThatIsLostAlreadyIsNotGuessed(t *testing.T) {
	in := withOwnSocket("1.34.3 1.35.9")
	delete(nodeNamed(in, "w1").Annotations, criSocketAnnotation)
	survey := surveyOf(in, "w1")
	survey.InstanceConfig.Text, survey.KubeletConfig.Text = socketLine(""), "kind: KubeletConfiguration\n"
	if f := fires(t, in, "cri-socket", cluster.Blocker, "cannot find the runtime's socket"); f.Repair != "" {
		t.Errorf("a guess is offered: %s", f.Repair)
	}
}

func TestAMissingFlagsFileBlocks135(t *testing.T) {
	runScenarios(t, scenario{"empty-flags-file", cluster.Blocker, "1.34.3 1.35.9", func(in Input) { surveyOf(in, "w1").NoKubeadmFlags = true }, []string{"w1"}})
}

func TestCgroupV1HasNoRepairThatANodeWouldOverride(t *testing.T) {
	for want, cause := range map[string]func(*cluster.Host){
		"--fail-cgroupv1=false": func(host *cluster.Host) { host.KubeletArgs = append(host.KubeletArgs, "--fail-cgroupv1=true") },
		"patch": func(host *cluster.Host) {
			fileOn(host.Survey, cluster.DefaultPatchesDir+"/kubeletconfiguration+merge.yaml").Text = "failCgroupV1: true\n"
		},
	} {
		in := onPath("1.34.3 1.35.9")
		surveyOf(in, "w1").Cgroup = 1
		cause(nodeNamed(in, "w1").Host)
		if f := fires(t, in, idCgroupV1, cluster.Blocker, want); f.Repair != "" {
			t.Errorf("%s: the repair would have no effect: %s", want, f.Repair)
		}
	}
}

func TestAnOldNodeWithItsOwnSocketNeedsOnlyTheRepairForCgroupV1(t *testing.T) {
	in := withOwnSocket("1.33.4 1.34.3 1.35.9 1.36.4 1.37.3")
	nodeNamed(in, "w1").Runtime, surveyOf(in, "w1").Cgroup = "containerd://1.6.20~ds1", 1
	in.Options.Fix = []string{idCgroupV1}
	found := Run(in)
	for _, f := range found {
		if f.Blocks() && slices.Contains(f.Nodes, "w1") {
			t.Errorf("%s blocks: %s", f.ID, f.Message)
		}
	}
	for i, hop := range in.Route {
		if ignored := slices.Contains(KubeadmIgnores(found, hop), "SystemVerification"); ignored != (i > 0) {
			t.Errorf("at %s, SystemVerification is ignored: %v", hop, ignored)
		}
	}
}

func TestDockershimsSocketIsNotKept(t *testing.T) {
	for _, path := range []string{"1.21.4 1.22.4 1.23.6", "1.23.6 1.24.3 1.33.4 1.34.3"} {
		in := onPath(path)
		node := nodeNamed(in, "w1")
		node.Runtime, node.Annotations[criSocketAnnotation] = "docker://20.10.7", "/var/run/dockershim.sock"
		node.Host.KubeletArgs = slices.DeleteFunc(node.Host.KubeletArgs, func(arg string) bool { return strings.Contains(arg, socketFlag) })
		fileOn(node.Host.Survey, cluster.KubeadmFlagsFile).Text = `KUBELET_KUBEADM_ARGS="--network-plugin=cni"`
		if written := socketRepairs(in, 0); len(written) > 0 {
			t.Errorf("%s: written unasked: %v", path, written)
		}
		silent(t, in, "cri-socket")
	}
}
