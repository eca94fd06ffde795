package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

var configMapHidden = check{
	id: "configmap-hidden", severity: cluster.Blocker, title: "A ConfigMap is hidden while kubeadm runs",
	severities: anySeverity,
	about: "Before 1.32 kubeadm installs CoreDNS and kube-proxy wherever their ConfigMaps exist, and cannot be told otherwise. " +
		"kubehop renames such a ConfigMap for as long as a control plane's kubeadm runs. That is a warning for CoreDNS and a note " +
		"for kube-proxy. It is a blocker where Argo CD, Flux or an add-on manager would create the ConfigMap again in those minutes.",
	run: func(in Input) (found []finding) {
		i := slices.IndexFunc(in.Route, cluster.Hop.TouchesNodes)
		if i < 0 || in.Route[i].Kubernetes.Minor() >= route.FirstMinorWithPhases {
			return nil
		}
		for _, name := range in.Facts.LeftoverConfigMaps {
			f := finding{
				Hop: in.Route[i].Kubernetes, Objects: []string{"kube-system/" + name}, Severity: cluster.Info,
				Message: "The ConfigMap is hidden while kubeadm runs, so that it does not install " + name, Fix: "Nothing.",
			}
			if name == "coredns" && in.Facts.OwnDNS != "" {
				f.Severity, f.Message = cluster.Warning, "The ConfigMap is hidden while kubeadm runs, so that it does not replace the cluster's DNS"
				f.Fix = "Running DNS pods are not affected, but a new one cannot start in those minutes. If the run dies then, resume it soon."
			}
			if tool := in.Facts.Reconciled[name]; tool != "" {
				f.Severity = cluster.Blocker
				f.Message = tool + " would create the ConfigMap again while it is hidden, and kubeadm would then install its own " + name
				f.Fix = "Suspend its reconciliation until the control planes are at 1.32 or the run has ended, " +
					"then pass --ignore configmap-hidden."
			}
			found = append(found, f)
		}
		return found
	},
}
