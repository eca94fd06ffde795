package executor

import (
	"context"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/journal"
)

// A control plane can be healthy before the cluster is ready for an eviction: another controller manager has yet to take the
// lead, or the nodes' proxies to come back to the API.

// leaderLimit outlasts the default lease. One that the operator has made longer, or that nobody uses, is not waited out.
const leaderLimit = 30 * time.Second

// leaders tells whether the controller manager and the scheduler each have a leader that lives. A lease stays with a
// process that has ended for 15 s, in which an evicted pod would keep its place in its Service and get no successor.
type leaders struct {
	api   cluster.API
	first map[cluster.Component]string
}

// pending names a component whose lease has not been renewed since the first call.
func (l *leaders) pending(ctx context.Context) (pending string, _ error) {
	for _, component := range []cluster.Component{cluster.Scheduler, cluster.ControllerManager} {
		lease, err := l.api.LeaderLease(ctx, component)
		if err != nil {
			return "", err
		}
		if _, seen := l.first[component]; !seen {
			l.first[component] = lease
		}
		if lease != "" && lease == l.first[component] {
			pending = "a " + string(component) + " to lead"
		}
	}
	return pending, nil
}

// awaitLedAndStable is awaitStable, after which the cluster has its leaders too. They usually show themselves meanwhile.
func (r *run) awaitLedAndStable(ctx context.Context, step cluster.Step, test healthTest) error {
	led := leaders{r.config.API, map[cluster.Component]string{}}
	_, _ = led.pending(ctx) // if the API is still away, the first look comes later
	if err := r.awaitStableFor(ctx, step, askedStableFor, test); err != nil {
		return err
	}
	return r.waitAtMost(ctx, step, leaderLimit, func() (string, error) { return led.pending(ctx) })
}

// balanced reports whether a balancer hides the restart of an API server from its clients.
func (r *run) balanced() bool {
	planes := discover.ControlPlanes(r.facts.Hosts)
	return len(planes) > 1 && !slices.ContainsFunc(planes, func(host *cluster.Host) bool { return host.HoldsEndpoint })
}

// noteAPIAway is called while a command runs, so that awaitClients counts from the end of an outage that the command has caused.
func (r *run) noteAPIAway(ctx context.Context, step cluster.Step) {
	mayRestartServers := step.Kind.RunsKubeadm() || step.Kind == cluster.StepEtcd || step.Kind.Description().ChangesNode
	if !step.ControlPlane || !mayRestartServers || r.facts == nil || r.balanced() {
		return
	}
	if _, err := r.config.API.ServerVersion(ctx, step.Host); err != nil {
		_ = r.note(journal.Record{Type: journal.APIAway, Node: step.Node}) // if the journal fails, so does the step's end
	}
}
