package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// blockedError names the workloads that held a drain up to its deadline: by their budgets, or as their replicas could not
// leave one at a time.
type blockedError struct{ workloads, replicated []string }

func (e *blockedError) Error() string {
	return "blocked by " + cluster.List(slices.Concat(e.workloads, e.replicated))
}

func (e *blockedError) fix() string {
	var fixes []string
	if len(e.workloads) > 0 {
		fixes = append(fixes, "give the workload room or relax its budget, then resume; "+
			"to delete its pods in spite of the budget, resume with --delete-past-budget "+strings.Join(e.workloads, ","))
	}
	if prefix := cluster.FindingReplicas + ":"; len(e.replicated) > 0 {
		fixes = append(fixes, "get the missing replicas of "+cluster.List(e.replicated)+" ready, then resume; "+
			"to accept an outage, resume with --ignore "+prefix+strings.Join(e.replicated, ","+prefix))
	}
	return strings.Join(fixes, "; and ")
}

// drainer is one attempt at emptying a node.
type drainer struct {
	*run
	step cluster.Step
	pods []cluster.Pod
	// moved is when a replica last had its turn to leave.
	began, moved time.Time
	// waitsFor is what the latest evictions left to wait for. It explains a timeout that comes during a control plane's restart.
	waitsFor string
	// asked and evicted hold the UIDs of pods.
	asked, evicted map[string]bool
	blocked        blockedError
}

// evictPods returns once the pods have gone. The timeout starts again with each replica that has had its turn, as the time
// that a node with many of them takes is no sign of trouble.
func (r *run) evictPods(ctx context.Context, step cluster.Step, pods []cluster.Pod) error {
	now, timeout := r.config.Clock.Now(), r.current().Options.DrainTimeout
	d := drainer{run: r, step: step, pods: pods, began: now, moved: now, asked: map[string]bool{}, evicted: map[string]bool{}}
	for {
		err := r.watch(ctx, step, step.Node, time.Second, timeout-d.since(d.moved), func() (string, error) { return d.pending(ctx) })
		late, isLate := errors.AsType[*timeoutError](err)
		switch {
		case !isLate:
			return err
		case d.since(d.moved) < timeout:
			continue
		}
		late.limit = timeout
		if d.blocked.fix() == "" || late.cause != nil {
			return err
		}
		return &cluster.Problem{What: err.Error(), Err: &d.blocked, Fix: d.blocked.fix()}
	}
}

func (d *drainer) since(then time.Time) time.Duration { return d.config.Clock.Now().Sub(then) }

func (d *drainer) pending(ctx context.Context) (string, error) {
	pods, err := d.config.API.Evictable(ctx, d.step.Node)
	if err != nil {
		return "", err
	}
	// A pod that tolerates the cordon comes straight back. Like kubectl, we wait only for those that were there.
	pods = slices.DeleteFunc(pods, func(pod cluster.Pod) bool { return !holds(d.pods, pod) })
	if len(pods) == 0 {
		return "", nil
	}
	if err := d.control.stopRequested(); err != nil {
		return "", err
	}
	on, err := d.withWorkloads(ctx, d.step, pods)
	if err != nil {
		return "", err
	}
	return d.evictBetweenRestarts(ctx, on)
}

func (d *drainer) evictAll(ctx context.Context, on nodePods) (string, error) {
	var leaving []string
	var byBudget, byReplicas string
	var moved bool
	d.blocked = blockedError{}
	for _, pod := range on.pods {
		workload := on.workloads[pod.Owner]
		if held := d.holdsBack(pod, workload); held != "" {
			byReplicas = cmp.Or(byReplicas, held)
			if d.oneAtATime(pod, workload) {
				d.blocked.replicated = withName(d.blocked.replicated, pod.WorkloadName)
			}
			continue
		}
		first := !d.evicted[pod.UID] && !pod.Terminating
		err := d.evict(ctx, pod)
		switch budget, blocked := errors.AsType[*cluster.BudgetError](err); {
		case blocked:
			byBudget = fmt.Sprintf("the eviction of %s: %s", pod, budget.Reason)
			d.blocked.workloads = withName(d.blocked.workloads, pod.WorkloadName)
			continue
		case err != nil:
			return "", fmt.Errorf("evicting %s: %w", pod, err)
		case workload != nil:
			moved = moved || first && d.oneAtATime(pod, workload)
			replica := workload.find(pod)
			workload.left = workload.left || replica.Ready
			replica.Ready = false
		}
		leaving = append(leaving, pod.String())
	}
	if moved {
		d.moved = d.config.Clock.Now()
	}
	if waited := d.since(d.began).Truncate(30 * time.Second); byBudget != "" && waited > 0 {
		byBudget += fmt.Sprintf(" (blocked for %s)", waited)
	}
	return cmp.Or(byBudget, byReplicas, cluster.List(leaving)+" to stop"), nil
}

func withName(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// holdsBack says what a replica must wait for, if anything. One that is not ready serves nobody, and may go at once.
func (d *drainer) holdsBack(pod cluster.Pod, workload *replicas) string {
	if workload == nil || workload.Wanted < 2 || !workload.find(pod).Ready {
		return ""
	}
	last := workload.Ready() == 1
	if d.oneAtATime(pod, workload) {
		options := d.current().Options
		// Consent to an outage is used only once waiting has proved to be of no use.
		allowed := options.AllowsOutage(pod.WorkloadName) || d.facts.OutageUnavoidable(pod.Owner)
		switch {
		case allowed && (workload.stuck || d.since(d.moved) >= options.DrainTimeout/2):
			return ""
		case workload.awaited() > 0 || workload.left || last && !allowed:
			pending := fmt.Sprintf("another ready replica of %s before %s leaves (%d of %d are ready",
				pod.Owner, pod, workload.Ready(), workload.Wanted)
			if workload.stuck {
				pending += ", and no node can take the next"
			}
			return pending + ")"
		}
	}
	takesOver := func(other cluster.Replica) bool {
		return other.UID != pod.UID && other.Ready && workload.routed[other.UID]
	}
	if !last && workload.Count(takesOver) == 0 {
		return fmt.Sprintf("the nodes' proxies to learn of the new replica of %s", pod.Owner)
	}
	return ""
}

// budgetPatience is what a budget gets even where the operator has chosen to delete past it: it may only be recovering.
const budgetPatience = time.Minute

// evict asks again for a pod that is still there, as a conflict at the API server may have had another cause than its UID.
func (d *drainer) evict(ctx context.Context, pod cluster.Pod) error {
	if pod.Terminating {
		return nil
	}
	options, name := d.current().Options, pod.String()
	if !d.asked[pod.UID] {
		if err := d.note(journal.Record{Type: journal.Evicting, Node: d.step.Node, Message: name}); err != nil {
			return err
		}
		d.asked[pod.UID] = true
	}
	err := d.config.API.Evict(ctx, pod)
	_, blocked := errors.AsType[*cluster.BudgetError](err)
	pastBudget := blocked && slices.Contains(options.DeletePastBudget, pod.WorkloadName) &&
		d.since(d.began) >= min(budgetPatience, options.DrainTimeout/2)
	if pastBudget {
		if err = d.note(journal.Record{Type: journal.Deleting, Node: d.step.Node, Message: name}); err == nil {
			err = d.config.API.Delete(ctx, pod)
		}
		name += ", deleted past its budget"
	}
	if err == nil && !d.evicted[pod.UID] {
		d.evicted[pod.UID] = true
		d.events.emit(cluster.Event{
			Type: cluster.PodEvicted, Node: d.step.Node, Step: d.step.Kind, Message: name, Lost: lostWith(pod), PastBudget: pastBudget,
		})
	}
	return err
}

func lostWith(pod cluster.Pod) string {
	switch {
	case pod.Finished:
	case pod.Unmanaged:
		return "no controller will recreate it"
	case pod.EmptyDir:
		return "its emptyDir data is lost"
	}
	return ""
}
