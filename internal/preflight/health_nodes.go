package preflight

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

var nodeNotReady = check{
	id: "node-not-ready", severity: cluster.Blocker, title: "A node is not Ready",
	severities: blockerOrWarning,
	about: "Its pods cannot be drained, and kubehop could not tell whether the upgrade has broken it. " +
		"It is a warning for a node in the middle of kubehop's own hop.",
	run: func(in Input) (found []finding) {
		for _, node := range in.Facts.Nodes {
			if !node.Ready {
				found = append(found, in.warnIfMidHop(finding{
					Nodes: []string{node.Name}, Message: "These nodes are not Ready",
					Fix: command("kubectl", "describe", "node", node.Name) + "  # and on the node: journalctl -u kubelet",
				}, node))
			}
		}
		return found
	},
}

var pressures = []corev1.NodeConditionType{corev1.NodeDiskPressure, corev1.NodeMemoryPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable}

var nodeUnderPressure = check{
	id: "node-pressure", severity: cluster.Warning, title: "A node is short of disk, memory, processes or network",
	about: "Such a node takes no evicted pods. Under disk pressure its kubelet also deletes the images that kubehop has pulled.",
	needs: []cluster.SurveyPart{cluster.PartNodes},
	run: func(in Input) (found []finding) {
		for _, node := range in.Facts.Survey.Nodes {
			for _, condition := range node.Status.Conditions {
				if condition.Status == corev1.ConditionTrue && slices.Contains(pressures, condition.Type) {
					found = append(found, finding{
						Nodes: []string{node.Name}, Message: "These nodes report a shortage, and may take no evicted pods",
						Detail: fmt.Sprintf("%s: %s", node.Name, condition.Type),
						Fix:    command("kubectl", "describe", "node", node.Name),
					})
				}
			}
		}
		return found
	},
}

var controlPlaneUnhealthy = check{
	id: "control-plane-unhealthy", severity: cluster.Blocker, title: "A control-plane pod is missing or not ready",
	severities: blockerOrWarning,
	about: "kubeadm waits for the pods of every control plane, so one broken pod stalls the upgrade of the others. " +
		"It is a warning for a node in the middle of kubehop's own hop.",
	run: func(in Input) (found []finding) {
		for _, node := range in.Facts.ControlPlanes() {
			for _, component := range cluster.Components() {
				pod, runs := node.Pods[component]
				if pod.Ready || !runs && component == cluster.EtcdPod && !shouldRunEtcd(in, node) {
					continue
				}
				name := string(component) + "-" + node.Name
				f := finding{
					Nodes: []string{node.Name}, Objects: []string{"kube-system/" + name},
					Message: "Pods of the control plane are missing or not ready",
					Detail:  name + " is not ready", Fix: command("kubectl", "-n", "kube-system", "logs", "--tail", "30", name),
				}
				if !runs {
					f.Detail = name + " is missing"
					f.Fix = fmt.Sprintf("ls -l /etc/kubernetes/manifests/%s.yaml; journalctl -u kubelet -n 30  # on %s", component, node.Name)
				}
				found = append(found, in.warnIfMidHop(f, node))
			}
		}
		return found
	},
}

func shouldRunEtcd(in Input, node *cluster.Node) bool {
	if in.Facts.Config.ExternalEtcd || node.Host == nil {
		return false
	}
	_, hasManifest := node.Host.Manifests[cluster.EtcdPod]
	return hasManifest || slices.ContainsFunc(in.Facts.Etcd.Members, func(m cluster.EtcdMember) bool { return nodeOfMember(in, m) == node })
}

var kubeletAhead = check{
	id: "kubelet-ahead", severity: cluster.Blocker, title: "A kubelet is newer than an API server",
	severities: blockerOrWarning,
	about: "Kubernetes does not support that; a routine package upgrade is the usual cause. " +
		"It is only a warning if the first hop brings the API servers up to the kubelet's minor.",
	run: func(in Input) (found []finding) {
		oldest, _ := in.Facts.APIServers()
		for _, node := range in.Facts.Nodes {
			if oldest.IsZero() || node.Kubelet.Minor() <= oldest.Minor() {
				continue
			}
			f := finding{
				Nodes:   []string{node.Name},
				Message: fmt.Sprintf("These kubelets are newer than the API server's %s, which Kubernetes does not support", oldest),
				Detail:  fmt.Sprintf("%s: kubelet %s", node.Name, node.Kubelet),
				Fix:     fmt.Sprintf("Drain each node, install kubelet %s there and hold the package.", oldest),
			}
			if hops := in.onNodes().Route; len(hops) > 0 && node.Kubelet.Minor() <= hops[0].Kubernetes.Minor() {
				f.Severity = cluster.Warning
				f.Fix = "The first hop corrects this. Hold the kubelet package, so that it does not happen again."
			}
			found = append(found, f)
		}
		return found
	},
}

var nodeCordoned = check{
	id: "node-cordoned", severity: cluster.Info, title: "A node was cordoned by someone else",
	about: "It is upgraded like the others, and stays cordoned.",
	run: func(in Input) (found []finding) {
		for _, node := range in.Facts.Nodes {
			if node.Cordoned && !node.OurCordon {
				found = append(found, finding{
					Nodes: []string{node.Name}, Message: "These nodes are cordoned already, and will stay so",
					Fix: command("kubectl", "uncordon", node.Name) + "  # if it should take pods again",
				})
			}
		}
		return found
	},
}

// warnIfMidHop makes a warning of a finding that kubehop's own unfinished hop may have caused, as only resuming can fix that.
func (in Input) warnIfMidHop(f finding, nodes ...*cluster.Node) finding {
	if slices.ContainsFunc(nodes, in.midHop) {
		f.Severity = cluster.Warning
		f.Fix = "The unfinished hop may explain this. The run goes on, and waits for the node to be healthy."
	}
	return f
}
