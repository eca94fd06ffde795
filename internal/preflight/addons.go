package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/schedule"
)

var scheduleChecks = []check{addonsInstalled, addonOutOfRange, addonRetired, addonByHand, addonNotes, addonSkips, addonLeftAlone, addonDowngrade}

// installedParts are what add-ons are recognised from.
var installedParts = []cluster.SurveyPart{cluster.PartPods, cluster.PartInstalled}

// scheduled returns the upgrades of add-ons that the run makes or waits for, and the gaps that are left.
func (in Input) scheduled() cluster.AddonSchedule {
	return schedule.Followed(in.Facts, in.Route, in.Options)
}

func (in Input) projectOf(addon cluster.InstalledAddon) cluster.AddonProject {
	return schedule.Project(in.Options.KnownAddons, addon.Name)
}

var addonsInstalled = check{
	id: "addons", severity: cluster.Info, title: "The network plugins and add-ons that are installed",
	about: "They are recognised by their images. kubeadm upgrades none of them, and `--upgrade-addons` follows their [schedule](addons.md#the-schedule).",
	needs: installedParts,
	run: func(in Input) []finding {
		return cluster.Map(in.Facts.Survey.Installed, func(addon cluster.InstalledAddon) finding {
			return finding{
				Objects: []string{addon.Name}, Message: "These network plugins and add-ons are installed",
				Detail: fmt.Sprintf("%s %s: %s (%s)", addon.Name, runningVersion(addon),
					schedule.RangeOf(in.projectOf(addon), addon.Version), installedBy(addon)),
				Fix: "Where the range is unknown, read the project's release notes. What you find can go into knownAddons in --config.",
			}
		})
	},
}

func runningVersion(addon cluster.InstalledAddon) string {
	return cmp.Or(addon.Version.String(), addon.Tag, "(no tag)")
}

func installedBy(addon cluster.InstalledAddon) string {
	means := map[cluster.AddonMethod]string{
		cluster.AddonByHelm: "Helm", cluster.AddonByManifest: "manifests", cluster.AddonByOperator: "an operator", cluster.AddonByStaticPod: "static pods",
	}
	return "in " + addon.Namespace + ", by " + cmp.Or(string(addon.Owner), means[addon.Method])
}

var addonOutOfRange = check{
	id: "addon-out-of-range", severity: cluster.Blocker, title: "An add-on does not support the Kubernetes version of a hop",
	severities: blockerOrWarning,
	about: "Most [ranges](addons.md#the-schedule) say what the project tests, so a release outside its range often works, and that is a warning. " +
		"A network plugin that the path leaves behind is a blocker, unless `--upgrade-addons` or an add-on of `--config` upgrades it by that hop. " +
		"With `--upgrade-addons`, it is reported only where no release that kubehop knows can be reached in time.",
	needs: installedParts,
	run: func(in Input) (found []finding) {
		whole := schedule.Of(in.Facts, in.Route, in.Options)
		for _, gap := range in.scheduled().Gaps {
			project, minor := in.projectOf(gap.Addon), gap.Hop.Kubernetes.Series()
			f := finding{
				Hop: gap.Hop.Kubernetes, Objects: []string{gap.Addon.Name}, Severity: cluster.Warning,
				Message: "These add-ons are not published for Kubernetes " + minor,
				Detail:  fmt.Sprintf("%s %s: %s", gap.Addon.Name, gap.Version, schedule.RangeOf(project, gap.Version)),
				Fix:     strings.TrimSuffix(gapAdvice(project, gap, whole)+" See "+project.Published, " See "),
			}
			if gap.Behind && !outlastsSchedule(gap, whole) {
				f.Remedy = cluster.RemedyAddons
			}
			if project.Network && gap.Behind {
				f.Severity, f.Message = cluster.Blocker, "The network plugin is not published for Kubernetes "+minor
			}
			found = append(found, f)
		}
		return found
	},
}

// outlastsSchedule reports whether the add-on would be behind by that hop even with --upgrade-addons.
func outlastsSchedule(gap cluster.AddonGap, whole cluster.AddonSchedule) bool {
	return slices.ContainsFunc(whole.Gaps, func(other cluster.AddonGap) bool {
		return other.Addon.Key() == gap.Addon.Key() && other.Behind && other.HopNumber <= gap.HopNumber
	})
}

// gapAdvice tells a gap that the whole schedule closes from one that it cannot.
func gapAdvice(project cluster.AddonProject, gap cluster.AddonGap, whole cluster.AddonSchedule) string {
	name, minor := project.Name, gap.Hop.Kubernetes.Series()
	switch {
	case !gap.Behind:
		return fmt.Sprintf("%s is newer than that hop, and kubehop downgrades nothing.", name)
	case !outlastsSchedule(gap, whole):
		return fmt.Sprintf("Let --upgrade-addons follow its schedule, or move %s to a release for %s before that hop.", name, minor)
	case project.Retired != "":
		return fmt.Sprintf("%s is retired: replace it before that hop.", name)
	}
	return fmt.Sprintf("kubehop can reach no release of %s for %s. If there is one, add it to knownAddons in --config, "+
		"and see that no add-on there applies an older one; or choose an earlier target.", name, minor)
}

var addonRetired = check{
	id: "addon-retired", severity: cluster.Warning, title: "An add-on's project has been retired",
	about: "It gets no more security fixes, and no release for a newer Kubernetes. Its last releases are still scheduled.",
	needs: installedParts,
	run: func(in Input) (found []finding) {
		for _, addon := range in.Facts.Survey.Installed {
			if retired := in.projectOf(addon).Retired; retired != "" {
				found = append(found, finding{
					Objects: []string{addon.Name}, Message: "These add-ons are retired, and get no more fixes",
					Detail: addon.Name + ": retired in " + retired, Fix: "Plan to replace them.",
				})
			}
		}
		return found
	},
}

// onMoves makes a finding of each move that describe has words for. The findings name no hop, so that they are merged into one.
func onMoves(message, fix string, describe func(cluster.AddonMove) string) func(Input) []finding {
	return func(in Input) (found []finding) {
		for _, move := range in.scheduled().Moves {
			if words := describe(move); words != "" {
				f := finding{Objects: []string{move.Addon.Name}, Message: message, Detail: move.String() + ": " + words, Fix: fix}
				withGuide := f
				withGuide.Fix = move.Guide
				found = append(found, f, withGuide)
			}
		}
		return found
	}
}

var addonByHand = check{
	id: "addon-upgrade-awaited", severity: cluster.Warning, title: "The run will wait for you to upgrade an add-on",
	about: "With `--upgrade-addons`. kubehop upgrades only Helm releases of a project's own charts, that neither Argo CD nor Flux manages, " +
		"and only where the project asks for no work by hand. At any other upgrade of the schedule the run stops, and goes on when it sees the version.",
	needs: installedParts,
	run: onMoves("The run will stop for these upgrades, until you have made them",
		"Be ready to make each at that point, or give its manifests or chart as an add-on of --config.",
		func(move cluster.AddonMove) string {
			if move.By != cluster.AddonMoverOperator {
				return ""
			}
			return move.Why
		}),
}

var addonNotes = check{
	id: "addon-upgrade-notes", severity: cluster.Warning, title: "An upgrade of an add-on changes how it behaves",
	about: "What the project's guide says of an upgrade that the run makes or waits for. It is a selection, and does not replace the release notes.",
	needs: installedParts,
	run: onMoves("These upgrades of add-ons come with notes from their projects", "See whether they concern you.",
		func(move cluster.AddonMove) string { return strings.Join(move.Notes, "; ") }),
}

var addonSkips = check{
	id: "addon-upgrade-unsupported", severity: cluster.Warning, title: "An add-on of --config makes an upgrade that its project does not support",
	about: "Its images skip a minor or a patch that the project asks for, or are older than what runs by then. " +
		"With `--upgrade-addons`, the schedule has the upgrades in between wherever they are possible.",
	needs: installedParts,
	run: onMoves("Add-ons of --config make upgrades that their projects do not support",
		"Add the versions in between, or pass --upgrade-addons.",
		func(move cluster.AddonMove) string {
			if move.Breaks == "" {
				return ""
			}
			return move.Breaks + " (add-on " + move.Why + ")"
		}),
}
