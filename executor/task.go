package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// runTask runs one node's steps. If it ends early, a node that was drained but not changed is uncordoned.
func (r *run) runTask(ctx context.Context, hop cluster.Hop, task cluster.Task) (err error) {
	if slices.Contains(r.current().Skipped, task.Node) {
		return nil // it has left the cluster since the hop was planned
	}
	defer r.claims.release(task.Node)
	defer r.turns.end(task.Node)
	defer func() {
		if err != nil && r.uncordonUnchanged(ctx, task) {
			r.afterGivenUpDrain(ctx, task)
		}
		if err != nil && slices.ContainsFunc(task.Steps, isKind(cluster.StepHideConfigMaps)) {
			_ = r.restoreHiddenSoon(ctx) // what stays hidden is named in the error
		}
	}()
	defer cluster.RecoverPanic(&err)
	confirm, confirmed := r.current().Options.Confirm, false
	if r.uninterruptible.Load() {
		confirm = cluster.ConfirmHop
	}
	for i, step := range task.Steps {
		action, known := r.actions[step.Kind]
		if !known {
			return r.failed(ctx, step, fmt.Errorf("unknown step %q", step.Kind))
		}
		var done bool
		err := r.retry(ctx, step, reconnectLimit, func() (err error) { done, err = r.isDone(ctx, task, step); return err })
		switch {
		case err != nil:
			err = r.failed(ctx, step, err)
		case done:
			r.events.about(step, cluster.StepSkipped, step.Title)
		case confirm == cluster.ConfirmStep && step.Kind.Disrupts():
			err = r.confirmSteps(ctx, hop, task.Steps[i:i+1])
		case confirm == cluster.ConfirmNode && step.Kind.Disrupts() && !confirmed:
			err, confirmed = r.confirmSteps(ctx, hop, task.Steps[i:]), true
		}
		if err == nil && !done {
			r.turns.follow(step)
			err = r.perform(ctx, step, action.act)
		}
		if err != nil {
			return r.unlessVanished(ctx, step, err)
		}
		r.restarts.passed(step)
	}
	return nil
}

func isKind(kinds ...cluster.StepKind) func(cluster.Step) bool {
	return func(step cluster.Step) bool { return slices.Contains(kinds, step.Kind) }
}

// perform journals a step, and then does it.
func (r *run) perform(ctx context.Context, step cluster.Step, act func(context.Context, cluster.Step) error) error {
	if err := r.holdingLock(ctx, step); err != nil {
		return r.failed(ctx, step, err)
	}
	ending := r.timeStep(step)
	record := journal.Record{Type: journal.StepStarted, Node: step.Node, Step: step.Kind, Message: describeStep(step), Name: step.Name, Move: step.Move}
	if repair := step.Repair; repair != nil && repair.After != "" {
		record.Written = new(cluster.WrittenAs(repair.Node, repair.Path, repair.After))
	}
	if err := r.note(record); err != nil {
		return r.failed(ctx, step, err)
	}
	if step.Kind.Description().ChangesCluster {
		r.changed.Store(true)
	}
	r.events.about(step, cluster.StepStarted, step.Title)
	err := act(ctx, step)
	if err == nil {
		err = r.note(ending())
	}
	if err != nil {
		return r.failed(ctx, step, err)
	}
	r.events.emit(cluster.Event{Type: cluster.StepDone, Node: step.Node, Step: step.Kind, Message: step.Title, Learned: r.journal.Learned(step.Class())})
	return nil
}

// unlessVanished lets the run go on without a worker that was removed from the cluster, as autoscalers do.
func (r *run) unlessVanished(ctx context.Context, step cluster.Step, failure error) error {
	if !r.vanished(ctx, step) {
		return failure
	}
	r.events.about(step, cluster.NodeSkipped, "the node has been removed from the cluster")
	return r.note(journal.Record{Type: journal.Skipped, Node: step.Node, Message: "removed from the cluster"})
}

// canGoOnWithout reports whether a step is on a node that the procedure could leave out: a worker that runs no etcd.
func (s *Session) canGoOnWithout(step cluster.Step) bool {
	return step.Node != "" && !step.Quorum && !step.ControlPlane && s.procedure.skipsWorkers()
}

// vanished reports whether a step's node has been deleted from the cluster, and the run can go on without it.
func (s *Session) vanished(ctx context.Context, step cluster.Step) bool {
	if !s.canGoOnWithout(step) {
		return false
	}
	_, err := s.config.API.Node(ctx, step.Node)
	return errors.Is(err, cluster.ErrGone)
}
