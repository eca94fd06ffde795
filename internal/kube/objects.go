package kube

import (
	"context"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Objects reads the nodes, kubeadm's configuration, the add-ons and the records of kubehop and of distributions.
func (c *Client) Objects(ctx context.Context) (objects cluster.Objects, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) { objects.Nodes, err = c.nodes(ctx); return err })
	group.Go(func() (err error) { objects.Config, err = c.kubeadmConfig(ctx); return err })
	group.Go(func() (err error) { objects.Addons, err = c.Addons(ctx); return err })
	group.Go(func() (err error) { objects.Distributions, err = c.distributions(ctx); return err })
	var ours []cluster.DistributionRecord
	group.Go(func() (err error) { ours, objects.Partial, err = c.records(ctx); return err })
	err = group.Wait()
	objects.Distributions = append(ours, objects.Distributions...)
	return objects, err
}

func (c *Client) kubeadmConfig(ctx context.Context) (cluster.KubeadmConfig, error) {
	text, err := c.configText(ctx, "kubeadm-config", "ClusterConfiguration")
	if err != nil {
		return cluster.KubeadmConfig{}, err
	}
	if text == "" {
		return cluster.KubeadmConfig{}, cluster.Refusal("the cluster has no ConfigMap kube-system/kubeadm-config, so kubeadm cannot upgrade it",
			"if kubeadm built it, run `kubeadm init phase upload-config kubeadm --config FILE` on a control plane")
	}
	return cluster.ParseKubeadmConfig(text)
}

// distributions reads furyctl's record. Only the version leaves this function: the Secret also holds credentials.
func (c *Client) distributions(ctx context.Context) ([]cluster.DistributionRecord, error) {
	secret, err := ifPresent(c.clientset.CoreV1().Secrets(metav1.NamespaceSystem).Get(ctx, "furyctl-config", metav1.GetOptions{}))
	if secret == nil {
		return nil, markTransient(err)
	}
	var config struct {
		Spec struct{ DistributionVersion string }
	}
	// With no version at all, the route would guess one from the Kubernetes that runs.
	record := cluster.DistributionRecord{Name: "KFD", Version: "(unreadable)", Source: "Secret kube-system/furyctl-config"}
	if yaml.Unmarshal(secret.Data["config"], &config) == nil {
		record.Version = cluster.Printable(config.Spec.DistributionVersion)
	}
	return []cluster.DistributionRecord{record}, nil
}
