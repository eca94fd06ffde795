package kube

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Evictable lists the pods that a drain removes.
func (c *Client) Evictable(ctx context.Context, node string) ([]cluster.Pod, error) {
	return c.podsOn(ctx, node, func(pod *corev1.Pod) bool { return !cluster.StaysOnNode(pod) })
}

// NonEvictable lists the pods that a drain leaves: DaemonSets' and static pods.
func (c *Client) NonEvictable(ctx context.Context, node string) ([]cluster.Pod, error) {
	return c.podsOn(ctx, node, func(pod *corev1.Pod) bool { return cluster.StaysOnNode(pod) && !finished(pod) })
}

func (c *Client) podsOn(ctx context.Context, node string, wanted func(*corev1.Pod) bool) ([]cluster.Pod, error) {
	var pods []cluster.Pod
	onNode := metav1.ListOptions{FieldSelector: "spec.nodeName=" + node}
	err := eachItem(ctx, c.clientset.CoreV1().Pods("").List, onNode, func(pod *corev1.Pod) {
		if wanted(pod) && !cluster.IsProof(pod) {
			pods = append(pods, readPod(pod))
		}
	})
	if err != nil {
		return nil, markTransient(err)
	}
	return pods, nil
}

func readPod(pod *corev1.Pod) cluster.Pod {
	return cluster.Pod{
		Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID), Owner: cluster.WorkloadOf(pod), WorkloadName: cluster.WorkloadNameOf(pod),
		Ready: cluster.PodReady(pod), Terminating: pod.DeletionTimestamp != nil, Finished: finished(pod),
		Replica:   cluster.IsReplica(pod) && !finished(pod),
		EmptyDir:  slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }),
		Probed:    slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), isProbed),
		Unmanaged: metav1.GetControllerOfNoCopy(pod) == nil,
	}
}

func isProbed(container corev1.Container) bool {
	return container.ReadinessProbe != nil || container.StartupProbe != nil
}

func finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Evict asks the eviction API. It names the pod's UID, as a StatefulSet's pod may have been replaced under the same name.
func (c *Client) Evict(ctx context.Context, pod cluster.Pod) error {
	eviction, err := c.evictionOf(ctx, pod)
	if err != nil {
		return err
	}
	// client-go would sit out a budget's Retry-After ten times over, while the node's other pods wait.
	err = c.clientset.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(eviction).Do(ctx).Error()
	switch {
	case apierrors.IsNotFound(err), apierrors.IsConflict(err), apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return nil // it has gone, or is going
	case apierrors.IsTooManyRequests(err), err != nil && strings.Contains(err.Error(), "more than one PodDisruptionBudget"):
		reason := err.Error()
		if cause, ok := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); ok {
			reason = cause.Message
		}
		return &cluster.BudgetError{Reason: cluster.Printable(reason)}
	}
	return markTransient(err)
}

// evictionOf writes the request in the version that the server names: policy/v1beta1 before Kubernetes 1.22.
func (c *Client) evictionOf(ctx context.Context, pod cluster.Pod) ([]byte, error) {
	var served metav1.APIResourceList
	if err := c.getJSON(ctx, "/api/v1", &served); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(served.APIResources, func(resource metav1.APIResource) bool { return resource.Name == "pods/eviction" })
	if i < 0 {
		return nil, errors.New("the API server has no eviction API")
	}
	return json.Marshal(policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: "policy/" + served.APIResources[i].Version, Kind: "Eviction"},
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(pod.UID),
	})
}

// Delete removes a pod whatever its budget says. It keeps its grace period, and spares a successor of the same name.
func (c *Client) Delete(ctx context.Context, pod cluster.Pod) error {
	err := c.clientset.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *metav1.NewPreconditionDeleteOptions(pod.UID))
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return markTransient(err)
}
