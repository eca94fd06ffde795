package executor

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// ask puts one question at a time. An unattended run answers with its fallback.
func (r *run) ask(ctx context.Context, question cluster.Question, unattended cluster.Choice) (cluster.Answer, error) {
	if r.config.Ask == nil {
		return cluster.Answer{Choice: unattended}, nil
	}
	r.asking.Lock()
	defer r.asking.Unlock()
	return r.config.Ask.Ask(ctx, question)
}

func (r *run) confirmHop(ctx context.Context, plan cluster.HopPlan, findings []cluster.Finding) error {
	question := cluster.HopQuestion{Facts: r.facts, Plan: plan, Findings: findings, BackupDir: r.backupDir(), First: !r.asked}
	question.Skipped, question.Options = r.story().Skipped, r.story().Options
	for _, done := range r.story().Route[:len(r.story().Done)] {
		if r.story().LeavesDistribution(done) {
			question.Unapplied = done.Distribution
		}
	}
	answer, err := r.ask(ctx, question, cluster.Yes)
	if err != nil {
		return err
	}
	if answer.Choice != cluster.Yes {
		return errDeclined
	}
	r.asked = true
	if err := r.commit(findings); err != nil {
		return err
	}
	for _, finding := range findings {
		if finding.Severity != cluster.Info && !plan.Hop.Kubernetes.Less(finding.Hop) {
			r.events.emit(cluster.Event{Type: cluster.Found, Message: describeFinding(finding)})
		}
		if finding.ID == cluster.FindingNotInRoute && len(r.story().Done) == 0 {
			r.events.emit(cluster.Event{Type: cluster.Noted, Message: "note: " + describeFinding(finding)})
		}
	}
	for _, note := range slices.Concat(plan.Hop.Notes, r.story().Options.Consents()) {
		r.events.emit(cluster.Event{Type: cluster.Noted, Message: note})
	}
	r.events.emit(cluster.Event{Type: cluster.HopStarted, Message: fmt.Sprintf("%s to %s", plan.Hop.From, plan.Hop.Release)})
	return nil
}

// commit journals the operator's consent. The first makes this run the cluster's latest.
func (r *run) commit(findings []cluster.Finding) error {
	if !r.written {
		r.draft.ClusterName, r.draft.Endpoint = r.facts.Config.ClusterName, r.facts.Config.Endpoint
		started := journal.Record{Type: journal.RunStarted, Run: &r.draft, Time: r.config.Clock.Now()}
		if len(r.prepared) > 0 {
			started.Time = r.started
		}
		for _, record := range append([]journal.Record{started}, r.prepared...) {
			if err := r.journal.Append(record); err != nil {
				return err
			}
		}
		r.written = true
	}
	r.events.openLog(r.config.Store, r.story())
	return r.note(journal.Record{Type: journal.Confirmed, Operator: r.operator(), Unattended: r.config.Ask == nil, Findings: findings})
}

// confirmSteps asks under --confirm node and step.
func (r *run) confirmSteps(ctx context.Context, hop cluster.Hop, steps []cluster.Step) error {
	asked := r.config.Clock.Now()
	answer, err := r.ask(ctx, cluster.StepsQuestion{Hop: hop, Node: steps[0].Node, Steps: steps, Options: r.story().Options}, cluster.Yes)
	if err != nil {
		return err
	}
	if answer.Choice != cluster.Yes {
		r.brake.stop()
		return errStopped
	}
	if r.isLongAgo(asked) {
		return errReplan
	}
	return r.note(journal.Record{Type: journal.Confirmed, Operator: r.operator(), Unattended: r.config.Ask == nil, Node: steps[0].Node, Step: steps[0].Kind})
}
