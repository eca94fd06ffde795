package preflight

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// withReview returns a route whose second hop upgrades the release web/shop.
func withReview(review cluster.ChartReview) Input {
	in := healthy("1.31.4", "1.32.3", "1.33.4")
	step := cluster.ChartStep{ChartMove: cluster.ChartMove{Release: cluster.AddonRelease{Namespace: "web", Name: "shop"}, Chart: "shop", Version: "2.0.0"}}
	review.Turn = cluster.ChartTurn{ChartStep: step, Addon: "shop", Hop: in.Route[1].Kubernetes}
	in.Options.Addons, in.Facts.Survey.Charts = []cluster.AddonSource{{Name: "shop", Helm: &step}}, []cluster.ChartReview{review}
	return in
}

func TestEachFaultOfAChartIsAFindingAboutItsRelease(t *testing.T) {
	for _, id := range []string{
		cluster.FindingChartUnavailable, cluster.FindingChartRelease, cluster.FindingChartFails, cluster.FindingChartRemovedAPI, cluster.FindingChartCRDs,
		cluster.FindingChartPinsImage, cluster.FindingChartAltered, cluster.FindingChartDropsData, cluster.FindingChartImages,
	} {
		for _, severity := range []cluster.Severity{cluster.Blocker, cluster.Warning} {
			in := withReview(cluster.ChartReview{Faults: []cluster.ChartFault{{Finding: id, Severity: severity, What: "it is wrong", Fix: "put it right"}}})
			found := reports(t, in, id, severity, "web/shop, with shop 2.0.0: it is wrong", "Put it right.")
			if found.Hop != in.Route[1].Kubernetes || !slices.Equal(found.Objects, []string{"web/shop"}) ||
				(found.Repair != "") != (id == cluster.FindingChartPinsImage) {
				t.Errorf("%+v", found)
			}
		}
	}
}

func TestDroppingAPinIsARepair(t *testing.T) {
	in := withReview(cluster.ChartReview{Faults: []cluster.ChartFault{{Finding: cluster.FindingChartPinsImage, What: "image.tag", Fix: "drop it"}}})
	in.Options.Fix = []string{cluster.FindingChartPinsImage}
	if found := fires(t, in, cluster.FindingChartPinsImage, cluster.Blocker); found.Blocks() || Validate(in.Options) != nil {
		t.Errorf("%+v", found)
	}
}

func TestAChartsConflictBlocksOnlyWhereItWouldStopHelm(t *testing.T) {
	conflicts := []cluster.Conflict{{Kind: "ConfigMap", Name: "settings", Fields: []string{".data.size"}, Manager: "kubectl-edit"}}
	fires(t, withReview(cluster.ChartReview{Conflicts: conflicts}), "chart-conflict", cluster.Warning, "will overwrite", ".data.size")
	in := withReview(cluster.ChartReview{Conflicts: conflicts, ServerSide: true})
	fires(t, in, "chart-conflict", cluster.Blocker, "--force-conflicts")
	in.Options.ForceConflicts = true
	fires(t, in, "chart-conflict", cluster.Warning)
}

func TestASkippedChartIsNamedAndASoundOneIsNot(t *testing.T) {
	fires(t, withReview(cluster.ChartReview{Passed: true, From: "3.0.0"}), "chart-passed", cluster.Warning, "it has 3.0.0")
	for _, found := range Run(withReview(cluster.ChartReview{})) {
		if strings.HasPrefix(found.ID, "chart-") {
			t.Errorf("%+v", found)
		}
	}
}

func TestOnlyContainerdTakesAnImageWithADigestFromABundle(t *testing.T) {
	in := withReview(cluster.ChartReview{From: "1.0.0", To: "2.0.0", Images: []string{"example.com/shop:2@sha256:abc"}})
	in.Options.Bundle = "/night.zip"
	if found := findings(in.prepared(), chartImages); len(found) > 0 {
		t.Errorf("%+v", found)
	}
	nodeNamed(in, "w1").Host.Runtime.Endpoint = "unix:///run/crio/crio.sock"
	if found := findings(in.prepared(), chartImages); len(found) != 1 || !slices.Equal(found[0].Nodes, []string{"w1"}) {
		t.Errorf("%+v", found)
	}
}

func TestChartsThatCouldNotBeReviewedBlock(t *testing.T) {
	in := withReview(cluster.ChartReview{})
	in.Facts.Survey.Faults = map[cluster.SurveyPart]string{cluster.PartCharts: "no answer"}
	if !slices.ContainsFunc(Run(in), func(f cluster.Finding) bool {
		return f.Blocks() && slices.Contains(f.Objects, cluster.FindingChartFails)
	}) {
		t.Errorf("%+v", Run(in))
	}
}
