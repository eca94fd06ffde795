package preflight

import (
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

func drainChecks() group { return group{title: "Drains", checks: checksOfDrains(drainsOf)} }

// forecast says which nodes will be drained.
type forecast func(Input) drains

func checksOfDrains(drained forecast) []check {
	return []check{
		budgetNeverMet(drained), budgetSpent(drained), budgetLifted(drained), unmanagedPods(drained), emptyDirPods(drained),
		replicasStuck(drained), podsWithNoRoom(drained), workloadOutage(drained), webhookOutage(drained), consentUnused(),
	}
}

// Drains returns the findings about draining these nodes, the gravest first. It is for drains that belong to no route.
func Drains(facts *cluster.Facts, options cluster.Options, nodes []string) []cluster.Finding {
	if len(nodes) == 0 {
		return nil
	}
	due := drains{}
	for _, node := range nodes {
		due[node] = cluster.Version{}
	}
	in := Input{Facts: facts, Options: options, Route: []cluster.Hop{{}}} // with no hop at all, nothing would block
	var found []cluster.Finding
	for _, check := range checksOfDrains(func(Input) drains { return due }) {
		found = append(found, check.findings(in)...)
	}
	return merge(found)
}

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
func (d drains) about(pod *corev1.Pod, object string) cluster.Finding {
	return cluster.Finding{Hop: d[pod.Spec.NodeName], Nodes: []string{pod.Spec.NodeName}, Objects: []string{object}}
}

// evictions yields each pod that will be evicted, with the start of a finding about it.
func (d drains) evictions(in Input) iter.Seq2[*corev1.Pod, cluster.Finding] {
	return func(yield func(*corev1.Pod, cluster.Finding) bool) {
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
