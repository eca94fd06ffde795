package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

func (r *run) cordoned(ctx context.Context, step cluster.Step) (bool, error) {
	node, err := r.config.API.Node(ctx, step.Node)
	return err == nil && node.Cordoned, err
}

func (r *run) cordon(ctx context.Context, step cluster.Step) error {
	return r.patiently(ctx, step, reconnectLimit, func() error { return r.config.API.Cordon(ctx, step.Node) })
}

func (r *run) uncordoned(ctx context.Context, step cluster.Step) (bool, error) {
	node, err := r.config.API.Node(ctx, step.Node)
	return err == nil && !node.OurCordon && !node.Steered, err
}

func (r *run) uncordon(ctx context.Context, step cluster.Step) error {
	return r.patiently(ctx, step, reconnectLimit, func() error { return r.config.API.Uncordon(ctx, step.Node) })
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
// has named its workload for deletion.
func (r *run) drain(ctx context.Context, step cluster.Step) error {
	if err := r.awaitOthers(ctx, step); err != nil {
		return err
	}
	if err := r.awaitClients(ctx, step); err != nil {
		return err
	}
	if err := r.patiently(ctx, step, reconnectLimit, func() error { return r.recordBaseline(ctx, step) }); err != nil {
		return err
	}
	if err := r.cordon(ctx, step); err != nil {
		return err
	}
	if err := r.awaitReplicas(ctx, step); err != nil {
		return err
	}
	d := drainer{run: r, step: step, began: r.config.Clock.Now(), asked: map[string]bool{}, evicted: map[string]bool{}}
	err := r.watch(ctx, step, step.Node, idleTick, r.story().Options.DrainTimeout, func() (string, error) { return d.pending(ctx) })
	if _, late := errors.AsType[*timeoutError](err); late && len(d.blocked) > 0 {
		return &cluster.Problem{What: err.Error(), Err: &blockedError{d.blocked}, Fix: "give the workload room or relax its budget, then resume; " +
			"to delete its pods in spite of the budget, resume with --delete-past-budget " + strings.Join(d.blocked, ",")}
	}
	return err
}

// reconnectTime is how long a client takes to give up a connection to an address that has moved.
const reconnectTime = 45 * time.Second

// awaitClients holds evictions back after an API server's restart that no balancer has hidden. Until a node's proxy has
// reconnected, it goes on sending requests to pods that have gone, and nothing tells when it has.
func (r *run) awaitClients(ctx context.Context, step cluster.Step) error {
	reconnected := func() bool { return r.config.Clock.Now().Sub(r.journal.APIAway()) >= reconnectTime }
	if reconnected() {
		return nil
	}
	if planes := controlPlanes(r.facts.Hosts); len(planes) > 1 && !slices.ContainsFunc(planes, func(host *cluster.Host) bool { return host.HoldsEndpoint }) {
		return nil
	}
	return r.wait(ctx, step, reconnectLimit, func() (string, error) {
		if pods, err := r.config.API.Evictable(ctx, step.Node); len(pods) == 0 || reconnected() {
			return "", err
		}
		return "the nodes' proxies to reconnect to the API", r.brake.halted()
	})
}

// blockedError names the workloads whose budgets held a drain up to its deadline.
type blockedError struct{ workloads []string }

func (e *blockedError) Error() string { return "blocked by " + cluster.List(e.workloads) }

// drainer is one attempt at emptying a node. Its sets hold the UIDs of pods.
type drainer struct {
	*run
	step           cluster.Step
	began          time.Time
	asked, evicted map[string]bool
	blocked        []string
}

func (d *drainer) pending(ctx context.Context) (string, error) {
	pods, err := d.config.API.Evictable(ctx, d.step.Node)
	if err != nil {
		return "", err
	}
	// A pod that tolerates the cordon comes straight back. Like kubectl, we wait only for those that were there.
	if len(d.asked) > 0 {
		pods = slices.DeleteFunc(pods, func(pod cluster.Pod) bool { return !d.asked[pod.UID] })
	}
	if len(pods) == 0 {
		return "", nil
	}
	if err := errors.Join(d.brake.halted(), d.mayEvict(pods)); err != nil {
		return "", err
	}
	for _, pod := range pods {
		if !d.asked[pod.UID] {
			if err := d.note(journal.Record{Type: journal.Evicting, Node: d.step.Node, Message: pod.String()}); err != nil {
				return "", err
			}
			d.asked[pod.UID] = true
		}
	}
	return d.evictAll(ctx, pods)
}

func (d *drainer) evictAll(ctx context.Context, pods []cluster.Pod) (pending string, err error) {
	var leaving []string
	d.blocked = nil
	for _, pod := range pods {
		err := d.evict(ctx, pod)
		budget, blocked := errors.AsType[*cluster.BudgetError](err)
		switch {
		case blocked:
			pending = fmt.Sprintf("the eviction of %s: %s", pod, budget.Reason)
			if !slices.Contains(d.blocked, pod.Lineage) {
				d.blocked = append(d.blocked, pod.Lineage)
			}
		case err != nil:
			return "", fmt.Errorf("evicting %s: %w", pod, err)
		default:
			leaving = append(leaving, pod.String())
		}
	}
	if pending == "" {
		return cluster.List(leaving) + " to stop", nil
	}
	if waited := d.config.Clock.Now().Sub(d.began).Truncate(30 * time.Second); waited > 0 {
		pending += fmt.Sprintf(" (blocked for %s)", waited)
	}
	return pending, nil
}

// budgetPatience is what a budget gets even where the operator has chosen to delete past it: it may only be recovering.
const budgetPatience = time.Minute

func (d *drainer) evict(ctx context.Context, pod cluster.Pod) error {
	if pod.Terminating || d.evicted[pod.UID] {
		return nil
	}
	options, message := d.story().Options, pod.String()
	err := d.config.API.Evict(ctx, pod)
	if _, blocked := errors.AsType[*cluster.BudgetError](err); blocked && slices.Contains(options.DeletePastBudget, pod.Lineage) &&
		d.config.Clock.Now().Sub(d.began) >= min(budgetPatience, options.DrainTimeout/2) {
		if err = d.note(journal.Record{Type: journal.Deleting, Node: d.step.Node, Message: message}); err == nil {
			err = d.config.API.Delete(ctx, pod)
		}
		message += ", deleted past its budget"
	}
	if err == nil {
		d.evicted[pod.UID] = true
		d.events.about(d.step, cluster.PodEvicted, message)
	}
	return err
}

// mayEvict refuses to lose data without consent. The checks ask for it beforehand, but such a pod may be new.
func (r *run) mayEvict(pods []cluster.Pod) error {
	options := r.story().Options
	for _, pod := range pods {
		switch {
		case pod.Finished || pod.Terminating:
		case pod.EmptyDir && !options.DeleteEmptyDirData && !options.Accepts(cluster.FindingEmptyDir, pod.Lineage):
			return &cluster.Problem{What: fmt.Sprintf("pod %s would lose its emptyDir data", pod), Fix: "move the pod yourself, or resume with --delete-emptydir-data"}
		case pod.Unmanaged && !options.DeleteUnmanagedPods && !options.Accepts(cluster.FindingUnmanaged, pod.Lineage):
			return &cluster.Problem{What: fmt.Sprintf("pod %s has no controller, and would be lost", pod), Fix: "move the pod yourself, or resume with --delete-unmanaged-pods"}
		}
	}
	return nil
}
