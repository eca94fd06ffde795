package preflight

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// switching returns a route with --cgroup-v2, on which w1 has cgroup v1 and can be switched.
func switching(path string) Input {
	in := onPath(path)
	in.Options.CgroupV2 = true
	nodeNamed(in, "w1").Runtime = "containerd://1.7.28"
	surveyOf(in, "w1").Cgroup, surveyOf(in, "w1").CgroupSwitch = 1, cluster.CgroupSurvey{BootLoader: "grub-mkconfig", Systemd: 252}
	return in
}

func TestTheSwitchTakesThePlaceOfTheBlocker(t *testing.T) {
	in := switching("1.33.4 1.34.3 1.35.9")
	for _, id := range []string{idCgroupV1, idCgroupV1Kept, idCgroupRisky, cluster.FindingCgroupUnsupported, "cgroup-v2-skipped"} {
		silent(t, in, id)
	}
	fires(t, in, "cgroup-v2", cluster.Warning, "w1", "v1.35.9", "OpenJDK")
	if got := KubeadmIgnores(Run(in), in.Route[1]); len(got) > 0 {
		t.Errorf("kubeadm only warns under an older kubelet, yet skips %v", got)
	}
	surveyOf(in, "w1").KubeletDisabled = true
	surveyOf(in, "w2").KubeletDisabled = true
	if got := fires(t, in, "reboot-unsafe", cluster.Blocker).Nodes; !slices.Equal(got, []string{"w1"}) {
		t.Errorf("got %v", got)
	}
	in.Options.CgroupV2 = false
	fires(t, in, idCgroupV1, cluster.Blocker, "--cgroup-v2")
	silent(t, in, "cgroup-v2")
}

func TestKubeadmSkipsItsVerificationUnderAKubeletThatToleratesV1(t *testing.T) {
	in := switching("1.35.9 1.36.4")
	nodeNamed(in, "w1").Host.KubeletArgs = append(nodeNamed(in, "w1").Host.KubeletArgs, "--fail-cgroupv1=false")
	if got := KubeadmIgnores(Run(in), in.Route[0]); !slices.Equal(got, []string{"SystemVerification"}) {
		t.Errorf("got %v", got)
	}
}

func TestANodeThatCannotBeSwitchedIsRefusedOrLeftOnV1(t *testing.T) {
	for says, spoil := range map[string]func(Input){
		"no boot loader":     func(in Input) { surveyOf(in, "w1").CgroupSwitch.Obstacles = []string{"no boot loader"} },
		"needs 1.4.0":        func(in Input) { nodeNamed(in, "w1").Runtime = "containerd://1.3.9" },
		"needs 20.10.0":      func(in Input) { nodeNamed(in, "w1").Runtime = "docker://19.3.15" },
		"is unknown whether": func(in Input) { nodeNamed(in, "w1").Runtime = "other://1.0.0" },
	} {
		in := switching("1.34.3 1.35.9")
		spoil(in)
		fires(t, in, cluster.FindingCgroupUnsupported, cluster.Blocker, says)
		in.Options.Ignore = []string{cluster.FindingCgroupUnsupported}
		fires(t, in, idCgroupV1, cluster.Blocker, "w1")
		silent(t, in, "cgroup-v2")
	}
	fires(t, switching("1.23.6 1.24.3"), cluster.FindingCgroupUnsupported, cluster.Blocker, "stable from 1.25")

	in := switching("1.33.4 1.34.3")
	in.Options.Ignore = []string{cluster.FindingCgroupUnsupported}
	fires(t, in, "cgroup-v2", cluster.Warning, "w1")
	in.Options.Ignore = []string{cluster.FindingCgroupUnsupported + ":w1"}
	fires(t, in, "cgroup-v2-skipped", cluster.Warning, "w1")
}

func TestWhatMakesTheSwitchRisky(t *testing.T) {
	for says, spoil := range map[string]func(*cluster.HostSurvey){
		"kernel 5.4.0": func(s *cluster.HostSurvey) { s.Kernel = "5.4.0-200-generic" },
		"systemd 241":  func(s *cluster.HostSurvey) { s.CgroupSwitch.Systemd = 241 },
		"iommu=pt":     func(s *cluster.HostSurvey) { s.CgroupSwitch.UnkeptArguments = []string{"iommu=pt"} },
		"cgroupRoot":   func(s *cluster.HostSurvey) { s.CgroupSwitch.OwnCgroups = []string{"cgroupRoot: /k"} },
	} {
		in := switching("1.34.3 1.35.9")
		spoil(surveyOf(in, "w1"))
		fires(t, in, idCgroupRisky, cluster.Blocker, says)
	}
	in := switching("1.34.3 1.35.9")
	surveyOf(in, "w1").Kernel, surveyOf(in, "w1").CgroupSwitch.Systemd = "4.18.0-553.el8_10.x86_64", 239
	fires(t, in, idCgroupRisky, cluster.Warning, "the vendor's backports")
}

func TestPodsThatMountCgroupV1AreNamed(t *testing.T) {
	in := switching("1.34.3 1.35.9")
	for name, path := range map[string]string{"old": "/sys/fs/cgroup/memory", "new": "/sys/fs/cgroup"} {
		volume := corev1.Volume{VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}}
		in.Facts.Survey.Pods = append(in.Facts.Survey.Pods, corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: name}, Spec: corev1.PodSpec{NodeName: "w1", Volumes: []corev1.Volume{volume}},
		})
	}
	var named []string
	for _, f := range findingsOf(in, "cgroup-v2") {
		named = append(named, f.Objects...)
	}
	if !slices.Equal(named, []string{"ops/old"}) {
		t.Errorf("got %v", named)
	}
}

func TestTheProofOfASwitchMustBeAdmittedInTheFormThatItsNodeUses(t *testing.T) {
	in := switching("1.34.3 1.35.9")
	in.Facts.Survey.HostProofRefusal = "violates PodSecurity: host namespaces"
	silent(t, in, cluster.FindingProof)
	in.Facts.Survey.ProofRefusal = "admission webhook denied the request"
	fires(t, in, cluster.FindingProof, cluster.Blocker, "w1", "denied")

	in.Facts.Survey.ProofRefusal = ""
	in.Facts.Nodes = cluster.Filter(in.Facts.Nodes, func(node *cluster.Node) bool { return node.Name != "w2" })
	fires(t, in, cluster.FindingProof, cluster.Blocker, "w1", "host namespaces", "host's network")
}
