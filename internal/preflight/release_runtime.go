package preflight

import (
	"fmt"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

var runtimeTooOld = check{
	id: "runtime-too-old", severity: cluster.Blocker, title: "The container runtime does not speak CRI v1",
	about: "From 1.26 the kubelet needs containerd 1.6 or CRI-O 1.20, or later. [`--upgrade-runtime`](runtimes.md) moves containerd.",
	run: onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
		name, version, concerned := in.runtimeUnder(node, firstMinorWithCRIV1)
		oldest, known := map[string]cluster.Version{"containerd": containerdWithCRIV1, "cri-o": crioWithCRIV1}[name]
		hop, reached := in.kubeletReaching(node, firstMinorWithCRIV1)
		switch {
		case !reached || !concerned || node.UsesDockershim():
		case !known || version.IsZero():
			return []finding{notChecked("it is unknown whether " + node.Runtime + " speaks CRI v1")}
		case version.Less(oldest):
			return []finding{{
				Hop: hop, Objects: []string{node.Runtime}, Message: "The kubelet of 1.26 cannot talk to this container runtime",
				Fix: in.runtimeFix(node, name+" to "+strings.TrimPrefix(oldest.String(), "v")+" or later"), Remedy: cluster.RemedyRuntime,
			}}
		}
		return nil
	}),
}

var containerdOne = check{
	id: "containerd-1", severity: cluster.Blocker, title: "Kubernetes ends its support for containerd 1.x",
	severities: blockerOrWarning,
	about: "containerd's own table pairs Kubernetes 1.36 with containerd 2 only, which is a warning here. The kubelet of 1.38 is " +
		"announced to refuse a runtime that cannot name its cgroup driver, which is a blocker: containerd 1.x, and CRI-O before 1.28. " +
		"For any other runtime it is a warning. [`--upgrade-runtime`](runtimes.md) moves both.",
	run: onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
		hop, refused := in.kubeletReaching(node, firstMinorWithRuntimeConfig)
		firstUnpaired := route.SeriesOfContainerd(cluster.VersionOf("1.7.0")).LastKubernetes + 1
		unpaired, discouraged := in.firstFrom(firstUnpaired)
		name, version, concerned := in.runtimeUnder(node, firstUnpaired)
		if refused {
			name, version, concerned = in.runtimeUnder(node, firstMinorWithRuntimeConfig)
		}
		if !concerned {
			return nil
		}
		f := finding{Hop: hop, Objects: []string{node.Runtime}, Fix: in.runtimeFix(node, "containerd to 2.3"), Remedy: cluster.RemedyRuntime}
		switch isOne := name == "containerd" && version.Major() == 1; {
		case isOne && refused:
			f.Message = "The kubelet of 1.38 does not run with containerd 1.x"
		case isOne && discouraged:
			f.Hop, f.Severity, f.Message = unpaired, cluster.Warning, "containerd 1.x is not recommended from 1.36, and ends with 1.37"
		case !refused:
			return nil
		case name != "containerd" && name != "cri-o":
			f.Severity, f.Message = cluster.Warning, "The kubelet of 1.38 needs a runtime that answers the CRI call RuntimeConfig"
			f.Fix, f.Remedy = "Once the node is at 1.34 or later, make sure that its kubelet has no metric kubelet_cri_losing_support.", ""
		case version.IsZero():
			return []finding{notChecked("the version of " + node.Runtime + " cannot be read")}
		case name == "cri-o" && version.Minor() < crioWithRuntimeConfig.Minor():
			f.Message, f.Fix = "The kubelet of 1.38 does not run with CRI-O before 1.28", in.runtimeFix(node, "CRI-O")
		default:
			return nil
		}
		return []finding{f}
	}),
}

// setForKubelets returns the fix and the change that put one setting into the kubelet's ConfigMap.
func setForKubelets[T string | bool](in Input, field string, value T) (string, []change) {
	at := kubeletConfigPlace(in)
	return fmt.Sprintf("set %s: %v with: %s", field, value, at.editHint()),
		setValue(at, fmt.Sprintf("set the kubelets' %s to %v", field, value), value, field)
}

var cgroupDriver = check{
	id: "cgroup-driver", severity: cluster.Blocker, title: "kubeadm 1.22 would change the kubelet's cgroup driver",
	loses:  cluster.LosesNothing,
	about:  "Where the kubelet's ConfigMap names no driver, kubeadm 1.22 writes `systemd`, while the runtime goes on with `cgroupfs`.",
	repair: "Sets `cgroupDriver: cgroupfs` in the kubelet's ConfigMap.",
	run: onKubelets(func(in Input, kubelet kubeletSetup) []finding {
		hop, reached := in.kubeletReaching(kubelet.node, firstMinorWithSystemdDriver)
		if !reached || !kubelet.managed() || kubelet.setting("cgroup-driver", "cgroupDriver") != "" {
			return nil
		}
		fix, changes := setForKubelets(in, "cgroupDriver", "cgroupfs")
		return []finding{{
			Hop: hop, Message: "The kubelet would change from the cgroupfs driver to systemd, and its runtime would not", Fix: "To keep it, " + fix,
			changes: changes,
		}}
	}),
}
