package kube

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
)

const (
	// cordonAnnotation is set in the same write as the cordon, so that any later run can tell ours from the operator's.
	cordonAnnotation = "kubehop.io/cordoned"
	// pendingTaint only expresses a preference, so a pod that fits nowhere else still comes.
	pendingTaint = "kubehop.io/upgrade-pending"
)

// ourCordon reports whether kubehop cordoned the node. The annotation alone does not prove it: kubectl leaves that in
// place when an operator uncordons the node and cordons it again.
func ourCordon(node *corev1.Node) bool {
	return node.Spec.Unschedulable && marked(node) && !slices.ContainsFunc(node.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != userAgent && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:unschedulable"`)
	})
}

func marked(node *corev1.Node) bool { return metav1.HasAnnotation(node.ObjectMeta, cordonAnnotation) }

func isPendingTaint(taint corev1.Taint) bool { return taint.Key == pendingTaint }

// nodePatch is a JSON merge patch, in which null removes a field.
type nodePatch struct {
	Metadata struct {
		// ResourceVersion makes the patch fail if somebody else has cordoned or tainted the node in the meantime.
		ResourceVersion string                     `json:"resourceVersion"`
		Annotations     map[string]json.RawMessage `json:"annotations,omitzero"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable json.RawMessage `json:"unschedulable,omitzero"`
		Taints        []corev1.Taint  `json:"taints,omitzero"`
	} `json:"spec"`
}

func (p *nodePatch) cordon(mark, unschedulable string) {
	p.Metadata.Annotations = map[string]json.RawMessage{cordonAnnotation: json.RawMessage(mark)}
	p.Spec.Unschedulable = json.RawMessage(unschedulable)
}

func (p *nodePatch) taint(node *corev1.Node, tainted bool) {
	if slices.ContainsFunc(node.Spec.Taints, isPendingTaint) == tainted {
		return
	}
	p.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), isPendingTaint)
	if tainted {
		p.Spec.Taints = append(p.Spec.Taints, corev1.Taint{Key: pendingTaint, Effect: corev1.TaintEffectPreferNoSchedule})
	}
}

// Cordon marks the cordon as ours, unless the node is cordoned already.
func (c *Client) Cordon(ctx context.Context, name string) error {
	return c.patchNode(ctx, name, func(node *corev1.Node, patch *nodePatch) {
		if !node.Spec.Unschedulable {
			patch.cordon(`"true"`, "true")
		}
	})
}

// Uncordon lifts our own cordon, and no other. It also removes the taint that Taint sets.
func (c *Client) Uncordon(ctx context.Context, name string) error {
	return c.patchNode(ctx, name, func(node *corev1.Node, patch *nodePatch) {
		if ourCordon(node) || marked(node) && !node.Spec.Unschedulable {
			patch.cordon("null", "null")
		}
		patch.taint(node, false)
	})
}

// Taint sets or lifts a taint that makes new pods prefer other nodes.
func (c *Client) Taint(ctx context.Context, name string, tainted bool) error {
	return c.patchNode(ctx, name, func(node *corev1.Node, patch *nodePatch) { patch.taint(node, tainted) })
}

func (c *Client) patchNode(ctx context.Context, name string, fill func(*corev1.Node, *nodePatch)) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := c.getNode(ctx, name)
		if err != nil {
			return err
		}
		var patch nodePatch
		patch.Metadata.ResourceVersion = node.ResourceVersion
		fill(node, &patch)
		if patch.Spec.Unschedulable == nil && patch.Spec.Taints == nil {
			return nil
		}
		body, err := json.Marshal(patch)
		if err != nil {
			return err
		}
		_, err = c.clientset.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{})
		return markTransient(err)
	})
}
