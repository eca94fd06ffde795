package executor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (r *run) cordoned(ctx context.Context, step cluster.Step) (bool, error) {
	node, err := r.config.API.Node(ctx, step.Node)
	return err == nil && node.Cordoned, err
}

func (r *run) cordon(ctx context.Context, step cluster.Step) error {
	return r.retry(ctx, step, reconnectLimit, func() error { return r.config.API.Cordon(ctx, step.Node) })
}

func (r *run) uncordoned(ctx context.Context, step cluster.Step) (bool, error) {
	node, err := r.config.API.Node(ctx, step.Node)
	return err == nil && !node.OurCordon && !node.Tainted, err
}

func (r *run) uncordon(ctx context.Context, step cluster.Step) error {
	return r.retry(ctx, step, reconnectLimit, func() error { return r.config.API.Uncordon(ctx, step.Node) })
}

// drained is true once the kubelet has been replaced, or while the node stands cordoned and empty after its drain.
func (r *run) drained(ctx context.Context, step cluster.Step) (bool, error) {
	if replaced, err := r.kubeletInstalled(ctx, step); replaced || err != nil || !r.journal.Finished(step) {
		return replaced, err
	}
	if cordoned, err := r.cordoned(ctx, step); !cordoned {
		return false, err
	}
	pods, err := r.config.API.Evictable(ctx, step.Node)
	return len(pods) == 0, err
}

// drain evicts through the eviction API only. A pod that a budget protects is waited for, unless the operator
// has named its workload for deletion. Replicas without a budget leave one at a time.
func (r *run) drain(ctx context.Context, step cluster.Step) error {
	if err := r.awaitOthers(ctx, step); err != nil {
		return err
	}
	if err := r.awaitClients(ctx, step); err != nil {
		return err
	}
	defer r.claims.drained(step.Node)
	// The node waits for its turn uncordoned, as it may be the only place for another node's pods.
	on, err := r.prepareDrain(ctx, step)
	if err == nil && on.waited {
		err = r.awaitStorageAgain(ctx, step)
	}
	if err != nil {
		return err
	}
	if err := r.cordon(ctx, step); err != nil {
		return err
	}
	var now []cluster.Pod
	if err := r.retry(ctx, step, reconnectLimit, func() (err error) {
		now, err = r.config.API.Evictable(ctx, step.Node)
		return err
	}); err != nil {
		return err
	}
	if slices.ContainsFunc(now, func(pod cluster.Pod) bool { return !holds(on.pods, pod) }) {
		if on, err = r.prepareDrain(ctx, step); err != nil {
			return err
		}
	}
	r.turns.begin(step.Node)
	return r.evictPods(ctx, step, on.pods)
}

// prepareDrain returns the pods to evict, once the first of them may go.
func (r *run) prepareDrain(ctx context.Context, step cluster.Step) (nodePods, error) {
	on, err := r.awaitTurn(ctx, step)
	if err != nil {
		return on, err
	}
	if err := r.mayEvict(on.pods); err != nil {
		return on, err
	}
	if slices.ContainsFunc(on.pods, func(pod cluster.Pod) bool { return keepsLonghornData(pod.Owner) }) {
		// A volume may be waiting for this very node, if an earlier attempt has left it cordoned.
		if !slices.ContainsFunc(r.facts.Nodes, func(node *cluster.Node) bool { return node.Name == step.Node && node.OurCordon }) {
			if err := r.awaitRebuild(ctx, step); err != nil {
				return on, err
			}
		}
	}
	return on, r.retry(ctx, step, reconnectLimit, func() error { return r.recordBaseline(ctx, step, on) })
}

func holds(pods []cluster.Pod, pod cluster.Pod) bool {
	return slices.ContainsFunc(pods, func(other cluster.Pod) bool { return other.UID == pod.UID })
}

// reconnectTime is how long a client takes to give up a connection to an address that has moved.
const reconnectTime = 45 * time.Second

func (r *run) clientsReconnected() bool {
	now := r.config.Clock.Now()
	return min(now.Sub(r.journal.APIAway()), now.Sub(r.tookOver)) >= reconnectTime
}

// awaitClients holds evictions back after an API server's restart that no balancer has hidden. Until a node's proxy has
// reconnected, it goes on sending requests to pods that have gone, and nothing tells when it has.
func (r *run) awaitClients(ctx context.Context, step cluster.Step) error {
	if r.clientsReconnected() || r.balanced() {
		return nil
	}
	return r.wait(ctx, step, reconnectLimit, func() (string, error) {
		if pods, err := r.config.API.Evictable(ctx, step.Node); len(pods) == 0 || r.clientsReconnected() {
			return "", err
		}
		return "the nodes' proxies to reconnect to the API", r.control.stopRequested()
	})
}

// mayEvict refuses to lose data without consent. The checks ask for it beforehand, but such a pod may be new.
func (r *run) mayEvict(pods []cluster.Pod) error {
	const fix = "move the pod yourself, or resume with "
	options := r.current().Options
	for _, pod := range pods {
		switch {
		case pod.Finished || pod.Terminating:
		case pod.EmptyDir && !options.DeleteEmptyDirData && !options.Accepts(cluster.FindingEmptyDir, pod.WorkloadName):
			return &cluster.Problem{What: fmt.Sprintf("pod %s would lose its emptyDir data", pod), Fix: fix + "--delete-emptydir-data"}
		case pod.Unmanaged && !options.DeleteUnmanagedPods && !options.Accepts(cluster.FindingUnmanaged, pod.WorkloadName):
			return &cluster.Problem{What: fmt.Sprintf("pod %s has no controller, and would be lost", pod), Fix: fix + "--delete-unmanaged-pods"}
		}
	}
	return nil
}
