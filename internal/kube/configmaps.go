package kube

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

// configMap returns a ConfigMap in kube-system, or nil if there is none.
func (c *Client) configMap(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	configMap, err := ifPresent(c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{}))
	return configMap, markTransient(err)
}

// configText returns one key of a ConfigMap in kube-system, or nothing if there is none.
func (c *Client) configText(ctx context.Context, name, key string) (string, error) {
	configMap, err := c.configMap(ctx, name)
	if configMap == nil {
		return "", err
	}
	return configMap.Data[key], nil
}

// saveConfigMap creates a ConfigMap, or updates one that was read. If somebody else came first, it can be tried again.
func (c *Client) saveConfigMap(ctx context.Context, configMap *corev1.ConfigMap) (saved *corev1.ConfigMap, err error) {
	configMaps := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	if configMap.ResourceVersion == "" {
		saved, err = configMaps.Create(ctx, configMap, metav1.CreateOptions{})
	} else {
		saved, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
	}
	if apierrors.IsAlreadyExists(err) {
		return nil, cluster.Lost(err)
	}
	return saved, markTransient(err)
}

// removeConfigMap deletes a ConfigMap only as it was read.
func (c *Client) removeConfigMap(ctx context.Context, configMap *corev1.ConfigMap) error {
	err := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Delete(ctx, configMap.Name, *metav1.NewRVDeletionPrecondition(configMap.ResourceVersion))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return markTransient(err)
}

// EditConfigMap carries out a repair, unless the text has changed since it was planned.
func (c *Client) EditConfigMap(ctx context.Context, repair cluster.Repair) error {
	name, key, _ := strings.Cut(repair.Path, "/")
	configMap, err := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) && repair.Path == cluster.AddonEditsKey {
		configMap, err = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{key: ""}}, nil
	}
	if err != nil {
		return markTransient(err)
	}
	switch text, ok := configMap.Data[key]; {
	case text == repair.After:
		return nil
	case !ok || text != repair.Before:
		return fmt.Errorf("ConfigMap kube-system/%s has changed since the repair was planned", name)
	}
	configMap.Data[key] = repair.After
	_, err = c.saveConfigMap(ctx, configMap)
	return err
}
