package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// A setting that kubeadm will write and that does not run was either removed by hand, or put into kubeadm-config for the
// upgrade to apply. It counts as removed if kubeadm writes it by default, or if another node runs with it.

// writtenAlike reports whether the same kubeadm last wrote the files of two nodes, as far as can be told.
func (in Input) writtenAlike(node, other *cluster.Node) bool {
	return node.Kubelet == other.Kubelet && node.Host.Managed == other.Host.Managed && !in.midHop(other)
}

func (p controlPlanes) runsElsewhere(in Input, m planeManifest, has func(planeManifest) bool) bool {
	return slices.ContainsFunc(p.manifests, func(other planeManifest) bool {
		return other.component == m.component && in.writtenAlike(m.node, other.node) && has(other)
	})
}

// absentFlags returns the flags that kubeadm will add to a manifest: those removed by hand, and those waiting to be applied.
func (p controlPlanes) absentFlags(in Input, m planeManifest) (removed, pending []string) {
	for _, name := range m.next.Names() {
		runs := func(other planeManifest) bool { return len(other.running.Named(name)) > 0 }
		configured := len(p.config.Section(m.component).ExtraArgs.Named(name)) > 0
		switch {
		case runs(m):
		case name == "authorization-mode" && m.running.Last("authorization-config") != "": // kubeadm drops it once that is adopted
		case p.config.AlwaysWrites(m.component, name), configured && p.runsElsewhere(in, m, runs):
			removed = append(removed, name)
		default:
			pending = append(pending, name)
		}
	}
	return removed, pending
}

// absentVolumes returns the volumes that kubeadm will mount where a manifest has none.
func (p controlPlanes) absentVolumes(in Input, m planeManifest) (removed, pending []kubeadmconfig.Volume) {
	for _, volume := range kubeadmconfig.VolumesOf(m.Next) {
		runs := func(other planeManifest) bool {
			return slices.ContainsFunc(kubeadmconfig.VolumesOf(other.Running), func(v kubeadmconfig.Volume) bool {
				return v.Holds(volume.MountPath) && volume.Holds(v.MountPath)
			})
		}
		configured := slices.ContainsFunc(p.config.Section(m.component).ExtraVolumes, volume.Same)
		stock := !configured && slices.ContainsFunc(kubeadmconfig.VolumesOf(m.Unpatched), volume.Same)
		switch {
		case runs(m), m.component == cluster.EtcdPod && volume.Name == "etcd-data": // that has a check of its own
		case stock, configured && p.runsElsewhere(in, m, runs):
			removed = append(removed, volume)
		default:
			pending = append(pending, volume)
		}
	}
	return removed, pending
}

func (p controlPlanes) removals(in Input, m planeManifest) (edits []handEdit) {
	flags, _ := p.absentFlags(in, m)
	for _, name := range flags {
		edits = append(edits, handEdit{
			name: name, gained: m.next.Named(name).Words(),
			advice: "kubeadm cannot leave a flag out of only one manifest. Put it back with a value that does what you want, which --fix can keep; " +
				"or take it out of kubeadm-config, if it is there.",
		})
	}
	volumes, _ := p.absentVolumes(in, m)
	for _, volume := range volumes {
		summary := "keep the volume " + volume.Name + " out of " + string(m.component) + " with a patch"
		edits = append(edits, handEdit{
			name: volume.Name, gained: []string{describeVolume(volume)},
			keep: new(addPatch(m.node, string(m.component), "strategic", kubeadmconfig.UnmountPatch(m.component, volume), summary)),
		})
	}
	return edits
}

var configPending = check{
	id: "config-pending", severity: cluster.Warning, title: "The upgrade will add settings that are not running now",
	about: "kubeadm-config or a patch has a flag or volume that the manifests lack: someone changed the configuration " +
		"without applying it.",
	run: func(in Input) []finding {
		planes, found := controlPlanesOf(in)
		for _, m := range planes.manifests {
			var objects, gained []string
			_, flags := planes.absentFlags(in, m)
			for _, name := range flags {
				objects, gained = append(objects, string(m.component)+"/"+name), append(gained, m.next.Named(name).Words()...)
			}
			_, volumes := planes.absentVolumes(in, m)
			for _, volume := range volumes {
				objects, gained = append(objects, string(m.component)+"/"+volume.Name), append(gained, describeVolume(volume))
			}
			if len(objects) > 0 {
				found = append(found, finding{
					Hop: in.Route[0].Kubernetes, Nodes: []string{m.node.Name}, Objects: objects,
					Message: "kubeadm will add settings that the running control plane lacks",
					Detail:  difference(string(m.component)+":", nil, gained),
					Fix: "Make sure that they are meant, and that each file they name is on every control plane. To change them: " +
						kubeadmConfigPlace(in).editHint(),
				})
			}
		}
		return found
	},
}
