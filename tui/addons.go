package tui

import (
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// addonSetting is offered only where the path outgrows an add-on that the configuration does not upgrade.
func (s *pathScreen) addonSetting() []setting {
	moves := cluster.Filter(s.preview.Schedule.Moves, func(move cluster.AddonMove) bool { return move.By != cluster.AddonMoverConfig })
	if len(moves) == 0 {
		return nil
	}
	state := s.dim("Add-ons ") + s.bold("move as needed")
	if !s.options.UpgradeAddons {
		state = s.dim("Add-ons ") + s.bold("stay") + s.warn(" ("+cluster.Count(len(moves), "upgrade")+" due)")
	}
	return []setting{{"u", state, []binding{bind("u", "upgrade the add-ons, or not", s.switchAddons)}}}
}

// switchAddons takes a new preview, as charts are fetched and rendered only where they are to be applied.
func (s *pathScreen) switchAddons() {
	options := s.options
	options.UpgradeAddons = !options.UpgradeAddons
	s.replan(s.target, options, s.afterReplan(s))
}

// addonsDue names the moves of a hop that the run leaves out.
func (s *pathScreen) addonsDue(hop cluster.Hop) present.Entry {
	due := cluster.Filter(s.preview.Schedule.Moves, func(move cluster.AddonMove) bool { return move.Hop == hop.Release && !s.options.Makes(move) })
	return entry("Not upgraded", strings.Join(cluster.Map(due, cluster.AddonMove.Change), "\n"))
}

// awaitedMove returns the move that the run is waiting for the operator to make, or nil.
func (t *tracker) awaitedMove() *cluster.AddonMove {
	row := t.byNode[""]
	if row.current == nil || row.failed || row.current.kind != cluster.StepAwaitAddon {
		return nil
	}
	steps := slices.Collect(t.hop.Steps())
	if i := slices.Index(t.steps, row.current); i >= 0 && i < len(steps) {
		return steps[i].Move
	}
	return nil
}

// addonRequest stays on the screen for as long as the run waits.
func (s *progressScreen) addonRequest(width int) []string {
	move := s.run.awaitedMove()
	if move == nil {
		return nil
	}
	return append(s.marked(s.warn, "!", present.AddonRequest(*move)+" The run goes on when it sees that.", width), "")
}

func (w *wizard) offerToLeave(move cluster.AddonMove, answer reply) {
	name := move.Addon.Name
	leave := cluster.Answer{Choice: cluster.Retry, Ignore: []string{cluster.FindingAddonMove + ":" + name}}
	risk := name + " stays as it is for the rest of this run, beyond the versions of Kubernetes that it is published for."
	if move.Addon.Network {
		risk += " It is the network plugin: if it fails, no pod has a network."
	}
	body := func(width int) []string { return w.marked(w.warn, "!", risk, width) }
	w.push(w.newDecision(body, "Go on without upgrading "+name+"?", bind("y", "leave it", func() { answer(leave) }), bind("n esc", "back", w.back)))
}
