package sim

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
)

func TestHealthyHostsRaiseNoFinding(t *testing.T) {
	_, client := Scenarios()[0].Build(Spec{ControlPlanes: 3, Workers: 6, Clock: &InstantClock{}})
	objects, err := client.API().Objects(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	facts := &cluster.Facts{StateDisk: cluster.Disk{Mount: "/state", Free: 1 << 40}, Objects: objects, Etcd: client.Etcd().Status(t.Context())}
	if facts.Survey, err = client.API().Survey(t.Context(), nil, cluster.Options{}); err != nil {
		t.Fatal(err)
	}
	for _, node := range facts.Nodes {
		if node.Host, err = client.Hosts().Inspect(t.Context(), node.Name); err == nil {
			node.Host.Survey, err = client.Hosts().Survey(t.Context(), node.Host, facts, nil, cluster.Options{})
		}
		if err != nil {
			t.Fatal(err)
		}
		facts.Hosts = append(facts.Hosts, node.Host)
	}
	hop := cluster.Hop{From: cluster.Release{Kubernetes: objects.Config.Version}, Release: cluster.Release{Kubernetes: cluster.VersionOf("1.32.13")}}
	for _, f := range preflight.Run(preflight.Input{Facts: facts, Route: []cluster.Hop{hop}}) {
		if f.Severity != cluster.Info {
			t.Errorf("got %+v", f)
		}
	}
}
