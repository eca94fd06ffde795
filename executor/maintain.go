package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
)

// maintenance is the procedure of `kubehop maintain`. Its pass is checked, confirmed and run as a hop of an upgrade is.
// internal/plan/pass.go says how the steps differ.
type maintenance struct{ *upgrade }

func (s *Session) newMaintenance(current cluster.Run, inJournal bool) maintenance {
	return newRun(s, current, inJournal, func(r *run) maintenance {
		m := maintenance{&upgrade{run: r, dryRun: "kubehop maintain --dry-run"}}
		m.admit = m.admitPass
		return m
	})
}

func (r maintenance) attempt(ctx context.Context, hop cluster.Hop) error {
	if r.inJournal && slices.Contains(r.journal.Begun(), cluster.StepTidy) {
		return r.finishTidying(ctx, hop)
	}
	return r.upgrade.attempt(ctx, hop)
}

// finishTidying stands in for the plan once receipts have been removed, without which nodes would seem to need their work again.
func (r maintenance) finishTidying(ctx context.Context, hop cluster.Hop) error {
	hosts, err := r.awaitIdleHosts(ctx)
	if err != nil {
		return err
	}
	for _, host := range hosts {
		if host.InPass(hop) {
			step := cluster.Step{Kind: cluster.StepTidy, Node: host.NodeName, Host: host.Name, Version: hop.Kubernetes, Title: "remove temporary files"}
			if err := r.perform(ctx, step, r.tidy); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r maintenance) admitPass(_ context.Context, hop cluster.Hop) error {
	if _, newest := r.facts.APIServers(); hop.Kubernetes.Less(newest) {
		return cluster.Refusal(fmt.Sprintf("the cluster has gone on to %s since this maintenance was planned", newest), "start anew with `kubehop maintain`")
	}
	hideOtherReceipts(r.facts, hop)
	return r.requireHopToFit(hop)
}

func (r maintenance) actions() map[cluster.StepKind]action {
	actions := r.upgrade.actions()
	actions[cluster.StepVerify] = action{never, r.verifyPass}
	return actions
}

func (r maintenance) goal(cluster.Step) string { return "maintenance" }

func (r maintenance) end(ctx context.Context, err error) (decided bool, result error) {
	return r.closeIfOver(ctx, err)
}

// verifyPass wants the pass's nodes in service, and every API server and member of etcd well. No version has changed.
func (r maintenance) verifyPass(ctx context.Context, step cluster.Step) error {
	ours := map[string]bool{}
	for _, node := range r.facts.Nodes {
		ours[node.Name] = node.Host != nil && !slices.Contains(step.Behind, node.Name) && !slices.Contains(r.current().Skipped, node.Name)
	}
	if err := r.watch(ctx, step, "", idleTick, workloadLimit, func() (string, error) {
		objects, err := r.config.API.Objects(ctx)
		if err != nil {
			return "", err
		}
		for _, node := range objects.Nodes {
			if pending := r.finishedPending(node, step.Version, true); pending != "" && ours[node.Name] {
				return node.Name + ": " + pending, nil
			}
		}
		return r.serversPending(ctx, func(string) bool { return true }), nil
	}); err != nil {
		return err
	}
	return r.requireNoAlarm(ctx, step)
}

func (r maintenance) advise(ctx context.Context, summary *cluster.Summary) {
	if len(summary.Done) == 0 || ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	objects, _ := r.config.API.Objects(ctx) // with no answer, the summary still names the nodes that were skipped
	var ours, others []string
	for _, node := range objects.Nodes {
		if node.OurCordon {
			ours = append(ours, node.Name)
		} else if node.Cordoned {
			others = append(others, node.Name)
		}
	}
	if len(ours) > 0 {
		summary.Todo = append(summary.Todo, stayCordoned(ours))
	}
	if len(others) > 0 {
		summary.Todo = append(summary.Todo, "Cordoned by somebody else, and left so: "+cluster.List(others)+".")
	}
}

func stayCordoned(nodes []string) string {
	return "These nodes stay cordoned, as their work was not finished: " + cluster.List(nodes) + ". Finish it with `kubehop maintain --nodes NAME`."
}

// underWay returns the version of the hop or the pass that has begun to change nodes, if one has.
func (r *run) underWay() cluster.Version {
	hop := r.current().Route[0]
	if !hop.IsPass() {
		return r.begunHop()
	}
	changed := func(host *cluster.Host) bool { return host.InPass(hop) && slices.ContainsFunc(host.Jobs, showsChange) }
	if r.inJournal && slices.Contains(r.journal.Begun(), cluster.StepDrain) || slices.ContainsFunc(r.found.Known(), changed) {
		return hop.Kubernetes
	}
	return cluster.Version{}
}

// describePass says in a few words how far a pass has come.
func (r *run) describePass() string {
	done := 0
	for _, host := range r.found.Known() {
		step := cluster.Step{Kind: cluster.StepNodeDone, Node: host.NodeName}
		hop := r.current().Route[0]
		if r.inJournal && r.journal.Finished(step) || host.InPass(hop) && host.Job(hop.Kubernetes, step.Kind) == cluster.JobSucceeded {
			done++
		}
	}
	return "the maintenance has finished " + cluster.Count(done, "node")
}

// forgetPass removes the receipts of a pass from the hosts that it could not tidy, as those of a hop to the same version
// lie in the same place.
func (r *upgrade) forgetPass(ctx context.Context, hop cluster.Hop) error {
	errs := make([]error, len(r.facts.Hosts))
	discover.ForEach(r.facts.Hosts, func(i int, host *cluster.Host) {
		if pass, found := host.Pass(); found && pass.Kubernetes == hop.Kubernetes {
			errs[i] = r.retryCall(ctx, reconnectLimit, func() error { return r.config.Hosts.Tidy(ctx, host.Name, cluster.Version{}) })
			host.Jobs = nil
		}
	})
	return errors.Join(errs...)
}
