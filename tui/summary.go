package tui

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

func (w *wizard) showSummary(summary cluster.Summary) {
	verdict := fmt.Sprintf("%s went from %s to %s in %s.", w.clusterLabel(), summary.Before, summary.After, elapsed(summary.Took))
	switch {
	case len(summary.Done) == 0:
		verdict = "Nothing was changed."
	case summary.Rollback != nil:
		verdict = fmt.Sprintf("%s went back from %s to %s in %s. An upgrade can follow.", w.clusterLabel(), summary.Before, summary.After, elapsed(summary.Took))
	case w.run.behind > 0:
		verdict = fmt.Sprintf("The control plane of %s The kubelet is still older on %s.", verdict, cluster.Count(w.run.behind, "worker"))
	}
	style, mark := w.good, "✓"
	if len(summary.Skipped) > 0 || summary.After.Distribution != summary.Before.Distribution {
		style, mark, verdict = w.warn, "!", verdict+" Some of the work is left to you."
	}
	var times, left []string
	for i, took := range summary.Done {
		times = append(times, summary.Route[i].String()+" in "+elapsed(took))
	}
	for _, hop := range summary.Left() {
		left = append(left, hop.String())
	}
	about := []facet{{"Hops", strings.Join(times, "\n")}, {"Not done", strings.Join(left, ", ")}, {"Skipped", cluster.ListUpTo(summary.Skipped, 20)},
		{"To do", strings.Join(summary.Todo, "\n")}, backupFacet(summary.Backups), {"Next", cluster.ListUpTo(route.Condense(summary.Next), 8)}}
	if summary.Rollback != nil {
		about[0] = facet{"Back to", summary.Rollback.Dir}
	}

	d := w.newDialog(func(width int) []string {
		return paragraphs(w.marked(style, mark, verdict, width), w.routeLines(summary.Route, len(summary.Done), false, width), w.facets(width, about...))
	}, bind("enter q", "quit, leaving this summary in the terminal", w.work.leave))
	d.stage = stageSummary
	w.ring()
	w.push(d)
}

func backupFacet(backups []cluster.Backup) facet {
	var lines []string
	for i, backup := range backups {
		dir, line := filepath.Split(backup.Dir)
		if i == 0 || filepath.Dir(backups[i-1].Dir) != filepath.Dir(backup.Dir) {
			lines = append(lines, dir)
		}
		if backup.MidHop {
			line += " (mid-hop)"
		}
		lines = append(lines, "  "+line)
	}
	if len(lines) > 0 {
		lines = append(lines, cluster.BackupAdvice(backups))
	}
	return facet{"Backups", strings.Join(lines, "\n")}
}
