package executor

import (
	"context"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// ask puts one question at a time. An unattended run answers with its fallback.
func (r *run) ask(ctx context.Context, question cluster.Question, unattended cluster.Choice) (cluster.Answer, error) {
	if r.config.Ask == nil {
		return cluster.Answer{Choice: unattended}, nil
	}
	r.questions.Add(1)
	r.asking.Lock()
	defer r.asking.Unlock()
	return r.config.Ask.Ask(ctx, question)
}

// commit journals the operator's consent. The first makes this run the cluster's latest.
func (r *run) commit(findings []cluster.Finding) error {
	if !r.inJournal {
		r.draft.ClusterName, r.draft.Endpoint = r.facts.Config.ClusterName, r.facts.Config.Endpoint
		started := journal.Record{Type: journal.RunStarted, Run: &r.draft, Time: r.config.Clock.Now()}
		if len(r.unjournaled) > 0 {
			started.Time = r.started
		}
		for _, record := range append([]journal.Record{started}, r.unjournaled...) {
			if err := r.journal.Append(record); err != nil {
				return err
			}
		}
		r.inJournal = true
	}
	r.events.openLog(r.config.Store, r.current())
	return r.note(journal.Record{Type: journal.Confirmed, Operator: r.operator(), Unattended: r.config.Ask == nil, Findings: findings})
}

// confirmSteps asks under --confirm node and step.
func (r *run) confirmSteps(ctx context.Context, hop cluster.Hop, steps []cluster.Step) error {
	asked := r.config.Clock.Now()
	answer, err := r.ask(ctx, cluster.StepsQuestion{Hop: hop, Node: steps[0].Node, Steps: steps, Options: r.current().Options}, cluster.Yes)
	if err != nil {
		return err
	}
	if answer.Choice != cluster.Yes {
		r.control.stop()
		return errStopped
	}
	if r.isLongAgo(asked) {
		return errReplan
	}
	return r.note(journal.Record{Type: journal.Confirmed, Operator: r.operator(), Unattended: r.config.Ask == nil, Node: steps[0].Node, Step: steps[0].Kind})
}

// confirmPlan asks for consent to a hop's plan. Given that, it journals it, and logs the findings that bear on the hop.
func (r *run) confirmPlan(ctx context.Context, question cluster.HopQuestion) error {
	question.Facts, question.BackupDir = r.facts, r.backupDir()
	question.Options, question.Skipped = r.current().Options, r.current().Skipped
	answer, err := r.ask(ctx, question, cluster.Yes)
	if err != nil {
		return err
	}
	if answer.Choice != cluster.Yes {
		return errDeclined
	}
	if err := r.commit(question.Findings); err != nil {
		return err
	}
	for _, finding := range question.Findings {
		if finding.Severity != cluster.Info && !question.Plan.Hop.Kubernetes.Less(finding.Hop) {
			r.events.emit(cluster.Event{Type: cluster.Found, Message: describeFinding(finding)})
		}
		if finding.ID == cluster.FindingNotInRoute && len(r.current().Done) == 0 {
			r.events.note("note: " + describeFinding(finding))
		}
	}
	for _, note := range question.Plan.Hop.Notes {
		r.events.note(note)
	}
	return nil
}

// factsAreOld reports whether the operator took so long over a question that the hop must be checked again.
func (r *run) factsAreOld() bool {
	return r.config.Ask != nil && r.config.Clock.Now().Sub(r.facts.Time) > factsLifetime
}
