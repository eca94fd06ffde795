package route

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestATargetIsCheckedAgainstTheOffersWithoutACluster(t *testing.T) {
	versions := cluster.Map([]string{"1.30.4", "1.31.2", "1.31.9", "1.33.1"}, cluster.VersionOf)
	listed := &cluster.Offers{Source: "the mirror", Versions: versions}
	faulty := &cluster.Offers{Source: "the mirror", Faults: map[int]string{31: "no answer"}}
	for _, c := range []struct {
		target  cluster.Target
		offers  *cluster.Offers
		catalog *Catalog
		refusal string
	}{
		{target: cluster.Target{Kubernetes: "1.31"}, offers: listed},
		{target: cluster.Target{Kubernetes: "1.31.2"}, offers: listed},
		{target: cluster.Target{Kubernetes: "1.30.4"}, offers: listed},
		{target: cluster.Target{Kubernetes: "1.31.2+vendor.1"}, offers: listed},
		{target: cluster.Target{Kubernetes: "1.31.77"}, offers: listed, refusal: "v1.31.77 is not on offer from the mirror"},
		{target: cluster.Target{Kubernetes: "1.34"}, offers: listed, refusal: "1.34 is not on offer"},
		{target: cluster.Target{Kubernetes: "1.33"}, offers: listed, refusal: "1.32 cannot be skipped"},
		{target: cluster.Target{Kubernetes: "1.31", Via: []string{"1.31.3"}}, offers: listed, refusal: "--via 1.31.3"},
		{target: cluster.Target{Kubernetes: "2.1"}, refusal: "not a Kubernetes version"},
		{target: cluster.Target{Kubernetes: "latest"}},
		{target: cluster.Target{Kubernetes: "1.33"}, offers: faulty},
		{target: cluster.Target{Kubernetes: "1.333"}, offers: faulty, refusal: "past the newest known release"},
		{target: cluster.Target{Distribution: "1.31.0"}, catalog: builtInKFD()},
		{target: cluster.Target{Distribution: "1.31.99"}, catalog: builtInKFD(), refusal: "has no release"},
	} {
		err := CheckOffered(Request{From: cluster.Release{Kubernetes: versions[0]}, Target: c.target, Offers: c.offers, Catalog: c.catalog})
		if c.refusal == "" && err != nil || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%+v: got %v, want %q", c.target, err, c.refusal)
		}
	}
}
