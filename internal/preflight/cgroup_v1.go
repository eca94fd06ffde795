package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

const (
	idCgroupV1     = "cgroup-v1"
	idCgroupV1Kept = "cgroup-v1-kept"
)

// onCgroupV1 returns the first hop to 1.35 or later, whether that meets cgroup v1 on the node, and whether the kubelet allows v1.
func (k kubeletSetup) onCgroupV1(in Input) (hop cluster.Version, concerned, allowed bool) {
	hop, reached := in.firstFrom(cluster.FirstMinorWithoutCgroupV1)
	allowed = slices.Contains([]string{"false", "0"}, k.setting("fail-cgroupv1", "failCgroupV1"))
	// With --cgroup-v2, a kubelet that is still older than 1.35 meets v1 only where the switch is given up. One that is newer
	// runs there already, and the hop's kubeadm sees that before the switch.
	spared := in.Options.CgroupV2 && reached && k.node.Kubelet.Minor() < cluster.FirstMinorWithoutCgroupV1 &&
		(in.switchesCgroups(k.node) || in.work.At(in.Route[0], k.node).LeftOut)
	return hop, reached && k.node.Host.Survey.Cgroup == 1 && !spared, allowed
}

var cgroupV1 = check{
	id: idCgroupV1, severity: cluster.Blocker, title: "A node has cgroup v1, on which the kubelet of 1.35 does not start",
	loses:  "The nodes stay on cgroup v1, which is deprecated, and kubeadm skips its check of their systems.",
	about:  "kubeadm only warns of it, and the kubelet then fails after the drain. `--cgroup-v2` [switches](runtimes.md#cgroup-v2) the node.",
	repair: "Sets `failCgroupV1: false` in the kubelet's ConfigMap, which keeps cgroup v1 working for now.",
	run: onKubelets(func(in Input, kubelet kubeletSetup) []finding {
		hop, concerned, allowed := kubelet.onCgroupV1(in)
		if !hop.IsZero() && kubelet.node.Host.Survey.Cgroup == 0 {
			return []finding{notChecked("the cgroup version is unknown")}
		}
		if !concerned || allowed {
			return nil
		}
		fix, changes := setForKubelets(in, "failCgroupV1", false)
		switch { // the ConfigMap has no say over a flag, a patch or a file that kubeadm does not write
		case len(kubelet.flags.Named("fail-cgroupv1")) > 0:
			fix, changes = "give the kubelet --fail-cgroupv1=false", nil
		case !kubelet.managed():
			fix, changes = "set failCgroupV1: false in "+kubelet.node.Host.Survey.KubeletConfig.Path, nil
		case kubelet.patches("failCgroupV1", "false"):
			fix, changes = "set failCgroupV1: false in the kubelet's patch in "+patchesDirOf(kubelet.node), nil
		}
		return []finding{{
			Hop: hop, Message: "From 1.35 the kubelet does not start on cgroup v1",
			Fix:     "Add --cgroup-v2, which switches the node with one reboot. Or, to stay on v1, " + fix,
			changes: changes, Remedy: cluster.RemedyCgroups,
		}}
	}),
}

// patches reports whether the node's patches would replace this value of a field, were the ConfigMap to hold it.
func (k kubeletSetup) patches(field, value string) bool {
	patched, err := kubeadmconfig.ParseKubelet(field+": "+value, k.node.Host.Survey.Patches)
	return err == nil && patched[field] != value
}

var cgroupV1Kept = check{
	id: idCgroupV1Kept, severity: cluster.Warning, title: "A node stays on cgroup v1 beyond 1.34",
	about: "The kubelet is told to tolerate cgroup v1, so kubehop tells kubeadm to skip `SystemVerification`, which would refuse it.",
	run: onKubelets(func(in Input, kubelet kubeletSetup) []finding {
		hop, concerned, allowed := kubelet.onCgroupV1(in)
		if !concerned || !allowed {
			return nil
		}
		if in.switchesCgroups(kubelet.node) {
			return []finding{{
				Hop: hop, Message: "kubeadm runs before the node leaves cgroup v1, so its SystemVerification will be skipped",
				Fix: "Nothing: the switch follows in the same hop.",
			}}
		}
		return []finding{{
			Hop: hop, Message: "The node stays on the deprecated cgroup v1, so kubeadm's SystemVerification will be skipped",
			Fix:    "When you can, switch it with --cgroup-v2, in an upgrade or with `kubehop maintain`.",
			Remedy: cluster.RemedyCgroups,
		}}
	}),
}
