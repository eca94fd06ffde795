package executor

import (
	"context"
	"errors"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// procedure is what differs between an upgrade, a rollback, a maintenance and a renewal. The lock, the journal, retries and steps are the run's.
type procedure interface {
	// attempt plans a hop from what the cluster shows now, gets consent and runs the steps. It is called again after a
	// failure, and by every resume.
	attempt(ctx context.Context, hop cluster.Hop) error
	// actions returns how the kinds of step that are the procedure's own are carried out.
	actions() map[cluster.StepKind]action
	// goal names, for an error, what a step is part of.
	goal(step cluster.Step) string
	// leavesOut reports whether the run does without a host, and skipsWorkers whether it can begin to do so half-way.
	leavesOut(host *cluster.Host) bool
	skipsWorkers() bool
	// afterFailure is called for an attempt that has failed, before the operator is asked.
	afterFailure(ctx context.Context, hop cluster.Hop, err error)
	// describeState says in one line how far the cluster has come.
	describeState(ctx context.Context) string
	// end is called once, with the run's error. If it decides how the run ends, it returns true and the error to report.
	end(ctx context.Context, err error) (decided bool, result error)
	// advise adds to a summary what the operator must still do.
	advise(ctx context.Context, summary *cluster.Summary)
}

// run is one process's part in a procedure.
type run struct {
	*Session
	actions map[cluster.StepKind]action
	started time.Time
	facts   *cluster.Facts // of the present hop, without the hosts that are left out

	// Until the first confirmation nothing is journaled: draft is the run, and unjournaled holds its records.
	draft       cluster.Run
	inJournal   bool
	unjournaled []journal.Record
	recording   sync.Mutex

	sitting sitting

	asking sync.Mutex
	// questions counts those that the operator has been asked.
	questions atomic.Int64
	// changed is set once this process has begun a step that changes the cluster.
	changed atomic.Bool
	// uninterruptible is set while no stop, pause or question may come between two steps.
	uninterruptible atomic.Bool
	// tainted is set while a node may bear our taint.
	tainted atomic.Bool
	// stale is set after a long wait for the operator. The next safe point then has the hop planned again.
	stale atomic.Bool
	// backupEnded is when this process last finished a backup.
	backupEnded time.Time
	// tookOver is when this process had seen the end of an earlier one's commands. They may have had the API away until then.
	tookOver time.Time
	// takingOver is set while that end is still to be seen. It outlasts a recovery that fails and is retried.
	takingOver bool
	// stayOpen keeps a run from being closed, so that a resume can finish cleaning up.
	stayOpen bool

	replicaHistory replicaHistory
	claims         claims
	restarts       restarts

	// What the gates go by. probes is set while a plan runs.
	turns   turns
	stamps  oldStamps
	raising sync.Mutex
	probes  []*watchedProbe
}

// newRun returns a run, and the procedure that create makes of it.
func newRun[P procedure](s *Session, current cluster.Run, inJournal bool, create func(*run) P) P {
	r := &run{Session: s, draft: current, inJournal: inJournal, started: s.config.Clock.Now()}
	created := create(r)
	s.optionsUsed, s.procedure, r.actions = true, created, r.sharedActions()
	maps.Copy(r.actions, created.actions())
	return created
}

// current returns the run as the journal has it, or its draft.
func (r *run) current() *cluster.Run {
	if r.inJournal {
		return r.journal.Run()
	}
	return &r.draft
}

var (
	errDeclined = errors.New("the hop was declined")
	// errOvertaken says that somebody else has taken the cluster beyond a hop of an old journal.
	errOvertaken = errors.New("the cluster is beyond this hop")
	// errReplan says that the facts behind a plan are too old to go on with.
	errReplan = errors.New("the hop must be planned again")
)

// factsLifetime is how long a confirmation may stand open before its hop is checked again.
const factsLifetime = 5 * time.Minute

func (r *run) takeHops(ctx context.Context) (cluster.Summary, error) {
	return r.execute(ctx, func(ctx context.Context) (err error) {
		for err == nil && len(r.current().Left()) > 0 {
			err = r.hop(ctx, r.current().Left()[0])
		}
		return err
	})
}

// execute does some work under the lock, with the run's log open, and sums it up.
func (r *run) execute(ctx context.Context, work func(context.Context) error) (cluster.Summary, error) {
	ctx, leave := r.lease.guard(ctx)
	defer leave()
	defer r.watchHealth(ctx)()
	defer r.events.closeLog()
	if r.inJournal {
		r.events.openLog(r.config.Store, r.current())
	}

	r.events.emit(cluster.Event{Type: cluster.RunStarted, Run: new(*r.current()), Message: describeRoute(r.current().Left())})
	return r.conclude(ctx, work(ctx))
}

// hop brings the cluster to the next release. A retry is a resume: it starts again from what the cluster shows.
func (r *run) hop(ctx context.Context, hop cluster.Hop) error {
	r.events.enterHop(hop.Kubernetes)
	for {
		err := r.procedure.attempt(ctx, hop)
		if errors.Is(err, errReplan) {
			continue
		}
		if err == nil || r.inJournal && errors.Is(err, errOvertaken) {
			break
		}
		r.procedure.afterFailure(ctx, hop, err)
		if err := r.offerRetry(ctx, err); err != nil {
			return err
		}
	}
	if err := r.note(journal.Record{Type: journal.HopDone}); err != nil {
		return err
	}
	message := "the cluster is at " + hop.Kubernetes.String()
	if hop.IsPass() {
		message = "the maintenance is done"
	} else if hop.Renews {
		message = "the certificates are renewed"
	}
	if r.current().LeavesDistribution(hop) {
		message += "; the distribution's own changes for " + hop.Distribution + " are yours to apply"
	}
	r.events.emit(cluster.Event{Type: cluster.HopDone, Message: message})
	return nil
}

// note appends to the run's journal, or keeps the record until the run has one.
func (r *run) note(record journal.Record) error {
	if r.inJournal {
		return r.record(record)
	}
	r.recording.Lock()
	defer r.recording.Unlock()
	record.Time = r.config.Clock.Now()
	r.unjournaled = append(r.unjournaled, record)
	return nil
}

func (s *Session) record(record journal.Record) error {
	record.Time = s.config.Clock.Now()
	return s.journal.Append(record)
}
