package preflight

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/retired"
)

func kubeletDrift() mendable {
	const id = "kubelet-drift"
	return mendable{
		check: check{
			id: id, severity: cluster.Blocker, title: "A node's kubelet configuration was edited by hand",
			about: "kubeadm replaces `/var/lib/kubelet/config.yaml` with the kubelet's ConfigMap and the node's patches. It is a blocker " +
				"where the kubelet would not start or would change whom it trusts, and otherwise a warning.",
			repair: "Keeps the settings in a patch on the node. kubeadm patches the kubelet from 1.25.",
		},
		find: onKubelets(func(in Input, kubelet kubeletSetup) []hazard {
			if in.Facts.Survey.KubeletConfig == "" {
				return []hazard{{Finding: notChecked("the cluster has no ConfigMap for the kubelet")}}
			}
			lost := kubelet.lostSettings(in)
			if len(lost) == 0 {
				return nil
			}
			h := hazard{Finding: cluster.Finding{
				Hop: in.Route[0].Kubernetes, Severity: cluster.Warning, Message: "kubeadm would discard edits to " + cluster.KubeletConfigFile,
			}}
			var before, after []string
			for _, path := range slices.Sorted(maps.Keys(lost)) {
				name := settingName(path)
				h.Objects, before = append(h.Objects, name), append(before, name+": "+lost[path])
				if value, set := kubelet.next[path]; set {
					after = append(after, name+": "+value)
				}
				if graveKubeletSetting(path) {
					h.Severity = cluster.Blocker
				}
			}
			h.Detail = difference("config.yaml:", before, after)
			if in.Route[0].Kubernetes.Minor() < 25 {
				h.Fix = "Set them for all nodes with `" + kubeletConfigPlace(in).editHint() + "`, or as flags in the node's /etc/default/kubelet."
				return []hazard{h}
			}
			spared := func(name string) bool { return in.Options.SinglesOut(id, name) }
			kept := slices.DeleteFunc(slices.Clone(h.Objects), spared)
			if len(kept) == 0 {
				h.Fix = "Nothing: the loss of each is accepted."
				return []hazard{h}
			}
			maps.DeleteFunc(lost, func(path, _ string) bool { return spared(settingName(path)) })
			keep := addPatch(kubelet.node, kubeadmconfig.KubeletTarget, "merge", lost.Patch(), "keep the kubelet's "+strings.Join(kept, ", ")+" in a patch")
			h.Fix, h.changes = addByHand(keep.place, lost.Patch()), []change{keep}
			return []hazard{h}
		}),
	}
}

func (k kubeletSetup) lostSettings(in Input) kubeadmconfig.KubeletSettings {
	lost := k.now.LostIn(k.next)
	maps.DeleteFunc(lost, func(path, value string) bool {
		if gate, ok := strings.CutPrefix(path, "featureGates "); ok {
			return len(in.retiredOnRoute(retired.Kubelet, kubeadmconfig.Flags{{Name: "feature-gates", Value: gate + "=" + value}})) > 0
		}
		// From 1.34 kubeadm adds the runtime's socket from a file of the node's own.
		kept := k.flags.Last("container-runtime-endpoint") != "" || k.node.Host.Survey.InstanceConfig.Path != ""
		return path == "containerRuntimeEndpoint" && kept
	})
	return lost
}

func settingName(path string) string { return strings.ReplaceAll(path, " ", ".") }

func graveKubeletSetting(path string) bool {
	field, _, _ := strings.Cut(path, " ")
	return slices.Contains([]string{
		"authentication", "authorization", "cgroupDriver", "failSwapOn", "failCgroupV1", "containerRuntimeEndpoint",
		"cpuManagerPolicy", "memoryManagerPolicy", "staticPodPath", "tlsCertFile", "tlsPrivateKeyFile",
	}, field)
}
