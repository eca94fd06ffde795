package executor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// backedUp wants a backup for this hop that is still there, and was not taken before a long pause. A hop that has not
// begun wants a recent one even so: retries can keep a run from ever pausing.
func (r *run) backedUp(_ context.Context, step cluster.Step) (bool, error) {
	current := r.current()
	return slices.ContainsFunc(backupsOfHop(current), func(taken cluster.Backup) bool {
		old := r.config.Clock.Now().Sub(taken.Taken) > journal.LongPause && !r.midHop(step.Version)
		if step.Name != cluster.BackupBeforeAddons { // the hop's own backup holds the add-ons as the moves before it leave them
			old = old || taken.MidHop && !r.midHop(step.Version) || slices.ContainsFunc(r.journal.MovesSince(taken.Dir), cluster.AddonMove.PrecedesBackup)
		}
		return !old && !taken.Taken.Before(current.ResumedAt) && backup.Exists(taken)
	}), nil
}

func (r *run) backUp(ctx context.Context, step cluster.Step) error {
	halfMoved := step.Name == cluster.BackupBeforeAddons && len(r.begunMoves()) > 0 && len(backupsOfHop(r.current())) > 0
	return r.takeBackup(ctx, step, backup.Request{From: r.current().Left()[0].From, Hop: step.Version, MidHop: halfMoved || r.midHop(step.Version)})
}

// backupLead is how long before the end of the downloads a backup beside them may have ended. A rollback loses all since.
const backupLead = 5 * time.Minute

// refreshBackup takes the backup again if the downloads beside it have taken much longer.
func (r *run) refreshBackup(ctx context.Context, group cluster.PhaseGroup) error {
	if len(group.Beside) == 0 || !group.Beside[0].Has(isKind(cluster.StepBackup)) {
		return nil
	}
	step := group.Beside[0].Tasks[0].Steps[0]
	// One of an earlier process has no known end, and counts as old.
	if len(backupsOfHop(r.current())) == 0 || r.midHop(step.Version) || r.config.Clock.Now().Sub(r.backupEnded) <= backupLead {
		return nil
	}
	step.Title = "back up again, now that the downloads are done"
	return r.perform(ctx, step, r.backUp)
}

// takeBackup takes and journals a backup with the run's facts and options. The request only says which kind it is.
func (r *run) takeBackup(ctx context.Context, step cluster.Step, request backup.Request) error {
	request.Hosts, request.Etcd, request.Facts, request.Options = r.config.Hosts, r.config.Etcd, r.facts, r.current().Options
	request.Dir, request.Volatile, request.Simulated = r.backupDir(), r.config.Store.Volatile, r.config.Simulated
	var taken cluster.Backup
	err := r.retry(ctx, step, healthLimit, func() (err error) {
		request.Time = r.config.Clock.Now()
		taken, err = backup.Take(ctx, request)
		return err
	})
	switch {
	case err == nil:
	case ctx.Err() != nil, errors.Is(err, backup.ErrNeedsEncryption):
		return err
	case r.accepts(cluster.FindingNoBackup, ""):
		r.events.about(step, cluster.Warned, fmt.Sprintf("going on with no backup, as %s was accepted: %s", cluster.FindingNoBackup, err))
		return nil
	default:
		places := request.Dir
		if len(request.Options.Recipients()) > 0 {
			places += " and " + os.TempDir() + " ($TMPDIR),"
		}
		return &cluster.Problem{
			What: "no backup could be taken, so the run does not go on: " + err.Error(), Err: err,
			Fix: fmt.Sprintf("check the free space in %s and that etcd is healthy; to go on with no backup, add --ignore %s",
				places, cluster.FindingNoBackup),
		}
	}
	if err := r.note(journal.Record{Type: journal.BackedUp, Backup: &taken}); err != nil {
		return err
	}
	r.backupEnded = r.config.Clock.Now()
	care := "it holds every Secret of the cluster"
	if taken.Encrypted {
		care = "it is encrypted, and a rollback needs a recipient's private key"
	}
	r.events.about(step, cluster.Noted, "the backup is in "+taken.Dir+"; "+care)
	return nil
}

// midHop reports whether the hop has moved anything: a node, a member of etcd, or an add-on since its first backup.
func (r *run) midHop(version cluster.Version) bool {
	current := r.current()
	return current.Left()[0].Finishing || r.underWay() == version || current.Applied && len(backupsOfHop(current)) > 0 || r.etcdBegun(version)
}

// etcdBegun reports whether a member has been restarted for this hop, which happens before kubeadm begins it.
func (r *run) etcdBegun(version cluster.Version) bool {
	return slices.ContainsFunc(r.facts.Hosts, func(host *cluster.Host) bool { return host.Job(version, cluster.StepEtcd) != cluster.JobAbsent })
}

// backupsOfHop returns those of the run's present hop. A distribution's step has the Kubernetes of the hop before.
func backupsOfHop(current *cluster.Run) []cluster.Backup {
	hop := current.Left()[0]
	return slices.DeleteFunc(slices.Clone(current.Backups), func(taken cluster.Backup) bool { return taken.Hop != hop.Kubernetes || taken.From != hop.From })
}
