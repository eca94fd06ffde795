package kube

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Objects reads the nodes, kubeadm's configuration, the add-ons and any distribution's record.
func (c *Client) Objects(ctx context.Context) (objects cluster.Objects, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { objects.Nodes, err = c.nodes(ctx); return err })
	group.Go(func() (err error) { objects.Config, err = c.kubeadmConfig(ctx); return err })
	group.Go(func() (err error) { objects.Addons, err = c.Addons(ctx); return err })
	group.Go(func() (err error) { objects.Distributions, err = c.distributions(ctx); return err })
	err = group.Wait()
	return objects, err
}

// configText returns one key of a ConfigMap in kube-system, or nothing if there is none.
func (c *Client) configText(ctx context.Context, name, key string) (string, error) {
	configMap, err := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", passing(err)
	}
	return configMap.Data[key], nil
}

func (c *Client) kubeadmConfig(ctx context.Context) (cluster.KubeadmConfig, error) {
	text, err := c.configText(ctx, "kubeadm-config", "ClusterConfiguration")
	if err != nil {
		return cluster.KubeadmConfig{}, err
	}
	if text == "" {
		return cluster.KubeadmConfig{}, &cluster.Problem{
			Outcome: cluster.Refused,
			What:    "the cluster has no ConfigMap kube-system/kubeadm-config, so kubeadm cannot upgrade it",
			Fix:     "if kubeadm built it, run `kubeadm init phase upload-config kubeadm --config FILE` on a control plane",
		}
	}
	return cluster.ParseKubeadmConfig(text)
}

// Addons finds CoreDNS and kube-proxy as kubeadm does.
func (c *Client) Addons(ctx context.Context) (addons cluster.Addons, err error) {
	apps := c.clientset.AppsV1()
	deployments, err := apps.Deployments(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"})
	if err != nil {
		return addons, passing(err)
	}
	for _, dns := range deployments.Items {
		if dns.Name != "coredns" {
			continue // the cluster's own DNS, which kubeadm must leave alone
		}
		addons.CoreDNS = &cluster.Addon{Name: dns.Name, Image: cluster.Printable(dns.Spec.Template.Spec.Containers[0].Image),
			Pending: rollout(dns.Generation > dns.Status.ObservedGeneration, max(ptr.Deref(dns.Spec.Replicas, 1), dns.Status.Replicas),
				dns.Status.UpdatedReplicas, dns.Status.AvailableReplicas)}
	}
	proxy, err := apps.DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{})
	if err == nil {
		addons.KubeProxy = &cluster.Addon{Name: proxy.Name, Image: cluster.Printable(proxy.Spec.Template.Spec.Containers[0].Image),
			Pending: rollout(proxy.Generation > proxy.Status.ObservedGeneration, proxy.Status.DesiredNumberScheduled,
				proxy.Status.UpdatedNumberScheduled, proxy.Status.NumberAvailable)}
	} else if !apierrors.IsNotFound(err) {
		return addons, passing(err)
	}
	addons.Corefile, err = c.configText(ctx, "coredns", "Corefile")
	return addons, err
}

func rollout(unseen bool, wanted, updated, available int32) string {
	if !unseen && updated >= wanted && available >= wanted {
		return ""
	}
	return fmt.Sprintf("%d of %d pods updated, %d available", updated, wanted, available)
}

// distributions reads furyctl's record. Only the version leaves this function: the Secret also holds credentials.
func (c *Client) distributions(ctx context.Context) ([]cluster.DistributionRecord, error) {
	secret, err := c.clientset.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, "furyctl-config", metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, passing(err)
	}
	var config struct {
		Spec struct{ DistributionVersion string }
	}
	record := cluster.DistributionRecord{Name: "KFD", Source: "Secret kube-system/furyctl-config"}
	if yaml.Unmarshal(secret.Data["config"], &config) == nil {
		record.Version = cluster.Printable(config.Spec.DistributionVersion)
	}
	return []cluster.DistributionRecord{record}, nil
}

// EditConfigMap carries out a repair, unless the text has changed since it was planned.
func (c *Client) EditConfigMap(ctx context.Context, repair cluster.Repair) error {
	name, key, _ := strings.Cut(repair.Path, "/")
	configMaps := c.clientset.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	configMap, err := configMaps.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return passing(err)
	}
	switch text, ok := configMap.Data[key]; {
	case text == repair.After:
		return nil
	case !ok || text != repair.Before:
		return fmt.Errorf("ConfigMap kube-system/%s has changed since the repair was planned", name)
	}
	configMap.Data[key] = repair.After
	_, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
	return passing(err)
}
