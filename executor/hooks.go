package executor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/diagnose"
	"github.com/kubehop/kubehop/internal/plan"
)

// hookDone lets a hook around a drain run only in the state that its moment promises, and again for a drain that was given up.
func (r *run) hookDone(ctx context.Context, step cluster.Step) (ran bool, err error) {
	ran, err = r.hookRan(ctx, step)
	if err != nil || step.Hook.At != cluster.BeforeDrain && !step.Hook.At.NeedsEmptyNode() {
		return ran, err
	}
	cordoned, err := r.cordoned(ctx, step)
	switch {
	case err != nil:
		return false, err
	case step.Hook.At.NeedsEmptyNode():
		return ran || !cordoned, nil
	case ran && cordoned:
		return true, nil
	}
	return r.kubeletInstalled(ctx, step)
}

func (r *run) hookRan(ctx context.Context, step cluster.Step) (bool, error) {
	if finished := r.journal.Finished(step); finished || !step.Hook.OnNode {
		return finished, nil
	}
	return r.jobSucceeded(ctx, step)
}

// runHook never repeats a hook by itself: only the operator knows whether that is safe.
func (r *run) runHook(ctx context.Context, step cluster.Step) error {
	if step.Hook.At.NeedsEmptyNode() {
		if err := r.awaitOthers(ctx, step); err != nil {
			return err
		}
	}
	run := r.runOnce
	if !step.Hook.OnNode {
		run = r.runHere
	}
	progress, err := run(ctx, step)
	if err != nil || progress.State == cluster.JobSucceeded {
		return err
	}
	problem := &cluster.Problem{
		What: fmt.Sprintf("the hook %s failed with exit status %d", step.Name, progress.Exit), Log: diagnose.RelevantLines(progress.Lines),
		Fix: "correct the cause, or the hook in " + r.current().Options.File + ", then resume: it runs again",
	}
	if progress.State != cluster.JobFailed {
		problem.What = fmt.Sprintf("the hook %s was interrupted, as by a reboot", step.Name)
	}
	return problem
}

func (r *run) runHere(ctx context.Context, step cluster.Step) (progress cluster.Progress, err error) {
	began := r.config.Clock.Now()
	if progress.Exit, err = r.config.Hosts.RunHere(ctx, step, func(line string) {
		r.events.about(step, cluster.StepOutput, line)
		progress.Lines = append(progress.Lines[max(0, len(progress.Lines)-keptLines):], cluster.Printable(line))
	}); err != nil {
		return progress, err
	}
	progress.State = cluster.JobSucceeded
	if progress.Exit != 0 {
		progress.State = cluster.JobFailed
	}
	return progress, r.noteEnd(step, progress, began)
}

const givenUp = ".given-up"

// afterGivenUpDrain lets the hooks that follow a node undo what those before its drain have done. They get another name,
// as they must run again when the node is done.
func (r *run) afterGivenUpDrain(ctx context.Context, task cluster.Task) {
	if !slices.ContainsFunc(task.Steps, func(step cluster.Step) bool { return isHookAt(step, cluster.BeforeDrain) && r.journal.Finished(step) }) {
		return
	}
	for _, step := range task.Steps {
		if isHookAt(step, cluster.AfterNode) {
			step.Name += givenUp
			_ = r.perform(ctx, step, r.runHook) // a failure has been shown
		}
	}
}

// afterFailure runs the hooks for a failure. One that fails itself has been shown, and must not hide the first.
func (r *run) afterFailure(ctx context.Context, hop cluster.Hop, err error) {
	failure, failed := errors.AsType[*stepError](err)
	if isStop(err) || !r.inJournal || r.facts == nil || ctx.Err() != nil {
		return
	}
	if !failed {
		failure = &stepError{err: err} // such as a blocker before a later hop
	}
	reason := failure.Error()
	if problem, ok := errors.AsType[*cluster.Problem](failure); ok {
		reason = problem.What
	}
	for _, step := range plan.OnFailure(plan.Input{Facts: r.facts, Hop: hop, Options: r.optionsWithChosenNodes()}, failure.step, reason) {
		if step.Hook.OnNode && errors.Is(err, cluster.ErrLost) {
			continue // its host has been waited for already
		}
		_ = r.perform(ctx, step, r.runHook)
	}
}

// selectedByHooks returns the nodes that each of the hooks' label selectors chooses now.
func (r *run) selectedByHooks() map[string][]string {
	selected := map[string][]string{}
	for _, hook := range r.current().Options.Hooks {
		for _, selector := range cluster.Filter(hook.Nodes, cluster.IsSelector) {
			selected[selector] = slices.Sorted(maps.Keys(r.facts.Matching(selector)))
		}
	}
	return selected
}

// optionsWithChosenNodes keeps a node's hooks due after one of them has taken off the label that chose it.
func (r *run) optionsWithChosenNodes() cluster.Options {
	options := r.current().Options
	if !r.inJournal {
		return options
	}
	options.Hooks = cluster.Map(options.Hooks, func(hook cluster.Hook) cluster.Hook {
		hook.Chosen = slices.Concat(cluster.Map(hook.Nodes, r.journal.Selected)...)
		return hook
	})
	return options
}
