package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

const idManifestDrift = "manifest-drift"

var manifestDrift = check{
	id: idManifestDrift, severity: cluster.Blocker, title: "A control-plane manifest was edited by hand",
	loses: cluster.LosesNothing,
	about: "kubeadm writes the manifests anew from kubeadm-config and the patches, so it undoes every flag, volume, probe or " +
		"other setting that was added, changed or removed by hand. A flag that was removed by hand has no repair.",
	repair:      "Adopts flags and volumes into kubeadm-config where all control planes agree, and everything else into a patch on the node.",
	repairOrder: repairDrift,
	run: func(in Input) []finding {
		planes, found := controlPlanesOf(in)
		for _, m := range planes.manifests {
			edits := slices.Concat(planes.editedFlags(in, m), planes.editedVolumes(in, m), planes.removals(in, m), editedProgram(m))
			if rest, err := m.Rest(); err != nil {
				found = append(found, notChecked(string(m.component)+": "+err.Error(), m.node.Name))
			} else if rest != "" { // all other edits, such as resources and probes
				keep := addPatch(m.node, string(m.component), "strategic", rest, "keep the other edits to "+string(m.component)+" in a patch")
				edits = append(edits, handEdit{name: "pod", lost: []string{rest}, keep: &keep})
			}
			found = append(found, planes.report(in, m, edits)...)
		}
		return found
	},
}

// handEdit is one thing in a manifest that kubeadm would undo.
type handEdit struct {
	name         string
	lost, gained []string
	keep         *change // nil if it has no repair
	advice       string  // the fix for one that has no repair
}

// report makes one finding of the edits that have a repair, and one of those that lack it for the same reason.
func (p controlPlanes) report(in Input, m planeManifest, edits []handEdit) (found []finding) {
	for advice, alike := range cluster.Grouped(edits, func(edit handEdit) string { return edit.advice }) {
		f := finding{
			Hop: in.Route[0].Kubernetes, Nodes: []string{m.node.Name},
			Message: "kubeadm would discard edits to the control plane's manifests",
		}
		var lost, gained []string
		for _, edit := range alike {
			object := string(m.component) + "/" + edit.name
			f.Objects = append(f.Objects, object)
			lost, gained = append(lost, edit.lost...), append(gained, edit.gained...)
			if edit.keep != nil {
				edit.keep.object = object
				f.changes = append(f.changes, *edit.keep)
			}
			if strings.HasSuffix(edit.name, "encryption-provider-config") {
				f.Message = "kubeadm would discard the API server's encryption settings, and Secrets would be unreadable"
			}
		}
		f.Detail = difference(string(m.component)+":", lost, gained)
		f.Fix = cmp.Or(advice, p.byHand(f.changes))
		found = append(found, f)
	}
	return found
}

// byHand shows what the changes add to each place, for an operator who would rather type it.
func (p controlPlanes) byHand(changes []change) string {
	skeleton := "apiVersion: " + p.config.APIVersion + "\n"
	var parts []string
	for at, here := range cluster.Grouped(changes, func(c change) place { return c.place }) {
		added := ""
		if at.kind == cluster.EditConfigMap {
			added = skeleton
		}
		for _, c := range here {
			added, _ = c.apply(added) // one that fails here fails on the real text too, and is then not offered
		}
		parts = append(parts, addByHand(at, strings.TrimPrefix(added, skeleton)))
	}
	return strings.Join(parts, "\n")
}

func addByHand(at place, text string) string {
	return "Add this with `" + at.editHint() + "`:\n" + strings.TrimRight(kubeadmconfig.Mask(text), "\n")
}

// editedFlags finds the flags that were added or changed. Each is kept in kubeadm-config if all control planes share it, else in a patch.
func (p controlPlanes) editedFlags(in Input, m planeManifest) (edits []handEdit) {
	running := kubeadmconfig.FlagsOf(m.Running)
	// A gate that kubeadm-config holds too stays until the hop that drops it.
	adoptable := without(running, in.onlyRunning(string(m.component), running, kubeadmconfig.FlagsOf(m.Next)))
	for _, name := range m.running.Names() {
		now, next := m.running.Named(name), m.next.Named(name)
		if kubeadmconfig.SameEffect(now, next) || m.component == cluster.EtcdPod && name == "data-dir" {
			continue
		}
		edit := handEdit{name: name, lost: now.Words(), gained: next.Words()}
		adopted, summary := adoptable.Named(name), "keep "+string(m.component)+"'s --"+name
		if len(adopted) == 0 || m.component == cluster.EtcdPod && name == "feature-gates" {
			adopted = now // the manifest has it, or some of etcd's gates, under a name from before a rename
		}
		switch {
		case p.sharedFlag(m, name) && (len(adopted) == 1 || p.config.RepeatsFlags()):
			edit.keep = &change{place: kubeadmConfigPlace(in), summary: summary + " in kubeadm-config", apply: func(text string) (string, error) {
				return kubeadmconfig.SetFlag(text, m.component, adopted)
			}}
		case kubeadmconfig.Appendable(m.component, now, next) && name != "authorization-config": // that conflicts with kubeadm's --authorization-mode
			edit.keep = new(addPatch(m.node, string(m.component), "json", kubeadmconfig.FlagPatch(now), summary+" in a patch"))
		default:
			edit.advice = "kubehop cannot keep this flag: kubeadm-config cannot hold it as it is, and a patch cannot override it. " +
				"Give it one value on all control planes, and check again."
		}
		edits = append(edits, edit)
	}
	return edits
}

// sharedFlag reports whether kubeadm-config can hold a flag: it is the same everywhere, and no patch changes it.
func (p controlPlanes) sharedFlag(m planeManifest, name string) bool {
	ours := m.running.Named(name)
	if name == "name" || m.machine.Address != "" && strings.Contains(ours.Last(name), m.machine.Address) {
		return false // it would be wrong on the next control plane to join
	}
	return p.agree(m.component, func(other planeManifest) bool {
		return kubeadmconfig.SameEffect(other.running.Named(name), ours) &&
			slices.Equal(kubeadmconfig.FlagsOf(other.Unpatched).Named(name), kubeadmconfig.FlagsOf(other.Next).Named(name))
	})
}

// editedVolumes is editedFlags for host volumes.
func (p controlPlanes) editedVolumes(in Input, m planeManifest) (edits []handEdit) {
	next := kubeadmconfig.VolumesOf(m.Next)
	for _, volume := range kubeadmconfig.VolumesOf(m.Running) {
		if slices.ContainsFunc(next, volume.Same) || m.component == cluster.EtcdPod && volume.Holds(m.running.Last("data-dir")) {
			continue
		}
		edit := handEdit{name: volume.Name, lost: []string{describeVolume(volume)}}
		// Two mounts on one path make no pod, so the one that is there is replaced by taking its name.
		if i := slices.IndexFunc(next, func(other kubeadmconfig.Volume) bool { return other.MountPath == volume.MountPath }); i >= 0 {
			edit.gained, volume.Name = []string{describeVolume(next[i])}, next[i].Name
		}
		summary := "keep " + string(m.component) + "'s volume " + edit.name
		edit.keep = new(addPatch(m.node, string(m.component), "strategic", kubeadmconfig.VolumePatch(m.component, volume), summary+" in a patch"))
		if m.component != cluster.EtcdPod && p.sharedVolume(m.component, volume) {
			edit.keep = &change{place: kubeadmConfigPlace(in), summary: summary + " in kubeadm-config", apply: func(text string) (string, error) {
				return kubeadmconfig.SetVolume(text, m.component, volume)
			}}
		}
		edits = append(edits, edit)
	}
	return edits
}

func (p controlPlanes) sharedVolume(component cluster.Component, volume kubeadmconfig.Volume) bool {
	return p.agree(component, func(other planeManifest) bool {
		running, unpatched := kubeadmconfig.VolumesOf(other.Running), kubeadmconfig.VolumesOf(other.Unpatched)
		// A volume under a second name would be adopted twice, and one name can be mounted only once.
		clashes := func(v kubeadmconfig.Volume) bool { return (v.Name == volume.Name) != v.Same(volume) }
		patched := func(v kubeadmconfig.Volume) bool {
			return (v.Name == volume.Name || v.MountPath == volume.MountPath) && !slices.ContainsFunc(unpatched, v.Same)
		}
		return slices.ContainsFunc(running, volume.Same) && !slices.ContainsFunc(running, clashes) &&
			!slices.ContainsFunc(kubeadmconfig.VolumesOf(other.Next), patched)
	})
}

// editedProgram finds a wrapper, or another program in the component's place.
func editedProgram(m planeManifest) []handEdit {
	program := func(pod *corev1.Pod) []string {
		words := cluster.Manifest{Pod: *pod}.Args()
		return words[:min(1, len(words))]
	}
	if slices.Equal(program(m.Running), program(m.Next)) {
		return nil
	}
	return []handEdit{{
		name: "command", lost: program(m.Running), gained: program(m.Next),
		advice: "kubehop cannot keep another program in the command. Write a JSON patch for the command into " + patchesDirOf(m.node) + ".",
	}}
}

func describeVolume(volume kubeadmconfig.Volume) string {
	text := fmt.Sprintf("volume %s: %s at %s", volume.Name, volume.HostPath, volume.MountPath)
	if volume.ReadOnly {
		text += ", read-only"
	}
	return text
}
