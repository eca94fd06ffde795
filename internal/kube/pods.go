package kube

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"
	"k8s.io/utils/ptr"

	"github.com/kubehop/kubehop/internal/cluster"
)

// drainer supplies kubectl's filters and eviction call. Its own loop is not used, as that falls back to deleting pods.
// The filters let every pod through that could go; the executor decides whether it may.
func (c *Client) drainer(ctx context.Context) *drain.Helper {
	return &drain.Helper{
		Ctx: ctx, Client: c.clientset, Out: io.Discard, ErrOut: io.Discard,
		Force: true, DeleteEmptyDirData: true, IgnoreAllDaemonSets: true, GracePeriodSeconds: -1, ChunkSize: 500,
	}
}

// Evictable lists the pods that a drain removes.
func (c *Client) Evictable(ctx context.Context, node string) ([]cluster.Pod, error) {
	list, errs := c.drainer(ctx).GetPodsForDeletion(node)
	if len(errs) > 0 {
		return nil, passing(errors.Join(errs...))
	}
	return readPods(list.Pods()), nil
}

// Residents lists the pods that a drain leaves: DaemonSets' and static pods.
func (c *Client) Residents(ctx context.Context, node string) ([]cluster.Pod, error) {
	list, err := c.clientset.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	if err != nil {
		return nil, passing(err)
	}
	return slices.DeleteFunc(readPods(list.Items), func(pod cluster.Pod) bool {
		return pod.Finished || pod.Owner.Kind != "DaemonSet" && pod.Owner.Kind != "Node"
	}), nil
}

func readPods(pods []corev1.Pod) []cluster.Pod {
	read := make([]cluster.Pod, len(pods))
	for i, pod := range pods {
		read[i] = cluster.Pod{
			Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID), Lineage: cluster.LineageOf(&pod),
			Ready:       ready(&pod),
			Terminating: pod.DeletionTimestamp != nil,
			Finished:    pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed,
			EmptyDir:    slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }),
			Unmanaged:   true,
		}
		if owner := metav1.GetControllerOf(&pod); owner != nil {
			read[i].Unmanaged, read[i].Owner = false, cluster.Workload{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
		}
	}
	return read
}

func ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// Evict asks the eviction API, in whichever version the server has.
func (c *Client) Evict(ctx context.Context, pod cluster.Pod) error {
	version, err := drain.CheckEvictionSupport(c.clientset)
	if err != nil {
		return passing(err)
	}
	err = c.drainer(ctx).EvictPod(corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}, version)
	switch {
	case apierrors.IsNotFound(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil // it has gone, or is going
	case apierrors.IsTooManyRequests(err):
		reason := err.Error()
		if cause, ok := apierrors.StatusCause(err, "DisruptionBudget"); ok {
			reason = cause.Message
		}
		return &cluster.BudgetError{Reason: cluster.Printable(reason)}
	case err != nil && strings.Contains(err.Error(), "more than one PodDisruptionBudget"):
		return err // a status of 500 that never passes
	}
	return passing(err)
}

// Delete removes a pod whatever its budget says. It keeps its grace period, and spares a successor of the same name.
func (c *Client) Delete(ctx context.Context, pod cluster.Pod) error {
	err := c.clientset.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(pod.UID))
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return passing(err)
}

// Missing returns how many replicas of a workload are not ready. Jobs and operators' own kinds promise no number.
func (c *Client) Missing(ctx context.Context, workload cluster.Workload) (int, error) {
	var wanted *int32
	var selector *metav1.LabelSelector
	var err error
	switch apps := c.clientset.AppsV1(); workload.Kind {
	case "ReplicaSet":
		set, getErr := apps.ReplicaSets(workload.Namespace).Get(ctx, workload.Name, metav1.GetOptions{})
		if err = getErr; err == nil {
			wanted, selector = set.Spec.Replicas, set.Spec.Selector
		}
	case "StatefulSet":
		set, getErr := apps.StatefulSets(workload.Namespace).Get(ctx, workload.Name, metav1.GetOptions{})
		if err = getErr; err == nil {
			wanted, selector = set.Spec.Replicas, set.Spec.Selector
		}
	default:
		return 0, nil
	}
	if apierrors.IsNotFound(err) {
		return 0, nil
	} else if err != nil {
		return 0, passing(err)
	}
	// The pods are counted, as a controller's status is stale while the controller manager restarts.
	list, err := c.clientset.CoreV1().Pods(workload.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(selector)})
	if err != nil {
		return 0, passing(err)
	}
	missing := int(ptr.Deref(wanted, 1))
	for _, pod := range readPods(list.Items) {
		if pod.Ready && pod.Owner == workload {
			missing--
		}
	}
	return max(0, missing), nil
}
