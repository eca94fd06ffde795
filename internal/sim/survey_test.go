package sim

import (
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
)

func TestWhichScenariosHaveADrainThatCannotEnd(t *testing.T) {
	for _, scenario := range Scenarios() {
		for _, workers := range []int{0, 1, 2, 6} {
			_, client := scenario.Build(Spec{ControlPlanes: 3, Workers: workers, Clock: &InstantClock{}})
			objects, err := client.API().Objects(t.Context())
			if down := strings.Contains(scenario.Name, "expired"); down && err != nil {
				continue
			} else if down || err != nil {
				t.Fatalf("%s: the API says %v", scenario.Name, err)
			}
			survey, err := client.API().Survey(t.Context(), nil, cluster.Options{})
			if err != nil {
				t.Fatal(err)
			}
			hop := cluster.Hop{From: cluster.Release{Kubernetes: objects.Config.Version}, Release: cluster.Release{Kubernetes: cluster.VersionOf("1.32.13")}}
			var got, want []string
			for _, f := range preflight.Run(preflight.Input{Facts: &cluster.Facts{Objects: objects, Survey: survey}, Route: []cluster.Hop{hop}}) {
				if strings.HasPrefix(f.ID, "drain-") && f.Blocks() {
					got = append(got, f.Objects...)
				}
			}
			if scenario.Name == "blocker" && workers > 0 {
				want = []string{"shop/billing-db"}
			}
			if scenario.Name == "blocked-drain" && workers == 1 {
				want = []string{"shop/ledger"} // its evicted pod has nowhere to go
			}
			if scenario.Name == "no-budget" && workers < 2 {
				want = []string{"shop/gateway"}
			}
			if scenario.Name == "pinned-replicas" && workers > 0 {
				want = []string{"shop/scanner"}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s with %d workers: blocked by %v, want %v", scenario.Name, workers, got, want)
			}
		}
	}
}
