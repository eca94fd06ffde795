package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

var chartChecks = []check{
	chartUnavailable, chartRelease, chartFails, chartRemovedAPI, chartCRDs, chartPinsImage, chartPostRendered, chartDeletesData,
	chartConflict, chartImages, chartPassed,
}

// onReviews runs a check on the review of each chart that the route applies. Its findings are about that chart's release and hop.
func onReviews(run func(Input, cluster.ChartReview) []finding) func(Input) []finding {
	return func(in Input) (found []finding) {
		if !in.Options.UpgradeAddons && !slices.ContainsFunc(in.Options.Addons, func(addon cluster.AddonSource) bool { return addon.Helm != nil }) {
			return nil
		}
		if found = unreadParts(in, cluster.PartCharts); in.Facts.Survey == nil {
			return found
		}
		for _, review := range in.Facts.Survey.Charts {
			for _, f := range run(in, review) {
				f.Objects, f.Hop = []string{review.Turn.Release.String()}, review.Turn.Hop
				f.Detail = cluster.Printable(fmt.Sprintf("%s, with %s: %s", review.Turn.Release, review.Turn.Title(), f.Detail))
				found = append(found, f)
			}
		}
		return found
	}
}

// chartFaults completes a check that reports the faults with its ID.
func chartFaults(c check, message string) check {
	c.run = onReviews(func(_ Input, review cluster.ChartReview) (found []finding) {
		for _, fault := range review.Faults {
			if fault.Finding == c.id {
				found = append(found, finding{Severity: fault.Severity, Message: message, Detail: fault.What, Fix: sentence(fault.Fix), Repair: c.repair})
			}
		}
		return found
	})
	return c
}

var chartUnavailable = chartFaults(check{
	id: cluster.FindingChartUnavailable, severity: cluster.Blocker, title: "A chart cannot be fetched or read",
	about: "Every chart of the route is fetched on the bastion before anything changes, and checked against its name, version and digest.",
}, "Charts of these releases cannot be fetched or read")

var chartRelease = chartFaults(check{
	id: cluster.FindingChartRelease, severity: cluster.Blocker, title: "A Helm release is not one that kubehop can upgrade",
	about: "It does not exist, Flux manages it, someone else's operation is pending on it, its last upgrade failed with other values, " +
		"or it was installed from another chart. Accepting the finding overrides only the last two, and never lets a subchart replace its parent.",
}, "These Helm releases cannot be upgraded as they are")

var chartFails = chartFaults(check{
	id: cluster.FindingChartFails, severity: cluster.Blocker, title: "A chart fails with the release's values",
	severities: blockerOrWarning,
	about: "Each step is rendered for the Kubernetes version that it will meet, and a release's first step is also written as a dry run. " +
		"A rejection is only a warning where another version of Kubernetes will get the object.",
}, "Charts of these releases would fail")

var chartRemovedAPI = chartFaults(check{
	id: cluster.FindingChartRemovedAPI, severity: cluster.Blocker, title: "A chart uses an API that is removed before the chart is applied",
	about: "The chart was rendered with the APIs of the Kubernetes version that it will meet, and still names one that this lacks.",
}, "Charts of these releases name APIs that are removed by then")

var chartCRDs = chartFaults(check{
	id: cluster.FindingChartCRDs, severity: cluster.Blocker, title: "A chart's CustomResourceDefinition cannot be applied",
	severities: blockerOrWarning,
	about: "A blocker if it drops a version in which objects may be stored, and a warning if a hook or an earlier step may migrate them in time. " +
		"Also a warning for a definition that is left alone, as another release, Argo CD or Flux owns it, or it is newer than the chart's.",
}, "Definitions in the charts of these releases cannot be applied")

var chartPinsImage = chartFaults(check{
	id: cluster.FindingChartPinsImage, severity: cluster.Blocker, title: "A value keeps an image at its old version",
	severities: blockerOrWarning,
	loses:      "The image is no longer pinned, and moves to the chart's version.",
	about: "The release's values are kept, so a tag or digest among them would run the old program under the new chart. " +
		"A blocker for the application's own image, and a warning for another.",
	repair: "Drops those values from the release when it is upgraded, so that the chart chooses the version.",
}, "Values of these releases would keep old images under new charts")

var chartPostRendered = chartFaults(check{
	id: cluster.FindingChartAltered, severity: cluster.Blocker, title: "A release was installed with a post-renderer",
	about: "Helm does not record one, so kubehop cannot run it again. The signs are a stored manifest without Helm's comments, " +
		"or with images from other repositories than its chart and values give. Other changes go unnoticed.",
}, "These releases were changed after rendering, and an upgrade would drop those changes")

var chartDeletesData = chartFaults(check{
	id: cluster.FindingChartDropsData, severity: cluster.Blocker, title: "A chart's upgrade would delete data",
	about: "Helm deletes what the new chart no longer renders. This reports a namespace, a volume, a claim, or a CustomResourceDefinition that has objects.",
}, "Upgrading these releases would delete objects that hold data")

var chartImages = withDigests(chartFaults(check{
	id: cluster.FindingChartImages, severity: cluster.Warning, title: "Nodes would have to pull a chart's image despite the bundle",
	about: "A bundle is made without the release's values, which may name other images. An image whose pull policy is `Always` needs its " +
		"registry too, and so does one that is named by its digest on CRI-O or Docker.",
}, imagesUncovered))

const imagesUncovered = "The bundle does not cover all images of these releases"

// withDigests adds the images that a bundle cannot give to some nodes: only containerd keeps the digest of one that it imports.
func withDigests(c check) check {
	faults := c.run
	digests := onReviews(func(in Input, review cluster.ChartReview) []finding {
		others := cluster.Filter(in.Facts.Nodes, func(node *cluster.Node) bool {
			return node.Host != nil && node.Host.Runtime.Kind() != cluster.Containerd
		})
		pinned := slices.ContainsFunc(review.Images, func(image string) bool { return strings.Contains(image, "@") })
		if in.Options.Bundle == "" || len(others) == 0 || !pinned || review.Passed || review.From == review.To {
			return nil
		}
		return []finding{{
			Nodes: cluster.Map(others, func(node *cluster.Node) string { return node.Name }), Message: imagesUncovered,
			Detail: "it names images by their digest, which only containerd can take from a bundle",
			Fix:    "Unless those nodes can reach the registry, turn the digests off in the chart's values.",
		}}
	})
	c.run = func(in Input) []finding { return append(faults(in), digests(in)...) }
	return c
}

var chartConflict = check{
	id: "chart-conflict", severity: cluster.Blocker, title: "A chart would change fields that someone else has set",
	severities: blockerOrWarning,
	about: "A blocker for a release that Helm 4 applies server-side, unless `--force-conflicts` is given. Otherwise Helm overwrites such a " +
		"field silently, and this is a warning for those that were edited since the release was deployed.",
	run: onReviews(func(in Input, review cluster.ChartReview) []finding {
		return cluster.Map(review.Conflicts, func(conflict cluster.Conflict) finding {
			if review.ServerSide && !in.Options.Forces() {
				return finding{
					Message: "Charts would change fields that other managers own", Detail: conflict.String(),
					Fix: "Put the same settings into the release's values, or pass --force-conflicts to take the fields over.",
				}
			}
			return finding{
				Severity: cluster.Warning, Message: "Charts will overwrite fields that others have set", Detail: conflict.String(),
				Fix: "To keep such a setting, put it into the release's values first.",
			}
		})
	}),
}

var chartPassed = check{
	id: "chart-passed", severity: cluster.Warning, title: "A release already has a later chart than the configuration names",
	about: "kubehop never downgrades a release, so it skips the add-on, with its file of values.",
	run: onReviews(func(in Input, review cluster.ChartReview) []finding {
		configured := func(addon cluster.AddonSource) bool { return addon.Helm != nil && addon.Name == review.Turn.Addon }
		if !review.Passed || !slices.ContainsFunc(in.Options.Addons, configured) {
			return nil
		}
		return []finding{{
			Message: "These releases have later charts than the configuration names, and are skipped", Detail: "it has " + review.From + " by then",
			Fix: "Remove the add-on from the configuration file, or name the later version.",
		}}
	}),
}

// sentence turns the fix of an error into that of a finding.
func sentence(fix string) string {
	if fix == "" {
		return ""
	}
	return strings.ToUpper(fix[:1]) + fix[1:] + "."
}
