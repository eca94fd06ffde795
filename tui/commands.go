package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// showPlans shows exactly what root will run in some hops.
func (w *wizard) showPlans(plans ...cluster.HopPlan) {
	var steps []cluster.Step
	for _, plan := range plans {
		steps = slices.AppendSeq(steps, plan.Steps())
	}
	w.showCommands(steps)
}

func withoutScript(step cluster.Step) string {
	switch {
	case step.Hook != nil:
		return "Your hook runs " + hookPlace(step.Hook) + ". Its text is not shown, as it may hold a secret."
	case step.Addon != nil:
		return "kubehop applies " + step.Addon.Path + " server-side, and waits for its objects."
	}
	return "kubehop does this itself, and runs no script for it."
}

// showCommands gives each script once, under all the nodes that run it.
func (w *wizard) showCommands(steps []cluster.Step) {
	type action struct {
		version       cluster.Version
		title, script string
	}
	actionOf := func(step cluster.Step) action {
		script := w.session.Script(step)
		if step.Repair != nil {
			script = strings.TrimSpace(step.Repair.Diff + "\n" + script)
		}
		return action{step.Version, step.Title, cmp.Or(script, "# "+withoutScript(step))}
	}
	var text strings.Builder
	for a, alike := range cluster.Grouped(steps, actionOf) {
		var nodes []string
		for _, step := range alike {
			nodes = append(nodes, cmp.Or(step.Node, "the cluster"))
		}
		fmt.Fprintf(&text, heading+"%s: %s, on %s\n%s\n\n", a.version, a.title, cluster.ListUpTo(nodes, 20), strings.TrimRight(a.script, "\n"))
	}
	w.showText("Commands, run as root", text.String())
}
