package preflight

import (
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

var addonLeftAlone = check{
	id: cluster.FindingAddonMove, severity: cluster.Warning, title: "`--ignore addon-move:NAME` names no add-on",
	about: "That flag keeps `--upgrade-addons` from upgrading one add-on, and from waiting for it. A name that matches no installed add-on has no effect.",
	run: func(in Input) (found []finding) {
		if !in.Options.UpgradeAddons || in.Facts.Survey == nil {
			return nil
		}
		names := distinct(cluster.Map(in.Facts.Survey.Installed, func(addon cluster.InstalledAddon) string { return addon.Name }))
		for _, entry := range in.Options.Ignore {
			name, its := strings.CutPrefix(entry, cluster.FindingAddonMove+":")
			if its && !slices.ContainsFunc(names, func(installed string) bool { return strings.EqualFold(installed, name) }) {
				found = append(found, finding{
					Message: "--ignore " + entry + " names no add-on that is installed, so it has no effect",
					Fix:     "Use a name from the finding `addons`, or leave the flag out.",
				})
			}
		}
		return found
	},
}

var addonDowngrade = check{
	id: cluster.FindingAddonDowngrade, severity: cluster.Warning, title: "A rollback of a hop would downgrade an add-on",
	about: "The schedule's moves before a hop precede its backup, and outlast a rollback. Any other move is undone with etcd. " +
		"This names those whose projects document no downgrade. `kubehop rollback` refuses to undo one until this is accepted for it.",
	run: func(in Input) (found []finding) {
		for _, move := range in.scheduled().Moves {
			if !move.PrecedesBackup() && !move.Rollback {
				found = append(found, finding{
					Hop: move.Hop.Kubernetes, Objects: []string{move.Addon.Name}, Detail: move.String(),
					Message: "A rollback of the hop to " + move.Hop.Kubernetes.Series() + " would downgrade add-ons whose projects do not support a downgrade",
					Fix:     "Back up their data before that hop. After a failure, resume rather than roll back.",
				})
			}
		}
		return found
	},
}
