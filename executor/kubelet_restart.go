package executor

import (
	"context"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// A kubelet that restarts leaves its pods running, but takes those with probes for unready until it has probed them again.
// So the kubelet of a control plane that has not been drained is restarted only where no Service would notice.

// firstRestartableKubelet is the first minor that is restarted to save time. Older ones may fail the pods that they admit again.
const firstRestartableKubelet = 25

var coreDNS = cluster.Workload{Kind: "Deployment", Namespace: "kube-system", Name: "coredns"}

// exposedPods returns the node's pods whose unreadiness would leave a workload without a ready replica, or draw on its budget.
func (r *run) exposedPods(ctx context.Context, step cluster.Step) ([]cluster.Pod, error) {
	pods, err := r.config.API.Evictable(ctx, step.Node)
	if err != nil {
		return nil, err
	}
	staying, err := r.config.API.NonEvictable(ctx, step.Node)
	if err != nil {
		return nil, err
	}
	daemons := cluster.Filter(staying, func(pod cluster.Pod) bool { return pod.Owner.Kind == "DaemonSet" })
	pods = cluster.Filter(append(pods, daemons...), func(pod cluster.Pod) bool { return pod.Ready && pod.Probed })
	var exposed []cluster.Pod
	for owner, here := range cluster.Grouped(pods, func(pod cluster.Pod) cluster.Workload { return pod.Owner }) {
		var all cluster.Replicas
		if here[0].Replica {
			if all, err = r.config.API.Replicas(ctx, owner); err != nil {
				return nil, err
			}
		}
		if all.Ready() <= len(here) || all.Count(func(pod cluster.Replica) bool { return pod.Budgeted }) > 0 {
			exposed = append(exposed, here...)
		}
	}
	return exposed, nil
}

// mayRestartKubelet is false if that cannot be told.
func (r *run) mayRestartKubelet(ctx context.Context, step cluster.Step) bool {
	node, err := r.config.API.Node(ctx, step.Node)
	if err != nil || node.Kubelet.Minor() < firstRestartableKubelet {
		return false
	}
	exposed, err := r.exposedPods(ctx, step)
	return err == nil && len(exposed) == 0
}

// spreadCoreDNS evicts one of CoreDNS's pods if they are all that keeps the node's kubelet from a restart. kubeadm starts them
// all on the first control plane, as no other node has joined by then.
func (r *run) spreadCoreDNS(ctx context.Context, step cluster.Step) error {
	const patience = 20 * time.Second
	i := slices.IndexFunc(r.facts.Nodes, func(node *cluster.Node) bool { return node.Name == step.Node })
	takesPods := func(node *cluster.Node) bool { return node.Name != step.Node && node.Ready && !node.Cordoned }
	if i < 0 || r.facts.Nodes[i].Kubelet.Minor() < firstRestartableKubelet || !slices.ContainsFunc(r.facts.Nodes, takesPods) {
		return nil
	}
	exposed, err := r.exposedPods(ctx, step)
	if err != nil || len(exposed) < 2 || slices.ContainsFunc(exposed, func(pod cluster.Pod) bool { return pod.Owner != coreDNS }) {
		return context.Cause(ctx) // without this, kubeadm only takes longer
	}
	all, err := r.config.API.Replicas(ctx, coreDNS)
	if err != nil || all.Missing() > 0 || all.Count(func(pod cluster.Replica) bool { return pod.Budgeted }) > 0 {
		return context.Cause(ctx)
	}
	// No drain has been confirmed for this, so it must cost nothing: no data, and no query that a proxy still sends to the pod.
	if exposed[0].EmptyDir || !r.balanced() && !r.clientsReconnected() {
		return nil
	}
	if err := r.note(journal.Record{Type: journal.Evicting, Node: step.Node, Message: exposed[0].String()}); err != nil {
		return err
	}
	if r.config.API.Evict(ctx, exposed[0]) != nil {
		return context.Cause(ctx)
	}
	r.events.about(step, cluster.PodEvicted, exposed[0].String())
	return r.waitAtMost(ctx, step, patience, func() (string, error) {
		all, err := r.config.API.Replicas(ctx, coreDNS)
		if err != nil || all.Missing() == 0 {
			return "", err
		}
		return "a replica of CoreDNS on another node", nil
	})
}

// kubeletRestarted also passes over a control plane whose pods would suffer. The trial has loaded its new files all the same.
func (r *run) kubeletRestarted(ctx context.Context, step cluster.Step) (bool, error) {
	state, err := r.config.Hosts.State(ctx, step)
	if err != nil || state != cluster.JobAbsent || !step.ControlPlane {
		return state == cluster.JobSucceeded, err
	}
	return !r.mayRestartKubelet(ctx, step), nil
}

func (r *run) restartKubelet(ctx context.Context, step cluster.Step) error {
	return r.repeatJob(ctx, step, func() error { return r.awaitOthers(ctx, step) })
}
