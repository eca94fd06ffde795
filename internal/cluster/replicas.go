package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FindingReplicas is a workload whose replicas cannot leave a node one at a time. Accepting it, whole or for one
// workload as NAMESPACE/NAME, lets a drain evict them all the same.
const FindingReplicas = "drain-replicas"

// Replicas is a workload as it is at this moment.
type Replicas struct {
	// Wanted is how many replicas the controller keeps. Where the controller does not say, Guessed is set and Wanted
	// counts its pods.
	Wanted  int
	Guessed bool
	// Pods are those that have not run to their end.
	Pods []Replica
}

type Replica struct {
	UID                string
	Ready, Terminating bool
	// ReadySince goes by the clock of the pod's node.
	ReadySince time.Time
	// Budgeted is set if a disruption budget keeps some of the workload's pods up when this one is evicted.
	Budgeted      bool
	Unschedulable bool
	// BeforeHop marks an unready pod that is older than the running API servers' version, so that it cannot be the
	// successor of a pod that this hop evicted.
	BeforeHop bool
}

func (r Replicas) Count(test func(Replica) bool) (count int) {
	for _, pod := range r.Pods {
		if test(pod) {
			count++
		}
	}
	return count
}

func (r Replicas) Ready() int { return r.Count(func(pod Replica) bool { return pod.Ready }) }

// Missing returns how many more replicas should be ready.
func (r Replicas) Missing() int { return max(0, r.Wanted-r.Ready()) }

// IsReplica reports whether a pod gets a successor when it is evicted. Of the controllers whose pods run to an end,
// only a Job promises that.
func IsReplica(pod *corev1.Pod) bool {
	owner, policy := metav1.GetControllerOfNoCopy(pod), pod.Spec.RestartPolicy
	return owner != nil && (owner.Kind == "Job" || policy != corev1.RestartPolicyNever && policy != corev1.RestartPolicyOnFailure)
}

// PodReady reports whether a pod serves, and is not being deleted.
func PodReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// UnreadyWorkloads returns the workloads that drains move and that have a replica which is not ready.
func (s *Survey) UnreadyWorkloads() (workloads []Workload) {
	for i := range s.Pods {
		if pod := &s.Pods[i]; IsReplica(pod) && !StaysOnNode(pod) && !PodReady(pod) && !slices.Contains(workloads, WorkloadOf(pod)) {
			workloads = append(workloads, WorkloadOf(pod))
		}
	}
	return workloads
}

// KeepsPodsUp is false for a budget that would let all its pods go at once. Drains treat that as no budget.
func KeepsPodsUp(budget *policyv1.PodDisruptionBudget) bool { return budget.Status.DesiredHealthy > 0 }

// OutageUnavoidable is true for the cluster's own add-ons, such as CoreDNS, in a cluster of one node. They need no consent.
func (f *Facts) OutageUnavoidable(workload Workload) bool {
	return len(f.Nodes) == 1 && workload.Namespace == metav1.NamespaceSystem
}

// AllowsOutage reports whether the operator lets drains take the last ready replica of a workload, named as NAMESPACE/NAME.
func (o Options) AllowsOutage(workload string) bool {
	return o.Accepts(FindingReplicas, workload) || slices.Contains(o.DeletePastBudget, workload)
}
