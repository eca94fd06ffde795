package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/present"
)

// upgrade is the procedure that takes a cluster along a route. The order of a hop's steps is in internal/plan/hop.go.
type upgrade struct {
	*run
	// onward is set where this run only finishes a hop, and another goes on to a later minor at once.
	onward bool
	// confirmed is the operator's latest yes to a hop in this process.
	confirmed confirmation
	// admit is given each hop with fresh facts, before the checks. It fails if the hop cannot be taken from there.
	admit func(context.Context, cluster.Hop) error
	// dryRun is the command that shows the findings in full.
	dryRun string
}

func (s *Session) newUpgrade(current cluster.Run, inJournal, onward bool) *upgrade {
	return newRun(s, current, inJournal, func(r *run) *upgrade {
		created := &upgrade{run: r, onward: onward, dryRun: "kubehop plan"}
		created.admit = created.admitHop
		return created
	})
}

func (r *upgrade) attempt(ctx context.Context, hop cluster.Hop) error {
	if err := r.safePoint(ctx); err != nil {
		return err
	}
	if err := r.recoverHosts(ctx); err != nil {
		return err
	}
	plan, findings, err := r.checkAndPlan(ctx, hop)
	if err != nil {
		return err
	}
	r.events.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &plan, Later: r.estimateLaterHops(), Message: hop.Reason})
	if !r.isConfirmed(plan, findings) {
		if err := cmp.Or(r.hopFits(plan), r.refuseNewLosses(findings)); err != nil {
			return err
		}
		if err := r.confirmHop(ctx, plan, findings); err != nil {
			return err
		}
		r.confirmed = confirmation{hop.Release, r.config.Clock.Now(), consequences(plan, findings)}
		if r.factsAreOld() {
			return errReplan
		}
	}
	checked := len(cluster.BlockersUpTo(findings, hop.Kubernetes)) == 0
	if err := r.note(journal.Record{Type: journal.Planned, Plan: &plan, Checked: checked, Selected: r.selectedByHooks()}); err != nil {
		return err
	}
	return r.unlessSittingFull(r.runPlan(ctx, plan))
}

func (r *upgrade) confirmHop(ctx context.Context, plan cluster.HopPlan, findings []cluster.Finding) error {
	question := cluster.HopQuestion{Plan: plan, Findings: findings, First: r.confirmed.given.IsZero(), Sitting: r.describeSitting()}
	for _, done := range r.current().Route[:len(r.current().Done)] {
		if r.current().LeavesDistribution(done) {
			question.Unapplied = done.Distribution
		}
	}
	if err := r.confirmPlan(ctx, question); err != nil {
		return err
	}
	for _, consent := range present.Consents(r.current().Options) {
		r.events.note(consent)
	}
	r.events.emit(cluster.Event{Type: cluster.HopStarted, Message: present.HopSpan(plan.Hop, "to")})
	return nil
}

func (r *upgrade) runPlan(ctx context.Context, plan cluster.HopPlan) (err error) {
	if err := r.liftOldTaints(ctx); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, r.liftTaints(ctx)) }()
	defer r.watchProbes(ctx)()
	ahead, left := plan.Ahead, plan.Phases
	for _, group := range plan.Groups() {
		phase := group.Lead
		left = left[1+len(group.Beside):]
		// While kubeadm waits for static pods, the nodes have nothing else to do.
		if len(ahead.Tasks) > 0 && phase.Has(func(step cluster.Step) bool { return step.Kind.RunsKubeadm() }) {
			defer r.stageAhead(ctx, ahead)()
			ahead = cluster.Phase{}
		}
		if err := r.runGroup(ctx, plan.Hop, group); err != nil {
			return err
		}
		if err := r.refreshBackup(ctx, group); err != nil {
			return err
		}
		if movesAddonsFirst(phase) { // they may have taken the time that the control planes need
			if err := r.hopFits(cluster.HopPlan{Hop: plan.Hop, Phases: left}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *upgrade) actions() map[cluster.StepKind]action {
	return map[cluster.StepKind]action{cluster.StepBackup: {r.backedUp, r.backUp}}
}

func (r *upgrade) goal(step cluster.Step) string { return "hop to " + step.Version.String() }
func (r *upgrade) skipsWorkers() bool            { return true }

func (r *upgrade) leavesOut(host *cluster.Host) bool {
	skipped := r.current().Skipped
	return len(skipped) > 0 && slices.Contains(skipped, cmp.Or(r.nodeOf(host), host.Name))
}

func (r *upgrade) end(ctx context.Context, err error) (decided bool, result error) {
	_, windowEnded := errors.AsType[*windowError](err)
	sittingEnded := errors.Is(err, errSittingOver)
	if r.inJournal && (err == nil || windowEnded || errors.Is(err, errDeclined) || sittingEnded && r.sitting.begun) {
		r.recordNodesLeft(ctx)
	}
	if sittingEnded {
		return true, nil
	}
	return r.closeIfOver(ctx, err)
}

// closeIfOver closes a run that cannot or need not be resumed.
func (r *upgrade) closeIfOver(ctx context.Context, err error) (decided bool, result error) {
	problem, explained := errors.AsType[*cluster.Problem](err)
	failure, _ := errors.AsType[*stepError](err)
	_, commandFailed := errors.AsType[*jobError](err)
	switch {
	case errors.Is(err, errDeclined) && r.underWay().IsZero():
	case errors.Is(err, errLeftBehind):
		problem.Outcome, result = cluster.Failed, problem
	case explained && failure != nil && commandFailed && failure.step.Kind.Description().RefusesHop && r.untouched():
		result = asRefusal(problem) // the operator may well choose another release
	default:
		return false, nil
	}
	if r.inJournal {
		r.tidyHosts(ctx)
	}
	if r.stayOpen {
		return true, result
	}
	return true, errors.Join(result, r.note(journal.Record{Type: journal.RunClosed}))
}

// recordNodesLeft tells the cluster that the nodes which lag were left on purpose, or that none is left any more.
func (r *upgrade) recordNodesLeft(ctx context.Context) {
	err := r.callAtTheEnd(ctx, func(ctx context.Context) error {
		objects, err := r.config.API.Objects(ctx)
		if err != nil {
			return err
		}
		_, version := objects.APIServers()
		left := len(slices.DeleteFunc(objects.Nodes, func(node *cluster.Node) bool { return !node.Kubelet.Less(version) }))
		switch {
		case left > 0:
			return r.config.API.RecordPartial(ctx, &cluster.PartialRun{
				Version: version, Target: r.current().Target, Left: left, Operator: r.operator(), Time: r.config.Clock.Now(),
			})
		case objects.Partial != nil:
			return r.config.API.RecordPartial(ctx, nil)
		}
		return nil
	})
	if err != nil {
		r.events.warn("the cluster's record of which nodes are left could not be brought up to date: " + err.Error())
	}
}
