package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/approval"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/preflight"
)

// A run is compared with its saved plan before each hop, and at each resume.

type comparison struct {
	approval *cluster.Approval
	// preview has the hops that are left, and the options in force.
	preview *cluster.Preview
	// moving is set while the run is at work, or has left a hop half done. New warnings may then be its own doing, and a node
	// may have been given up.
	moving bool
	// untouched is set if the run has changed nothing, and inJournal if it can be resumed.
	untouched, inJournal bool
	skipped              []string
}

// compareWithPlan refuses whatever the plan does not cover. It returns the names of the new findings that it has let pass.
func (s *Session) compareWithPlan(ctx context.Context, c comparison) (arisen []string, err error) {
	saved, facts := c.approval.Plan, c.preview.Facts
	if other := approval.OtherCluster(saved, facts, s.controlPlaneMachines()); other != nil {
		return nil, s.offPlan(c.approval, other, c.inJournal)
	}
	differences, err := s.otherOptionsOrInputs(ctx, saved, c.preview.Options)
	if err != nil {
		return nil, err
	}
	differences = slices.Concat(differences, approval.OtherNodes(saved, facts), approval.OtherRoute(saved, c.preview.Route()))
	atStart, hops := c.untouched && approval.AtStart(saved, c.preview), c.preview.Plans
	if atStart {
		differences = append(differences, approval.OtherKubeadmConfig(saved, facts, s.secret)...)
	}
	if c.moving {
		hops = hops[:1] // half-way through one hop, the later ones cannot be foreseen exactly
	} else {
		differences = append(differences, approval.GoneNodes(saved, facts, c.skipped)...)
	}
	if differences == nil { // or else they would only say the same in more words
		differences = approval.OtherChanges(saved, hops, atStart)
	}
	for _, found := range approval.NewFindings(c.approval, c.preview) {
		switch {
		case found.Blocks() && c.moving: // it blocks as in any run
		case !found.Blocks() && s.letsPass(c, found):
			arisen = append(arisen, found.Names...)
		default:
			differences = append(differences, describeNew(found))
		}
	}
	if differences != nil {
		return nil, s.offPlan(c.approval, differences, c.inJournal)
	}
	return arisen, nil
}

func (s *Session) otherOptionsOrInputs(ctx context.Context, saved *cluster.SavedPlan, options cluster.Options) ([]string, error) {
	secret, err := s.planSecret(ctx)
	if err != nil {
		return nil, err
	}
	inputs, err := approval.OtherInputs(saved, options, secret)
	return slices.Concat(approval.OtherOptions(saved, options), inputs), err
}

// letsPass reports whether the operator of this run has accepted a new finding, or the run may have caused it. A new loss
// is never the latter, though the wizard's confirmation shows it.
func (s *Session) letsPass(c comparison, found approval.NewFinding) bool {
	_, consented := consentTo(found.Finding, s.config.Options)
	added := slices.Concat(cluster.Without(c.preview.Options.Ignore, c.approval.Plan.Options.Ignore), s.config.Options.Ignore)
	singledOut := found.Accepted && len(cluster.Without(namesIn(found.Finding), added)) == 0 || len(cluster.Without(found.Names, added)) == 0
	return consented || singledOut || slices.Contains(added, found.ID) || c.moving && (!isLoss(found.Finding) || s.config.Ask != nil)
}

func describeNew(found approval.NewFinding) string {
	subjects := cluster.Map(found.Names, func(name string) string { return strings.TrimPrefix(name, found.ID+":") })
	text := fmt.Sprintf("new %s %s: %s", found.Severity, found.ID, found.Message)
	if subjects[0] != found.ID {
		text += " (" + cluster.List(subjects) + ")"
	}
	return text
}

func (s *Session) offPlan(bound *cluster.Approval, differences []string, inJournal bool) *cluster.Problem {
	const undo = "undo the difference, or have a new plan approved"
	problem := cluster.RefusalUnchanged("this is not what the plan "+bound.ShortDigest()+" approves", undo+": `kubehop plan --out FILE`")
	if made := bound.Plan.Kubehop; made != s.config.Kubehop {
		differences = append(differences,
			fmt.Sprintf("note: kubehop %s made the plan, and this is %s, whose checks and tables may differ", made, s.config.Kubehop))
	}
	if inJournal {
		problem.State = "the run has not gone on"
		problem.Fix = undo + ". `kubehop resume --ignore ID` accepts a finding, " +
			"and `kubehop resume --off-plan` goes on without the plan; the report shows both"
	}
	problem.Log = differences
	return problem.Wrapping(errNeedsConsent)
}

// resumeOnPlan comes before a resume's options are journaled, as none can be taken back.
func (s *Session) resumeOnPlan(ctx context.Context, current *cluster.Run) error {
	switch {
	case current.Kind() != cluster.ProcedureUpgrade && !s.config.StopAfter.IsZero():
		return cluster.InputError("--stop-after is for an upgrade, and the unfinished run is none", "leave it out")
	case !current.Approval.Binds():
		return nil
	case s.config.OffPlan:
		s.events.warn("the run goes on without its approved plan " + current.Approval.ShortDigest())
		return s.record(journal.Record{Type: journal.LeftPlan, Operator: s.operator()})
	}
	differences, err := s.otherOptionsOrInputs(ctx, current.Approval.Plan, current.Options)
	if differences != nil {
		return s.offPlan(current.Approval, differences, true)
	}
	return err
}

// mayAdd is resumeOnPlan for the options that the wizard adds during a run.
func (r *run) mayAdd(options cluster.Options) error {
	if bound := r.current().Approval; bound.Binds() {
		if differences := approval.OtherOptions(bound.Plan, options); differences != nil {
			return r.offPlan(bound, differences, r.inJournal)
		}
	}
	return nil
}

// pinToPlan takes from fresh facts the newer releases that would move a plan.
func (r *run) pinToPlan() {
	if bound := r.current().Approval; bound.Binds() {
		approval.PinRuntimes(bound.Plan, r.facts)
	}
}

// holdToPlan ends the run at the end of its sitting, and refuses to go on where it would depart from its saved plan.
func (r *upgrade) holdToPlan(ctx context.Context, checked preflight.Input, findings []cluster.Finding) error {
	over, err := r.sittingIsOver(checked.Route[0])
	if err != nil {
		return err
	}
	current := r.current()
	preview := &cluster.Preview{Facts: r.facts, Findings: findings}
	switch {
	case over && r.changed.Load() && current.Approval.Binds():
		// What is found now is what the sitting has left. The next one must not take it for somebody else's doing.
		left := cluster.Filter(approval.NewFindings(current.Approval, preview), func(found approval.NewFinding) bool {
			return !found.Blocks() && !isLoss(found.Finding)
		})
		names := slices.Concat(cluster.Map(left, func(found approval.NewFinding) []string { return found.Names })...)
		return cmp.Or(r.noteArisen(names), r.endSitting())
	case over:
		return r.endSitting()
	case current.Approval.Binds():
		preview = r.Replan(preview, checked.Route, current.Options)
		preview.Findings = findings
		halfDone := !r.underWay().IsZero() && !current.BetweenSittings
		arisen, err := r.compareWithPlan(ctx, comparison{
			approval: current.Approval, preview: preview, moving: r.changed.Load() || halfDone, untouched: r.untouched(),
			inJournal: r.inJournal, skipped: current.Skipped,
		})
		if err := cmp.Or(err, r.noteArisen(arisen)); err != nil {
			return err
		}
	}
	return r.beginSitting()
}

func (r *run) noteArisen(names []string) error {
	if len(names) == 0 {
		return nil
	}
	r.events.warn("found since the plan was made: " + cluster.List(names))
	if r.inJournal {
		return r.note(journal.Record{Type: journal.Arisen, Names: names})
	}
	bound := *r.draft.Approval
	bound.Arisen = slices.Concat(bound.Arisen, names)
	r.draft.Approval = &bound
	return nil
}
