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

// rollback is the procedure that returns to a backup. The order of its steps is in internal/plan/rollback.go.
type rollback struct {
	*run
	// agreed is what the operator has consented to.
	agreed cluster.Terms
}

func (s *Session) newRollback(current cluster.Run, inJournal bool) *rollback {
	return newRun(s, current, inJournal, func(r *run) *rollback { return &rollback{run: r, agreed: s.journal.Terms()} })
}

// RollBack carries out a preview that the operator has accepted.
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
		return cluster.Summary{}, cluster.RefusalUnchanged("the cluster has changed since the preview", "run `kubehop rollback` again")
	}
	current := s.draft(cluster.Target{}, []cluster.Hop{preview.Plan.Hop}, now.Options)
	current.ClusterName, current.Rollback, current.Restores = preview.ClusterName, &preview.Backup, preview.Restores
	if last := s.journal.Run(); last != nil {
		current.Applied, current.Written = last.Applied, last.Written
	}
	for _, host := range s.found.Known() {
		if isLeftAlone(host, current.Options) {
			current.Skipped = append(current.Skipped, host.Name)
		}
	}
	r := s.newRollback(current, false)
	if err := r.agree(preview); err != nil {
		return cluster.Summary{}, err
	}
	return r.takeHops(ctx)
}

// attempt journals the rollback only once everything is at hand, so that one which is refused leaves the upgrade as it
// was, to be resumed.
func (r *rollback) attempt(ctx context.Context, hop cluster.Hop) error {
	if _, err := r.awaitIdleHosts(ctx); err != nil {
		if problem, ok := errors.AsType[*cluster.Problem](err); ok && errors.Is(err, cluster.ErrLost) {
			problem.Fix += "; " + withoutAHost
		}
		return err
	}
	back, err := r.rollbackInput(ctx, hop)
	if err != nil {
		return err
	}
	defer os.Remove(back.Snapshot) // the next attempt makes it again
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
	r.uninterruptible.Store(anyStopped(back.Facts.Hosts) && slices.ContainsFunc(preview.Plan.Phases, isOutage))

	phases := preview.Plan.Phases
	if len(phases) > 0 && phases[0].Has(isKind(cluster.StepDeliver, cluster.StepStage)) {
		if err := r.prepareRollback(ctx, back, phases[0]); err != nil {
			return err
		}
		phases = phases[1:]
	}
	if err := r.commit(nil); err != nil {
		return err
	}
	if err := errors.Join(r.note(journal.Record{Type: journal.Planned, Plan: &preview.Plan}), r.liftOldTaints(ctx)); err != nil {
		return err
	}
	for len(phases) > 0 && err == nil {
		next := 1
		switch {
		case phases[0].Outage:
			next = slices.IndexFunc(phases, func(phase cluster.Phase) bool { return !phase.Outage })
			err = r.runOutage(ctx, back, phases[:next])
		case phases[0].Has(isKind(cluster.StepBackup)): // the drains have taken time, and this is the last moment to say no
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

func (r *rollback) actions() map[cluster.StepKind]action {
	return map[cluster.StepKind]action{
		cluster.StepCgroupBack:     {never, r.runJob}, // of edits that no boot has read
		cluster.StepRestorePrepare: {r.jobSucceeded, r.runJob},
		cluster.StepRestoreKubelet: {r.restored, r.runJob},
		cluster.StepKubeletHealth:  {never, r.awaitOldKubelet},
		cluster.StepBackup:         {never, r.backUpPresent},
		cluster.StepRestoreStop:    {r.restored, r.runJob},
		cluster.StepRestoreData:    {r.restored, r.runJob},
		cluster.StepRestoreStart:   {r.restored, r.runJob},
		cluster.StepRestoreRelease: {never, r.runJob},
	}
}

func (r *rollback) goal(cluster.Step) string {
	return "rollback to " + r.current().Route[0].Kubernetes.String()
}
func (r *rollback) leavesOut(host *cluster.Host) bool { return isLeftAlone(host, r.current().Options) }

// skipsWorkers is false even for a Node that has been deleted, as the snapshot brings it back.
func (r *rollback) skipsWorkers() bool { return false }

// end turns a failure before the rollback was journaled into a refusal.
func (r *rollback) end(ctx context.Context, err error) (decided bool, result error) {
	_ = os.Remove(r.raisedSnapshot()) // a process that was killed may have left it, and it holds every Secret
	problem, explained := errors.AsType[*cluster.Problem](err)
	if !explained || r.inJournal || isStop(err) {
		return false, nil
	}
	if r.Unfinished() == nil && r.rollingBack() == nil { // otherwise the receipts are needed, and that run tidies
		r.tidyHosts(ctx)
	}
	_ = asRefusal(problem) // err may hold more than this one problem
	return true, err
}

func (r *rollback) advise(_ context.Context, summary *cluster.Summary) {
	if summary.Restores && len(summary.Done) > 0 {
		summary.Todo = append(summary.Todo, fmt.Sprintf("What was replaced is kept on the hosts, in /var/backups/kubehop-rollback-%[1]s "+
			"and beside etcd's data as before-rollback-%[1]s. Remove it once all is well.", summary.ID))
	}
}

func isOutage(phase cluster.Phase) bool { return phase.Outage }

// rollbackInput gathers what the rollback's steps depend on.
func (r *rollback) rollbackInput(ctx context.Context, hop cluster.Hop) (back plan.RollbackInput, err error) {
	current := r.current()
	back = plan.RollbackInput{Hop: hop, Options: current.Options, Label: "rollback-" + current.ID}
	hosts, err := r.hostsToRollBack(current.Options)
	if err != nil {
		return back, err
	}
	if current.Rollback.Dir == "" && current.Restores {
		return back, cluster.Refusal("this rollback is being abandoned", "finish that with `kubehop rollback --abandon`").Wrapping(errNeedsConsent)
	}
	if current.Rollback.Dir != "" {
		stored, err := backup.Open(current.Rollback.Dir)
		if err != nil {
			return back, err
		}
		if running, _ := r.latestHop(); stored.Hop.Less(running) {
			return back, cluster.Refusal(fmt.Sprintf("this rollback leads back from %s, and the cluster has gone on to %s", stored.Hop, running),
				"end it with `kubehop rollback --abandon`").Wrapping(errNeedsConsent)
		}
		if back.Saved, err = r.decrypt(ctx, stored, current.Options); err != nil {
			return back, err
		}
	}
	if r.facts, err = r.factsForRollback(ctx, back.Saved, hosts); err != nil {
		return back, err
	}
	if r.inJournal && !r.facts.APIDown {
		err = r.requireSameCluster(current, r.facts.Config.Endpoint)
	}
	back.Facts, back.Snapshot, back.Stopping = r.facts, r.raisedSnapshot(), r.inJournal && r.pastConsent(ctx, hosts)
	return back, err
}

func (r *rollback) planRollback(ctx context.Context, back plan.RollbackInput) (*cluster.Rollback, error) {
	current := r.current()
	if !current.Restores {
		return r.previewUndo(ctx, back, current.Written)
	}
	var stopped []string
	for _, node := range back.Saved.Nodes {
		if r.inJournal && r.journal.Finished(cluster.Step{Kind: cluster.StepRestoreStop, Node: node.Name, Name: back.Label}) {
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
	if problem, ok := errors.AsType[*cluster.Problem](err); ok && r.inJournal {
		problem.Outcome, problem.State = cluster.Failed, r.describeState(ctx)
	}
	return preview, err
}

func (r *rollback) prepareRollback(ctx context.Context, back plan.RollbackInput, phase cluster.Phase) error {
	if phase.Has(func(step cluster.Step) bool { return step.Restore != nil && step.Restore.Snapshot != "" }) {
		if err := r.raise(back.Saved, r.current().Started); err != nil {
			return err
		}
	}
	return r.runBeforeOutage(ctx, back.Hop, phase)
}

// runBeforeOutage has no safe point either, if an earlier process has stopped something already.
func (r *rollback) runBeforeOutage(ctx context.Context, hop cluster.Hop, phase cluster.Phase) error {
	if r.uninterruptible.Load() {
		return firstFailure(r.runWithoutStopping(ctx, hop, phase, nil))
	}
	return r.runPhase(ctx, hop, phase)
}

// raisedSnapshot lies beside the decrypted files of an encrypted backup, which must not rest in clear in the store.
func (r *rollback) raisedSnapshot() string {
	if r.decrypted.plain != nil {
		return filepath.Join(r.decrypted.plain.Dir, "restoring.db")
	}
	return filepath.Join(r.backupDir(), "restoring.db")
}

// raise puts the revision beyond any that a client can have seen since the backup, also after an earlier rollback to it.
// A resumed run works out the same one, as all members must be restored alike.
func (r *rollback) raise(saved *cluster.Saved, started time.Time) error {
	const margin, writesASecond = 1_000_000_000, 10_000
	revision := saved.Revision + margin + writesASecond*max(0, started.Unix()-saved.Taken.Unix())
	err := errors.Join(backup.Verify(saved), os.MkdirAll(filepath.Dir(r.raisedSnapshot()), 0o700))
	if err != nil {
		return err
	}
	return r.config.Etcd.Raise(filepath.Join(saved.Dir, saved.Snapshot.Name), r.raisedSnapshot(), revision)
}

// backUpPresent saves what the restore is about to discard.
func (r *rollback) backUpPresent(ctx context.Context, step cluster.Step) error {
	if r.agreed.LossesUnknown && !r.config.Etcd.Status(ctx).HasQuorum() {
		r.events.about(step, cluster.Warned, "etcd does not answer, so no backup is taken; its data is set aside on each host")
		return nil
	}
	hop := r.current().Route[0]
	return r.takeBackup(ctx, step, backup.Request{From: hop.Release, Hop: hop.From.Kubernetes, BeforeRollback: true})
}

// restored is true once a step that must not be repeated has left its receipt on the node, or its line in the journal.
func (r *rollback) restored(ctx context.Context, step cluster.Step) (bool, error) {
	stopIsUndone := func(host *cluster.Host) bool { return host.Name == step.Host && startedByHand(host) }
	if step.Kind == cluster.StepRestoreStop && slices.ContainsFunc(r.facts.Hosts, stopIsUndone) {
		return false, nil
	}
	if r.inJournal && r.journal.Finished(step) {
		return true, nil
	}
	return r.jobSucceeded(ctx, step)
}

// awaitOldKubelet asks nothing of the node's pods, which a broken control plane may keep from being ready.
func (r *rollback) awaitOldKubelet(ctx context.Context, step cluster.Step) error {
	var first *string
	err := r.awaitStableFor(ctx, step, workerStableFor, func(ctx context.Context, step cluster.Step, node *cluster.Node) (string, error) {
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
	current := s.journaled()
	if (current == nil || current.Rollback == nil) && !slices.ContainsFunc(s.found.Known(), (*cluster.Host).RollingBack) {
		return nil
	}
	fix := "finish it with `kubehop rollback`; an upgrade can follow"
	if !s.etcdTouched() {
		fix = "finish it with `kubehop rollback`, or end it with `kubehop rollback --abandon`; an upgrade can follow"
	}
	return cluster.Refusal("a rollback of this cluster is unfinished", fix)
}
