package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// onDryRuns runs a check on the dry run of each add-on. It is skipped where there are no add-ons.
func onDryRuns(run func(Input, cluster.DryRun) []finding) func(Input) []finding {
	return func(in Input) []finding {
		if len(in.Options.Addons) == 0 {
			return nil
		}
		found := unreadParts(in, cluster.PartAddons)
		if in.Facts.Survey != nil {
			for _, dryRun := range in.Facts.Survey.DryRuns {
				found = append(found, run(in, dryRun)...)
			}
		}
		return found
	}
}

const conflictRepair = "Takes the fields over, as --force-conflicts does."

var addonConflict = check{
	id: cluster.FindingConflict, severity: cluster.Blocker, title: "An add-on would change fields that another manager owns",
	severities: blockerOrWarning,
	loses:      "The values that the other manager has set are overwritten.",
	about: "Every add-on of the route is applied as a dry run first. A conflict at any hop stops the whole route, before anything changes. " +
		"With `--force-conflicts` it is a warning. Accepting it takes nothing over: the add-on then fails unless the conflict has gone by its turn.",
	repair: conflictRepair,
	run: onDryRuns(func(in Input, dryRun cluster.DryRun) (found []finding) {
		for _, conflict := range dryRun.Conflicts {
			show := []string{"kubectl", "get", strings.ToLower(conflict.Kind), conflict.Name, "--show-managed-fields", "-o", "yaml"}
			if conflict.Namespace != "" {
				show = append(show, "-n", conflict.Namespace)
			}
			f := finding{
				Objects: []string{strings.TrimPrefix(conflict.Namespace+"/"+conflict.Name, "/")},
				Message: "Add-ons would change fields that other managers own",
				Detail:  fmt.Sprintf("%s, at %s: %s", dryRun.Addon.Name, dryRun.Hop, conflict),
				Fix:     "Make the manifests agree with the cluster, or stop the other manager and pass --force-conflicts. To see its values:",
				Repair:  conflictRepair,
			}
			if in.Options.Forces() {
				f.Severity, f.Message = cluster.Warning, "Add-ons take over fields that other managers own"
				f.Fix = "Make sure that the other manager will not change them back. To see its values:"
			}
			if in.Options.ForceConflicts && !slices.Contains(in.Options.Fix, cluster.FindingConflict) {
				f.Repair = "" // --force-conflicts already does what --fix would
			}
			// Merging keeps the advice once, and then each object's command.
			withCommand := f
			withCommand.Fix = command(show...)
			found = append(found, f, withCommand)
		}
		return found
	}),
}

var addonRejected = check{
	id: "addon-rejected", severity: cluster.Blocker, title: "The API server rejects an object of an add-on",
	severities: blockerOrWarning,
	about: "A blocker if the add-on is applied before any control plane is upgraded. Otherwise a warning, as the API may differ by then. " +
		"A kind or a namespace that does not exist yet does not count as a rejection.",
	run: onDryRuns(func(in Input, dryRun cluster.DryRun) (found []finding) {
		for _, rejection := range dryRun.Rejections {
			f := finding{
				Objects: []string{dryRun.Addon.Name}, Message: "The API server rejects objects of these add-ons",
				Detail: dryRun.Addon.Name + ": " + rejection,
				Fix:    "Correct the manifests. To change a field that is immutable, delete the object first, by hand or in a hook.",
			}
			if !meetsPresentAPI(in.Route, dryRun.Addon) {
				f.Severity, f.Hop = cluster.Warning, dryRun.Hop
				f.Message = "The present API server rejects objects of these add-ons; the upgraded one may accept them"
			}
			found = append(found, f)
		}
		return found
	}),
}

// meetsPresentAPI reports whether the add-on is first applied before any control plane has been upgraded.
func meetsPresentAPI(route []cluster.Hop, addon cluster.AddonSource) bool {
	for _, hop := range route {
		if addon.Holds(hop) {
			return addon.At == cluster.BeforeControlPlane || !hop.TouchesNodes()
		}
		if hop.TouchesNodes() {
			break
		}
	}
	return false
}
