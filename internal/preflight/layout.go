package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

func layoutChecks() group {
	return group{title: "External etcd, own add-ons and partial runs", checks: []check{
		externalEtcdOld(), etcdNotUpgradable(), noRollback(), configMapHidden(), kubeletsDeferred(),
	}}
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
