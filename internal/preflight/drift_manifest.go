package preflight

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

func manifestDrift() check {
	return check{
		id: "manifest-drift", severity: cluster.Blocker, title: "A control-plane manifest was edited by hand",
		about: "kubeadm writes the manifests anew from kubeadm-config and the patches, so it undoes every flag, volume, probe or " +
			"other setting that was added, changed or removed by hand. Nothing can keep a removed flag.",
		repair:      "Adopts flags and volumes into kubeadm-config where all control planes agree, and everything else into a patch on the node.",
		repairOrder: repairDrift,
		run: func(in Input) []finding {
			planes, found := controlPlanesOf(in)
			for _, m := range planes.manifests {
				edits := slices.Concat(planes.editedFlags(in, m), planes.editedVolumes(in, m), planes.removals(in, m))
				edits = append(edits, editedProgram(m)...)
				if rest, err := m.Rest(); err != nil {
					found = append(found, notChecked(string(m.component)+": "+err.Error(), m.node.Name))
				} else if rest != "" {
					edits = append(edits, editedRest(m, rest))
				}
				found = append(found, planes.hazardsOf(in, m, edits)...)
			}
			return found
		},
	}
}

// handEdit is one thing in a manifest that kubeadm would undo.
type handEdit struct {
	name         string
	lost, gained []string
	keep         *change // nil if nothing can keep it mechanically
	advice       string  // for one that nothing can keep
}

// hazardsOf makes one hazard of the edits that have a repair, and one of those that lack it for the same reason.
func (p controlPlanes) hazardsOf(in Input, m planeManifest, edits []handEdit) (found []finding) {
	for len(edits) > 0 {
		first := edits[0]
		alike := func(edit handEdit) bool { return edit.advice == first.advice }
		f := finding{
			Hop: in.Route[0].Kubernetes, Nodes: []string{m.node.Name},
			Message: "kubeadm would discard edits to the control plane's manifests",
		}
		var lost, gained []string
		for _, edit := range edits {
			if !alike(edit) {
				continue
			}
			object := string(m.component) + "/" + edit.name
			f.Objects, lost, gained = append(f.Objects, object), append(lost, edit.lost...), append(gained, edit.gained...)
			if edit.keep != nil {
				edit.keep.object = object
				f.changes = append(f.changes, *edit.keep)
			}
			if strings.HasSuffix(edit.name, "encryption-provider-config") {
				f.Message = "kubeadm would discard the API server's encryption settings, and Secrets would be unreadable"
			}
		}
		f.Detail, f.Fix = difference(string(m.component)+":", lost, gained), cmp.Or(first.advice, p.byHand(f.changes))
		found, edits = append(found, f), slices.DeleteFunc(edits, alike)
	}
	return found
}

// byHand shows what the changes add to each place, for an operator who would rather type it.
func (p controlPlanes) byHand(changes []change) string {
	skeleton := "apiVersion: " + p.config.APIVersion + "\n"
	var order []place
	added := map[place]string{}
	for _, c := range changes {
		if _, begun := added[c.place]; !begun {
			order = append(order, c.place)
			if c.kind == cluster.EditConfigMap {
				added[c.place] = skeleton
			}
		}
		added[c.place], _ = c.apply(added[c.place]) // it fails on the real text too, and is then not offered
	}
	var parts []string
	for _, at := range order {
		parts = append(parts, addByHand(at, strings.TrimPrefix(added[at], skeleton)))
	}
	return strings.Join(parts, "\n")
}

func addByHand(at place, text string) string {
	return "Add this with `" + at.editHint() + "`:\n" + strings.TrimRight(kubeadmconfig.Mask(text), "\n")
}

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
		if len(adopted) == 0 {
			adopted = now // it runs under its old name
		}
		switch {
		case p.sharedFlag(m, name) && (len(adopted) == 1 || p.config.RepeatsFlags()):
			edit.keep = &change{place: kubeadmConfigPlace(in), summary: summary + " in kubeadm-config", apply: func(text string) (string, error) {
				return kubeadmconfig.SetFlag(text, m.component, adopted)
			}}
		case kubeadmconfig.Appendable(m.component, now, next) && name != "authorization-config": // it excludes kubeadm's own mode
			edit.keep = new(addPatch(m.node, string(m.component), "json", kubeadmconfig.FlagPatch(now), summary+" in a patch"))
		default:
			edit.advice = "Nothing can keep this flag: kubeadm-config cannot hold it as it is, and a patch cannot override it. " +
				"Give it one value on all control planes, and check again."
		}
		edits = append(edits, edit)
	}
	return edits
}

// sharedFlag reports whether kubeadm-config can hold a flag: it is the same everywhere, and no patch has a say in it.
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
		advice: "Nothing can keep another program by itself. Write a JSON patch for the command into " + patchesDirOf(m.node) + ".",
	}}
}

func editedRest(m planeManifest, patch string) handEdit {
	return handEdit{
		name: "pod", lost: []string{patch},
		keep: new(addPatch(m.node, string(m.component), "strategic", patch, "keep the other edits to "+string(m.component)+" in a patch")),
	}
}
