package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/sim"
)

// mostStoredWorkers keeps a stored demo quick, as the whole cluster is written after each change.
const mostStoredWorkers = 50

// storedSimulation returns the cluster that --state-dir holds, or nil if the demo is to make one.
func (f *demoFlags) storedSimulation(command *cobra.Command) (*simulation, error) {
	if !command.Flags().Changed("state-dir") {
		return nil, nil
	}
	if f.stateDir == "" { // as from a variable that is not set
		return nil, cluster.InputError("--state-dir names no directory", "give it a path, or leave it out")
	}
	store, err := f.store()
	switch {
	case err != nil:
		return nil, err
	case isDemos(store):
		s, err := loadSimulation(store)
		if err != nil {
			return nil, err
		}
		return s, f.checkSameCluster(command, s)
	case f.size.Workers > mostStoredWorkers:
		return nil, cluster.InputError(fmt.Sprintf("a demo with --state-dir takes up to %d workers", mostStoredWorkers),
			"lower --workers, or leave --state-dir out")
	}
	return nil, checkFreeForDemo(store.Dir)
}

// checkSameCluster refuses flags that describe another cluster than the stored one.
func (f *demoFlags) checkSameCluster(command *cobra.Command, stored *simulation) error {
	spec := stored.client.Cluster().Spec()
	for _, has := range []struct{ flag, value string }{
		{"scenario", stored.scenario.Name}, {"from", spec.Version.String()},
		{"control-planes", strconv.Itoa(spec.ControlPlanes)}, {"workers", strconv.Itoa(spec.Workers)},
	} {
		given := command.Flags().Lookup(has.flag)
		if text := given.Value.String(); given.Changed && text != has.value && (has.flag != "from" || !cluster.Names(text, has.value)) {
			return cluster.InputError(fmt.Sprintf("this demo was made with --%s %s", has.flag, has.value),
				"leave --"+has.flag+" out to go on with it, or choose a new --state-dir").At(stored.store.Dir)
		}
	}
	return nil
}

// newSimulation builds a scenario's cluster. Without --state-dir it has a temporary directory, which the caller must remove.
func (f *demoFlags) newSimulation(scenario sim.Scenario) (s *simulation, err error) {
	spec := f.size
	spec.Clock = &sim.InstantClock{}
	simulated, client := scenario.Build(spec)
	s = &simulation{scenario: scenario, client: client, instant: f.instant, store: journal.Store{Volatile: true}}
	if f.stateDir == "" {
		s.store.Dir, err = os.MkdirTemp("", "kubehop-demo-")
		return s, err
	}
	if s.store, err = f.store(); err != nil {
		return nil, err
	}
	s.store.Volatile = f.instant
	if err := os.MkdirAll(s.store.Dir, 0o700); err != nil {
		return nil, cluster.InputError("--state-dir: "+err.Error(), "choose a directory that you can write")
	}
	return s, simulated.KeepIn(s.store.Dir, sim.Demo{Scenario: scenario.Name, Target: scenario.Target, Instant: f.instant})
}

// failAHop takes a cluster that has had no run into its first hop, where the scenario's fault ends the run. It shows nothing of that.
func (s *simulation) failAHop(ctx context.Context) error {
	s.runAt(sim.Instant)
	defer s.runAt(unattendedSpeed)
	opened, err := (&clusterFlags{simulation: s}).openSimulated(ctx, nil, func(cluster.Event) {})
	if err != nil {
		return err
	}
	defer opened.Close()
	if opened.LastRun() != nil || opened.Unfinished() != nil {
		return nil
	}
	next := sim.LastPatch(cluster.VersionOf(s.scenario.Version).Minor() + 1)
	summary, err := opened.Reach(ctx, cluster.Target{Kubernetes: next.Series()})
	if cluster.OutcomeOf(err) != cluster.Failed || len(summary.Backups) == 0 {
		return cmp.Or(err, errors.New("the simulated hop did not fail, so there is nothing to roll back"))
	}
	s.client.Cluster().CreateSecret("shop/created-after-the-backup")
	return nil
}
