package tui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

func (w *wizard) showSummary(summary cluster.Summary) {
	change := fmt.Sprintf("from %s to %s in %s.", summary.Before, summary.After, present.Elapsed(summary.Took))
	verdict := w.clusterLabel() + " went " + change
	switch {
	case summary.BetweenSittings:
		verdict = "This sitting is done, and " + w.clusterLabel() + " can stay as it is until the next."
	case len(summary.Done) == 0:
		verdict = present.NothingChanged
	case summary.IsPass():
		verdict = fmt.Sprintf("The maintenance of %s is done. Kubernetes is still %s.", w.clusterLabel(), summary.After)
	case summary.Rollback != nil:
		verdict = w.clusterLabel() + " went back " + change + " An upgrade can follow."
	case len(summary.OldKubelets) > 0:
		verdict = "The control plane of " + verdict
	case w.run.behind > 0:
		verdict = fmt.Sprintf("The control plane of %s The kubelet is still older on %s.", verdict, cluster.Count(w.run.behind, "node"))
	}
	style, mark := w.good, "✓"
	if len(summary.Skipped) > 0 || summary.After.Distribution != summary.Before.Distribution {
		style, mark = w.warn, "!"
		verdict += " Some of the work is left to you."
	}
	about := summaryEntries(&summary)

	d := w.newDialog(func(width int) []string {
		var route []string
		if !summary.IsPass() {
			route = w.routeLines(summary.Route, len(summary.Done), false, width)
		}
		return paragraphs(w.marked(style, mark, verdict, width), route, w.drawEntries(width, about...))
	}, bind("q enter", "quit, leaving this summary in the terminal", w.work.leave))
	d.stage = stageSummary
	w.ring()
	w.push(d)
}

// summaryEntries begins with what is left undone, which the hops of a long path would push off the screen.
func summaryEntries(summary *cluster.Summary) present.Entries {
	var left, done present.Entries
	for _, result := range present.Results(summary) {
		if slices.Contains([]string{"Kubelets", "Skipped", "To do"}, result.Label) {
			left = append(left, listed(result.Label, strings.Split(result.Text, "\n")))
		} else {
			done = append(done, result)
		}
	}
	return slices.Concat(left, done, present.Entries{backupsEntry(summary.Backups)})
}

// backupsEntry names a parent directory only once, as whole paths are too long for the screen.
func backupsEntry(backups []cluster.Backup) present.Entry {
	var shown string
	return present.Backups(backups, func(dir string) string {
		parent, name := filepath.Split(dir)
		if parent == shown {
			return "  " + name
		}
		shown = parent
		return parent + "\n  " + name
	})
}
