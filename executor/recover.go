package executor

import (
	"context"
	"errors"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/plan"
)

// recoverHosts lets an earlier run's commands end and repairs what they left broken. It needs no API: that may be down
// for just this reason.
func (r *run) recoverHosts(ctx context.Context) error {
	_, passOpen := r.passOnHosts()
	wasBusy := slices.ContainsFunc(r.found.Known(), busy)
	if !r.inJournal && !passOpen && r.underWay().IsZero() && !wasBusy && !r.takingOver {
		return nil
	}
	retried := r.takingOver
	r.takingOver = retried || r.tookOver.IsZero() && !r.changed.Load() && !r.untouched()
	if err := r.endEarlierCommands(ctx); err != nil || !r.takingOver {
		return err
	}
	r.takingOver = false
	return r.noteTakeover(wasBusy || retried)
}

// noteTakeover sets the time from which evictions are held back. If no command has run since an earlier resume, that
// resume's time counts: resumes in quick succession must not each wait anew, or none gets past a drain.
func (r *run) noteTakeover(commandsRan bool) error {
	if r.inJournal && !commandsRan {
		r.tookOver = r.journal.TookOver()
	}
	if !r.tookOver.IsZero() {
		return nil
	}
	r.tookOver = r.config.Clock.Now()
	return r.note(journal.Record{Type: journal.TookOver})
}

func (r *run) endEarlierCommands(ctx context.Context) error {
	// A hidden ConfigMap must not wait for a worker that is down.
	for _, host := range discover.ControlPlanes(r.found.Known()) {
		if err := r.reattach(ctx, host); err != nil {
			return err
		}
	}
	_ = r.restoreHiddenSoon(ctx) // the API may need the steps below; the hop does not go on while one is hidden
	hosts, err := r.awaitIdleHosts(ctx)
	if err != nil {
		return err
	}
	for _, host := range hosts {
		if err := r.recoverCgroups(ctx, host); err != nil {
			return err
		}
		for _, step := range plan.Recovery(host, r.current().Options) {
			if err := r.perform(ctx, step, r.runJob); err != nil {
				return err
			}
		}
	}
	return nil
}

// awaitIdleHosts follows every running command to its end.
func (r *run) awaitIdleHosts(ctx context.Context) ([]*cluster.Host, error) {
	for {
		hosts, err := r.awaitHosts(ctx)
		if err != nil || !slices.ContainsFunc(hosts, busy) {
			return hosts, err
		}
		for _, host := range hosts {
			if err := r.reattach(ctx, host); err != nil {
				return nil, err
			}
		}
	}
}

func busy(host *cluster.Host) bool {
	return slices.ContainsFunc(host.Jobs, func(job cluster.Job) bool { return job.State == cluster.JobRunning })
}

// awaitHosts inspects the hosts, and gives those that are rebooting time to come back.
func (r *run) awaitHosts(ctx context.Context) (hosts []*cluster.Host, err error) {
	away := func(host *cluster.Host) bool {
		return errors.Is(host.Err, cluster.ErrLost) && !r.procedure.leavesOut(host) && (r.nodeOf(host) != "" || len(host.ListedRoles) > 0)
	}
	chosen := r.notSkipped
	var missing *cluster.Host
	err = r.wait(ctx, cluster.Step{}, reconnectLimit, func() (string, error) {
		hosts = r.found.Inspect(ctx, chosen)
		chosen = away // from the second round on, only the missing hosts are asked
		i := slices.IndexFunc(hosts, away)
		if i < 0 {
			return "", nil
		}
		missing = hosts[i]
		return missing.Name + " to answer", r.control.stopRequested()
	})
	if _, late := errors.AsType[*timeoutError](err); late {
		step := cluster.Step{Kind: cluster.StepRecover, Node: r.nodeOf(missing), Host: missing.Name, Title: "reconnect"}
		step.Quorum = r.mayHoldQuorum(missing, step.Node)
		return nil, &stepError{step, discover.HostProblem(missing)}
	}
	return slices.DeleteFunc(hosts, r.procedure.leavesOut), err
}

// mayHoldQuorum is false only for a host that the inventory, the journal and the latest facts all take for a worker.
func (r *run) mayHoldQuorum(host *cluster.Host, node string) bool {
	return node == "" || r.journal.HoldsQuorum(host.Name) ||
		slices.ContainsFunc(host.ListedRoles, func(role cluster.Role) bool { return role != cluster.RoleWorker }) ||
		r.facts != nil && slices.ContainsFunc(r.facts.ControlPlanes(), func(plane *cluster.Node) bool { return plane.Name == node })
}

// reattach follows a host's running commands to their end. Their steps then check how they ended.
func (r *run) reattach(ctx context.Context, host *cluster.Host) error {
	for _, job := range host.Jobs {
		if job.State != cluster.JobRunning {
			continue
		}
		step := cluster.Step{Kind: job.Kind, Name: job.Name, Node: host.NodeName, Host: host.Name, Version: job.Version, Quorum: host.ControlPlane()}
		step.Title = "reattach to the running " + string(job.Kind)
		r.events.about(step, cluster.StepStarted, step.Title)
		if _, err := r.follow(ctx, step); err != nil {
			return &stepError{step, err}
		}
	}
	return nil
}
