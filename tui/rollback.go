package tui

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// isRollback reports whether the wizard is there for a rollback, or has met one to resume.
func (w *wizard) isRollback() bool {
	return w.config.Rollback && !w.isRenewal() || w.run != nil && w.run.Rollback != nil
}

func (w *wizard) previewRollback() {
	session := w.session
	load(w, "Checking the backup, and what a rollback would lose", func(ctx context.Context) (*cluster.Rollback, error) {
		return session.PreviewRollback(ctx, w.config.BackupDir)
	}, w.confirmRollback)
}

func (w *wizard) confirmRollback(preview *cluster.Rollback) {
	quit := bind("esc", "cancel", w.work.leave)
	start := func() { w.back(); w.rollBack(preview) } // whatever follows needs a new preview, and a new confirmation
	d := w.decideRollback(preview, "", start, quit)
	if len(preview.Plan.Phases) == 0 {
		d = w.newDialog(func(width int) []string {
			return w.marked(w.good, "✓", present.NothingToUndo(preview), width)
		}, quit)
	}
	d.stage = stagePath
	w.push(d)
}

func (w *wizard) askRollback(q cluster.RollbackQuestion, answer reply) screen {
	return w.decideRollback(q.Rollback, q.Reason, answer.with(cluster.Yes), bind("esc", "stop here", answer.with(cluster.No)))
}

// decideRollback wants the cluster's name typed before anything is lost. A reason says why it asks a second time.
func (w *wizard) decideRollback(preview *cluster.Rollback, reason string, start func(), leave binding) *dialog {
	body := perWidth(func(width int) []string {
		if reason == "" {
			return w.describeRollback(preview, width)
		}
		return paragraphs(w.marked(w.warn, "!", "Confirm again: "+reason+".", width), w.describeRollback(preview, width))
	})
	d := w.newDecision(body, "Undo the hop?", bind("y", "undo it", start), bind("tab", "commands", func() { w.showPlans(preview.Plan) }), leave)
	if name := preview.ClusterName; preview.Restores {
		d.question, d.input = fmt.Sprintf(`To accept the loss and roll back, type the cluster's name, "%s".`, name), newField("")
		d.keys[0] = bind("enter", "roll back", func() {
			if strings.TrimSpace(d.input.text()) == name {
				start()
				return
			}
			d.input, w.notice = newField(""), "Not started. Only the cluster's name will do."
		})
	}
	return d
}

// abandonRollback leaves the wizard once the rollback has ended, so that what is left to do stays in the scrollback.
func (w *wizard) abandonRollback() {
	load(w, "Abandoning the rollback", w.session.AbandonRollback, func(summary cluster.Summary) {
		w.summary = &summary
		w.work.leave()
	})
}

func (w *wizard) describeRollback(preview *cluster.Rollback, width int) []string {
	title := w.bold(present.RollbackTitle(preview)) + w.dim(" · about "+present.Roughly(preview.Plan.Estimate()))
	head := append([]string{title}, wrap(w.plain, present.RollbackAdvice, width)...)
	var cautions []string
	for _, caution := range present.RollbackCautions(preview, w.config.Now()) {
		cautions = append(cautions, w.marked(w.warn, "!", caution, width)...)
	}
	intro, listed, others := present.Losses(preview)
	losses := append(wrap(w.plain, intro, width), indent("  ", w.drawEntries(width-2, listed...))...)
	if others != "" {
		losses = append(losses, wrap(w.plain, others, width)...)
	}
	return paragraphs(head, cautions, losses, w.drawEntries(width, entry("Backup", preview.Backup.Dir), present.Phases(preview.Plan)))
}

func (w *wizard) rollBack(preview *cluster.Rollback) {
	session := w.session
	run := newTracker(cluster.Run{ClusterName: preview.ClusterName, Route: []cluster.Hop{preview.Plan.Hop}, Rollback: &preview.Backup}, w.config.Now())
	w.start(run, []cluster.HopPlan{preview.Plan}, func(ctx context.Context) (cluster.Summary, error) { return session.RollBack(ctx, preview) })
}

// unfinishedRollback reports whether a resume would continue a rollback. Until a rollback has staged everything, it continues the upgrade.
func (w *wizard) unfinishedRollback() bool {
	run := w.session.Unfinished()
	return run != nil && run.Rollback != nil
}
