package retired

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// Every minor so far has removed gates, so one without any has not been looked at. CONTRIBUTING.md says how.
func TestTheseTablesKnowTheSameMinorsAsTheTableOfReleases(t *testing.T) {
	newest := route.NewestKnownMinor()
	for minor := 20; minor <= newest; minor++ {
		if len(known().Gates[minor]) == 0 {
			t.Errorf("retired.yaml lacks the gates that 1.%d removes", minor)
		}
	}
	listed := cluster.Map(known().Flags, func(row flagRow) int { return row.Minor })
	listed = append(listed, cluster.Map(known().KubeletFields, func(row fieldRow) int { return row.Minor })...)
	listed = append(listed, cluster.Map(cluster.RemovedAPIs(), func(api cluster.RemovedAPI) int { return api.RemovedIn })...)
	for _, table := range []byMinor{
		known().Gates, known().Locked, known().Plugins, known().Controllers, known().KubeadmGates, known().UnknownAPIs, known().UnservedAPIs,
	} {
		listed = slices.AppendSeq(listed, maps.Keys(table))
	}
	if last := slices.Max(listed); last > newest {
		t.Errorf("a table of removals knows 1.%d, which route/data/kubernetes.yaml lacks", last)
	}
}

func TestAVersionThatLosesItsLastKindIsKnownToRuntimeConfig(t *testing.T) {
	last := map[string]int{}
	for _, api := range cluster.RemovedAPIs() {
		last[api.GroupVersion] = max(last[api.GroupVersion], api.RemovedIn)
	}
	// These went on with a kind that is still served.
	for _, version := range strings.Fields("admissionregistration.k8s.io/v1beta1 resource.k8s.io/v1alpha3 certificates.k8s.io/v1alpha1") {
		delete(last, version)
	}
	for version, minor := range last {
		if !slices.Contains(known().UnservedAPIs[minor], version) && known().UnknownAPIs.minorOf(version) < minor {
			t.Errorf("1.%d removes the last kind of %s, which retired.yaml does not say", minor, version)
		}
	}
}
