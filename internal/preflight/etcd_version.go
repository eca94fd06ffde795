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

var externalEtcdOld = check{
	id: "external-etcd-old", severity: cluster.Blocker, title: "An external etcd is older than a hop expects",
	about: "kubeadm neither checks nor upgrades an external etcd. One minor behind the etcd that the hop's kubeadm would install " +
		"is a warning. Further behind, no release of Kubernetes is tested, which is a blocker.",
	run: func(in Input) []finding {
		oldest, _ := in.Facts.ExternalEtcdVersions()
		if !in.Facts.Config.ExternalEtcd {
			return nil
		}
		if oldest.IsZero() {
			return []finding{notChecked("no member of etcd gave its version")}
		}
		var found []finding
		for i, path := range route.EtcdPaths(in.Facts, in.Route, in.Options.UpgradeEtcd) {
			hop := in.Route[i]
			if len(path) > 0 {
				oldest = path[len(path)-1]
			}
			shipped := route.EtcdFor(hop.Kubernetes)
			f := finding{
				Hop: hop.Kubernetes, Message: fmt.Sprintf("The external etcd is %s, and Kubernetes %s comes with %s",
					oldest, hop.Kubernetes.Series(), shipped.Series()),
				Fix: "Add --upgrade-etcd, which moves it member by member, one minor at a time.",
			}
			switch behind := shipped.Minor() - oldest.Minor(); {
			case behind > 1:
				return append(found, f)
			case behind == 1 && found == nil:
				f.Severity = cluster.Warning
				found = append(found, f)
			}
		}
		return found
	},
}

var etcdNotUpgradable = check{
	id: "etcd-not-upgradable", severity: cluster.Blocker, title: "--upgrade-etcd cannot move a member",
	about: "Every member must be a plain program that the unit `etcd` starts, on a host of the inventory.",
	run: func(in Input) (found []finding) {
		oldest, newest := in.Facts.ExternalEtcdVersions()
		if in.Options.UpgradeEtcd != "" && !in.Facts.Config.ExternalEtcd {
			return []finding{{Severity: cluster.Info, Message: "etcd is stacked, so kubeadm upgrades it and --upgrade-etcd does nothing", Fix: "Nothing."}}
		}
		if len(route.EtcdPath(oldest, newest, in.Route[len(in.Route)-1].Kubernetes, in.Options.UpgradeEtcd)) == 0 {
			return nil
		}
		for _, member := range in.Facts.Etcd.Members {
			f := finding{Objects: []string{member.Name}, Fix: "Upgrade etcd with the tool that installed it, and leave --upgrade-etcd out."}
			i := slices.IndexFunc(in.Facts.Hosts, func(host *cluster.Host) bool { return host.Name == member.Host && host.Etcd != nil })
			switch {
			case i < 0:
				f.Message = "No host of the inventory runs these members under the unit etcd"
				f.Fix = "Add their machines to the inventory. Otherwise: " + f.Fix
			case in.Facts.Hosts[i].Etcd.Path == "":
				f.Message = "The unit of these members starts a wrapper, such as a container"
			case in.Facts.Hosts[i].Etcd.Packaged:
				f.Message = "A package owns the program of these members"
			default:
				continue
			}
			found = append(found, f)
		}
		return found
	},
}

// etcdOf returns the etcd that kubeadm asks for at a hop, or the zero Version if the tables do not know it.
func etcdOf(config kubeadmconfig.Config, hop cluster.Hop) cluster.Version {
	defaults, _ := route.Defaults(hop.Kubernetes.Core())
	return cluster.VersionOf(cmp.Or(config.Etcd.Local.ImageTag, defaults.Etcd)).Core()
}

var etcdMinimum = check{
	id: "etcd-minimum", severity: cluster.Blocker, title: "etcd is too old for its next minor",
	about: "etcd wants every member at 3.5.32 before 3.6 (Kubernetes 1.34), and at 3.6.11 before 3.7 (1.37). kubeadm's own versions " +
		"are below both, which is a warning. Below 3.5.20 members can come back as learners, which is a blocker. So is skipping a " +
		"minor of etcd, and a pin on 3.5 from 1.36. Versions are followed along the route.",
	run: func(in Input) (found []finding) {
		if in.Facts.Config.ExternalEtcd {
			return nil
		}
		known := cluster.Filter(in.Facts.Etcd.Members, func(member cluster.EtcdMember) bool { return !member.Version.IsZero() })
		versions := cluster.Map(known, func(member cluster.EtcdMember) cluster.Version { return member.Version.Core() })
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
			if next.Minor() > newest.Minor() { // if one member has the new minor already, the others must follow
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

// etcdStep checks the move of a stacked etcd to its next minor.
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
