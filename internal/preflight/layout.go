package preflight

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

func layoutChecks() group {
	return group{title: "External etcd, own add-ons and partial runs", checks: []check{
		externalEtcdOld(), etcdNotUpgradable(), noRollback(), configMapHidden(), kubeletsDeferred(), groupEmpty(),
	}}
}

func externalEtcdOld() check {
	return check{
		id: "external-etcd-old", severity: cluster.Blocker, title: "An external etcd is older than a hop expects",
		about: "kubeadm neither checks nor upgrades an external etcd. One minor behind the etcd that the hop's kubeadm would install " +
			"is a warning. Further behind, no release of Kubernetes is tested, which is a blocker.",
		run: func(in Input) []cluster.Finding {
			oldest, newest := in.Facts.ExternalEtcdVersions()
			if !in.Facts.Config.ExternalEtcd || oldest.IsZero() {
				return nil
			}
			var found []cluster.Finding
			for _, hop := range in.Route {
				if path := route.EtcdPath(oldest, newest, hop.Kubernetes, in.Options.UpgradeEtcd); len(path) > 0 {
					oldest, newest = path[len(path)-1], path[len(path)-1]
				}
				shipped := route.EtcdFor(hop.Kubernetes)
				finding := cluster.Finding{
					Hop: hop.Kubernetes, Message: fmt.Sprintf("The external etcd is %s, and Kubernetes %s comes with %s", oldest, hop.Kubernetes.Series(), shipped.Series()),
					Fix: "Add --upgrade-etcd, which moves it member by member, one minor at a time.",
				}
				switch behind := shipped.Minor() - oldest.Minor(); {
				case behind > 1:
					return append(found, finding)
				case behind == 1 && found == nil:
					finding.Severity = cluster.Warning
					found = append(found, finding)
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
		run: func(in Input) (found []cluster.Finding) {
			oldest, newest := in.Facts.ExternalEtcdVersions()
			if in.Options.UpgradeEtcd != "" && !in.Facts.Config.ExternalEtcd {
				return []cluster.Finding{{Severity: cluster.Info, Message: "etcd is stacked, so kubeadm upgrades it and --upgrade-etcd does nothing", Fix: "Nothing."}}
			}
			if len(route.EtcdPath(oldest, newest, in.Route[len(in.Route)-1].Kubernetes, in.Options.UpgradeEtcd)) == 0 {
				return nil
			}
			for _, member := range in.Facts.Etcd.Members {
				finding := cluster.Finding{Objects: []string{member.Name}, Fix: "Upgrade etcd with the tool that installed it, and leave --upgrade-etcd out."}
				i := slices.IndexFunc(in.Facts.Hosts, func(host *cluster.Host) bool { return host.Name == member.Host && host.Etcd != nil })
				switch {
				case i < 0:
					finding.Message, finding.Fix = "No host of the inventory runs these members under the unit etcd", "Add their machines to the inventory. Otherwise: "+finding.Fix
				case in.Facts.Hosts[i].Etcd.Path == "":
					finding.Message = "The unit of these members starts a wrapper, such as a container"
				case in.Facts.Hosts[i].Etcd.Packaged:
					finding.Message = "A package owns the program of these members"
				default:
					continue
				}
				found = append(found, finding)
			}
			return found
		},
	}
}

func configMapHidden() check {
	return check{
		id: "configmap-hidden", severity: cluster.Warning, title: "A ConfigMap is hidden while kubeadm runs",
		about: "Before 1.32 kubeadm installs CoreDNS and kube-proxy wherever their ConfigMaps exist, and cannot be told otherwise. " +
			"kubehop renames such a ConfigMap for as long as a control plane's kubeadm runs. For kube-proxy that is only a note.",
		run: func(in Input) (found []cluster.Finding) {
			i := slices.IndexFunc(in.Route, cluster.Hop.TouchesNodes)
			if i < 0 || in.Route[i].Kubernetes.Minor() >= route.FirstMinorWithPhases {
				return nil
			}
			for _, name := range in.Facts.Lures {
				finding := cluster.Finding{
					Hop: in.Route[i].Kubernetes, Objects: []string{"kube-system/" + name}, Severity: cluster.Info,
					Message: "The ConfigMap is hidden while kubeadm runs, so that it does not install " + name, Fix: "Nothing.",
				}
				if name == "coredns" && in.Facts.OwnDNS != "" {
					finding.Severity, finding.Message = cluster.Warning, "The ConfigMap is hidden while kubeadm runs, so that it does not replace the cluster's DNS"
					finding.Fix = "Running DNS pods are not affected, but a new one cannot start in those minutes. If the run dies then, resume it soon."
				}
				found = append(found, finding)
			}
			return found
		},
	}
}

func kubeletsDeferred() check {
	return check{
		id: "kubelets-deferred", severity: cluster.Info, title: "Workers' kubelets skip minors",
		about: "With `--kubelets fewest-drains` a worker's kubelet moves only when kubeadm would refuse it, and at the end.",
		run: func(in Input) []cluster.Finding {
			if in.Options.Kubelets != cluster.FewestDrains || len(in.onNodes().Route) < 2 {
				return nil
			}
			return []cluster.Finding{{
				Message: "Workers' kubelets skip minors: upstream's skew policy permits this, but its upgrade guide does not describe it",
				Fix:     "Nothing, or --kubelets every-hop to follow the guide.",
			}}
		},
	}
}

func groupEmpty() check {
	return check{
		id: "group-empty", severity: cluster.Blocker, title: "A group of the configuration holds no node",
		about: "Its limit would protect nothing, so a name or a label is probably mistyped.",
		run: func(in Input) (found []cluster.Finding) {
			for _, group := range in.Options.Groups {
				if len(in.Facts.Matching(group.Nodes...)) == 0 {
					found = append(found, cluster.Finding{
						Objects: []string{group.Name}, Message: "These groups hold no node", Fix: "Correct their nodes in " + in.Options.File + ".",
					})
				}
			}
			return found
		},
	}
}

func patchesMissing() check {
	return check{
		id: "patches-missing", severity: cluster.Warning, title: "A node has no patches where the configuration says",
		about: "`patches` in the file behind `--config` names a directory on the nodes. kubeadm runs without patches where it is empty or missing.",
		run: onHosts(func(in Input, _ *cluster.Node, survey *cluster.HostSurvey) []cluster.Finding {
			if in.Options.Patches == "" || len(survey.Patches) > 0 {
				return nil
			}
			return []cluster.Finding{{Message: in.Options.Patches + " holds no patch on these nodes", Fix: "Copy the patches there, if the nodes need any."}}
		}),
	}
}
