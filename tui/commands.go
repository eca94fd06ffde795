package tui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// showPlans shows exactly what root will run in some hops.
func (w *wizard) showPlans(plans ...cluster.HopPlan) {
	var steps []cluster.Step
	for _, plan := range plans {
		steps = slices.AppendSeq(steps, plan.Steps())
	}
	w.showCommands(steps)
}

// showCommands gives each script once, under all the nodes that run it.
func (w *wizard) showCommands(steps []cluster.Step) {
	textOf := func(step cluster.Step) string {
		script := w.session.Script(step)
		if step.Repair != nil {
			script = strings.TrimSpace(step.Repair.Diff + "\n" + script)
		}
		return cmp.Or(script, "# "+present.WithoutScript(step))
	}
	w.showText("Commands, run as root", underHeadings(present.Commands(steps, textOf, 20)))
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
