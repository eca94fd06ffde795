package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/route"
)

// etcdOf returns the etcd that kubeadm asks for at a hop, or the zero Version if only it can tell.
func etcdOf(config kubeadmconfig.Config, hop cluster.Hop) cluster.Version {
	defaults, _ := route.Defaults(hop.Kubernetes.Core())
	return cluster.VersionOf(cmp.Or(config.Etcd.Local.ImageTag, defaults.Etcd)).Core()
}

func etcdMinimum() check {
	return check{
		id: "etcd-minimum", severity: cluster.Blocker, title: "etcd is too old for its next minor",
		about: "etcd wants every member at 3.5.32 before 3.6 (Kubernetes 1.34), and at 3.6.11 before 3.7 (1.37). kubeadm's own versions " +
			"are below both, which is a warning. Below 3.5.20 members can come back as learners, which is a blocker. So is skipping a " +
			"minor of etcd, and a pin on 3.5 from 1.36. Versions are followed along the route.",
		run: func(in Input) (found []finding) {
			if in.Facts.Config.ExternalEtcd {
				return nil
			}
			var versions []cluster.Version
			for _, member := range in.Facts.Etcd.Members {
				if !member.Version.IsZero() {
					versions = append(versions, member.Version.Core())
				}
			}
			config, err := kubeadmconfig.Parse(in.Facts.Config.Text)
			if err != nil {
				return []finding{notChecked(err.Error())}
			}
			if len(versions) == 0 {
				return []finding{notChecked("etcd's versions are unknown")}
			}
			oldest, newest := slices.MinFunc(versions, cluster.Version.Compare), slices.MaxFunc(versions, cluster.Version.Compare)
			for _, hop := range in.Route {
				next := etcdOf(config, hop)
				if pin := config.Etcd.Local.ImageTag; pin != "" && !next.IsZero() && next.Minor() < 6 && hop.Kubernetes.Minor() >= 36 {
					return []finding{{
						Hop: hop.Kubernetes, Message: "etcd is pinned to " + pin + ", which rejects the flags that kubeadm writes from 1.36",
						Fix: "Remove etcd.local.imageTag with: " + kubeadmConfigPlace(in).editHint(),
					}}
				}
				if next.Minor() > newest.Minor() { // once a member has made the step, the way out is forward
					found = append(found, etcdStep(hop, oldest, next)...)
				}
				if oldest.Less(next) {
					oldest = next
				}
				if newest.Less(next) {
					newest = next
				}
			}
			return found
		},
	}
}

func etcdStep(hop cluster.Hop, from, to cluster.Version) []finding {
	var wanted cluster.Version
	if to.Minor() > 5 { // 3.4 asks for no particular patch
		wanted = route.SoundEtcd(to.Minor() - 1)
	}
	bare := strings.TrimPrefix(wanted.String(), "v")
	f := finding{
		Hop: hop.Kubernetes, Message: fmt.Sprintf("etcd %s would move to %s, and etcd asks for %s first", from, to.Series(), wanted),
		Fix: fmt.Sprintf("With the cluster at %[2]s, set etcd.local.imageTag: %[1]s-0 in kubeadm-config, run `kubeadm upgrade apply %[2]s` on one "+
			"control plane and `kubeadm upgrade node` on each other, and remove the pin again.", bare, hop.From.Kubernetes),
	}
	switch {
	case to.Minor() > from.Minor()+1:
		f.Message = fmt.Sprintf("etcd %s would move to %s, and cannot skip a minor", from, to.Series())
		f.Fix = fmt.Sprintf("Take etcd to 3.%d first, with etcd.local.imageTag in kubeadm-config.", from.Minor()+1)
	case !from.Less(wanted):
		return nil
	case to.Minor() == 6 && from.Patch() < 20:
		f.Detail = "Below 3.5.20, members that joined as learners can become learners again, and etcd 3.6 does not start."
	default:
		f.Severity = cluster.Warning
	}
	return []finding{f}
}

func pkiUnmounted() check {
	return check{
		id: "pki-unmounted", severity: cluster.Blocker, title: "A flag names a file under /etc/pki, which kubeadm stops mounting",
		about: "From 1.31 kubeadm mounts only `/etc/pki/ca-trust` and `/etc/pki/tls/certs` into the control plane, not all of `/etc/pki`.",
		run: func(in Input) []finding {
			hop, reached := in.hopReaching(31)
			if !reached {
				return nil
			}
			planes, found := controlPlanesOf(in)
			for _, m := range planes.manifests {
				mounts := slices.Concat(kubeadmconfig.VolumesOf(m.Running), planes.config.Section(m.component).ExtraVolumes)
				mounts = slices.DeleteFunc(mounts, func(v kubeadmconfig.Volume) bool { return v.Name == "etc-pki" })
				mounts = append(mounts, kubeadmconfig.Volume{MountPath: "/etc/pki/ca-trust"}, kubeadmconfig.Volume{MountPath: "/etc/pki/tls/certs"})
				for _, flag := range m.running {
					if strings.HasPrefix(flag.Value, "/etc/pki/") && !slices.ContainsFunc(mounts, func(v kubeadmconfig.Volume) bool { return v.Holds(flag.Value) }) {
						found = append(found, finding{
							Hop: hop.Kubernetes, Nodes: []string{m.node.Name}, Objects: []string{string(m.component) + "/" + flag.Name},
							Message: "From 1.31 the control plane cannot see " + flag.Value,
							Fix:     "Add its directory to the component's extraVolumes, under a name other than etc-pki: " + kubeadmConfigPlace(in).editHint(),
						})
					}
				}
			}
			return found
		},
	}
}
