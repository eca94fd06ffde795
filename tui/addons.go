package tui

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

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
