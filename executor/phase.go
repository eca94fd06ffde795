package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// runPhase runs tasks in a rolling window. After a failure nothing new starts, and the tasks under way end safely.
func (r *run) runPhase(ctx context.Context, hop cluster.Hop, phase cluster.Phase) error {
	defer r.brake.setFailed(false)
	var (
		running sync.WaitGroup
		mu      sync.Mutex
		errs    []error
	)
	fail := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		errs = append(errs, err)
		r.brake.setFailed(true)
	}
	slots := make(chan struct{}, phase.Parallel)
	for _, task := range phase.Tasks {
		slots <- struct{}{}
		err := cmp.Or(context.Cause(ctx), r.brake.halted())
		if err == nil && r.brake.paused() != nil {
			running.Wait()
			if err = r.brake.halted(); err == nil {
				err = r.safePoint(ctx)
			}
		}
		if err != nil {
			fail(err)
			break
		}
		running.Go(func() {
			if err := r.runTask(ctx, hop, task); err != nil {
				fail(err)
			}
			<-slots
		})
	}
	running.Wait()
	if i := slices.IndexFunc(errs, func(err error) bool { return !errors.Is(err, errStopped) }); i >= 0 {
		return errs[i]
	}
	return errors.Join(errs...)
}

// runTask runs one node's steps. If it ends early, a node that was drained but not changed is handed back.
func (r *run) runTask(ctx context.Context, hop cluster.Hop, task cluster.Task) (err error) {
	if slices.Contains(r.story().Skipped, task.Node) {
		return nil // it has left the cluster since the hop was planned
	}
	defer func() {
		if i := slices.IndexFunc(task.Steps, isKind(cluster.StepKubelet)); i >= 0 && err != nil {
			r.uncordonUnchanged(ctx, task.Steps[i])
		}
	}()
	defer recoverPanic(&err)
	confirm, confirmed := r.story().Options.Confirm, false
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

func isKind(kind cluster.StepKind) func(cluster.Step) bool {
	return func(step cluster.Step) bool { return step.Kind == kind }
}

// perform journals a step, and then does it.
func (r *run) perform(ctx context.Context, step cluster.Step, act func(context.Context, cluster.Step) error) error {
	if err := r.holdingLock(ctx, step); err != nil {
		return r.failed(ctx, step, err)
	}
	record := journal.Record{Type: journal.StepStarted, Node: step.Node, Step: step.Kind, Message: describeStep(step), Undo: undoOf(step)}
	if err := r.note(record); err != nil {
		return r.failed(ctx, step, err)
	}
	if step.Kind.Upgrades() || step.Kind == cluster.StepRepair {
		r.changed.Store(true)
	}
	r.events.about(step, cluster.StepStarted, step.Title)
	err := act(ctx, step)
	if err == nil {
		err = r.note(journal.Record{Type: journal.StepDone, Node: step.Node, Step: step.Kind})
	}
	if err != nil {
		return r.failed(ctx, step, err)
	}
	r.events.about(step, cluster.StepDone, step.Title)
	return nil
}

func undoOf(step cluster.Step) *journal.Undo {
	switch step.Kind {
	case cluster.StepCordon, cluster.StepDrain:
		return &journal.Undo{Cordon: true}
	case cluster.StepKubelet:
		return &journal.Undo{Holds: step.Install.Holds, SourceFile: step.Install.SourceFile}
	}
	return nil
}

// uncordonUnchanged lifts our cordon if the install has not begun. A node in doubt stays cordoned.
func (r *run) uncordonUnchanged(ctx context.Context, install cluster.Step) {
	_ = r.patiently(ctx, install, 30*time.Second, func() error { // what stays cordoned is named in the error
		state, err := r.config.Hosts.State(ctx, install)
		if err != nil || state != cluster.JobAbsent {
			return err
		}
		return r.config.API.Uncordon(ctx, install.Node)
	})
}

// unlessVanished lets the run go on without a worker that was removed from the cluster, as autoscalers do.
func (r *run) unlessVanished(ctx context.Context, step cluster.Step, failure error) error {
	if !r.vanished(ctx, step) {
		return failure
	}
	r.events.about(step, cluster.NodeSkipped, "the node has been removed from the cluster")
	return r.note(journal.Record{Type: journal.Skipped, Node: step.Node, Message: "removed from the cluster"})
}

func (s *Session) vanished(ctx context.Context, step cluster.Step) bool {
	if step.Node == "" || step.Quorum || step.ControlPlane {
		return false
	}
	_, err := s.config.API.Node(ctx, step.Node)
	return errors.Is(err, cluster.ErrGone)
}
