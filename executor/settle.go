package executor

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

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

// settle waits until each workload that lost a pod has as many ready replicas as before.
func (r *run) settle(ctx context.Context, step cluster.Step) error {
	before, _ := r.journal.Baseline(step.Node)
	return r.watch(ctx, step, "", idleTick, workloadLimit, func() (string, error) {
		for _, workload := range before.Workloads {
			name := workload.Namespace + "/" + workload.Name
			missing, err := r.config.API.Missing(ctx, workload.Workload)
			if err != nil {
				return "", err
			}
			if missing > workload.Missing && !r.accepts(cluster.FindingNotReady, name) {
				return fmt.Sprintf("%d more ready in %s", missing-workload.Missing, workload.Workload) + howToIgnore(name), r.brake.halted()
			}
		}
		return r.residentsPending(ctx, step)
	})
}
