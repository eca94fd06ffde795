package preflight

import (
	"maps"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// demandsBetween returns the briefs of a path's demands, by minor.
func demandsBetween(t *testing.T, from, to string) map[int]string {
	hops, err := route.Between(route.Request{From: cluster.Release{Kubernetes: cluster.VersionOf(from)}, Target: cluster.Target{Kubernetes: to}})
	if err != nil {
		t.Fatal(err)
	}
	byMinor := map[int]string{}
	for i, demands := range Demands(hops) {
		if len(demands) > 0 {
			byMinor[hops[i].Kubernetes.Minor()] = strings.Join(cluster.Map(demands, func(d cluster.Demand) string { return d.Brief }), ", ")
		}
	}
	return byMinor
}

func TestEachDemandIsNamedAtItsMinor(t *testing.T) {
	want := map[int]string{
		20: "plain binaries", 22: "a named cgroup driver, API migration", 24: "no dockershim, pkgs.k8s.io", 25: "API migration",
		26: "containerd 1.6, API migration", 27: "API migration", 29: "API migration", 32: "API migration", 33: "kernel 4.19, API migration",
		34: "etcd 3.5.32, no etcd v2 keys, API migration", 35: "cgroup v2, containerd 1.7 advised", 36: "containerd 2.2 advised",
		37: "containerd 2.3 advised, etcd 3.6.11, API migration", 38: "containerd 2, API migration",
	}
	if got := demandsBetween(t, "1.19.16", "1.38"); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestADemandThatTheStartMeetsIsNotNamed(t *testing.T) {
	if got := demandsBetween(t, "1.35.1", "1.35.12"); len(got) > 0 {
		t.Errorf("a patch demands %v", got)
	}
	if got := demandsBetween(t, "1.29.1", "1.31"); len(got) > 0 {
		t.Errorf("1.29 never had the legacy repositories, and gets %v", got)
	}
	if got := demandsBetween(t, "1.27.1", "1.28"); got[28] != "pkgs.k8s.io" {
		t.Errorf("1.27 may have a legacy repository, and gets %v", got)
	}
}
