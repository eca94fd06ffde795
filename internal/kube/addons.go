package kube

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Addons finds kube-proxy, CoreDNS if it is kubeadm's, and the ConfigMaps that would make kubeadm install either.
func (c *Client) Addons(ctx context.Context) (addons cluster.Addons, err error) {
	if addons.CoreDNS, addons.OwnDNS, err = c.dns(ctx); err != nil {
		return addons, markTransient(err)
	}
	proxy, err := ifPresent(c.clientset.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{}))
	if err != nil {
		return addons, markTransient(err)
	}
	if proxy != nil {
		addons.KubeProxy = &cluster.Addon{Name: proxy.Name, Image: cluster.Printable(proxy.Spec.Template.Spec.Containers[0].Image),
			Pending: rollout(proxy.Generation > proxy.Status.ObservedGeneration, proxy.Status.DesiredNumberScheduled,
				proxy.Status.UpdatedNumberScheduled, proxy.Status.NumberAvailable)}
	}
	if addons.CoreDNS != nil {
		addons.Corefile, err = c.configText(ctx, "coredns", "Corefile")
	} else {
		err = c.noteLeftoverConfigMap(ctx, "coredns", &addons)
	}
	if err == nil && proxy == nil {
		err = c.noteLeftoverConfigMap(ctx, "kube-proxy", &addons)
	}
	return addons, err
}

func (c *Client) noteLeftoverConfigMap(ctx context.Context, name string, addons *cluster.Addons) error {
	original, hidden, err := c.originalAndHidden(ctx, name)
	if original != nil || hidden != nil {
		addons.LeftoverConfigMaps = append(addons.LeftoverConfigMaps, name)
	}
	if hidden != nil {
		addons.Hidden = append(addons.Hidden, name)
	}
	if original == nil || err != nil {
		return err
	}
	tool, err := c.reconcilerOf(ctx, original.ObjectMeta)
	if tool != "" {
		if addons.Reconciled == nil {
			addons.Reconciled = map[string]string{}
		}
		addons.Reconciled[name] = tool
	}
	return err
}

// reconcilerOf names the tool that would create an object again if it were deleted. Helm acts only when it is run.
func (c *Client) reconcilerOf(ctx context.Context, object metav1.ObjectMeta) (string, error) {
	marked := func(key string) bool { return metav1.HasLabel(object, key) || metav1.HasAnnotation(object, key) }
	switch {
	case marked("kustomize.toolkit.fluxcd.io/name"), marked("helm.toolkit.fluxcd.io/name"):
		return "Flux", nil
	case marked("argocd.argoproj.io/tracking-id"), marked("argocd.argoproj.io/instance"):
		return "Argo CD", nil
	case marked("app.kubernetes.io/instance") && !marked("meta.helm.sh/release-name"):
		// Before version 3, Argo CD tracks its objects by this label alone.
		return c.ifRunning(ctx, "Argo CD", "app.kubernetes.io/name=argocd-application-controller")
	case marked("addonmanager.kubernetes.io/mode"):
		// Kubespray sets this label, and runs no manager.
		return c.ifRunning(ctx, "The add-on manager", "component=kube-addon-manager")
	}
	return "", nil
}

// ifRunning returns the tool's name if a pod has its label.
func (c *Client) ifRunning(ctx context.Context, tool, selector string) (string, error) {
	pods, err := ifPresent(c.clientset.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: 1}))
	if pods == nil || len(pods.Items) == 0 {
		return "", markTransient(err)
	}
	return tool, nil
}

// dns returns kubeadm's CoreDNS, or else why the cluster's DNS is not that.
func (c *Client) dns(ctx context.Context) (_ *cluster.Addon, own string, _ error) {
	deployments := c.clientset.AppsV1().Deployments(metav1.NamespaceSystem)
	labelled, err := deployments.List(ctx, metav1.ListOptions{LabelSelector: "k8s-app=kube-dns"})
	if err != nil {
		return nil, "", err
	}
	i := slices.IndexFunc(labelled.Items, func(d appsv1.Deployment) bool { return d.Name == "coredns" })
	if i < 0 {
		if len(labelled.Items) > 0 {
			return nil, "the Deployment " + labelled.Items[0].Name + " serves it", nil
		}
		unlabelled, err := ifPresent(deployments.Get(ctx, "coredns", metav1.GetOptions{}))
		if unlabelled != nil {
			own = "the Deployment coredns lacks kubeadm's label k8s-app=kube-dns"
		}
		return nil, own, err
	}
	dns := &labelled.Items[i]
	if manager := managerOf(dns.ObjectMeta); manager != "" {
		return nil, "the Deployment coredns " + cluster.Printable(manager), nil
	}
	service, err := ifPresent(c.clientset.CoreV1().Services(metav1.NamespaceSystem).Get(ctx, "kube-dns", metav1.GetOptions{}))
	if service == nil {
		return nil, "the Deployment coredns has no Service kube-dns, which kubeadm would have made", err
	}
	return &cluster.Addon{Name: dns.Name, Image: cluster.Printable(dns.Spec.Template.Spec.Containers[0].Image),
		Pending: rollout(dns.Generation > dns.Status.ObservedGeneration, max(ptr.Deref(dns.Spec.Replicas, 1), dns.Status.Replicas),
			dns.Status.UpdatedReplicas, dns.Status.AvailableReplicas)}, "", nil
}

// managerOf says which other tool manages an object, going by its labels and annotations, or nothing if none does.
func managerOf(object metav1.ObjectMeta) string {
	for _, mark := range []struct{ key, tool string }{
		{"kustomize.toolkit.fluxcd.io/name", "Flux"},
		{"helm.toolkit.fluxcd.io/name", "Flux"},
		{"argocd.argoproj.io/tracking-id", "Argo CD"},
		{"argocd.argoproj.io/instance", "Argo CD"},
		{"meta.helm.sh/release-name", "Helm"},
		{"app.kubernetes.io/managed-by", object.Labels["app.kubernetes.io/managed-by"]},
		{"app.kubernetes.io/instance", "Helm or Argo CD"},
		{"addonmanager.kubernetes.io/mode", "an installer or add-on manager"},
		{"kubeone.io/addon", "KubeOne"},
	} {
		if mark.tool != "" && mark.tool != "kubeadm" && (metav1.HasLabel(object, mark.key) || metav1.HasAnnotation(object, mark.key)) {
			return fmt.Sprintf("is kept by %s (%s)", mark.tool, mark.key)
		}
	}
	return ""
}

// rollout describes an unfinished rollout, or returns nothing. unseen means that the controller has not seen the latest spec.
func rollout(unseen bool, wanted, updated, available int32) string {
	if !unseen && updated >= wanted && available >= wanted {
		return ""
	}
	return fmt.Sprintf("%d of %d pods updated, %d available", updated, wanted, available)
}
