package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Schedule gives each upgrade of an add-on on a preview's route, such as "Calico 3.26 → 3.28, before hop 2", with who makes it.
func Schedule(preview *cluster.Preview) Entries {
	return cluster.Map(preview.Schedule.Moves, func(move cluster.AddonMove) Entry { return Entry{move.String(), Mover(move)} })
}

// Mover says to which version a move goes, and who makes it.
func Mover(move cluster.AddonMove) string {
	switch move.By {
	case cluster.AddonMoverConfig:
		return "by the add-on " + move.Why + " of --config"
	case cluster.AddonMoverOperator:
		return fmt.Sprintf("to %s, by you: %s", move.To, move.Why)
	}
	parts := cluster.Map(move.Charts, func(chart cluster.ChartMove) string {
		switch chart.Action {
		case cluster.ChartPreflight:
			return "its preflight check"
		case cluster.ChartCRDs:
			return "its CRDs"
		}
		return chart.Release.String() + " to " + chart.Title()
	})
	text := fmt.Sprintf("to %s, by Helm: %s", move.To, strings.Join(parts, ", then "))
	if !move.Rollback {
		text += "; no rollback"
	}
	return text
}

func (d *Document) schedule(preview *cluster.Preview) {
	moves := preview.Schedule.Moves
	if len(moves) == 0 {
		return
	}
	d.Heading(2, "Schedule of add-ons")
	table := d.Table("Upgrade", "How")
	for _, entry := range Schedule(preview) {
		table.Add(entry.Label, entry.Text)
	}
	d.unmadeMoves(preview)
}

// unmadeMoves says so if the options leave out some of the schedule.
func (d *Document) unmadeMoves(preview *cluster.Preview) {
	unmade := cluster.Filter(preview.Schedule.Moves, func(move cluster.AddonMove) bool {
		return !preview.Options.Makes(move)
	})
	names := slices.Compact(slices.Sorted(slices.Values(cluster.Map(unmade, func(move cluster.AddonMove) string { return move.Addon.Name }))))
	switch {
	case len(unmade) == 0:
	case preview.Options.UpgradeAddons:
		d.Text("As you chose, this run leaves alone: " + strings.Join(names, ", ") + ".")
	default:
		d.Text("Without --upgrade-addons, this run leaves out " + cluster.Count(len(unmade), "upgrade") + " of the schedule.")
	}
}
