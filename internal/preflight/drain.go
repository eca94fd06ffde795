package preflight

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// drains holds, by node, the first hop that drains it.
type drains map[string]cluster.Version

func drainsOf(in Input) drains {
	due := drains{}
	for _, node := range in.Facts.Nodes {
		for _, hop := range in.Route {
			if hop.TouchesNodes() && (node.Kubelet.Less(hop.Kubernetes) && in.work.At(hop, node).Drains() || node.OurCordon) {
				due[node.Name] = hop.Kubernetes
				break
			}
		}
	}
	return due
}

// evicts reports whether a drain will take the pod off its node.
func (d drains) evicts(pod *corev1.Pod) bool {
	_, drained := d[pod.Spec.NodeName]
	return drained && !cluster.StaysOnNode(pod)
}

// about starts a finding on an object that the drain of a pod's node concerns.
func (d drains) about(pod *corev1.Pod, object string) finding {
	return finding{Hop: d[pod.Spec.NodeName], Nodes: []string{pod.Spec.NodeName}, Objects: []string{object}}
}

// evictions yields each pod that will be evicted, with the start of a finding about it.
func (d drains) evictions(in Input) iter.Seq2[*corev1.Pod, finding] {
	return func(yield func(*corev1.Pod, finding) bool) {
		for pod := range livePods(in.Facts.Survey) {
			if d.evicts(pod) && !yield(pod, d.about(pod, podName(pod))) {
				return
			}
		}
	}
}

// outOfService reports whether our own hop has taken the node away for the moment.
func (in Input) outOfService(node *cluster.Node) bool {
	return node.OurCordon || !node.Ready && in.midHop(node)
}

// recovering reports whether pods may be missing because of our own hop.
func (in Input) recovering() bool { return slices.ContainsFunc(in.Facts.Nodes, in.outOfService) }
