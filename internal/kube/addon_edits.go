package kube

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (c *Client) surveyCoreDNS(ctx context.Context, s *cluster.Survey) error {
	const namespace = metav1.NamespaceSystem
	var errs [4]error
	s.CoreDNS, errs[0] = ifPresent(c.clientset.AppsV1().Deployments(namespace).Get(ctx, "coredns", metav1.GetOptions{}))
	s.DNSService, errs[1] = ifPresent(c.clientset.CoreV1().Services(namespace).Get(ctx, "kube-dns", metav1.GetOptions{}))
	s.DNSAccount, errs[2] = ifPresent(c.clientset.CoreV1().ServiceAccounts(namespace).Get(ctx, "coredns", metav1.GetOptions{}))
	s.DNSConfigMap, errs[3] = c.configMap(ctx, "coredns")
	return cmp.Or(errs[:]...)
}

func (c *Client) surveyKubeProxy(ctx context.Context, s *cluster.Survey) error {
	const namespace = metav1.NamespaceSystem
	var errs [3]error
	s.KubeProxy, errs[0] = ifPresent(c.clientset.AppsV1().DaemonSets(namespace).Get(ctx, "kube-proxy", metav1.GetOptions{}))
	s.ProxyAccount, errs[1] = ifPresent(c.clientset.CoreV1().ServiceAccounts(namespace).Get(ctx, "kube-proxy", metav1.GetOptions{}))
	s.ProxyConfigMap, errs[2] = c.configMap(ctx, "kube-proxy")
	return cmp.Or(errs[:]...)
}

// RestoreAddonEdits applies the saved edits. A patch that is in place already changes nothing, so it is safe to repeat.
func (c *Client) RestoreAddonEdits(ctx context.Context, last bool) error {
	name, key, _ := strings.Cut(cluster.AddonEditsKey, "/")
	configMap, err := c.configMap(ctx, name)
	if configMap == nil {
		return err
	}
	saved, err := cluster.ParseAddonEdits(configMap.Data[key])
	if err != nil {
		return err
	}
	// New pods start as soon as their workload is patched, so what they read comes first.
	for _, resource := range []schema.GroupVersionResource{
		corev1.SchemeGroupVersion.WithResource("serviceaccounts"), corev1.SchemeGroupVersion.WithResource("configmaps"),
		corev1.SchemeGroupVersion.WithResource("services"),
		appsv1.SchemeGroupVersion.WithResource("deployments"), appsv1.SchemeGroupVersion.WithResource("daemonsets"),
	} {
		for _, edit := range saved.Edits {
			if kind, object, _ := strings.Cut(edit.Object, "/"); kind+"s" == resource.Resource {
				if err := c.patch(ctx, resource, object, edit.Patch); err != nil {
					return fmt.Errorf("putting back the edits to %s, which the ConfigMap kube-system/%s still holds: %w", edit.Object, name, err)
				}
			}
		}
	}
	if slices.ContainsFunc(saved.Edits, func(edit cluster.AddonEdit) bool { return edit.Object == "configmap/kube-proxy" }) {
		if err := c.reloadKubeProxy(ctx); err != nil {
			return err
		}
	}
	if !last {
		return nil
	}
	return c.removeConfigMap(ctx, configMap)
}

// reloadKubeProxy replaces any pod that has started with kubeadm's ConfigMap: kube-proxy reads its kubeconfig only once.
func (c *Client) reloadKubeProxy(ctx context.Context) error {
	configMap, err := c.configMap(ctx, "kube-proxy")
	if configMap == nil {
		return err
	}
	patch := fmt.Sprintf("spec: {template: {metadata: {annotations: {kubehop.io/configmap-version: %q}}}}", configMap.ResourceVersion)
	return c.patch(ctx, appsv1.SchemeGroupVersion.WithResource("daemonsets"), "kube-proxy", patch)
}

func (c *Client) patch(ctx context.Context, resource schema.GroupVersionResource, name, text string) error {
	patch, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return err
	}
	objects := c.dynamic.Resource(resource).Namespace(metav1.NamespaceSystem)
	_, err = objects.Patch(ctx, name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	return markTransient(err)
}
