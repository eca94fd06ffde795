package preflight

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// Drift is a hand edit on a node or in the cluster that kubeadm would undo, as it writes its files anew from its configuration.

// controlPlanes is every manifest of the control plane, beside what kubeadm would make of it.
type controlPlanes struct {
	config    kubeadmconfig.Config
	manifests []planeManifest
	count     int // of control planes, including those whose manifests could not be read
}

// planeManifest is one component's manifest on one control plane.
type planeManifest struct {
	kubeadmconfig.Manifest
	node      *cluster.Node
	machine   kubeadmconfig.Machine
	component cluster.Component
	// running and next are its flags without the settings that the route retires, which are findings of their own.
	running, next kubeadmconfig.Flags
}

// controlPlanesOf returns the compared manifests, and a notChecked finding for each that could not be compared.
func controlPlanesOf(in Input) (controlPlanes, []finding) {
	planes, unchecked := in.planes()
	return planes, slices.Clone(unchecked)
}

func compareManifests(in Input) (planes controlPlanes, unchecked []finding) {
	config, err := kubeadmconfig.Parse(in.Facts.Config.Text)
	if err != nil {
		return planes, []finding{notChecked(err.Error())}
	}
	planes = controlPlanes{config: config, count: len(in.Facts.ControlPlanes())}
	nodes, unchecked := surveyedNodes(in)
	for _, node := range slices.DeleteFunc(nodes, func(node *cluster.Node) bool { return !node.Host.ControlPlane() }) {
		machine := kubeadmconfig.MachineOf(node.Host)
		for _, component := range cluster.Components() {
			text, exists := node.Host.Manifests[component]
			if !exists || component == cluster.EtcdPod && config.Etcd.External != nil {
				continue
			}
			m := planeManifest{node: node, machine: machine, component: component}
			if m.Manifest, err = config.Compare(component, machine, text); err != nil {
				unchecked = append(unchecked, notChecked(err.Error(), node.Name))
				continue
			}
			running, next := kubeadmconfig.FlagsOf(m.Running), kubeadmconfig.FlagsOf(m.Next)
			removed := in.retiredFromDrift(string(component), slices.Concat(running, next))
			m.running, m.next = without(running, removed), without(next, removed)
			planes.manifests = append(planes.manifests, m)
		}
	}
	return planes, unchecked
}

// agree reports whether something holds for a component on every control plane, none of them unread.
func (p controlPlanes) agree(component cluster.Component, holds func(planeManifest) bool) bool {
	agreeing := cluster.Filter(p.manifests, func(m planeManifest) bool { return m.component == component && holds(m) })
	return len(agreeing) == p.count
}

// difference shows what kubeadm would take away and what it would put in.
func difference(title string, lost, gained []string) string {
	lines := []string{title}
	add := func(sign string, texts []string) {
		for _, text := range texts {
			for line := range strings.Lines(kubeadmconfig.Mask(text)) {
				lines = append(lines, sign+strings.TrimRight(line, "\n"))
			}
		}
	}
	add("- ", lost)
	add("+ ", gained)
	return strings.Join(lines, "\n")
}

var etcdDataDir = check{
	id: "etcd-data-dir", severity: cluster.Blocker, title: "etcd keeps its data where kubeadm does not expect it",
	loses: cluster.LosesNothing,
	about: "After a restore, `etcd.yaml` is often pointed at a new directory by hand. kubeadm would point it back, " +
		"and etcd would start on stale data or none.",
	repair:      "Sets `etcd.local.dataDir` in kubeadm-config, where all control planes use the same directory.",
	repairOrder: repairDrift,
	run: func(in Input) []finding {
		planes, found := controlPlanesOf(in)
		for _, m := range planes.manifests {
			now, next := kubeadmconfig.EtcdDataDir(m.Running), kubeadmconfig.EtcdDataDir(m.Next)
			if m.component != cluster.EtcdPod || now == next {
				continue
			}
			f := finding{
				Hop: in.Route[0].Kubernetes, Nodes: []string{m.node.Name}, Objects: []string{now},
				Message: "etcd would start on other data: kubeadm would point it at " + next,
				Detail:  difference("etcd's data directory on "+m.node.Name+":", []string{now}, []string{next}),
				Fix:     "One member at a time, stop etcd, move its data to " + next + " and point etcd.yaml there again.",
			}
			stored := planes.config.Etcd.Local
			sameMove := func(other planeManifest) bool {
				return kubeadmconfig.EtcdDataDir(other.Running) == now && kubeadmconfig.EtcdDataDir(other.Next) == path.Clean(stored.DataDir)
			}
			if now != "" && planes.agree(cluster.EtcdPod, sameMove) && stored.ExtraArgs.Last("data-dir") == "" {
				at := kubeadmConfigPlace(in)
				f.Fix = "Set etcd.local.dataDir to " + now + " with: " + at.editHint()
				f.changes = setValue(at, "set etcd's data directory to "+now, now, "etcd", "local", "dataDir")
			}
			found = append(found, f)
		}
		return found
	},
}

var strayManifest = check{
	id: "stray-manifest", severity: cluster.Blocker, title: "A second file defines the same static pod",
	severities: blockerOrWarning,
	loses:      "If the pod runs from the copy now, it restarts with the other file's settings, and without those that only the copy has.",
	about: "The kubelet reads every file in `/etc/kubernetes/manifests` that is not hidden, whatever its ending. With a copy such " +
		"as `kube-apiserver.yaml.bak` there, the old pod may keep running. A copy of a pod outside the control plane is a warning.",
	repair:      "Moves the file to `/etc/kubernetes/moved-aside`.",
	repairOrder: repairStrayFiles,
	run:         onHosts(strayManifestsOn),
}

func strayManifestsOn(_ Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
	originals := map[string]string{}
	for component := range node.Host.Manifests {
		originals["kube-system/"+string(component)] = component.Path()
	}
	files := slices.Clone(survey.OtherManifests)
	slices.SortStableFunc(files, func(a, b cluster.File) int { // a copy has another ending, or a longer name
		return cmp.Or(cmp.Compare(oddEnding(a.Path), oddEnding(b.Path)), cmp.Compare(len(a.Path), len(b.Path)))
	})
	for _, file := range files {
		manifest, err := cluster.ParseManifest(file.Text)
		if err != nil {
			continue // the kubelet skips it too
		}
		pod := podName(&manifest.Pod)
		original, shadows := originals[pod]
		if !shadows {
			originals[pod] = file.Path
			continue
		}
		f := finding{
			Objects: []string{file.Path},
			Message: fmt.Sprintf("%s defines the same static pod as %s", file.Path, path.Base(original)),
			Fix:     command("mv", file.Path, "/etc/kubernetes/"),
			changes: []change{{place: place{kind: cluster.MoveAside, node: node.Name, path: file.Path}, summary: "move " + file.Path + " aside"}},
		}
		// The other checks read only the original, so nothing keeps a setting that only the copy has, such as the encryption of Secrets.
		text, ours := node.Host.Manifests[cluster.Component(manifest.Name)]
		if ours && text == file.Text {
			f.RepairLoses = cluster.LosesNothing
		}
		if !ours {
			f.Severity = cluster.Warning
			if oddEnding(file.Path) == oddEnding(original) {
				f.changes = nil // only the operator knows which is the copy
			}
		}
		found = append(found, f)
	}
	return found
}

// oddEnding is 0 for a file that is named like a manifest, and otherwise 1.
func oddEnding(file string) int {
	if slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file)) {
		return 0
	}
	return 1
}
