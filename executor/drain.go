package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	return err == nil && !node.OurCordon, err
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

// drain evicts through the eviction API only. A pod that a budget protects is waited for, never deleted.
func (r *run) drain(ctx context.Context, step cluster.Step) error {
	if err := r.awaitOthers(ctx, step); err != nil {
		return err
	}
	if err := r.patiently(ctx, step, reconnectLimit, func() error { return r.recordBaseline(ctx, step) }); err != nil {
		return err
	}
	if err := r.cordon(ctx, step); err != nil {
		return err
	}
	asked := map[string]bool{}
	evicted := map[string]bool{}
	return r.wait(ctx, step, r.story().Options.DrainTimeout, func() (pending string, err error) {
		pods, err := r.config.API.Evictable(ctx, step.Node)
		if err != nil {
			return "", err
		}
		// A pod that tolerates the cordon comes straight back. Like kubectl, we wait only for those that were there.
		if len(asked) > 0 {
			pods = slices.DeleteFunc(pods, func(pod cluster.Pod) bool { return !asked[pod.UID] })
		}
		if len(pods) == 0 {
			return "", nil
		}
		if err := errors.Join(r.brake.halted(), r.mayEvict(pods)); err != nil {
			return "", err
		}
		for _, pod := range pods {
			if !asked[pod.UID] {
				if err := r.note(journal.Record{Type: journal.Evicting, Node: step.Node, Message: pod.String()}); err != nil {
					return "", err
				}
				asked[pod.UID] = true
			}
		}
		return r.evict(ctx, step, pods, evicted)
	})
}

func (r *run) evict(ctx context.Context, step cluster.Step, pods []cluster.Pod, evicted map[string]bool) (pending string, err error) {
	var leaving []string
	for _, pod := range pods {
		if !pod.Terminating && !evicted[pod.UID] {
			err := r.config.API.Evict(ctx, pod)
			if budget, ok := errors.AsType[*cluster.BudgetError](err); ok {
				pending = fmt.Sprintf("the eviction of %s: %s", pod, budget.Reason)
				continue
			} else if err != nil {
				return "", fmt.Errorf("evicting %s: %w", pod, err)
			}
			evicted[pod.UID] = true
			r.events.about(step, cluster.PodEvicted, pod.String())
		}
		leaving = append(leaving, pod.String())
	}
	if pending == "" {
		pending = cluster.List(leaving) + " to stop"
	}
	return pending, nil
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

// recordBaseline notes what is broken before the first attempt at a drain, and adds the workloads of later ones.
func (r *run) recordBaseline(ctx context.Context, step cluster.Step) error {
	pods, err := r.config.API.Evictable(ctx, step.Node)
	if err != nil {
		return err
	}
	if err := r.mayEvict(pods); err != nil {
		return err
	}
	before, again := r.journal.Baseline(step.Node)
	for _, pod := range pods {
		known := slices.ContainsFunc(before.Workloads, func(w journal.Evicted) bool { return w.Workload == pod.Owner })
		if known || pod.Unmanaged || pod.Finished {
			continue
		}
		missing, err := r.config.API.Missing(ctx, pod.Owner)
		if err != nil {
			return err
		}
		before.Workloads = append(slices.Clip(before.Workloads), journal.Evicted{Workload: pod.Owner, Missing: missing})
	}
	if !again {
		residents, err := r.config.API.Residents(ctx, step.Node)
		if err != nil {
			return err
		}
		for _, pod := range residents {
			// kube-proxy may be in mid-rollout, and is waited for all the same.
			if name := residentName(pod); !pod.Ready && name != "kube-system/kube-proxy" {
				before.Unready = append(before.Unready, name)
			}
		}
	}
	return r.note(journal.Record{Type: journal.Draining, Node: step.Node, Before: &before})
}

func (r *run) settled(_ context.Context, step cluster.Step) (bool, error) {
	return r.journal.Finished(step), nil
}

// settle waits until each workload that lost a pod has as many ready replicas as before.
func (r *run) settle(ctx context.Context, step cluster.Step) error {
	before, _ := r.journal.Baseline(step.Node)
	return r.wait(ctx, step, workloadLimit, func() (string, error) {
		for _, workload := range before.Workloads {
			name := workload.Namespace + "/" + workload.Name
			missing, err := r.config.API.Missing(ctx, workload.Workload)
			if err != nil {
				return "", err
			}
			if missing > workload.Missing && !r.accepts(cluster.FindingNotReady, name) {
				return fmt.Sprintf("%d more ready in %s (%s:%s)", missing-workload.Missing, workload.Workload, cluster.FindingNotReady, name), r.brake.halted()
			}
		}
		return r.residentsPending(ctx, step)
	})
}
