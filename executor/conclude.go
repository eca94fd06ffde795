package executor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/journal"
)

// conclude ends this process's part: it settles the exit code, journals it, and sums up.
func (r *run) conclude(ctx context.Context, err error) (cluster.Summary, error) {
	hidden := r.restoreHiddenAtExit(ctx)
	r.stayOpen = hidden != nil
	if err == nil {
		r.removeLeftPods(ctx)
	}
	err = r.outcome(ctx, err)
	if hidden != nil {
		err = errors.Join(err, hidden)
	}
	ended := journal.Record{Type: journal.RunEnded, Exit: new(0)}
	if err != nil {
		ended.Exit, ended.Message = new(int(cluster.OutcomeOf(err))), cluster.WithoutLog(err.Error())
	}
	summary := r.summarize(ctx)
	ended.Todo = summary.Todo
	_ = r.note(ended) // only the report needs it, and the journal may be what failed
	r.events.emit(cluster.EndingOf(err))
	return summary, err
}

// outcome gives an error its exit code, and says what state the cluster is left in.
func (r *run) outcome(ctx context.Context, err error) error {
	stopped := func(what, state string) error {
		return &cluster.Problem{Outcome: cluster.Stopped, What: what, State: state}
	}
	switch {
	case err == nil:
	case cluster.OutcomeOf(context.Cause(ctx)) == cluster.Locked:
		return context.Cause(ctx)
	case ctx.Err() != nil && r.uninterruptible.Load():
		return stopped("left at once, in the middle of the restore", "what was stopped stays so, even after a reboot: resume now")
	case ctx.Err() != nil:
		return stopped("left at once", "a command that was running on a node goes on there, and a resume reattaches to it")
	}
	if decided, result := r.procedure.end(ctx, err); decided {
		return result
	}
	_, stepFailed := errors.AsType[*stepError](err)
	problem, explained := errors.AsType[*cluster.Problem](err)
	window, windowEnded := errors.AsType[*windowError](err)
	switch {
	case windowEnded:
		return stopped("stopped: "+window.Error(), r.procedure.describeState(ctx))
	case isStop(err):
		return stopped("stopped at a safe point", r.procedure.describeState(ctx))
	case !explained, errors.Is(err, errNeedsConsent) && !r.changed.Load():
	case stepFailed, problem.Outcome == cluster.Refused && !r.untouched():
		problem.Outcome = cluster.Failed
	}
	return err
}

// asRefusal turns the failure of a step that has changed nothing into a refusal.
func asRefusal(problem *cluster.Problem) error {
	problem.Outcome, problem.State = cluster.Refused, "nothing has changed"
	problem.Fix = strings.TrimSuffix(problem.Fix, "; then resume")
	return problem
}

// untouched reports whether the run has left the cluster as it found it, in this process or an earlier one.
func (r *run) untouched() bool {
	changes := func(kind cluster.StepKind) bool { return kind.Description().ChangesCluster }
	changed := r.changed.Load() || r.inJournal && slices.ContainsFunc(r.journal.Begun(), changes)
	return !changed && len(r.current().Done) == 0 && r.underWay().IsZero()
}

// isStop reports whether a run has ended because it was told to.
func isStop(err error) bool {
	return errors.Is(err, errDeclined) || errors.Is(err, errStopped) || errors.Is(err, context.Canceled)
}

// tidyHosts removes what was staged for a hop that will not happen. What `kubehop download` has fetched for the others stays.
func (r *run) tidyHosts(ctx context.Context) {
	if r.facts == nil {
		return
	}
	discover.ForEach(r.facts.Hosts, func(_ int, host *cluster.Host) {
		if host.Err != nil || r.procedure.leavesOut(host) {
			return
		}
		if downloads, err := r.downloadsOn(ctx, host); err == nil {
			_ = r.config.Hosts.Tidy(ctx, host.Name, downloads...) // what stays is removed by the next run
		}
	})
}
