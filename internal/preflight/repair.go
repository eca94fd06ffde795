package preflight

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// mendable is a check whose findings can carry their own repair.
type mendable struct {
	check
	find func(in Input) []hazard
	// keepsLayout marks a check whose findings of severity Info are an installer's layout, which is kept without --fix.
	keepsLayout bool
}

// hazard is a finding with the changes that end it, if there are any.
type hazard struct {
	cluster.Finding
	changes []change
}

// change is one edit to a place.
type change struct {
	place
	summary string
	object  string                            // the one of its finding that it mends, if not all
	apply   func(text string) (string, error) // nil where the place's kind says it all
}

// place is a file on a node or a key of a ConfigMap, with its present text.
type place struct {
	kind             cluster.RepairKind
	node, path, text string
}

func (p place) String() string {
	if p.kind == cluster.EditConfigMap {
		name, _, _ := strings.Cut(p.path, "/")
		return "the ConfigMap " + name
	}
	return p.path
}

// editHint says how to open the place by hand.
func (p place) editHint() string {
	if p.kind == cluster.EditConfigMap {
		name, _, _ := strings.Cut(p.path, "/")
		return command("kubectl", "-n", "kube-system", "edit", "configmap", name)
	}
	return command("sudoedit", p.path)
}

func kubeadmConfigPlace(in Input) place {
	return place{kind: cluster.EditConfigMap, path: cluster.KubeadmConfigKey, text: in.Facts.Config.Text}
}

func kubeletConfigPlace(in Input) place {
	return place{kind: cluster.EditConfigMap, path: in.Facts.Survey.KubeletConfigMap + "/kubelet", text: in.Facts.Survey.KubeletConfig}
}

func filePlace(node *cluster.Node, file cluster.File) place {
	return place{kind: cluster.WriteFile, node: node.Name, path: file.Path, text: file.Text}
}

// patchesDirOf returns the directory that kubeadm is given on the first of these nodes that has one.
func patchesDirOf(nodes ...*cluster.Node) string {
	for _, node := range nodes {
		if node.Host != nil && node.Host.PatchesDir != "" {
			return node.Host.PatchesDir
		}
	}
	return cluster.DefaultPatchesDir
}

// addPatch returns the change that adds a patch to kubehop's own file for the target.
func addPatch(node *cluster.Node, target, patchType, patch, summary string) change {
	file := cluster.File{Path: patchesDirOf(node) + "/" + kubeadmconfig.OurPatch(target, patchType)}
	if i := slices.IndexFunc(node.Host.Survey.Patches, func(f cluster.File) bool { return f.Path == file.Path }); i >= 0 {
		file = node.Host.Survey.Patches[i]
	}
	return change{place: filePlace(node, file), summary: summary, apply: func(text string) (string, error) {
		return kubeadmconfig.AppendDocument(text, patch), nil
	}}
}

// unmendable turns findings into hazards with no repair.
func unmendable(findings []cluster.Finding) (hazards []hazard) {
	for _, finding := range findings {
		hazards = append(hazards, hazard{Finding: finding})
	}
	return hazards
}

func findingsIn(hazards []hazard) (found []cluster.Finding) {
	for _, h := range hazards {
		found = append(found, h.Finding)
	}
	return found
}

// hazards runs the check. A repair that would fail is not offered, lest its finding stop blocking.
func (m mendable) hazards(in Input) []hazard {
	if unread := unreadParts(in, m.needs...); len(unread) > 0 {
		return unmendable(unread)
	}
	found := m.find(in)
	for i, h := range found {
		var summaries []string
		for _, c := range h.changes {
			summaries = append(summaries, c.summary)
			if c.apply == nil {
				continue
			}
			if _, err := c.apply(c.text); err != nil {
				found[i].changes, summaries = nil, nil
				break
			}
		}
		found[i].Repair = strings.Join(distinct(summaries), "\n")
	}
	return found
}

// plain returns the check as Run takes it.
func (m mendable) plain() check {
	plain := m.check
	plain.run = func(in Input) []cluster.Finding { return findingsIn(m.hazards(in)) }
	return plain
}

// mendables lists the repairs in the order in which they edit a text. Drift is adopted first, as an adopted flag
// may hold a gate that is then removed.
func mendables() []mendable {
	return []mendable{
		strayManifest(), manifestDrift(), etcdDataDir(), kubeletDrift(), imageDrift(), addonDrift(),
		removedFlag(), removedGate(), removedPlugin(),
		imageRepository(), cgroupDriver(), cgroupV1(), certificateExpiry(), certificateNotRenewed(),
	}
}

// Repairs returns the changes that the options ask for and that are due before the hop, one for each file or ConfigMap.
func Repairs(in Input, hop cluster.Hop) []cluster.Repair {
	if in = in.onNodes().withPlanes(); len(in.Route) == 0 || !hop.TouchesNodes() {
		return nil
	}
	var repairs []cluster.Repair
	index := map[place]int{}
	for _, m := range mendables() {
		for _, c := range m.due(in, hop) {
			i, begun := index[c.place]
			if !begun {
				i, index[c.place] = len(repairs), len(repairs)
				repairs = append(repairs, cluster.Repair{Kind: c.kind, Node: c.node, Path: c.path, Before: c.text, After: c.text})
			}
			repair := &repairs[i]
			if c.apply != nil {
				after, err := c.apply(repair.After)
				if err != nil {
					continue // it applied to the text before the other edits, which keep it YAML
				}
				repair.After = after
			}
			repair.Findings = distinct(append(repair.Findings, m.id))
			repair.Summary = strings.Join(distinct(append(strings.Split(repair.Summary, "; "), cluster.Printable(c.summary))), "; ")
		}
	}
	for i := range repairs {
		repairs[i].Diff = maskedDiff(repairs[i])
	}
	return repairs
}

// due returns the changes that --fix asks for by the hop. What --ignore ID:OBJECT singles out is left alone.
func (m mendable) due(in Input, hop cluster.Hop) (changes []change) {
	asked := slices.Contains(in.Options.Fix, m.id)
	if !asked && !m.keepsLayout {
		return nil
	}
	spared := func(name string) bool { return in.Options.SinglesOut(m.id, name) }
	for _, h := range m.hazards(in) {
		if !asked && h.Severity != cluster.Info {
			continue
		}
		if hop.Kubernetes.Less(h.Hop) || len(h.Nodes) == 1 && spared(h.Nodes[0]) || len(h.Objects) == 1 && spared(h.Objects[0]) {
			continue
		}
		changes = append(changes, slices.DeleteFunc(h.changes, func(c change) bool { return spared(c.object) })...)
	}
	return changes
}

func maskedDiff(repair cluster.Repair) string {
	return cluster.Printable(udiff.Unified(repair.Path, repair.Path, kubeadmconfig.Mask(repair.Before), kubeadmconfig.Mask(repair.After)))
}
