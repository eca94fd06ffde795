// Package rehearse walks a route on a copy of the cluster's data, with each hop's real programs.
//
// Start at Run, and then read hop.go, which is the order of one hop. room.go chooses the host, and findings.go has the words.
// What is tried comes from plan.Rehearsal, and everything runs in a cluster.Sandbox.
package rehearse

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
)

// Config is a route, and the cluster that is to take it.
type Config struct {
	Sandboxes cluster.Sandboxes
	// Etcd is the cluster's own. It is only asked for a snapshot.
	Etcd  cluster.Etcd
	Clock cluster.Clock
	// Hops has the planner's input for each hop, and at least one.
	Hops    []plan.Input
	Request cluster.RehearsalRequest
}

// walk is one rehearsal.
type walk struct {
	Config
	facts   *cluster.Facts
	options cluster.Options
	place
	plan plan.RehearsalPlan

	// rooms holds, by host, what each that was asked has to spare.
	rooms map[string]cluster.Room
	// sandboxes are by host. One that could not be opened is missing.
	sandboxes map[string]cluster.Sandbox
	downloads downloads
	// copy is nil while none runs. etcd and apiServer are what it last had.
	copy      cluster.Copy
	etcd      cluster.CopyEtcd
	apiServer string

	migration migration
	// repaired holds, by its path, the text that a repair has left in a ConfigMap of the copy.
	repaired map[string]string
	// failedAddons have had a step that failed.
	failedAddons []string
	known        []cluster.StoredResource
	// present is what the release that runs now has read, unless presentFault says why it does not start on the copy.
	present      cluster.Reading
	presentFault string

	found []cluster.Finding
	// said keeps a finding from being repeated at each later hop.
	said map[string]bool
}

// Run fails only if the rehearsal cannot begin, or ctx ends. Whatever else goes wrong is a finding.
func Run(ctx context.Context, config Config) (*cluster.Rehearsal, error) {
	w := &walk{
		Config: config, facts: config.Hops[0].Facts, options: config.Hops[0].Options,
		rooms: map[string]cluster.Room{}, sandboxes: map[string]cluster.Sandbox{}, repaired: map[string]string{}, said: map[string]bool{},
	}
	result := &cluster.Rehearsal{Cluster: w.facts.ID, Started: w.Clock.Now()}
	w.tell(cluster.Version{}, "look for room")
	var err error
	if w.place, err = w.choosePlace(ctx); err != nil {
		return nil, err
	}
	w.plan = plan.Rehearsal(w.Hops, w.source, w.host)
	defer w.closeSandboxes()
	if err := w.openSandboxes(ctx); err != nil {
		return nil, err
	}
	defer w.startDownloads(ctx)()

	result.Hops = w.walkRoute(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	result.Host, result.MemoryCap, result.MemoryPeak = w.host.Name, w.memory, w.sandbox().Peak()
	result.Seconds, result.Findings = w.secondsSince(result.Started), preflight.Settle(w.found, w.options)
	for i, hop := range result.Hops {
		result.Hops[i].Passed = hop.Passed && len(cluster.BlockersUpTo(result.Findings, hop.Kubernetes)) == 0
	}
	if !result.Passed() && !slices.ContainsFunc(result.Findings, cluster.Finding.Blocks) {
		w.noteUnfinished(result.Hops)
		result.Findings = preflight.Settle(w.found, w.options)
	}
	return result, nil
}

// walkRoute sets Passed for each hop that it takes to its end.
func (w *walk) walkRoute(ctx context.Context) []cluster.RehearsedHop {
	hops := cluster.Map(w.plan.Hops, func(hop plan.RehearsalHop) cluster.RehearsedHop { return cluster.RehearsedHop{Release: hop.Release} })
	if err := w.begin(ctx); err != nil {
		w.brokeOff(cluster.Version{}, err)
		return hops
	}
	for i, hop := range w.plan.Hops {
		began := w.Clock.Now()
		objects, err := w.hop(ctx, i, hop)
		hops[i].Tried, hops[i].Passed, hops[i].Objects, hops[i].Seconds = true, err == nil, objects, w.secondsSince(began)
		if err != nil {
			w.brokeOff(hop.Kubernetes, err)
			break
		}
	}
	return hops
}

func (w *walk) sandbox() cluster.Sandbox { return w.sandboxes[w.host.Name] }

func (w *walk) closeSandboxes() {
	var closing sync.WaitGroup
	for _, sandbox := range w.sandboxes {
		closing.Go(func() { _ = sandbox.Close() }) // one that cannot be reached ends by itself
	}
	closing.Wait()
}

func (w *walk) tell(hop cluster.Version, doing string) {
	if w.Request.Progress != nil {
		w.Request.Progress(hop, cluster.Printable(doing))
	}
}

func (w *walk) secondsSince(began time.Time) int {
	return int(math.Ceil(w.Clock.Now().Sub(began).Seconds()))
}
