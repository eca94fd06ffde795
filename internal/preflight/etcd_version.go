package preflight

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/route"
)

// kubeadm accepts an external etcd from this release, up to that minor of Kubernetes as far as is known.
var oldestExternalEtcd = cluster.VersionOf("3.5.24")

const lastMinorWithOldestEtcd = 37

var externalEtcdOld = check{
	id: "external-etcd-old", severity: cluster.Blocker, title: "An external etcd is older than a hop expects",
	severities: blockerOrWarning,
	about: "kubeadm neither checks nor upgrades an external etcd. One minor behind the etcd that the hop's kubeadm would install " +
		"is a warning. Further behind is a blocker, unless kubeadm would still build a cluster on it, as 1.37 does on 3.5.24.",
	run: func(in Input) []finding {
		oldest, _ := in.Facts.EtcdVersions()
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
				Fix: "Add --upgrade-etcd, which moves it member by member, one minor at a time.", Remedy: cluster.RemedyEtcd,
			}
			switch behind := shipped.Minor() - oldest.Minor(); {
			case behind > 1 && (oldest.Less(oldestExternalEtcd) || hop.Kubernetes.Minor() > lastMinorWithOldestEtcd):
				return append(found, f)
			case behind > 0 && found == nil:
				f.Severity = cluster.Warning
				found = append(found, f)
			}
		}
		return found
	},
}

var etcdNotUpgradable = check{
	id: "etcd-not-upgradable", severity: cluster.Blocker, title: "--upgrade-etcd cannot move a member",
	severities: blockerOrWarning,
	about: "Every member must be on a host of the inventory, as a static pod or as a plain program that the unit `etcd` starts. " +
		"A stacked etcd changes its minor only with kubeadm, so a version that it cannot be given is a warning.",
	run: func(in Input) (found []finding) {
		oldest, newest := in.Facts.EtcdVersions()
		if !in.Facts.Config.ExternalEtcd {
			return stackedNotUpgradable(in)
		}
		if len(route.EtcdPath(oldest, newest, in.Route[len(in.Route)-1].Kubernetes, in.Options.UpgradeEtcd)) == 0 {
			return nil
		}
		for _, member := range in.Facts.Etcd.Members {
			f := finding{Objects: []string{member.Name}, Fix: "Upgrade etcd with the tool that installed it, and leave --upgrade-etcd out."}
			host := in.Facts.HostOf(member)
			switch {
			case host == nil || host.Etcd == nil:
				f.Message = "No host of the inventory runs these members under the unit etcd"
				f.Fix = "Add their machines to the inventory. Otherwise: " + f.Fix
			case host.Etcd.Path == "":
				f.Message = "The unit of these members starts a wrapper, such as a container"
			case host.Etcd.Packaged:
				f.Message = "A package owns the program of these members"
			default:
				continue
			}
			found = append(found, f)
		}
		return found
	},
}

func stackedNotUpgradable(in Input) (found []finding) {
	moves := route.StackedMoves(in.Facts, in.Route, in.Options)
	if slices.ContainsFunc(moves, func(move route.StackedMove) bool { return !move.Patch.IsZero() }) {
		for _, member := range in.Facts.Etcd.Members {
			if host := in.Facts.HostOf(member); host == nil || host.NodeName == "" {
				found = append(found, finding{
					Objects: []string{member.Name}, Message: "No control plane of the inventory runs these members",
					Fix: "Add their machines to the inventory.",
				})
			}
		}
	}
	last := moves[len(moves)-1]
	chosen := cluster.VersionOf(in.Options.UpgradeEtcd)
	if !last.From.IsZero() && last.From.Less(chosen) && last.Patch.Less(chosen) && last.To.Less(chosen) {
		found = append(found, finding{
			Severity: cluster.Warning, Message: fmt.Sprintf("etcd is stacked, and this run does not take it to %s", chosen),
			Fix: fmt.Sprintf("Once kubeadm has brought it to %s, run again with the same target and --upgrade-etcd=%s.", chosen.Series(), chosen),
		})
	}
	return found
}

// etcdOf returns the etcd that kubeadm asks for at a hop, or the zero Version if the tables do not know it.
func etcdOf(config kubeadmconfig.Config, hop cluster.Hop) cluster.Version {
	defaults, _ := route.Defaults(hop.Kubernetes.Core())
	return cluster.VersionOf(cmp.Or(config.Etcd.Local.ImageTag, defaults.Etcd)).Core()
}
