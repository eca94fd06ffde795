package preflight

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// workloadsOf yields the live pods of each controller whose pods a drain moves.
func workloadsOf(survey *cluster.Survey) iter.Seq2[cluster.Workload, []*corev1.Pod] {
	moves := func(pod *corev1.Pod) bool {
		return metav1.GetControllerOfNoCopy(pod) != nil && !cluster.StaysOnNode(pod)
	}
	return cluster.Grouped(cluster.Filter(livePods(survey), moves), cluster.WorkloadOf)
}

// replicated reports whether a workload's pods are several replicas. In a rollout, one replica has a pod in each of two ReplicaSets.
func replicated(pods []*corev1.Pod) bool {
	owners := cluster.Map(pods, func(pod *corev1.Pod) string { return metav1.GetControllerOfNoCopy(pod).Name })
	return cluster.IsReplica(pods[0]) && len(distinct(owners)) < len(pods)
}

const fixOnOneNode = "With one node that cannot be avoided: choose a time at which it does no harm."

var replicasStuck = check{
	id: cluster.FindingReplicas, severity: cluster.Blocker, title: "Replicas cannot leave one at a time",
	severities: blockerOrWarning,
	about: "A workload without a disruption budget has several replicas on a node and no other node can take them, or only one " +
		"of its replicas is ready. Accepting the finding, whole or for one workload as `NAMESPACE/NAME`, consents to its outage. " +
		"It is a warning for `kube-system` in a cluster of one node, for a workload that `--delete-past-budget` names, " +
		"and where a replica is waiting for a node that kubehop has drained.",
	needs: append(schedulerParts(), cluster.PartBudgets), objectsOnly: true,
	run: func(in Input) (found []finding) {
		index, due := indexPods(in.Facts.Survey), in.drains
		sched := newScheduler(in, index)
		away := cluster.Filter(in.Facts.Nodes, in.outOfService)
		keepsPodsUp := func(b budget) bool { return cluster.KeepsPodsUp(b.PodDisruptionBudget) }
		budgeted := budgetsByPod(cluster.Filter(budgetsOf(in, index), keepsPodsUp))
		for workload, pods := range workloadsOf(in.Facts.Survey) {
			if !replicated(pods) {
				continue
			}
			ready := cluster.Filter(pods, cluster.PodReady)
			leaving := cluster.Filter(ready, func(pod *corev1.Pod) bool { return due.evicts(pod) && budgeted[pod] == nil })
			for _, here := range cluster.Grouped(leaving, nodeNameOf) {
				reason := sched.whyNotInTurn(here, len(ready), len(pods))
				if reason == "" {
					continue
				}
				name := workload.WorkloadName()
				f := due.about(here[0], name)
				f.Message = "These workloads cannot be kept up while a node is drained"
				f.Detail = workload.String() + ": " + reason
				f.Fix = "Let " + name + " have a ready replica on another node, or accept its outage with --ignore " +
					cluster.FindingReplicas + ":" + name
				switch {
				case in.Facts.OutageUnavoidable(workload):
					f.Severity, f.Fix = cluster.Warning, fixOnOneNode
				case slices.Contains(in.Options.DeletePastBudget, name):
					f.Severity, f.Fix = cluster.Warning, "You have consented to this with --delete-past-budget."
				case len(ready) == 1 && awaitsOurNode(pods, ready[0], away):
					f.Severity = cluster.Warning
				}
				found = append(found, f)
			}
		}
		return found
	},
}

// awaitsOurNode reports whether an unscheduled replica may be waiting for one of the nodes that kubehop has out of service.
// That node comes back before the node of the ready replica is drained.
func awaitsOurNode(pods []*corev1.Pod, ready *corev1.Pod, away []*cluster.Node) bool {
	return len(away) > 0 && !slices.ContainsFunc(away, func(node *cluster.Node) bool { return node.Name == ready.Spec.NodeName }) &&
		slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "" })
}

// whyNotInTurn says why a workload's ready replicas on one node cannot leave it one at a time. It is empty if they can.
// One replica that fits nowhere else is no obstacle: the others serve until its node is back.
func (s *scheduler) whyNotInTurn(here []*corev1.Pod, ready, replicas int) string {
	if ready == 1 {
		return fmt.Sprintf("pod %s is the only ready replica of %d", here[0].Name, replicas)
	}
	if len(here) == 1 {
		return ""
	}
	for _, pod := range here {
		if reason := s.whyStuck(pod); reason != "" {
			return fmt.Sprintf("it has %d replicas on %s, and %s", len(here), pod.Spec.NodeName, reason)
		}
	}
	// A successor cannot attach a volume that another replica still holds. With a replica elsewhere, it evidently can.
	for _, volume := range here[0].Spec.Volumes {
		claim := volume.PersistentVolumeClaim
		sameClaim := func(other corev1.Volume) bool {
			return other.PersistentVolumeClaim != nil && other.PersistentVolumeClaim.ClaimName == claim.ClaimName
		}
		if claim != nil && len(here) == ready && s.exclusive[here[0].Namespace+"/"+claim.ClaimName] && slices.ContainsFunc(here[1].Spec.Volumes, sameClaim) {
			return fmt.Sprintf("its %d replicas on %s share the ReadWriteOnce claim %s", len(here), here[0].Spec.NodeName, claim.ClaimName)
		}
	}
	return ""
}

var consentUnused = check{
	id: "drain-consent-unused", severity: cluster.Warning, title: "A flag that allows a loss names an unknown workload",
	about: "`--delete-past-budget`, or `--ignore` for a drain's loss, names something that has no pod, so it allows nothing. " +
		"These take the workload's name as `NAMESPACE/NAME`: not that of its budget, its pod or its node.",
	needs: []cluster.SurveyPart{cluster.PartPods},
	run: func(in Input) (found []finding) {
		known := map[string]bool{}
		for _, pod := range livePods(in.Facts.Survey) {
			known[cluster.WorkloadNameOf(pod)] = true
		}
		require := func(name, flag string) {
			if !known[name] {
				found = append(found, finding{
					Objects: []string{name}, Detail: flag,
					Message: "These flags name no workload of the cluster, so they allow nothing",
					Fix:     "Write NAMESPACE/NAME of the Deployment, StatefulSet or other controller, or leave the flag out.",
				})
			}
		}
		for _, name := range in.Options.DeletePastBudget {
			require(name, "--delete-past-budget "+name)
		}
		for _, entry := range in.Options.Ignore {
			id, name, named := strings.Cut(entry, ":")
			if named && slices.Contains([]string{cluster.FindingReplicas, cluster.FindingEmptyDir, cluster.FindingUnmanaged}, id) {
				require(name, "--ignore "+entry)
			}
		}
		return found
	},
}
