package kube

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (c *Client) nodes(ctx context.Context) ([]*cluster.Node, error) {
	pods, err := c.staticPods(ctx, "")
	if err != nil {
		return nil, err
	}
	var nodes []*cluster.Node
	err = eachItem(ctx, c.clientset.CoreV1().Nodes().List, metav1.ListOptions{}, func(node *corev1.Node) { nodes = append(nodes, readNode(node, pods)) })
	slices.SortFunc(nodes, func(a, b *cluster.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, markTransient(err)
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

// Heartbeat returns the version of a node's Lease, or nothing if it has none.
func (c *Client) Heartbeat(ctx context.Context, node string) (string, error) {
	lease, err := c.clientset.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(ctx, node, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return "", markTransient(err)
	}
	return lease.ResourceVersion, nil
}

func (c *Client) getNode(ctx context.Context, name string) (*corev1.Node, error) {
	node, err := c.clientset.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, cluster.ErrGone
	}
	return node, markTransient(err)
}

func (c *Client) staticPods(ctx context.Context, fields string) ([]corev1.Pod, error) {
	list, err := c.clientset.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "tier=control-plane", FieldSelector: fields})
	if err != nil {
		return nil, markTransient(err)
	}
	return list.Items, nil
}

func readNode(node *corev1.Node, staticPods []corev1.Pod) *cluster.Node {
	read := &cluster.Node{
		Name:        node.Name,
		Kubelet:     cluster.VersionOf(node.Status.NodeInfo.KubeletVersion),
		Cordoned:    node.Spec.Unschedulable,
		OurCordon:   ourCordon(node),
		Tainted:     slices.ContainsFunc(node.Spec.Taints, isPendingTaint),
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
		running := cluster.StaticPod{Image: cluster.Printable(pod.Spec.Containers[0].Image), Ready: cluster.PodReady(&pod), Instance: string(pod.UID)}
		for _, status := range pod.Status.ContainerStatuses {
			running.Instance += status.ContainerID
		}
		read.Pods[component] = running
	}
	return read
}
