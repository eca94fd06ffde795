package tui

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

func (w *wizard) upgrade() {
	preview, session := w.preview, w.session
	run := cluster.Run{ClusterName: w.facts.Config.ClusterName, Endpoint: w.facts.Config.Endpoint, Route: preview.Route(), Options: preview.Options}
	run.Approval, run.Rehearsal = preview.Approval, preview.Rehearsal
	begin := session.Upgrade
	if w.config.Maintain {
		run.Procedure, begin = cluster.ProcedureMaintain, session.Maintain
	}
	w.start(newTracker(run, w.config.Now()), preview.Plans, func(ctx context.Context) (cluster.Summary, error) { return begin(ctx, preview) })
}

// forgetSteps frees the preview's steps, some 40 MB a hop with 5,000 workers. Once a node is being upgraded, nothing leads back to
// the screens that show them, and each hop is planned anew.
func (w *wizard) forgetSteps() {
	if w.preview == nil {
		return
	}
	for i := range w.preview.Plans {
		w.preview.Plans[i].Phases, w.preview.Plans[i].Ahead = nil, cluster.Phase{}
	}
}

func (w *wizard) resume(run cluster.Run) {
	resumed := newTracker(run, w.config.Now())
	resumed.resumed = true
	w.start(resumed, nil, w.session.Resume)
}

func (w *wizard) start(run *tracker, plans []cluster.HopPlan, call func(context.Context) (cluster.Summary, error)) {
	progress := &progressScreen{page: page{wizard: w, stage: stageUpgrade}}
	w.run, run.later = run, (&cluster.Preview{Plans: plans}).Estimate()
	w.push(progress)
	w.session.Pause(false) // an earlier run may have ended with a pause requested
	w.work.setRunning(w.session)
	w.work.jobs.Go(func() {
		summary, err := call(w.work.ctx)
		w.work.setRunning(nil)
		w.mail.post(func() { w.ended(progress, summary, err) })
	})
}

// ended decides what follows a run. After the operator has chosen to stop, nothing does.
func (w *wizard) ended(progress screen, summary cluster.Summary, err error) {
	leaving := w.work.interrupted() || w.work.ctx.Err() != nil || w.run.abandoned
	stopped := cluster.OutcomeOf(err) == cluster.Stopped
	if cluster.OutcomeOf(err) == cluster.Refused && summary.Closed && len(summary.Done) == 0 {
		w.run.changed = false // the release was refused while it was being staged
	}
	again := w.upgrade
	if w.isRenewal() {
		again = w.renew
	} else if w.renewed != nil {
		summary.Todo = slices.Concat(w.renewed.Todo, summary.Todo)
	}
	if w.isRollback() {
		again = w.previewRollback
		w.run.changed = w.run.changed && (err == nil || w.unfinishedRollback())
	}
	if !w.run.changed && !leaving && !w.run.resumed {
		w.run = nil
		w.remove(progress)
		if summary.BetweenSittings {
			w.notice = "Nothing to do: that sitting is done already."
		}
		if err != nil && (!stopped || !w.config.StopBy.IsZero()) { // the window may be too short even to begin
			w.showProblem(err, again)
		}
		return
	}
	w.err, w.run.over = err, true
	if (w.run.changed || w.run.resumed) && len(summary.Route) > 0 {
		w.summary = &summary
	}
	if leaving || stopped {
		w.work.leave()
		return
	}
	w.remove(progress)
	if err == nil && w.isRenewal() {
		w.showRenewed(summary)
		return
	}
	if err == nil {
		w.showSummary(summary)
		return
	}
	run := w.run.Run
	d := w.newDecision(func(width int) []string { return w.explain(err, width) }, "The run has stopped.", bind("q", "quit", w.work.leave))
	if !summary.Closed {
		d.keys = slices.Insert(d.keys, 0, bind("r", "resume", func() { w.back(); w.err = nil; w.resume(run) }))
	}
	if _, dead := cluster.AsExpired(err); dead && !w.isRenewal() {
		d.keys = slices.Insert(d.keys, 0, bind("enter", "renew the certificates", w.renewInstead))
	}
	d.stage = stageUpgrade
	w.ring()
	w.push(d)
}

// offerResume shows the run that an earlier process left unfinished.
func (w *wizard) offerResume(run *cluster.Run) {
	started := run.Started.Local().Format(time.DateTime) + " by " + run.Operator
	if run.Updated.IsZero() {
		started = "on another machine: the nodes show it, but this one has no journal of it"
	}
	done, backups := fmt.Sprintf("%d of %s", len(run.Done), cluster.Count(len(run.Route), "hop")), backupsEntry(run.Backups)
	if run.Rollback != nil {
		done, backups = "", entry("Back to", run.Rollback.Dir)
	}
	nodes := present.ChosenNodes(run.Options)
	if run.IsPass() {
		done, nodes = "", present.PassNodes(run.Route[0])
	}
	if run.IsRenewal() {
		done, nodes = "", ""
	}
	explained := "Resuming looks at the cluster first, and repeats nothing that is finished."
	body := func(width int) []string {
		about := present.Entries{
			present.Cluster(run.ClusterName, run.Endpoint),
			entry("Plan", present.SavedPlan(run.Approval)),
			entry("Ticket", run.Ticket),
			entry("Started", started),
			entry("Done", done),
			entry("Nodes", nodes),
			entry("Last step", run.LastStep),
			listed("Consents", present.Consents(run.Options)),
			entry("Skipped", cluster.ListUpTo(run.Skipped, 10)),
			backups,
		}
		title := w.warn("! This cluster has an unfinished " + present.RunKind(run) + ".")
		if run.BetweenSittings {
			title = w.accent("◐ This cluster's upgrade is between two sittings.")
		}
		return paragraphs([]string{title}, w.runLines(run, true, width),
			w.drawEntries(width, about...), wrap(w.dim, explained, width))
	}
	keys := []binding{bind("y", "resume", func() { w.resume(*run) }), bind("esc n", "back", w.back)}
	switch {
	case run.IsPass():
		keys = slices.Insert(keys, 1, bind("X", "abandon it", w.abandonPass))
		explained += "\nAbandoning ends it here. A node whose work is unfinished stays cordoned."
	case run.IsRenewal():
		keys = slices.Insert(keys, 1, bind("X", "abandon it", w.abandonRenewal))
		explained += "\nAbandoning ends it here. Certificates that are not renewed yet stay old."
	case run.Rollback != nil:
		keys = slices.Insert(keys, 1, bind("X", "abandon it", w.abandonRollback))
		explained += "\nAbandoning returns to the upgrade, unless etcd's data has been changed."
	case w.config.Approval != nil: // no other upgrade may follow
	default: // that screen leads on to an upgrade
		keys = slices.Insert(keys, 1, bind("o", "open the cluster", w.showCluster))
	}
	d := w.newDecision(body, "Resume it?", keys...)
	d.renewal = run.IsRenewal()
	w.push(d)
}
