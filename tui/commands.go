package tui

import (
	"context"
	"iter"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// namedNodes is how many nodes the commands name in one place. `plan --commands` names them all.
const namedNodes = 30

// showPlans shows exactly what root will run in some hops.
func (w *wizard) showPlans(plans ...cluster.HopPlan) { w.showCommands(present.StepsOf(plans...)) }

// showCommands gives each script once, with all the nodes that run it.
func (w *wizard) showCommands(steps iter.Seq[cluster.Step]) {
	session, width := w.session, w.width-2
	load(w, "Collecting the commands", func(ctx context.Context) (string, error) {
		alike := present.AlikeSteps(steps)
		scripts := present.Scripts(alike, session.Script, namedNodes)
		text := underHeadings(append(withoutScripts(alike, session.Script, width), scripts...))
		if len(scripts) > 0 {
			text = strings.Join(wrap(present.Unbroken, present.Unbroken(present.ScriptsIntro), width), "\n") + "\n\n" + text
		}
		return text, ctx.Err()
	}, func(text string) { w.showText("Commands, run as root", text) })
}

// withoutScripts gives the repairs' edits, and says how each step is done that has no script.
func withoutScripts(steps []*present.Alike, scriptOf func(cluster.Step) string, width int) (all present.Entries) {
	type edit struct{ summary, diff string }
	hasDiff := func(user *present.Alike) bool { return user.Step.Repair != nil && user.Step.Repair.Diff != "" }
	repairs := cluster.Filter(steps, hasDiff)
	for same, users := range cluster.Grouped(repairs, func(user *present.Alike) edit { return edit{user.Step.Title, user.Step.Repair.Diff} }) {
		all = append(all, entry("Repair: "+same.summary, "# Made "+present.Whereabouts(users, namedNodes)+"\n"+same.diff))
	}
	var lines []string
	others := cluster.Filter(steps, func(user *present.Alike) bool { return !hasDiff(user) && scriptOf(user.Step) == "" })
	for how, users := range cluster.Grouped(others, func(user *present.Alike) string { return present.WithoutScript(user.Step) }) {
		var titles []string
		for title := range cluster.Grouped(users, func(user *present.Alike) string { return user.Step.Title }) {
			titles = append(titles, title)
		}
		lines = append(lines, wrap(present.Unbroken, how, width)...)
		lines = append(lines, indent("  ", wrap(present.Unbroken, strings.Join(titles, "; "), width-2))...)
	}
	return append(all, entry("Steps with no script", strings.Join(lines, "\n")))
}

// underHeadings lays entries out for the pager, which can jump from one heading to the next.
func underHeadings(entries present.Entries) string {
	var parts []string
	for _, e := range entries {
		if e.Text != "" {
			parts = append(parts, heading+e.Label+"\n"+strings.TrimRight(e.Text, "\n"))
		}
	}
	return strings.Join(parts, "\n\n")
}
