package route

import (
	"slices"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestOnlyAHopThatIsNotRoutineHasARemark(t *testing.T) {
	for _, to := range []string{"1.38.0", "1.38", "latest"} {
		target := cluster.Target{Kubernetes: to, Via: []string{"1.36.2"}}
		hops, err := Between(Request{From: cluster.Release{Kubernetes: cluster.VersionOf("1.34.1")}, Target: target})
		if got := cluster.Map(hops, Remark); err != nil || !slices.Equal(got, []string{"", "pinned with --via", "", ""}) {
			t.Errorf("to %s: %q, %v", to, got, err)
		}
	}
}
