package preflight

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/retired"
)

const idKubeletDrift = "kubelet-drift"

var kubeletDrift = check{
	id: idKubeletDrift, severity: cluster.Blocker, title: "A node's kubelet configuration was edited by hand",
	loses: cluster.LosesNothing,
	about: "kubeadm replaces `/var/lib/kubelet/config.yaml` with the kubelet's ConfigMap and the node's patches, which undoes " +
		"every field that was added, changed or removed on the node.",
	repair: "Keeps the settings in a patch on the node. Before 1.25 kubeadm cannot patch a kubelet, so they go into the " +
		"ConfigMap if every node has them.",
	repairOrder: repairDrift,
	run:         findKubeletDrift,
}

func findKubeletDrift(in Input) []finding {
	config, err := kubeadmconfig.Parse(in.Facts.Config.Text)
	if err != nil {
		return []finding{notChecked(err.Error())}
	}
	kubelets, found := kubeletsOf(in)
	defaults := config.KubeletDefaults()
	if len(kubelets) > 0 && in.Facts.Survey.KubeletConfig == "" {
		return append(found, notChecked("the cluster has no ConfigMap for the kubelet"))
	}
	edits := make([]kubeadmconfig.KubeletSettings, len(kubelets))
	shared := len(kubelets) == len(in.Facts.Nodes)
	for i, kubelet := range kubelets {
		edits[i] = kubelet.lostSettings(in, defaults)
		for _, path := range kubelet.removedSettings(in, defaults, kubelets) {
			edits[i][path] = kubeadmconfig.Unset
			shared = false // only a patch keeps a removal, as kubeadm may put the field back into the ConfigMap
		}
		shared = shared && maps.Equal(edits[i], edits[0])
	}
	for i, kubelet := range kubelets {
		if len(edits[i]) > 0 {
			found = append(found, kubelet.drift(in, edits[i], shared))
		}
	}
	return found
}

// drift describes one node's edits. Shared says that every node has the same.
func (k kubeletSetup) drift(in Input, edits kubeadmconfig.KubeletSettings, shared bool) finding {
	f := finding{
		Hop: in.Route[0].Kubernetes, Nodes: []string{k.node.Name}, Message: "kubeadm would discard edits to " + cluster.KubeletConfigFile,
	}
	var before, after, kept []string
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		name := strings.ReplaceAll(path, " ", ".")
		f.Objects = append(f.Objects, name)
		if value, set := k.now[path]; set {
			before = append(before, name+": "+value)
		}
		if value, set := k.next[path]; set {
			after = append(after, name+": "+value)
		}
		if in.Options.SinglesOut(idKubeletDrift, name) {
			delete(edits, path)
		} else {
			kept = append(kept, name)
		}
	}
	f.Detail = difference("config.yaml:", before, after)
	summary, configMap := "keep the kubelet's "+strings.Join(kept, ", "), kubeletConfigPlace(in)
	switch {
	case len(kept) == 0:
		f.Fix = "Nothing: you have accepted the loss of each setting."
	case f.Hop.Minor() >= 25:
		keep := addPatch(k.node, kubeadmconfig.KubeletTarget, "merge", edits.Patch(), summary+" in a patch")
		f.Fix, f.changes = addByHand(keep.place, edits.Patch()), []change{keep}
	case shared:
		f.Fix = addByHand(configMap, edits.Patch())
		f.changes = []change{{place: configMap, summary: summary + " in its ConfigMap", apply: edits.ApplyTo}}
	default:
		f.Fix = "Before 1.25 kubeadm cannot keep settings for a single node. Set them for all nodes with `" + configMap.editHint() +
			"`, or move them to flags in the node's /etc/default/kubelet."
	}
	return f
}

// lostSettings returns the settings of the node's file that kubeadm would change or drop.
func (k kubeletSetup) lostSettings(in Input, defaults kubeadmconfig.KubeletSettings) kubeadmconfig.KubeletSettings {
	lost := k.now.LostIn(k.next, defaults)
	for _, setting := range in.onRoute(retired.InKubelet(lost)) {
		delete(lost, fieldPath(setting)) // it cannot be kept; removed-field reports it until another value is chosen
	}
	maps.DeleteFunc(lost, func(path, value string) bool {
		if gate, ok := strings.CutPrefix(path, "featureGates "); ok {
			// One that the first hop rejects cannot be kept. The others can, until removed-gate takes them out.
			settings := in.retiredOnRoute(retired.Kubelet, kubeadmconfig.Flags{{Name: "feature-gates", Value: gate + "=" + value}})
			return slices.ContainsFunc(settings, func(s retired.Setting) bool { return s.Minor <= in.Route[0].Kubernetes.Minor() })
		}
		return path == "containerRuntimeEndpoint" // cri-socket keeps that one
	})
	return lost
}

// removedSettings returns the fields of the ConfigMap that were taken out of the node's file: those that kubeadm writes
// by default, or that at least half of the nodes run with. Any other was put into the ConfigMap for the upgrade to apply.
func (k kubeletSetup) removedSettings(in Input, defaults kubeadmconfig.KubeletSettings, all []kubeletSetup) (paths []string) {
	for path := range k.stored {
		if k.now[path] != "" || k.next[path] == "" || path == "containerRuntimeEndpoint" { // kubeadm 1.34 adds that one
			continue
		}
		peers := cluster.Filter(all, func(other kubeletSetup) bool { return other.managed() && in.writtenAlike(k.node, other.node) })
		running := cluster.Filter(peers, func(other kubeletSetup) bool { return other.now[path] != "" })
		if defaults[path] != "" || len(running) > 0 && 2*len(running) >= len(peers) {
			paths = append(paths, path)
		}
	}
	return paths
}
