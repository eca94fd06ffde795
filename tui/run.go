package tui

import (
	"context"
	"fmt"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (w *wizard) upgrade() {
	preview, session := w.preview, w.session
	run := cluster.Run{ClusterName: w.facts.Config.ClusterName, Endpoint: w.facts.Config.Endpoint, Route: preview.Route()}
	w.start(newTracker(run, w.config.Now()), preview.Plans, func(ctx context.Context) (cluster.Summary, error) { return session.Upgrade(ctx, preview) })
}

func (w *wizard) resume(run cluster.Run) {
	resumed := newTracker(run, w.config.Now())
	resumed.changed = true
	w.start(resumed, nil, w.session.Resume)
}

func (w *wizard) start(run *tracker, plans []cluster.HopPlan, call func(context.Context) (cluster.Summary, error)) {
	progress := &progressScreen{page: page{wizard: w, stage: stageUpgrade}}
	w.run, run.plans = run, plans
	w.push(progress)
	w.work.setRunning(w.session)
	w.work.jobs.Go(func() {
		summary, err := call(w.work.ctx)
		w.work.setRunning(nil)
		w.mail.post(func() { w.ended(progress, summary, err) })
	})
}

// ended decides what follows a run. After the operator has chosen to stop, nothing does.
func (w *wizard) ended(progress screen, summary cluster.Summary, err error) {
	leaving := w.work.interrupted() || w.work.ctx.Err() != nil || w.run.abandoned || err != nil && cluster.OutcomeOf(err) == cluster.Stopped
	if !w.run.changed && !leaving {
		w.run = nil
		w.remove(progress)
		if err != nil {
			w.showProblem(err, w.upgrade)
		}
		return
	}
	w.err = err
	if w.run.changed {
		w.summary = &summary
	}
	if leaving {
		w.work.leave()
		return
	}
	w.remove(progress)
	if err == nil {
		w.showSummary(summary)
		return
	}
	run := w.run.Run
	w.push(w.newDecision(func(width int) []string { return w.explain(err, width) }, "The run has stopped.",
		bind("r", "resume", func() { w.back(); w.summary, w.err = nil, nil; w.resume(run) }), bind("q", "quit", w.work.leave)))
	w.top().common().stage, w.ring = stageUpgrade, true
}

// offerResume shows the run that an earlier process left unfinished.
func (w *wizard) offerResume(run *cluster.Run) {
	body := func(width int) []string {
		about := []facet{
			clusterFacet(run.ClusterName, run.Endpoint),
			{"Started", run.Started.Local().Format(time.DateTime) + " by " + run.Operator},
			{"Done", fmt.Sprintf("%d of %s", len(run.Done), count(len(run.Route), "hop"))},
			{"Last step", run.LastStep},
			{"Skipped", some(run.Skipped, 10)},
			backupFacet(run.Backups),
		}
		return paragraphs([]string{w.warn("! This cluster has an unfinished upgrade.")}, w.routeLines(run.Route, len(run.Done), true, width),
			w.facets(width, about...), wrap(w.dim, "Resuming looks at the cluster first, and repeats nothing that is finished.", width))
	}
	w.push(w.newDecision(body, "Resume it?",
		bind("y", "resume", func() { w.resume(*run) }), bind("c", "look at the cluster", w.showCluster), bind("esc n", "back", w.back)))
}
