package executor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// runTask runs one node's steps. If it ends early, a node that was drained but not changed is handed back.
func (r *run) runTask(ctx context.Context, hop cluster.Hop, task cluster.Task) (err error) {
	if slices.Contains(r.story().Skipped, task.Node) {
		return nil // it has left the cluster since the hop was planned
	}
	defer r.claims.release(task.Node)
	defer func() {
		i := slices.IndexFunc(task.Steps, isKind(cluster.StepKubelet, cluster.StepRestoreKubelet))
		if i >= 0 && err != nil && r.uncordonUnchanged(ctx, task.Steps[i]) {
			r.afterGivenUpDrain(ctx, task)
		}
		if err != nil && slices.ContainsFunc(task.Steps, isKind(cluster.StepHideConfigMaps)) {
			_ = r.restoreHiddenSoon(ctx) // what stays hidden is named in the error
		}
	}()
	defer recoverPanic(&err)
	confirm, confirmed := r.story().Options.Confirm, false
	if r.inOutage.Load() {
		confirm = cluster.ConfirmHop
	}
	for i, step := range task.Steps {
		behaviour := r.behaviourOf(step.Kind)
		var done bool
		err := r.patiently(ctx, step, reconnectLimit, func() (err error) { done, err = behaviour.done(ctx, step); return err })
		switch {
		case err != nil:
			err = r.failed(ctx, step, err)
		case done:
			r.events.about(step, cluster.StepSkipped, step.Title)
		case confirm == cluster.ConfirmStep && behaviour.disturbs:
			err = r.confirmSteps(ctx, hop, task.Steps[i:i+1])
		case confirm == cluster.ConfirmNode && behaviour.disturbs && !confirmed:
			err, confirmed = r.confirmSteps(ctx, hop, task.Steps[i:]), true
		}
		if err == nil && !done {
			err = r.perform(ctx, step, behaviour.act)
		}
		if err != nil {
			return r.unlessVanished(ctx, step, err)
		}
	}
	return nil
}

func isKind(kinds ...cluster.StepKind) func(cluster.Step) bool {
	return func(step cluster.Step) bool { return slices.Contains(kinds, step.Kind) }
}

func has(phase cluster.Phase, wanted func(cluster.Step) bool) bool {
	return slices.ContainsFunc(phase.Tasks, func(task cluster.Task) bool { return slices.ContainsFunc(task.Steps, wanted) })
}

// perform journals a step, and then does it.
func (r *run) perform(ctx context.Context, step cluster.Step, act func(context.Context, cluster.Step) error) error {
	if err := r.holdingLock(ctx, step); err != nil {
		return r.failed(ctx, step, err)
	}
	record := journal.Record{Type: journal.StepStarted, Node: step.Node, Step: step.Kind, Message: describeStep(step), Name: step.Name}
	if repair := step.Repair; repair != nil && repair.After != "" {
		record.Written = new(cluster.WrittenAs(repair.Node, repair.Path, repair.After))
	}
	if err := r.note(record); err != nil {
		return r.failed(ctx, step, err)
	}
	if r.behaviourOf(step.Kind).lasts {
		r.changed.Store(true)
	}
	r.events.about(step, cluster.StepStarted, step.Title)
	began := r.config.Clock.Now()
	err := act(ctx, step)
	if err == nil {
		r.pace.learn(step, r.config.Clock.Now().Sub(began))
		err = r.note(journal.Record{Type: journal.StepDone, Node: step.Node, Step: step.Kind, Name: step.Name})
	}
	if err != nil {
		return r.failed(ctx, step, err)
	}
	r.events.about(step, cluster.StepDone, step.Title)
	return nil
}

// uncordonUnchanged lifts our cordon if the install has not begun. A node in doubt stays cordoned.
func (r *run) uncordonUnchanged(ctx context.Context, install cluster.Step) (lifted bool) {
	_ = r.patiently(ctx, install, 30*time.Second, func() error { // what stays cordoned is named in the error
		state, err := r.config.Hosts.State(ctx, install)
		if err != nil || state != cluster.JobAbsent {
			return err
		}
		err = r.config.API.Uncordon(ctx, install.Node)
		lifted = err == nil
		return err
	})
	return lifted
}

// unlessVanished lets the run go on without a worker that was removed from the cluster, as autoscalers do.
func (r *run) unlessVanished(ctx context.Context, step cluster.Step, failure error) error {
	if !r.vanished(ctx, step) {
		return failure
	}
	r.events.about(step, cluster.NodeSkipped, "the node has been removed from the cluster")
	return r.note(journal.Record{Type: journal.Skipped, Node: step.Node, Message: "removed from the cluster"})
}

// vanished is never true in a rollback, whose snapshot brings the Node back.
func (s *Session) vanished(ctx context.Context, step cluster.Step) bool {
	if step.Node == "" || step.Quorum || step.ControlPlane || s.goingBack {
		return false
	}
	_, err := s.config.API.Node(ctx, step.Node)
	return errors.Is(err, cluster.ErrGone)
}
