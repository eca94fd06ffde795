package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	hiddenPrefix = "kubehop-hidden-"
	// originalAnnotation holds, on the copy, all of the original but its data. As real labels, annotations and owners they
	// would make Helm, Argo CD, an add-on manager or the garbage collector adopt or prune the copy.
	originalAnnotation = "kubehop.io/original"
)

// originalAndHidden returns a ConfigMap in kube-system and the copy that Hide made of it. Either may be nil.
func (c *Client) originalAndHidden(ctx context.Context, name string) (original, hidden *corev1.ConfigMap, err error) {
	if original, err = c.configMap(ctx, name); err == nil {
		hidden, err = c.configMap(ctx, hiddenPrefix+name)
	}
	return original, hidden, err
}

// Hide sets a ConfigMap aside in the cluster, or puts it back. At every moment one of the two exists.
func (c *Client) Hide(ctx context.Context, name string, hide bool) error {
	original, hidden, err := c.originalAndHidden(ctx, name)
	switch {
	case err != nil:
		return err
	case hide && original != nil:
		return c.setAside(ctx, original, hidden)
	case !hide && hidden != nil:
		if original == nil {
			if err := c.putBack(ctx, name, hidden); err != nil {
				return err
			}
		} else if !maps.Equal(original.Data, hidden.Data) || !maps.EqualFunc(original.BinaryData, hidden.BinaryData, bytes.Equal) {
			return &cluster.Problem{
				Where: "ConfigMap kube-system/" + name, What: "it was created again while it was hidden, with other data than before",
				Fix: fmt.Sprintf("compare it with the saved copy %s, which kubehop keeps; correct it, delete the copy, then resume", hidden.Name),
			}
		}
		return c.removeConfigMap(ctx, hidden)
	}
	return nil
}

func (c *Client) setAside(ctx context.Context, original, earlier *corev1.ConfigMap) error {
	if len(original.Finalizers) > 0 {
		return &cluster.Problem{
			Where: "ConfigMap kube-system/" + original.Name, What: "it has a finalizer, so it cannot be set aside while kubeadm runs",
			Fix: "remove the finalizer for the upgrade, then resume",
		}
	}
	rest, err := json.Marshal(corev1.ConfigMap{Immutable: original.Immutable, ObjectMeta: metav1.ObjectMeta{
		Labels: original.Labels, Annotations: original.Annotations, OwnerReferences: original.OwnerReferences, ManagedFields: original.ManagedFields,
	}})
	if err != nil {
		return err
	}
	hidden := &corev1.ConfigMap{Data: original.Data, BinaryData: original.BinaryData, ObjectMeta: metav1.ObjectMeta{
		Name: hiddenPrefix + original.Name, Annotations: map[string]string{originalAnnotation: string(rest)},
	}}
	if earlier != nil {
		hidden.ResourceVersion = earlier.ResourceVersion
	}
	if _, err := c.saveConfigMap(ctx, hidden); err != nil {
		return err
	}
	return c.removeConfigMap(ctx, original)
}

func (c *Client) putBack(ctx context.Context, name string, hidden *corev1.ConfigMap) error {
	var original corev1.ConfigMap
	if err := json.Unmarshal([]byte(hidden.Annotations[originalAnnotation]), &original); err != nil {
		return &cluster.Problem{
			Where: "ConfigMap kube-system/" + hidden.Name, What: fmt.Sprintf("its annotation %s cannot be read: %v", originalAnnotation, err),
			Fix: "copy its data to a ConfigMap named " + name + ", then resume",
		}
	}
	managers := original.ManagedFields
	original.Name, original.Data, original.BinaryData, original.ManagedFields = name, hidden.Data, hidden.BinaryData, nil
	created, err := c.saveConfigMap(ctx, &original)
	if err != nil || len(managers) == 0 {
		return err
	}
	// Its creator owns every field, and the next server-side apply of the real owner would meet a conflict.
	created.ManagedFields = managers
	_, err = c.saveConfigMap(ctx, created)
	return err
}
