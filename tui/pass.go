package tui

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// A maintenance goes through the screens of an upgrade, but for the target. Here is what they say differently.

// isPass reports whether the wizard is there for `kubehop maintain`, or has met one to resume.
func (w *wizard) isPass() bool {
	if w.run != nil {
		return w.run.IsPass()
	}
	return w.config.Maintain && !w.isRenewal()
}

// procedure names, within a sentence, what the operator is about to start.
func (w *wizard) procedure() string {
	if w.isRenewal() {
		return "renewal"
	}
	if w.isPass() {
		return "maintenance"
	}
	return "upgrade"
}

// passLines stand in for the line of releases.
func (w *wizard) passLines(hop cluster.Hop, options cluster.Options, width int) []string {
	work := present.PassWork(hop, options)
	if work == "" {
		return wrap(w.dim, "No work is chosen. The keys below choose it.", width)
	}
	return wrap(w.plain, "Work: "+work, width)
}

// runLines draws where the run is going.
func (w *wizard) runLines(run *cluster.Run, underWay bool, width int) []string {
	if run.IsRenewal() {
		return nil
	}
	if run.IsPass() {
		return w.passLines(run.Route[0], run.Options, width)
	}
	return w.routeLines(run.Route, len(run.Done), underWay, width)
}

// hopTitle names the hop that the run is in, or is about to begin.
func (t *tracker) hopTitle(hop cluster.Hop) string {
	if hop.Renews {
		return "Renewal of the certificates"
	}
	if hop.IsPass() {
		return "Maintenance at " + hop.String()
	}
	return t.position() + present.HopSpan(hop, "→")
}

func (s *pathScreen) describePass(width int) []string {
	plan := s.preview.Plans[0]
	switch {
	case len(plan.Phases) > 0:
		return s.drawEntries(width, s.view().details[0]...)
	case present.PassWork(plan.Hop, s.preview.Options) == "":
		return nil
	}
	return wrap(s.plain, "No node gets any of this. Either none needs it, or the findings say why.", width)
}

// hasNoSteps is true for a maintenance that would do nothing, as long as no finding explains that.
func (w *wizard) hasNoSteps() bool {
	return w.isPass() && len(w.preview.Plans[0].Phases) == 0 && present.Blocked(w.preview.Findings) == ""
}

// offerToEndPass is for an unfinished maintenance that only the nodes show, and that a resume therefore cannot know.
func (w *wizard) offerToEndPass(run *cluster.Run) {
	keys := []binding{bind("X", "abandon it", w.abandonPass), bind("esc n", "back", w.back)}
	question := "Abandon it?"
	if w.config.Maintain {
		keys, question = slices.Insert(keys, 0, bind("y", "continue it", w.showCluster)), "Continue it, with the flags given now?"
	}
	w.push(w.newDecision(func(width int) []string { return w.marked(w.warn, "!", present.UnfinishedPass(run), width) }, question, keys...))
}

// abandonPass leaves the wizard afterwards, so that what is left to do stays in the scrollback.
func (w *wizard) abandonPass() {
	load(w, "Abandoning the maintenance", w.session.AbandonPass, func(summary cluster.Summary) {
		w.summary = &summary
		w.work.leave()
	})
}
