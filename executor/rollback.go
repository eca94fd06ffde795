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
	_ = s.restoreHidden(ctx) // the rollback itself brings it back too, but it may be refused or take long
	// The lock has read everything anew, and another run may have come and gone since the preview.
	now, err := s.PreviewRollback(ctx, preview.Backup.Dir)
	if err != nil {
		return cluster.Summary{}, err
	}
	if now.Restores != preview.Restores || now.Plan.Hop.From != preview.Plan.Hop.From {
		return cluster.Summary{}, &cluster.Problem{Outcome: cluster.Refused, What: "the cluster has changed since the preview", Fix: "run `kubehop rollback` again"}
	}
	story := s.draft(cluster.Target{}, []cluster.Hop{preview.Plan.Hop}, now.Options)
	story.ClusterName, story.Rollback, story.Restores = preview.ClusterName, &preview.Backup, preview.Restores
	if last := s.journal.Run(); last != nil {
		story.Applied, story.Written = last.Applied, last.Written
	}
	for _, host := range s.knownHosts() {
		if isLeftAlone(host, story.Options) {
			story.Skipped = append(story.Skipped, host.Name)
		}
	}
	r := s.newRun(story, false)
	if err := r.agree(preview); err != nil {
		return cluster.Summary{}, err
	}
	return r.takeHops(ctx)
}

// attemptRollback is attempt for a run that goes back. It becomes the cluster's latest run only once everything is at
// hand, so that a rollback which is refused leaves the upgrade as it was, to be resumed.
func (r *run) attemptRollback(ctx context.Context, hop cluster.Hop) error {
	if _, err := r.awaitIdleHosts(ctx); err != nil {
		if problem, ok := errors.AsType[*cluster.Problem](err); ok && errors.Is(err, cluster.ErrLost) {
			problem.Fix += "; " + withoutAHost
		}
		return err
	}
	back, err := r.returnOf(ctx, hop)
	if err != nil {
		return err
	}
	preview, err := r.planRollback(ctx, back)
	if err != nil {
		return err
	}
	if !back.Stopping {
		if err := r.confirmRollback(ctx, preview); err != nil {
			return err
		}
	}
	r.events.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &preview.Plan, Message: hop.Reason})
	r.events.emit(cluster.Event{Type: cluster.HopStarted, Message: fmt.Sprintf("%s back to %s", hop.From, hop.Release)})
	r.inOutage.Store(anyStopped(back.Facts.Hosts) && slices.ContainsFunc(preview.Plan.Phases, isOutage))

	phases := preview.Plan.Phases
	if len(phases) > 0 && has(phases[0], isKind(cluster.StepDeliver, cluster.StepStage)) {
		if err := r.prepareRollback(ctx, back, phases[0]); err != nil {
			return err
		}
		phases = phases[1:]
	}
	if err := r.commit(nil); err != nil {
		return err
	}
	if err := errors.Join(r.note(journal.Record{Type: journal.Planned, Plan: &preview.Plan}), r.liftOldSteering(ctx)); err != nil {
		return err
	}
	for len(phases) > 0 && err == nil {
		next := 1
		switch {
		case phases[0].Outage:
			next = slices.IndexFunc(phases, func(phase cluster.Phase) bool { return !phase.Outage })
			err = r.runOutage(ctx, back, phases[:next])
		case has(phases[0], isKind(cluster.StepBackup)): // the drains have taken time, and this is the last moment to say no
			if err = r.confirmOutage(ctx, back, preview); err == nil {
				err = r.runBeforeOutage(ctx, hop, phases[0])
			}
		default:
			err = r.runPhase(ctx, hop, phases[0])
		}
		phases = phases[next:]
	}
	return err
}

func isOutage(phase cluster.Phase) bool { return phase.Outage }

// returnOf gathers what the rollback's steps depend on.
func (r *run) returnOf(ctx context.Context, hop cluster.Hop) (back plan.Return, err error) {
	story := r.story()
	back = plan.Return{Hop: hop, Options: story.Options, Label: "rollback-" + story.ID}
	hosts, err := r.hostsToRollBack(story.Options)
	if err != nil {
		return back, err
	}
	if story.Rollback.Dir == "" && story.Restores {
		return back, &cluster.Problem{
			Outcome: cluster.Refused, What: "this rollback is being abandoned", Fix: "finish that with `kubehop rollback --abandon`", Err: errNeedsConsent,
		}
	}
	if story.Rollback.Dir != "" {
		stored, err := backup.Open(story.Rollback.Dir)
		if err != nil {
			return back, err
		}
		if running, _ := r.latestHop(); stored.Hop.Less(running) {
			return back, &cluster.Problem{
				Outcome: cluster.Refused, Fix: "end it with `kubehop rollback --abandon`", Err: errNeedsConsent,
				What: fmt.Sprintf("this rollback leads back from %s, and the cluster has gone on to %s", stored.Hop, running),
			}
		}
		if back.Saved, err = r.decrypt(ctx, stored, story.Options); err != nil {
			return back, err
		}
	}
	if r.facts, err = r.factsForRollback(ctx, back.Saved, hosts); err != nil {
		return back, err
	}
	if r.written && !r.facts.APIDown {
		err = r.requireSameCluster(story, r.facts.Config.Endpoint)
	}
	back.Facts, back.Snapshot, back.Stopping = r.facts, r.raisedSnapshot(), r.written && r.pastConsent(ctx, hosts)
	return back, err
}

func (r *run) planRollback(ctx context.Context, back plan.Return) (*cluster.Rollback, error) {
	story := r.story()
	if !story.Restores {
		return r.previewUndo(ctx, back, story.Written)
	}
	var stopped []string
	for _, node := range back.Saved.Nodes {
		if r.written && r.journal.Finished(cluster.Step{Kind: cluster.StepRestoreStop, Node: node.Name, Name: back.Label}) {
			stopped = append(stopped, node.Name)
		}
	}
	// A host that this rollback stopped has been tidied, by it or by the backup's page on restoring by hand. To begin
	// again would lose what has been written since.
	if slices.ContainsFunc(r.facts.Machines(), func(node *cluster.Node) bool {
		return slices.Contains(stopped, node.Name) && !node.Host.HasJob(cluster.StepRestoreStop)
	}) {
		return &cluster.Rollback{Plan: plan.EndOfRollback(back)}, nil
	}
	preview, err := r.previewRestore(ctx, back, stopped)
	if problem, ok := errors.AsType[*cluster.Problem](err); ok && r.written {
		problem.Outcome, problem.State = cluster.Failed, r.describeState(ctx)
	}
	return preview, err
}

func (r *run) prepareRollback(ctx context.Context, back plan.Return, phase cluster.Phase) error {
	if has(phase, func(step cluster.Step) bool { return step.Restore != nil && step.Restore.Snapshot != "" }) {
		if err := r.raise(back.Saved, r.story().Started); err != nil {
			return err
		}
	}
	return r.runBeforeOutage(ctx, back.Hop, phase)
}

// runBeforeOutage has no safe point either, if an earlier process has stopped something already.
func (r *run) runBeforeOutage(ctx context.Context, hop cluster.Hop, phase cluster.Phase) error {
	if r.inOutage.Load() {
		return firstFailure(r.runWithoutStopping(ctx, hop, phase, nil))
	}
	return r.runPhase(ctx, hop, phase)
}

// raisedSnapshot lies beside the decrypted files of an encrypted backup, which must not rest in clear in the store.
func (r *run) raisedSnapshot() string {
	if r.decrypted.plain != nil {
		return filepath.Join(r.decrypted.plain.Dir, "restoring.db")
	}
	return filepath.Join(r.backupDir(), "restoring.db")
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

// backUpPresent saves what the restore is about to discard.
func (r *run) backUpPresent(ctx context.Context, step cluster.Step) error {
	if r.agreed.LossesUnknown && !r.config.Etcd.Status(ctx).HasQuorum() {
		r.events.about(step, cluster.Warned, "etcd does not answer, so no backup is taken; its data is set aside on each host")
		return nil
	}
	hop := r.story().Route[0]
	return r.takeBackup(ctx, step, backup.Request{From: hop.Release, Hop: hop.From.Kubernetes, BeforeRollback: true})
}

// restored is true once a step that must not be repeated has left its receipt on the node, or its line in the journal.
func (r *run) restored(ctx context.Context, step cluster.Step) (bool, error) {
	stopIsUndone := func(host *cluster.Host) bool { return host.Name == step.Host && startedByHand(host) }
	if step.Kind == cluster.StepRestoreStop && slices.ContainsFunc(r.facts.Hosts, stopIsUndone) {
		return false, nil
	}
	if r.written && r.journal.Finished(step) {
		return true, nil
	}
	return r.jobSucceeded(ctx, step)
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
	fix := "finish it with `kubehop rollback`; an upgrade can follow"
	if !s.etcdTouched() {
		fix = "finish it with `kubehop rollback`, or end it with `kubehop rollback --abandon`; an upgrade can follow"
	}
	return &cluster.Problem{Outcome: cluster.Refused, What: "a rollback of this cluster is unfinished", Fix: fix}
}
