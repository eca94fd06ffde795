package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

func externalEtcdOld() check {
	return check{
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
					Hop: hop.Kubernetes, Message: fmt.Sprintf("The external etcd is %s, and Kubernetes %s comes with %s", oldest, hop.Kubernetes.Series(), shipped.Series()),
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
}

func etcdNotUpgradable() check {
	return check{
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
					f.Message, f.Fix = "No host of the inventory runs these members under the unit etcd", "Add their machines to the inventory. Otherwise: "+f.Fix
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
}
