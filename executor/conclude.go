package executor

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// conclude ends this process's part: it closes a run that cannot or need not be resumed, and sums up.
func (r *run) conclude(ctx context.Context, err error) (cluster.Summary, error) {
	_, windowEnded := errors.AsType[*windowError](err)
	if deliberate := err == nil || windowEnded || errors.Is(err, errDeclined); deliberate && r.written && r.story().Rollback == nil {
		r.recordRest(ctx)
	}
	if r.story().Rollback != nil {
		_ = os.Remove(r.raisedSnapshot()) // a resumed run makes it again
	}
	hidden := r.restoreHiddenAtExit(ctx)
	if err = r.outcome(ctx, err, hidden != nil); hidden != nil {
		err = errors.Join(err, hidden)
	}
	ended := journal.Record{Type: journal.RunEnded, Exit: new(0)}
	if err != nil {
		ended.Exit, ended.Message = new(int(cluster.OutcomeOf(err))), cluster.WithoutLog(err.Error())
	}
	_ = r.note(ended) // only the report needs it, and the journal may be what failed
	summary := r.summarize(ctx)
	r.events.emit(cluster.EndingOf(err))
	return summary, err
}

// outcome gives an error its exit code, and closes a run that is over, unless it must stay open.
func (r *run) outcome(ctx context.Context, err error, stayOpen bool) error {
	failure, _ := errors.AsType[*stepError](err)
	problem, explained := errors.AsType[*cluster.Problem](err)
	window, _ := errors.AsType[*windowError](err)
	untouched := r.untouched()
	closeRun := func() error {
		if stayOpen {
			return nil
		}
		return r.note(journal.Record{Type: journal.RunClosed})
	}
	switch {
	case err == nil:
		return nil
	case cluster.OutcomeOf(context.Cause(ctx)) == cluster.Locked:
		return context.Cause(ctx)
	case ctx.Err() != nil && r.inOutage.Load():
		return &cluster.Problem{
			Outcome: cluster.Stopped, What: "left at once, in the middle of the restore",
			State: "kubelets and the control plane that were stopped stay so, even after a reboot", Fix: "resume now",
		}
	case ctx.Err() != nil:
		return &cluster.Problem{Outcome: cluster.Stopped, What: "left at once", State: "a command that was running on a node goes on there, and a resume reattaches to it"}
	case errors.Is(err, errDeclined) && r.begunHop().IsZero():
		r.tidyAll(ctx)
		return closeRun()
	case window != nil:
		return &cluster.Problem{Outcome: cluster.Stopped, What: "stopped: " + window.Error(), State: r.describeState(ctx)}
	case isStop(err):
		return &cluster.Problem{Outcome: cluster.Stopped, What: "stopped at a safe point", State: r.describeState(ctx)}
	case errors.Is(err, errLeftBehind):
		problem.Outcome = cluster.Failed
		r.tidyAll(ctx)
		return errors.Join(problem, closeRun())
	case !explained:
		return err
	case r.story().Rollback != nil && !r.written:
		problem.Outcome, problem.State = cluster.Refused, "nothing has changed"
		problem.Fix = strings.TrimSuffix(problem.Fix, "; then resume")
		if r.Unfinished() == nil && r.rollingBack() == nil { // otherwise the receipts are needed, and that run tidies
			r.tidyHosts(ctx)
		}
	case failure != nil && untouched && refusesHop(failure):
		// The release cannot be had or would not start. That is a refusal, and the operator may well choose another.
		problem.Outcome, problem.State = cluster.Refused, "nothing has changed"
		problem.Fix = strings.TrimSuffix(problem.Fix, "; then resume")
		r.tidyAll(ctx)
		return errors.Join(problem, closeRun())
	case errors.Is(err, errNeedsConsent) && !r.changed.Load(): // it stays a refusal
	case failure != nil || !untouched && problem.Outcome == cluster.Refused:
		problem.Outcome = cluster.Failed
	}
	return err
}

// recordRest tells the cluster that the nodes which lag were left on purpose, or that none is left any more.
func (r *run) recordRest(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	err := r.patiently(ctx, cluster.Step{}, 15*time.Second, func() error {
		objects, err := r.config.API.Objects(ctx)
		if err != nil {
			return err
		}
		_, version := objects.APIServers()
		left := len(slices.DeleteFunc(objects.Nodes, func(node *cluster.Node) bool { return !node.Kubelet.Less(version) }))
		switch {
		case left > 0:
			return r.config.API.RecordPartial(ctx, &cluster.PartialRun{
				Version: version, Target: r.story().Target, Left: left, Operator: r.operator(), Time: r.config.Clock.Now(),
			})
		case objects.Partial != nil:
			return r.config.API.RecordPartial(ctx, nil)
		}
		return nil
	})
	if err != nil {
		r.events.emit(cluster.Event{Type: cluster.Warned, Message: "the cluster's record of which nodes are left could not be brought up to date: " + err.Error()})
	}
}

// untouched reports whether the run has changed nothing that lasts, in this process or an earlier one.
func (r *run) untouched() bool {
	lasts := func(kind cluster.StepKind) bool { return r.behaviourOf(kind).lasts }
	changed := r.changed.Load() || r.written && slices.ContainsFunc(r.journal.Begun(), lasts)
	return !changed && len(r.story().Done) == 0 && r.begunHop().IsZero()
}

// isStop reports whether a run has ended because it was told to.
func isStop(err error) bool {
	return errors.Is(err, errDeclined) || errors.Is(err, errStopped) || errors.Is(err, context.Canceled)
}

// tidyAll removes what was staged for a hop that will not happen.
func (r *run) tidyAll(ctx context.Context) {
	if r.written {
		r.tidyHosts(ctx)
	}
}

func (r *run) tidyHosts(ctx context.Context) {
	if r.facts == nil {
		return
	}
	forEach(r.facts.Hosts, func(_ int, host *cluster.Host) {
		if host.Err == nil && !r.isSkipped(host) {
			_ = r.config.Hosts.Tidy(ctx, host.Name, cluster.Version{}) // what stays is removed by the next run
		}
	})
}

func refusesHop(failure *stepError) bool {
	_, ended := errors.AsType[*jobError](failure)
	return ended && slices.Contains([]cluster.StepKind{cluster.StepStage, cluster.StepStageEtcd, cluster.StepValidateFlags}, failure.step.Kind)
}
