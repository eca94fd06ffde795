package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/plan"
)

type nodeFailure struct {
	node string
	err  error
}

// runOutage runs the phases in which kubelets or the control plane are held down. They have no safe point. A failure
// before etcd's data is touched starts everything again; after that, a restored majority goes on without the rest.
func (r *rollback) runOutage(ctx context.Context, back plan.RollbackInput, phases []cluster.Phase) error {
	if !r.uninterruptible.Load() {
		if err := errors.Join(r.safePoint(ctx), r.fits("the restore", phases...)); err != nil {
			return err
		}
	}
	r.uninterruptible.Store(true)
	var failures []nodeFailure
	hasMajority := false
	for _, phase := range phases {
		failures = r.runWithoutStopping(ctx, back.Hop, phase, failures)
		hasMajority = hasMajority || restoredMajority(back.Saved, phase, failures)
		if len(failures) > 0 && !hasMajority {
			break
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	defer r.uninterruptible.Store(false)
	if len(failures) == 0 {
		return r.requireEveryMember(ctx, back.Saved)
	}
	message := "what the rollback had stopped is started again; etcd's data is untouched"
	if err := r.release(ctx, false); err != nil {
		message = "not all that the rollback has stopped could be started again: " + cluster.Reason(err)
	} else if hasMajority {
		message = "a majority of etcd is restored and started; what has failed stays stopped until a resume"
	} else if r.etcdTouched() {
		message = "the control plane stays stopped, as no majority of etcd is restored; resume soon"
	}
	r.events.warn(message)
	return firstFailure(failures)
}

// runWithoutStopping runs every task of a phase whose node has not failed yet, and adds those that fail now.
func (r *rollback) runWithoutStopping(ctx context.Context, hop cluster.Hop, phase cluster.Phase, failures []nodeFailure) []nodeFailure {
	errs := make([]error, len(phase.Tasks))
	var group errgroup.Group
	group.SetLimit(max(1, phase.Parallel))
	for i, task := range phase.Tasks {
		if !hasFailed(failures, task.Node) {
			group.Go(func() error { errs[i] = r.runTask(ctx, hop, task); return nil })
		}
	}
	_ = group.Wait() // the tasks' errors are in errs
	for i, err := range errs {
		if err != nil {
			failures = append(failures, nodeFailure{phase.Tasks[i].Node, err})
		}
	}
	return failures
}

func hasFailed(failures []nodeFailure, node string) bool {
	return slices.ContainsFunc(failures, func(failure nodeFailure) bool { return failure.node == node })
}

func firstFailure(failures []nodeFailure) error {
	if len(failures) == 0 {
		return nil
	}
	return failures[0].err
}

// restoredMajority reports whether a phase has given most of etcd's members their data back.
func restoredMajority(saved *cluster.Saved, phase cluster.Phase, failures []nodeFailure) bool {
	restored := 0
	for _, task := range phase.Tasks {
		if step := task.Steps[0]; step.Kind == cluster.StepRestoreData && step.Etcd != nil && !hasFailed(failures, task.Node) {
			restored++
		}
	}
	return 2*restored > len(saved.Members)
}

// etcdTouched reports whether an unfinished rollback has begun to replace etcd's data.
func (s *Session) etcdTouched() bool {
	current := s.journaled()
	return current != nil && current.Restores && slices.Contains(s.journal.Begun(), cluster.StepRestoreData) ||
		slices.ContainsFunc(s.found.Known(), func(host *cluster.Host) bool {
			return host.HasJob(cluster.StepRestoreStop) && host.HasJob(cluster.StepRestoreData)
		})
}

// release starts again what the hosts show to be held down, as far as that is safe.
func (r *rollback) release(ctx context.Context, abandon bool) error {
	hosts := r.found.Inspect(ctx, r.notSkipped)
	touched := r.etcdTouched()
	var unrecorded error
	if !touched {
		unrecorded = r.note(journal.Record{Type: journal.Releasing})
	}
	failures := r.runWithoutStopping(ctx, r.current().Route[0], plan.Release(hosts, touched, abandon), nil)
	return errors.Join(unrecorded, firstFailure(failures), discover.RequireHosts(slices.DeleteFunc(hosts, r.procedure.leavesOut)))
}

// requireEveryMember keeps a rollback unfinished while a member of etcd that it has stopped is still to be restored.
func (r *rollback) requireEveryMember(ctx context.Context, saved *cluster.Saved) error {
	machines := r.facts.Machines()
	for _, was := range saved.Nodes {
		if was.Etcd == nil || slices.ContainsFunc(machines, func(node *cluster.Node) bool { return node.Name == was.Name }) {
			continue
		}
		var status cluster.EtcdStatus
		if err := r.retryCall(ctx, healthLimit, func() error { status = r.config.Etcd.Status(ctx); return status.Err }); err != nil {
			return err
		}
		if slices.ContainsFunc(status.Members, func(member cluster.EtcdMember) bool { return member.Name == was.Etcd.Name }) {
			return &cluster.Problem{
				Where: was.Host, What: "the cluster runs again on a majority of etcd, but this member is not restored",
				Fix: fmt.Sprintf("bring %s back and resume; if it is gone for good, remove its member of etcd and its Node, then resume", was.Host),
			}
		}
	}
	return nil
}
