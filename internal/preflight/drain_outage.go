package preflight

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

var podsWithNoRoom = check{
	id: "drain-no-room", severity: cluster.Warning, title: "A pod fits on no other node",
	about: "A local volume, a selector, taints, anti-affinity, a host port or a lack of CPU or memory ties it to its node, " +
		"so it is down until that node is back. Each pod is placed by itself: pods that fit singly but not together are not found. " +
		"Pod affinity, topology spread and extended resources are not considered.",
	needs: schedulerParts(),
	run: func(in Input) (found []finding) {
		sched := newScheduler(in, indexPods(in.Facts.Survey))
		for _, pod := range in.drains.evicted(in) {
			if metav1.GetControllerOfNoCopy(pod) == nil || cluster.StorageOperatorOf(pod) != "" {
				continue
			}
			if reason := sched.whyStuck(pod); reason != "" {
				f := in.drains.about(pod, podName(pod))
				f.Message = "These pods fit on no other node, so they are down while their node is upgraded"
				f.Detail = cluster.WorkloadOf(pod).String() + ": " + reason
				f.Fix = "Expect a few minutes without them in each hop, or give them another node to go to."
				found = append(found, f)
			}
		}
		return found
	},
}

var workloadOutage = check{
	id: "drain-outage", severity: cluster.Warning, title: "A workload will have an outage",
	about: "It has one replica; or its pods, all on one node, are tasks of a controller that may not run them again.",
	needs: []cluster.SurveyPart{cluster.PartPods},
	run: func(in Input) (found []finding) {
		due := in.drains
		for w, pods := range workloadsOf(in.Facts.Survey) {
			ready := cluster.Filter(pods, cluster.PodReady)
			if len(ready) > 0 && !replicated(pods) {
				pods = ready // the others belong to a rollout that is not ready yet
			}
			if !due.evicts(pods[0]) || !onOneNode(pods) || cluster.StorageOperatorOf(pods[0]) != "" || replicated(pods) {
				continue
			}
			f := due.about(pods[0], w.WorkloadName())
			f.Message = "These workloads run on one node only, so they are down during its drain"
			switch {
			case len(in.Facts.Nodes) == 1:
				f.Fix = fixOnOneNode
			case w.Kind == "Job" || !cluster.IsReplica(pods[0]):
				f.Fix = "Let " + w.String() + " finish first, if its work must not be interrupted."
			case slices.Contains([]string{"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}, w.Kind):
				f.Fix = kubectlOn(w, "scale", "--replicas", "2") + "  # if it can run twice"
			default:
				f.Fix = "Give " + w.String() + " a second replica, if it can run twice."
			}
			found = append(found, f)
		}
		return found
	},
}

func onOneNode(pods []*corev1.Pod) bool {
	return !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != pods[0].Spec.NodeName })
}

var webhookOutage = check{
	id: "drain-webhook", severity: cluster.Warning, title: "A drain takes an admission webhook down",
	about: "The webhook fails closed, covers pods, evictions or nodes, and is served from one node only, or is down already. " +
		"While it is away the pods that it covers cannot be created, which may include its own.",
	needs: []cluster.SurveyPart{cluster.PartPods, cluster.PartWebhooks},
	run: func(in Input) (found []finding) {
		due, pods := in.drains, indexPods(in.Facts.Survey)
		for _, hook := range in.Facts.Survey.Webhooks {
			if len(due) == 0 || len(hook.Selector) == 0 && !hook.ServiceMissing {
				continue // no drain, or endpoints that are not pods
			}
			var serving []*corev1.Pod
			if !hook.ServiceMissing {
				serving = cluster.Filter(pods.matching(hook.Namespace, &metav1.LabelSelector{MatchLabels: hook.Selector}), cluster.PodReady)
			}
			switch {
			case len(serving) == 0:
				found = append(found, finding{
					Objects: []string{hook.Configuration},
					Message: "These webhooks fail closed and are down already, so evicted pods may not come back",
					Detail:  "no ready pod is behind the Service " + hook.Namespace + "/" + hook.Service,
					Fix:     command("kubectl", "delete", hook.Configuration) + "  # if it is a leftover; else repair its pods",
				})
			case onOneNode(serving) && !slices.ContainsFunc(serving, func(pod *corev1.Pod) bool { return !due.evicts(pod) }):
				f := due.about(serving[0], hook.Configuration)
				f.Message = "These webhooks fail closed and are served from one node, so its drain may keep new pods from starting"
				f.Fix = kubectlOn(cluster.WorkloadOf(serving[0]), "scale", "--replicas", "2") +
					"  # on different nodes; or set failurePolicy: Ignore meanwhile"
				found = append(found, f)
			}
		}
		return found
	},
}
