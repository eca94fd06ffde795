package executor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/preflight"
)

// settleLimit is how long a cluster that we have just been changing gets to settle before a blocker counts.
const settleLimit = 90 * time.Second

// checkAndPlan gathers facts, runs the checks on what is left of the route, and plans the next hop.
func (r *upgrade) checkAndPlan(ctx context.Context, hop cluster.Hop) (cluster.HopPlan, []cluster.Finding, error) {
	settleBy := r.config.Clock.Now().Add(settleLimit)
	for {
		if err := r.gatherForHop(ctx, hop); err != nil {
			return cluster.HopPlan{}, nil, err
		}
		if err := r.admit(ctx, hop); err != nil {
			return cluster.HopPlan{}, nil, err
		}
		current := r.current()
		checked := preflight.Input{Facts: r.facts, Route: current.Left(), Options: r.optionsWithChosenNodes()}
		if err := r.found.Survey(ctx, r.facts, checked.Route, checked.Options); err != nil {
			return cluster.HopPlan{}, nil, err
		}
		r.pinToPlan()
		findings := r.withRenewalBlockers(ctx, r.facts, checked.Options, r.check(checked))
		if err := r.holdToPlan(ctx, checked, findings); err != nil {
			return cluster.HopPlan{}, nil, err
		}
		blockers := r.blockers(findings, hop)
		switch {
		case len(blockers) == 0:
			return r.journal.Pace().Apply(planHop(checked, findings, hop, r.onward, r.begunMoves())), findings, nil
		case r.recentlyChanged(hop) && r.config.Clock.Now().Before(settleBy), r.config.Clock.Now().Before(r.settlesUntil):
			r.events.emit(cluster.Event{Type: cluster.StepWaiting, Message: "the cluster to settle: " + blockers[0].Message})
			if err := r.config.Clock.Sleep(ctx, 10*time.Second); err != nil {
				return cluster.HopPlan{}, nil, err
			}
		default:
			if again, err := r.askAboutBlockers(ctx, hop, findings); err != nil {
				return cluster.HopPlan{}, nil, err
			} else if !again {
				return cluster.HopPlan{}, nil, blocked(blockers, correctOrAccept+"; `"+r.dryRun+"` has the details")
			}
		}
	}
}

func (r *upgrade) admitHop(ctx context.Context, hop cluster.Hop) error {
	if oldest, _ := r.facts.APIServers(); hop.Kubernetes.Less(oldest) {
		return errOvertaken
	}
	if err := r.requireHopToFit(hop); err != nil {
		return err
	}
	if err := r.restoreHiddenBeforeHop(ctx); err != nil {
		return err
	}
	if err := r.withinChoiceOfNodes(hop); err != nil {
		return err
	}
	return r.forgetPass(ctx, hop)
}

// requireHopToFit refuses a hop that was worked out for another cluster, or for this one in a later state.
func (r *run) requireHopToFit(hop cluster.Hop) error {
	for _, host := range discover.ControlPlanes(r.facts.Hosts) {
		if !host.APIServer.IsZero() && host.APIServer.Less(hop.From.Kubernetes) {
			return wentBack(host, hop.From.Kubernetes)
		}
	}
	if !r.inJournal {
		return nil
	}
	return r.requireSameCluster(r.current(), r.facts.Config.Endpoint)
}

// withinChoiceOfNodes ends a run at a hop that its route would not have held, had the workers been left out from the start.
func (r *run) withinChoiceOfNodes(hop cluster.Hop) error {
	_, err := trim(r.facts, []cluster.Hop{hop}, r.current().Options)
	switch {
	case cluster.OutcomeOf(err) != cluster.Refused:
		return err
	case !r.begunHop().IsZero():
		return nil
	}
	r.events.note("this run ends here: " + mustWait(hop))
	return errDeclined
}

// recentlyChanged reports whether pods may still be restarting: a hop is under way or has just ended, or etcd was patched for it.
func (r *run) recentlyChanged(hop cluster.Hop) bool {
	return r.changed.Load() || !r.underWay().IsZero() || r.etcdBegun(hop.Kubernetes)
}

// blockers returns the findings that stop the hop. A run starts only if its whole route is clear. A half-done hop that
// has passed all its checks and has kept moving since goes on past most: it causes many itself, and its steps guard health.
func (r *run) blockers(findings []cluster.Finding, hop cluster.Hop) []cluster.Finding {
	current := r.current()
	blockers := cluster.BlockersUpTo(findings, hop.Kubernetes)
	switch {
	case !r.inJournal:
		return cluster.BlockersUpTo(findings, current.Route[len(current.Route)-1].Kubernetes)
	case r.journal.ChecksHold(r.config.Clock.Now()) && r.underWay() == hop.Kubernetes:
		return slices.DeleteFunc(blockers, func(finding cluster.Finding) bool { return !stopsHalfDoneHop(finding) })
	}
	return blockers
}

func stopsHalfDoneHop(finding cluster.Finding) bool {
	always := []string{
		cluster.FindingEmptyDir, cluster.FindingUnmanaged, cluster.FindingReplicas, cluster.FindingNotChecked, cluster.FindingEtcdAlarm,
		cluster.FindingChartDropsData, cluster.FindingChartAltered, cluster.FindingChartPinsImage, // a resume may have added the chart
		cluster.FindingRuntimeUnavailable, // or the hop would go on without the runtime's steps
	}
	return finding.Destructive || slices.Contains(always, finding.ID)
}

// askAboutBlockers reports whether the operator wants the checks run again. The options then hold what was accepted.
func (r *run) askAboutBlockers(ctx context.Context, hop cluster.Hop, findings []cluster.Finding) (again bool, err error) {
	answer, err := r.ask(ctx, cluster.FindingsQuestion{Hop: hop, Findings: findings}, cluster.No)
	if err != nil || answer.Choice != cluster.Retry {
		return false, err
	}
	return true, r.addOptions(cluster.Options{Ignore: answer.Ignore, Fix: answer.Fix, BackupRecipients: answer.Recipients})
}

func (r *run) addOptions(added cluster.Options) error {
	options := r.current().Options.With(added)
	if err := r.mayAdd(options); err != nil {
		return err
	}
	r.draft.Options = options
	return r.note(journal.Record{Type: journal.OptionsSet, Options: &options})
}

const correctOrAccept = "correct it as shown, or accept it with --ignore ID"

func blocked(blockers []cluster.Finding, fix string) *cluster.Problem {
	const detailLines = 12
	problem := cluster.Refusal("the checks found a blocker", fix)
	if len(blockers) > 1 {
		problem.What = fmt.Sprintf("the checks found %d blockers", len(blockers))
	}
	for _, finding := range blockers {
		problem.Log = append(problem.Log, describeFinding(finding))
		if detail := strings.Split(finding.Detail, "\n"); finding.Detail != "" {
			for _, line := range detail[:min(len(detail), detailLines)] {
				problem.Log = append(problem.Log, "    "+line)
			}
		}
		problem.Log = append(problem.Log, "    fix: "+finding.Fix)
		if finding.Repair != "" {
			problem.Log = append(problem.Log, "    or:  --fix "+finding.ID)
		}
	}
	return problem
}

func describeFinding(finding cluster.Finding) string {
	text := finding.ID + ": " + finding.Message
	if names := slices.Concat(finding.Objects, finding.Nodes); len(names) > 0 {
		text += " (" + cluster.List(names) + ")"
	}
	switch {
	case finding.Repairing:
		text += "; to be repaired"
	case finding.Accepted:
		text += "; accepted"
	}
	return text
}
