package cluster

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pod is a pod as a drain sees it.
type Pod struct {
	Namespace, Name, UID string
	Ready, Terminating   bool
	// Finished marks a pod that has run to its end.
	Finished bool
	// Probed marks a pod with a readiness or a startup probe.
	Probed bool
	// EmptyDir and Unmanaged mark pods whose eviction loses something.
	EmptyDir, Unmanaged bool
	// Replica marks a pod that gets a successor, and Owner is the result of WorkloadOf.
	Replica bool
	Owner   Workload
	// WorkloadName is the result of WorkloadNameOf.
	WorkloadName string
}

func (p Pod) String() string { return p.Namespace + "/" + p.Name }

// Workload is the controller of a pod.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// WorkloadName is the workload's name in flags and findings.
func (w Workload) WorkloadName() string { return w.Namespace + "/" + w.Name }

// WorkloadOf returns what an operator would scale: the Deployment rather than its ReplicaSet, or else the pod itself.
func WorkloadOf(pod *corev1.Pod) Workload {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return Workload{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}
	}
	if name, ok := strings.CutSuffix(owner.Name, "-"+pod.Labels["pod-template-hash"]); ok && owner.Kind == "ReplicaSet" {
		return Workload{Kind: "Deployment", Namespace: pod.Namespace, Name: name}
	}
	return Workload{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
}

// WorkloadNameOf names a pod and those that replace it, as NAMESPACE/NAME of its workload. Consent to a loss goes by this
// name, as an evicted pod comes back under another.
func WorkloadNameOf(pod *corev1.Pod) string { return WorkloadOf(pod).WorkloadName() }

// StaysOnNode reports whether a drain leaves a pod where it is, as it does static pods and those of DaemonSets.
func StaysOnNode(pod *corev1.Pod) bool {
	_, static := pod.Annotations[corev1.MirrorPodAnnotationKey]
	kind := WorkloadOf(pod).Kind
	return static || kind == "Node" || kind == "DaemonSet"
}
