package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Replicas reads a workload's pods, and not its controller's status, which is stale while the controller manager restarts.
func (c *Client) Replicas(ctx context.Context, workload cluster.Workload) (replicas cluster.Replicas, err error) {
	wanted, selector, err := c.builtInController(ctx, workload)
	builtIn := err == nil
	if !builtIn && !errors.Is(err, errOtherKind) && !apierrors.IsNotFound(err) {
		return replicas, markTransient(err)
	}
	var pods []corev1.Pod
	list := c.clientset.CoreV1().Pods(workload.Namespace).List
	if err := eachItem(ctx, list, metav1.ListOptions{LabelSelector: selector}, func(pod *corev1.Pod) {
		if belongsTo(pod, workload) && !finished(pod) {
			pods = append(pods, *pod)
		}
	}); err != nil {
		return replicas, markTransient(err)
	}
	replicas.Wanted = int(wanted)
	if !builtIn {
		if replicas.Wanted, replicas.Guessed, err = c.wantedByOperator(ctx, pods); err != nil {
			return replicas, err
		}
	}
	replicas.Pods, err = c.describeReplicas(ctx, workload.Namespace, pods)
	return replicas, markTransient(err)
}

// belongsTo also takes a Deployment's ReplicaSet for a workload, as journals of format 1 name those.
func belongsTo(pod *corev1.Pod, workload cluster.Workload) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && (cluster.WorkloadOf(pod) == workload || owner.Kind == workload.Kind && owner.Name == workload.Name)
}

var errOtherKind = errors.New("not a kind of Kubernetes' own")

// builtInController returns how many pods a controller keeps, and their label selector.
func (c *Client) builtInController(ctx context.Context, w cluster.Workload) (wanted int32, selector string, err error) {
	apps, get := c.clientset.AppsV1(), metav1.GetOptions{}
	switch w.Kind {
	case "Deployment":
		object, err := apps.Deployments(w.Namespace).Get(ctx, w.Name, get)
		return scaleOf(object.Spec.Replicas, object.Spec.Selector, err)
	case "ReplicaSet":
		object, err := apps.ReplicaSets(w.Namespace).Get(ctx, w.Name, get)
		return scaleOf(object.Spec.Replicas, object.Spec.Selector, err)
	case "StatefulSet":
		object, err := apps.StatefulSets(w.Namespace).Get(ctx, w.Name, get)
		return scaleOf(object.Spec.Replicas, object.Spec.Selector, err)
	case "DaemonSet":
		object, err := apps.DaemonSets(w.Namespace).Get(ctx, w.Name, get)
		return scaleOf(&object.Status.DesiredNumberScheduled, object.Spec.Selector, err)
	case "ReplicationController":
		object, err := c.clientset.CoreV1().ReplicationControllers(w.Namespace).Get(ctx, w.Name, get)
		return scaleOf(object.Spec.Replicas, &metav1.LabelSelector{MatchLabels: object.Spec.Selector}, err)
	case "Job":
		object, err := c.clientset.BatchV1().Jobs(w.Namespace).Get(ctx, w.Name, get)
		return scaleOf(new(wantedByJob(object)), object.Spec.Selector, err)
	}
	return 0, "", errOtherKind
}

// scaleOf passes on the error of reading a controller. client-go returns an empty object with an error, never nil.
func scaleOf(replicas *int32, written *metav1.LabelSelector, readErr error) (int32, string, error) {
	selector, err := metav1.LabelSelectorAsSelector(written)
	if err := cmp.Or(readErr, err); err != nil {
		return 0, "", err
	}
	return ptr.Deref(replicas, 1), selector.String(), nil
}

// wantedByJob is how many pods a Job would run now.
func wantedByJob(job *batchv1.Job) int32 {
	ended := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed)
	})
	parallel := ptr.Deref(job.Spec.Parallelism, 1)
	switch {
	case ended, ptr.Deref(job.Spec.Suspend, false):
		return 0
	case job.Spec.Completions != nil:
		return max(0, min(parallel, *job.Spec.Completions-job.Status.Succeeded))
	case job.Status.Succeeded > 0:
		return job.Status.Active // a work queue starts no more pods once one has succeeded
	}
	return parallel
}

// wantedByOperator asks the scale subresource of the pods' owner. Without one, it counts the pods.
func (c *Client) wantedByOperator(ctx context.Context, pods []corev1.Pod) (wanted int, guessed bool, err error) {
	if len(pods) == 0 {
		return 0, true, nil
	}
	owner := metav1.GetControllerOfNoCopy(&pods[0])
	stub := &unstructured.Unstructured{}
	stub.SetGroupVersionKind(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind))
	stub.SetNamespace(pods[0].Namespace)
	resource, _, err := c.resources().locate(ctx, stub)
	var scale *unstructured.Unstructured
	if err == nil {
		scale, err = resource.Get(ctx, owner.Name, metav1.GetOptions{}, "scale")
	}
	switch {
	// An API server answers 500 for an object that leaves its number of replicas to the operator's default.
	case errors.Is(err, errUnserved), apierrors.IsNotFound(err), err != nil && strings.Contains(err.Error(), "the spec replicas field"):
		return len(slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })), true, nil
	case err != nil:
		return 0, false, markTransient(err)
	}
	replicas, _, err := unstructured.NestedInt64(scale.Object, "spec", "replicas") // a zero is left out
	return int(replicas), false, err
}

func (c *Client) describeReplicas(ctx context.Context, namespace string, pods []corev1.Pod) (replicas []cluster.Replica, err error) {
	var budgets []policyv1.PodDisruptionBudget
	if len(pods) > 1 {
		budgets, err = c.budgetsIn(ctx, namespace)
		if apierrors.IsNotFound(err) {
			budgets, err = c.betaBudgetsIn(ctx, namespace)
		}
		if err != nil {
			return nil, fmt.Errorf("the disruption budgets in %s: %w", namespace, err)
		}
	}
	var hopBegan time.Time
	if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return !cluster.PodReady(&pod) && pod.DeletionTimestamp == nil }) {
		if hopBegan, err = c.hopBegan(ctx); err != nil {
			return nil, err
		}
	}
	for _, pod := range pods {
		replica := cluster.Replica{UID: string(pod.UID), Ready: cluster.PodReady(&pod), Terminating: pod.DeletionTimestamp != nil}
		replica.BeforeHop = !replica.Ready && !replica.Terminating && pod.CreationTimestamp.Time.Before(hopBegan)
		replica.Budgeted = slices.ContainsFunc(budgets, func(budget policyv1.PodDisruptionBudget) bool {
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector) // Kubernetes passes over one that is invalid
			return err == nil && cluster.KeepsPodsUp(&budget) && selector.Matches(labels.Set(pod.Labels))
		})
		for _, condition := range pod.Status.Conditions {
			if condition.Type == corev1.PodReady {
				replica.ReadySince = condition.LastTransitionTime.Time
			}
			if condition.Type == corev1.PodScheduled && condition.Reason == corev1.PodReasonUnschedulable {
				replica.Unschedulable = true
			}
		}
		replicas = append(replicas, replica)
	}
	return replicas, nil
}

// hopBegan returns a time before the hop's first drain, so that the cluster itself tells any run, from any bastion, which
// pods are older than that. kubeadm replaces the API servers and writes kubeadm-config before then. The API servers alone
// do not do, as a new kubelet makes their mirror pods again. It is zero if neither can be found.
func (c *Client) hopBegan(ctx context.Context) (began time.Time, err error) {
	config, err := c.configMap(ctx, "kubeadm-config")
	if err != nil {
		return began, err
	}
	for _, write := range ptr.Deref(config, corev1.ConfigMap{}).ManagedFields {
		if write.Manager == "kubeadm" && write.Time != nil && write.Time.After(began) {
			began = write.Time.Time
		}
	}
	servers := metav1.ListOptions{LabelSelector: "component=kube-apiserver"}
	err = eachItem(ctx, c.clientset.CoreV1().Pods(metav1.NamespaceSystem).List, servers, func(pod *corev1.Pod) {
		if made := pod.CreationTimestamp.Time; began.IsZero() || made.Before(began) {
			began = made
		}
	})
	return began, err
}
