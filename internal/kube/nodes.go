package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/pager"

	"github.com/kubehop/kubehop/internal/cluster"
)

// cordonMark is set in the same write as the cordon, so that any later run can tell ours from the operator's.
const cordonMark = "kubehop.io/cordoned"

// ourCordon disowns a marked cordon that somebody has lifted and set again: kubectl leaves the mark where it is.
func ourCordon(node *corev1.Node) bool {
	return metav1.HasAnnotation(node.ObjectMeta, cordonMark) && !slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != userAgent && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:unschedulable"`)
	})
}

func (c *Client) nodes(ctx context.Context) ([]*cluster.Node, error) {
	pods, err := c.staticPods(ctx, "")
	if err != nil {
		return nil, err
	}
	var nodes []*cluster.Node
	err = pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return c.clientset.CoreV1().Nodes().List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		if node, ok := item.(*corev1.Node); ok {
			nodes = append(nodes, readNode(node, pods))
		}
		return nil
	})
	slices.SortFunc(nodes, func(a, b *cluster.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, passing(err)
}

// Node returns one node with its static pods.
func (c *Client) Node(ctx context.Context, name string) (*cluster.Node, error) {
	node, err := c.getNode(ctx, name)
	if err != nil {
		return nil, err
	}
	pods, err := c.staticPods(ctx, "spec.nodeName="+name)
	return readNode(node, pods), err
}

func (c *Client) getNode(ctx context.Context, name string) (*corev1.Node, error) {
	node, err := c.clientset.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, cluster.ErrGone
	}
	return node, passing(err)
}

func (c *Client) staticPods(ctx context.Context, fields string) ([]corev1.Pod, error) {
	list, err := c.clientset.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "tier=control-plane", FieldSelector: fields})
	if err != nil {
		return nil, passing(err)
	}
	return list.Items, nil
}

func readNode(node *corev1.Node, staticPods []corev1.Pod) *cluster.Node {
	read := &cluster.Node{
		Name:        node.Name,
		Kubelet:     cluster.VersionOf(node.Status.NodeInfo.KubeletVersion),
		Cordoned:    node.Spec.Unschedulable,
		OurCordon:   ourCordon(node),
		Labels:      node.Labels,
		Annotations: node.Annotations,
		Runtime:     cluster.Printable(node.Status.NodeInfo.ContainerRuntimeVersion),
		Pods:        map[cluster.Component]cluster.StaticPod{},
		Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}),
	}
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP} {
		if i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == kind }); i >= 0 && read.Address == "" {
			read.Address = node.Status.Addresses[i].Address
		}
	}
	for _, pod := range staticPods {
		component := cluster.Component(pod.Labels["component"])
		_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
		if pod.Spec.NodeName != node.Name || !mirror || !slices.Contains(cluster.Components(), component) {
			continue
		}
		running := cluster.StaticPod{Image: cluster.Printable(pod.Spec.Containers[0].Image), Ready: ready(&pod), Instance: string(pod.UID)}
		for _, status := range pod.Status.ContainerStatuses {
			running.Instance += status.ContainerID
		}
		read.Pods[component] = running
	}
	return read
}

// Cordon marks the cordon as ours, unless the node is cordoned already.
func (c *Client) Cordon(ctx context.Context, name string) error {
	node, err := c.getNode(ctx, name)
	if err != nil || node.Spec.Unschedulable {
		return err
	}
	return c.patchCordon(ctx, node, `"true"`, "true")
}

// Uncordon lifts our own cordon, and no other.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	node, err := c.getNode(ctx, name)
	if err != nil || !ourCordon(node) {
		return err
	}
	return c.patchCordon(ctx, node, "null", "null")
}

// The resource version makes the patch fail if somebody else has cordoned the node in the meantime.
func (c *Client) patchCordon(ctx context.Context, node *corev1.Node, mark, unschedulable string) error {
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:%s}},"spec":{"unschedulable":%s}}`,
		node.ResourceVersion, cordonMark, mark, unschedulable)
	_, err := c.clientset.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return passing(err)
}
