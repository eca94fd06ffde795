package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// Moves says what a hop changes, with one entry for the components that move alike.
func Moves(hop cluster.Hop) (all Entries) {
	for change, alike := range cluster.Grouped(hop.Moves, Move) {
		components := cluster.Map(alike, func(move cluster.Move) string { return move.Component })
		all = append(all, Entry{change, strings.Join(components, ", ")})
	}
	return all
}

// Move gives a component's versions before and after a hop.
func Move(move cluster.Move) string {
	if move.From == move.To && move.To != "" {
		return "stays " + move.From
	}
	return cmp.Or(move.From, "?") + " → " + cmp.Or(move.To, "kubeadm's choice")
}

func Phases(plan cluster.HopPlan) Entry {
	labels := cluster.Map(plan.Groups(), func(group cluster.PhaseGroup) string {
		if len(group.Beside) == 0 {
			return group.Lead.Label()
		}
		return group.Lead.Label() + " (meanwhile " + strings.Join(cluster.Map(group.Beside, cluster.Phase.Label), ", ") + ")"
	})
	return Entry{"Steps", strings.Join(labels, " › ")}
}

func Titles(steps []cluster.Step) []string {
	return cluster.Map(steps, func(step cluster.Step) string { return step.Title })
}

func (d *Document) hop(number int, hop cluster.Hop, more Entries) {
	if !hop.IsPass() {
		d.Heading(3, fmt.Sprintf("Hop %d: %s → %s", number, hop.From, hop.Release))
	}
	about := Entries{{"Found in", hop.Source}, {"End of life", hop.EndOfLife}, {"Notes", strings.Join(HopNotes(hop), "\n")}}
	d.Entries(append(about, more...))
	d.Entries(Moves(hop))
}

// steps adds a table with one row for the nodes that follow each other with the same steps, and then each repair's diff.
func (d *Document) steps(plan cluster.HopPlan) {
	table := d.Table("Phase", "At a time", "Nodes", "Steps")
	plan.Ahead.Title = "meanwhile, " + plan.Ahead.Label()
	for _, phase := range append(slices.Clone(plan.Phases), plan.Ahead) {
		if phase.Beside {
			phase.Title = "meanwhile, " + phase.Label()
		}
		var nodes []string
		for i, task := range phase.Tasks {
			nodes = append(nodes, task.Node)
			titles := Titles(task.Steps)
			if i+1 < len(phase.Tasks) && slices.Equal(Titles(phase.Tasks[i+1].Steps), titles) {
				continue
			}
			table.Add(phase.Label(), fmt.Sprint(min(max(1, phase.Parallel), len(phase.Tasks))), cluster.List(nodes), strings.Join(titles, "; "))
			nodes = nil
		}
	}
	for step := range plan.Steps() {
		if step.Repair != nil && step.Repair.Diff != "" {
			d.Heading(4, "Repair: "+step.Title+" "+step.Node)
			d.Code(step.Repair.Diff)
		}
	}
}

// WithoutScript says how a step is done for which there is no script to show.
func WithoutScript(step cluster.Step) string {
	switch {
	case step.Hook != nil:
		return "Your hook runs " + hookPlace(step.Hook) + ". Its text is not shown, as it may hold a secret."
	case step.Chart != nil:
		return describeChart(*step.Chart)
	case step.Kind == cluster.StepAwaitAddon:
		return AddonRequest(*step.Move)
	case step.Addon != nil:
		return "kubehop applies " + step.Addon.Path + " server-side, and waits for its objects."
	}
	return "kubehop does this itself, and runs no script for it."
}

// Next shows the releases that are one hop away, and why the others are not.
func Next(req route.Request, next []cluster.Release, rejected []route.Rejection) *Document {
	d := NewDocument("")
	d.Heading(3, fmt.Sprintf("Next from %s, by %s:", req.From, req.Source()))
	d.Text(cmp.Or(strings.Join(route.Condense(next), "\n"), "nothing"))
	if len(rejected) > 0 {
		d.Heading(3, "Not in one step:")
	}
	reasons := d.Table()
	for _, rejection := range rejected {
		reasons.Add(rejection.String(), rejection.Reason)
	}
	return d
}
