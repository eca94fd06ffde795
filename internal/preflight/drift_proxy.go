package preflight

import "github.com/kubehop/kubehop/internal/cluster"

func kubeProxyReturns() check {
	return check{
		id: "kube-proxy-returns", severity: cluster.Blocker, title: "kubeadm would install kube-proxy in a cluster that does without",
		about: "The DaemonSet is gone, but its ConfigMap was left behind. Before 1.32 kubeadm takes that for a wish to have kube-proxy, " +
			"and cannot be told otherwise. From 1.32 kubehop has it skip the add-on.",
		needs: []cluster.SurveyPart{cluster.PartKubeProxyConfig},
		run: func(in Input) []cluster.Finding {
			first := in.Route[0].Kubernetes
			if in.Facts.KubeProxy != nil || in.Facts.Survey.KubeProxyConfig == "" || first.Minor() >= 32 {
				return nil
			}
			return []cluster.Finding{{
				Hop: first, Objects: []string{"kube-system/kube-proxy"},
				Message: "The cluster runs no kube-proxy, but kubeadm would install it because its ConfigMap is still there",
				Fix:     "kubectl -n kube-system get configmap kube-proxy -o yaml >kube-proxy.yaml && kubectl -n kube-system delete configmap kube-proxy",
			}}
		},
	}
}
