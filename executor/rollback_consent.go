package executor

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/plan"
)

// agree records that the operator has consented to a rollback as it was shown.
func (r *rollback) agree(shown *cluster.Rollback) error {
	terms := shown.Terms(r.config.Clock.Now())
	r.agreed = terms
	return r.note(journal.Record{Type: journal.Agreed, Operator: r.operator(), Unattended: r.config.Ask == nil, Terms: &terms})
}

// pastConsent reports whether the control plane has been stopped, so that nothing can have been written since the last
// list of losses. A part of it that was left running may have been in use.
func (r *rollback) pastConsent(ctx context.Context, hosts []*cluster.Host) bool {
	running := func(host *cluster.Host) bool { return host.ControlPlane() && !host.HasJob(cluster.StepRestoreStop) }
	switch {
	case slices.ContainsFunc(hosts, startedByHand):
		return false
	case r.etcdTouched():
		return true
	case !anyStopped(hosts), r.isLongAgo(r.agreed.Given) && slices.ContainsFunc(hosts, running):
		return false
	}
	return !r.config.Etcd.Status(ctx).HasQuorum()
}

// startedByHand reports whether a host runs on its unrestored data, although the rollback has stopped it.
func startedByHand(host *cluster.Host) bool {
	succeeded := func(kind cluster.StepKind) bool {
		return slices.ContainsFunc(host.Jobs, func(job cluster.Job) bool { return job.Kind == kind && job.State == cluster.JobSucceeded })
	}
	return succeeded(cluster.StepRestoreStop) && !succeeded(cluster.StepRestoreData) && len(host.KubeletArgs) > 0
}

// confirmRollback asks again if the rollback has grown since it was confirmed, or if that was long ago.
func (r *rollback) confirmRollback(ctx context.Context, preview *cluster.Rollback) error {
	now := r.config.Clock.Now()
	added := preview.Terms(now).Beyond(r.agreed)
	reason := added.Additions()
	switch {
	case !preview.Restores, reason == "" && !r.isLongAgo(r.agreed.Given):
		return nil
	case r.agreed.Given.IsZero():
		reason = "the journal does not say what was confirmed"
	case reason == "":
		reason = "it was confirmed " + humanize.RelTime(r.agreed.Given, now, "ago", "from now")
	}
	if r.config.Ask == nil {
		if err := r.refuseUnattended(added, reason); err != nil {
			return err
		}
		r.events.warn("going on, as --accept-data-loss was given: " + reason)
		return r.agree(preview)
	}
	preview.ClusterName, preview.Backup = r.current().ClusterName, *r.current().Rollback
	answer, err := r.ask(ctx, cluster.RollbackQuestion{Rollback: preview, Reason: reason}, cluster.No)
	if err != nil {
		return err
	}
	if answer.Choice != cluster.Yes {
		return errStopped
	}
	if err := r.agree(preview); err != nil || r.config.Clock.Now().Sub(now) <= factsLifetime {
		return err
	}
	return errReplan
}

// refuseUnattended lets --accept-data-loss cover new losses, but not kubelets that are stopped in place of a drain.
func (r *rollback) refuseUnattended(added cluster.Terms, reason string) error {
	problem := &cluster.Problem{Outcome: cluster.Refused, What: "the rollback needs to be confirmed again: " + reason, Err: errNeedsConsent}
	switch unaccepted := func(node string) bool { return !r.accepts(cluster.FindingNoDrain, node) }; {
	case slices.ContainsFunc(added.Stopped, unaccepted):
		problem.Fix = "run it again once the API answers and these nodes are Ready; or accept that with --ignore " + cluster.FindingNoDrain
	case !r.config.AcceptDataLoss:
		problem.Fix = "look at it with `kubehop rollback --dry-run`, and go on with --accept-data-loss"
	default:
		return nil
	}
	if r.inJournal && !r.etcdTouched() {
		problem.Fix += "; or end it with `kubehop rollback --abandon`"
	}
	return problem
}

// confirmOutage lists the losses once more, just before anything is stopped.
func (r *rollback) confirmOutage(ctx context.Context, back plan.RollbackInput, preview *cluster.Rollback) error {
	if !r.uninterruptible.Load() {
		if err := r.safePoint(ctx); err != nil {
			return err
		}
	}
	if back.Facts.APIDown && !anyStopped(back.Facts.Hosts) {
		limited, cancel := context.WithTimeout(ctx, discover.APIPatience)
		defer cancel()
		if _, err := r.config.API.Objects(limited); err == nil {
			return errReplan // the nodes can be drained after all
		}
	}
	if err := r.listLosses(ctx, back, preview); err != nil {
		return err
	}
	return r.confirmRollback(ctx, preview)
}
