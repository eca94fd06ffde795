package main

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/executor"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/sim"
)

// simulate returns a scenario's cluster, and an opener whose sessions all meet that one cluster and one state directory.
func simulate(scenario, stateDir string, flags *clusterFlags) (*sim.Cluster, opener) {
	scenarios, clock := sim.Scenarios(), &sim.InstantClock{}
	simulated, client := scenarios[slices.IndexFunc(scenarios, func(s sim.Scenario) bool { return s.Name == scenario })].
		Build(sim.Spec{ControlPlanes: 3, Workers: 2, Clock: clock})
	return simulated, func(ctx context.Context, path string, ask cluster.Asker, emit func(cluster.Event)) (session, error) {
		config := flags.executorConfig(simulated.Inventory(), ask, emit)
		config.Hosts, config.API, config.Etcd, config.Clock = client.Hosts(), client.API(), client.Etcd(), clock
		config.Store, config.InventoryPath = journal.Store{Dir: stateDir, Volatile: true}, path
		opened, err := executor.Open(ctx, config)
		return session{opened, func() error { return nil }}, err
	}
}

func TestThePlanCountsDrainsSavedAndNamesWhatIsLeftOut(t *testing.T) {
	_, open := simulate("external-etcd", t.TempDir(), &clusterFlags{})
	opened, err := open(t.Context(), "", nil, func(cluster.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	options := cluster.Options{Kubelets: cluster.FewestDrains, Nodes: []string{"worker1"}, Reboot: true, UpgradeEtcd: cluster.EtcdAsNeeded}
	preview, err := opened.Preview(t.Context(), cluster.Target{Kubernetes: "1.33"}, cluster.DefaultOptions().With(options))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := present.PlanInFull(preview, func(cluster.Step) string { return "" }).WriteText(&out); err != nil {
		t.Fatal(err)
	}
	wantWords(t, out.String(), "with 4 drains", "they must saves 4 drains. Upstream's skew policy permits this",
		"stay as they are on 3 control planes and 1 worker",
		"Left out worker2, for a later run", "leaves 1 worker behind", "install and restart etcd v3.5.37", "kubelet; reboot; wait", "download the next hop")
}

func TestTheChangeRequestSaysWhatBlocksAndHowToGoBack(t *testing.T) {
	_, open := simulate("blocker", "/srv/state", &clusterFlags{})
	opened, err := open(t.Context(), "", nil, func(cluster.Event) {})
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	preview, err := opened.Preview(t.Context(), cluster.Target{Kubernetes: "1.33"}, cluster.DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := present.ChangeRequest(preview, func(cluster.Step) string { return "echo ```" }).WriteMarkdown(&out); err != nil {
		t.Fatal(err)
	}
	wantWords(t, out.String(), "blocked by drain-budget", "| 1 | v1.32.13 | 5 |", "| Estimate | about", "### BLOCKER drain-budget", "| Fix | kubectl",
		"### Hop 2: v1.32.13 → v1.33.13", "| cp1, cp2, cp3, worker1, worker2 |", "copied to /srv/state/clusters/", "kubehop rollback",
		"````text # Steps", "echo ``` ````")
}
