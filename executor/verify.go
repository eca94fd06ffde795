package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// verify ends a hop only when the running cluster shows it everywhere. kubeadm exits before its add-ons have rolled out.
func (r *run) verify(ctx context.Context, step cluster.Step) error {
	ours := map[string]bool{}
	for _, node := range r.facts.Nodes {
		ours[node.Name] = node.Host != nil && !slices.Contains(r.current().Skipped, node.Name)
	}
	behind := map[string]bool{}
	for _, name := range step.Behind {
		behind[name] = true
	}
	stable := stableTimer{clock: r.config.Clock}
	if step.Exact {
		stable.period = rebootStableFor // a restored etcd shows the backup's pods as ready, until the kubelets have replaced them
	}
	if err := r.watch(ctx, step, "", idleTick, workloadLimit, func() (string, error) {
		objects, err := r.config.API.Objects(ctx)
		if err != nil {
			return "", err
		}
		pending, err := r.clusterPending(ctx, step, objects, ours, behind)
		if err != nil {
			stable.since = time.Time{}
			return "", err
		}
		return stable.pending(pending, ""), nil
	}); err != nil {
		return err
	}
	return r.requireNoAlarm(ctx, step)
}

func (r *run) clusterPending(ctx context.Context, step cluster.Step, objects cluster.Objects, ours, behind map[string]bool) (string, error) {
	if objects.Config.Version != step.Version {
		return fmt.Sprintf("kubeadm-config to say %s, not %s", step.Version, objects.Config.Version), nil
	}
	absent := false
	for _, node := range objects.Nodes {
		if !ours[node.Name] || behind[node.Name] && !node.Ready && !r.wasReady(node.Name) {
			absent = absent || !node.Ready
		} else if pending := r.finishedPending(node, step.Version, behind[node.Name]); pending != "" {
			return node.Name + ": " + pending, nil
		}
	}
	if err := r.addonsReady(objects.Addons, step, absent); err != nil {
		return "", err
	}
	return r.serversPending(ctx, func(string) bool { return true }), nil
}

func (r *run) wasReady(name string) bool {
	return slices.ContainsFunc(r.facts.Nodes, func(node *cluster.Node) bool { return node.Name == name && node.Ready })
}

func (r *run) finishedPending(node *cluster.Node, version cluster.Version, behind bool) string {
	kubelet := version
	if behind {
		kubelet = node.Kubelet
	}
	if pending := kubeletPending(node, kubelet); pending != "" {
		return pending
	}
	if node.OurCordon {
		return "its cordon to be lifted"
	}
	if node.ControlPlane() {
		return r.staticPodsPending(node, version)
	}
	return ""
}

// addonsReady does not wait for kube-proxy's rollout while a node that was left out is down, as it would never end.
func (r *run) addonsReady(addons cluster.Addons, step cluster.Step, absentNodes bool) error {
	for _, addon := range []*cluster.Addon{addons.CoreDNS, addons.KubeProxy} {
		if addon == nil || r.accepts(cluster.FindingNotReady, "kube-system/"+addon.Name) {
			continue
		}
		proxy, name := addon == addons.KubeProxy, "kube-system/"+addon.Name
		version := step.CoreDNS
		if proxy {
			version = step.Version
		}
		switch {
		case addon.Lags(version):
			return &notReadyError{fmt.Sprintf("%s to be %s, not %s", addon.Name, version, cluster.TagOf(addon.Image)), name}
		case addon.Pending != "" && (!proxy || !absentNodes):
			return &notReadyError{fmt.Sprintf("the rollout of %s: %s", addon.Name, addon.Pending), name}
		}
	}
	return nil
}
