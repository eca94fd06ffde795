package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/executor"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/sim"
)

// simulatedInventory stands where a real cluster has the path of its inventory.
const simulatedInventory = "simulated cluster"

// The simulated clock runs so many times faster than the real one.
const (
	wizardSpeed     sim.Speed = 25
	unattendedSpeed sim.Speed = 120
)

// simulation is a demo's cluster. While the flags have one, no session of theirs connects to anything.
type simulation struct {
	scenario sim.Scenario
	client   *sim.Client
	store    journal.Store
	instant  bool
	clock    cluster.Clock
}

func (s *simulation) runAt(speed sim.Speed) {
	if s.instant {
		speed = sim.Instant
	}
	s.clock = s.client.Cluster().SetSpeed(speed)
}

// simulate makes the flags those of a demo's cluster.
func (f *clusterFlags) simulate(s *simulation) {
	s.runAt(unattendedSpeed)
	f.simulation, f.inventory = s, simulatedInventory
	if !f.stopBy.IsZero() { // a stored cluster's clock is ahead of the real one
		f.stopBy = s.clock.Now().Add(time.Until(f.stopBy))
	}
}

func (f *clusterFlags) openSimulated(ctx context.Context, ask cluster.Asker, emit func(cluster.Event)) (session, error) {
	s, client := f.simulation, f.simulation.client
	config := f.executorConfig(client.Cluster().Inventory(), ask, emit)
	config.Hosts, config.API, config.Etcd, config.Clock = client.Hosts(), client.API(), client.Etcd(), s.clock
	config.Helm, config.Sandboxes = client.Helm(), client.Sandboxes()
	config.Store, config.HealthInterval = s.store, 200*time.Millisecond
	config.Simulated, config.BuiltInSettings = true, s.scenario.Settings
	if ask == nil {
		emit(cluster.Event{Time: s.clock.Now(), Type: cluster.Noted, Message: "this is a simulated cluster: nothing real is touched"})
	}
	opened, err := executor.Open(ctx, config)
	return session{opened, client.Cluster().Release}, err
}

// now reads the cluster's clock.
func (f *clusterFlags) now() time.Time {
	if f.simulation != nil {
		return f.simulation.clock.Now()
	}
	return time.Now()
}

// saySimulated begins what a command shows of a demo's cluster, so that no saved copy can be taken for a real cluster's.
func (f *clusterFlags) saySimulated(command *cobra.Command) {
	switch {
	case f.simulation == nil:
	case f.output == jsonFormat:
		fmt.Fprintln(command.ErrOrStderr(), present.Simulated)
	default:
		fmt.Fprint(command.OutOrStdout(), present.Simulated, "\n\n")
	}
}
