package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/plan"
)

// RollBack carries out a preview that the operator has accepted. The order of its steps is in internal/plan/rollback.go.
func (s *Session) RollBack(ctx context.Context, preview *cluster.Rollback) (cluster.Summary, error) {
	if len(preview.Plan.Phases) == 0 {
		s.events.emit(cluster.Event{Type: cluster.RunDone, Message: "nothing to do: there is nothing to undo"})
		return cluster.Summary{Run: cluster.Run{Closed: true}}, nil
	}
	if err := s.lock(ctx); err != nil {
		return cluster.Summary{}, err
	}
	// The lock has read everything anew, and another run may have come and gone since the preview.
	now, err := s.PreviewRollback(ctx, preview.Backup.Dir)
	if err != nil {
		return cluster.Summary{}, err
	}
	if now.Restores != preview.Restores || now.Plan.Hop.From != preview.Plan.Hop.From {
		return cluster.Summary{}, &cluster.Problem{Outcome: cluster.Refused, What: "the cluster has changed since the preview", Fix: "run `kubehop rollback` again"}
	}
	story := s.draft(cluster.Target{}, []cluster.Hop{preview.Plan.Hop}, s.rollbackOptions())
	story.ClusterName, story.Rollback, story.Restores = preview.ClusterName, &preview.Backup, preview.Restores
	for _, host := range s.knownHosts() {
		if isLeftAlone(host, story.Options) {
			story.Skipped = append(story.Skipped, host.Name)
		}
	}
	return s.newRun(story, false).execute(ctx)
}

// rollbackOptions keeps the upgrade's mirrors, its accepted findings, and which pods it was allowed to evict.
func (s *Session) rollbackOptions() cluster.Options {
	options := cluster.DefaultOptions()
	if last := s.journal.Run(); last != nil {
		options.DeleteEmptyDirData, options.DeleteUnmanagedPods = last.Options.DeleteEmptyDirData, last.Options.DeleteUnmanagedPods
		options.Ignore, options.Mirrors = last.Options.Ignore, last.Options.Mirrors
	}
	options = options.With(s.config.Options)
	options.Settings = cluster.Settings{Mirrors: options.Mirrors}
	return options
}

// attemptRollback is attempt for a run that goes back. It becomes the cluster's latest run only once everything is at
// hand, so that a rollback which is refused leaves the upgrade as it was, to be resumed.
func (r *run) attemptRollback(ctx context.Context, hop cluster.Hop) error {
	if _, err := r.awaitIdleHosts(ctx); err != nil {
		if problem, ok := errors.AsType[*cluster.Problem](err); ok && errors.Is(err, cluster.ErrLost) {
			problem.Fix += "; " + withoutAWorker
		}
		return err
	}
	hopPlan, err := r.planRollback(ctx, hop)
	if err != nil {
		return err
	}
	r.events.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &hopPlan, Message: hop.Reason})
	r.events.emit(cluster.Event{Type: cluster.HopStarted, Message: fmt.Sprintf("%s back to %s", hop.From, hop.Release)})
	planned := false
	for _, phase := range hopPlan.Phases {
		if !planned && !has(phase, isKind(cluster.StepDeliver, cluster.StepStage)) {
			if err := r.commit(nil); err != nil {
				return err
			}
			if err := errors.Join(r.note(journal.Record{Type: journal.Planned, Plan: &hopPlan}), r.liftOldSteering(ctx)); err != nil {
				return err
			}
			planned = true
		}
		if err := r.runPhase(ctx, hop, phase); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) planRollback(ctx context.Context, hop cluster.Hop) (hopPlan cluster.HopPlan, err error) {
	story := r.story()
	back := plan.Return{Hop: hop, Options: story.Options, Label: "rollback-" + story.ID}
	if story.Rollback.Dir != "" {
		if back.Saved, err = backup.Open(story.Rollback.Dir); err != nil {
			return hopPlan, err
		}
	}
	hosts, err := r.hostsToRollBack(story.Options)
	if err != nil {
		return hopPlan, err
	}
	if r.facts, err = r.factsForRollback(ctx, back.Saved, hosts); err != nil {
		return hopPlan, err
	}
	if back.Facts = r.facts; !story.Restores {
		back.Repairs, err = r.configMapsToUndo(ctx, back.Saved, r.facts)
		return plan.Undo(back), err
	}
	if _, err := checkRollback(back.Saved, r.facts, story.Options); err != nil {
		if problem, ok := errors.AsType[*cluster.Problem](err); ok && r.written {
			problem.Outcome, problem.State = cluster.Failed, r.describeState(ctx)
		}
		return hopPlan, err
	}
	back.Snapshot = r.raisedSnapshot()
	hopPlan = plan.Rollback(back)
	if r.receiptsGone(back.Label) {
		hopPlan = plan.EndOfRollback(back)
	}
	if has(hopPlan.Phases[0], func(step cluster.Step) bool { return step.Restore != nil && step.Restore.Snapshot != "" }) {
		err = r.raise(back.Saved, story.Started)
	}
	return hopPlan, err
}

// receiptsGone is true once a host that this rollback stopped has been tidied, by it or by the backup's page on restoring
// by hand. To begin again would lose what has been written since.
func (r *run) receiptsGone(label string) bool {
	return r.written && slices.ContainsFunc(r.facts.Machines(), func(node *cluster.Node) bool {
		return r.journal.Finished(cluster.Step{Kind: cluster.StepStop, Node: node.Name, Name: label}) && !node.Host.HasJob(cluster.StepStop)
	})
}

func (r *run) raisedSnapshot() string {
	return filepath.Join(r.config.Store.BackupDir(r.id), "restoring.db")
}

// raise puts the revision beyond any that a client can have seen since the backup, also after an earlier rollback to it.
// A resumed run works out the same one, as all members must be restored alike.
func (r *run) raise(saved *cluster.Saved, started time.Time) error {
	const margin, writesASecond = 1_000_000_000, 10_000
	revision := saved.Revision + margin + writesASecond*max(0, started.Unix()-saved.Taken.Unix())
	err := errors.Join(backup.Verify(saved), os.MkdirAll(filepath.Dir(r.raisedSnapshot()), 0o700))
	if err != nil {
		return err
	}
	return r.config.Etcd.Raise(filepath.Join(saved.Dir, saved.Snapshot.Name), r.raisedSnapshot(), revision)
}

// restored is true once a step that must not be repeated has left its receipt on the node, or its line in the journal.
func (r *run) restored(ctx context.Context, step cluster.Step) (bool, error) {
	if r.written && r.journal.Finished(step) {
		return true, nil
	}
	return r.jobSucceeded(ctx, step)
}

// inOutage reports whether a task belongs to the stretch in which the control plane is down, which has no safe point.
func (r *run) inOutage(task cluster.Task, first bool) bool {
	if !r.story().Restores {
		return false
	}
	begun := !first || slices.ContainsFunc(r.facts.Hosts, func(host *cluster.Host) bool { return host.HasJob(cluster.StepStop) })
	return slices.ContainsFunc(task.Steps, isKind(cluster.StepRestore, cluster.StepStart)) ||
		begun && slices.ContainsFunc(task.Steps, isKind(cluster.StepStop))
}

// awaitOldKubelet asks nothing of the node's pods, which a broken control plane may keep from being ready.
func (r *run) awaitOldKubelet(ctx context.Context, step cluster.Step) error {
	var first *string
	err := r.awaitCalmFor(ctx, step, workerCalm, func(ctx context.Context, step cluster.Step, node *cluster.Node) (string, error) {
		// A restored etcd says what was true at the backup, until the kubelet speaks.
		beat, err := r.config.API.Heartbeat(ctx, step.Node)
		if first == nil && err == nil {
			first = &beat
		}
		if err != nil || beat == *first {
			return "the kubelet to reach the API", err
		}
		if node.Kubelet != step.Version {
			return fmt.Sprintf("the kubelet to report %s, not %s", step.Version, node.Kubelet), nil
		}
		return kubeletPending(node, step.Version), nil
	})
	if err != nil || !step.ControlPlane {
		return err
	}
	// The next drain needs a quorum. If this server stays down, it may be what the rollback is for.
	const serverPatience = 2 * time.Minute
	return r.waitAtMost(ctx, step, serverPatience, func() (string, error) { return r.serversPending(ctx, isHost(step.Host)), nil })
}

// rollingBack refuses to upgrade a cluster that is part of the way back, as the journal or the hosts show.
func (s *Session) rollingBack() error {
	story := s.journaled()
	if (story == nil || story.Rollback == nil) && !slices.ContainsFunc(s.knownHosts(), (*cluster.Host).RollingBack) {
		return nil
	}
	return &cluster.Problem{Outcome: cluster.Refused, What: "a rollback of this cluster is unfinished", Fix: "finish it with `kubehop rollback`; an upgrade can follow"}
}
