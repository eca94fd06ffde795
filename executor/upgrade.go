package executor

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// run is one process's part in an upgrade. The order of a hop's steps is in internal/plan/hop.go.
type run struct {
	*Session
	// draft is the story until the first confirmation, when the journal takes it over.
	draft   cluster.Run
	written bool
	// prepared is what a rollback has done before the journal takes it over.
	prepared  []journal.Record
	preparing sync.Mutex
	started   time.Time
	// agreed is what the operator has consented to, if the run is a rollback.
	agreed cluster.Terms
	// inOutage is set while a rollback holds kubelets or the control plane down.
	inOutage atomic.Bool
	// asked is set once this process has had a hop confirmed, and changed once it has begun a step that lasts.
	asked   bool
	changed atomic.Bool
	facts   *cluster.Facts // of the present hop, without skipped workers
	asking  sync.Mutex
	// onward is set where this run only finishes a hop, and another goes on to a later minor at once.
	onward bool
	// steering is set while a node may bear our taint.
	steering  atomic.Bool
	pace      pace
	sightings sightings
	claims    claims
}

func (s *Session) newRun(story cluster.Run, written bool) *run {
	s.optionsUsed, s.goingBack = true, story.Rollback != nil
	return &run{Session: s, draft: story, written: written, started: s.config.Clock.Now()}
}

func (r *run) story() *cluster.Run {
	if r.written {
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

// takeHops runs what is left of the route.
func (r *run) takeHops(ctx context.Context) (cluster.Summary, error) {
	return r.execute(ctx, func(ctx context.Context) (err error) {
		for err == nil && len(r.story().Left()) > 0 {
			err = r.hop(ctx, r.story().Left()[0])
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
	if r.written {
		r.events.openLog(r.config.Store, r.story())
	}

	r.events.emit(cluster.Event{Type: cluster.RunStarted, Run: new(*r.story()), Message: describeRoute(r.story().Left())})
	return r.conclude(ctx, work(ctx))
}

// hop brings the cluster to the next release. A retry is a resume: it starts again from what the cluster shows.
func (r *run) hop(ctx context.Context, hop cluster.Hop) error {
	r.events.enterHop(hop.Kubernetes)
	var confirmed confirmation
	for {
		err := r.attempt(ctx, hop, &confirmed)
		if errors.Is(err, errReplan) {
			continue
		}
		if err == nil || r.written && errors.Is(err, errOvertaken) {
			break
		}
		r.afterFailure(ctx, hop, err)
		if err := r.offerRetry(ctx, err); err != nil {
			return err
		}
	}
	if err := r.note(journal.Record{Type: journal.HopDone}); err != nil {
		return err
	}
	message := "the cluster is at " + hop.Kubernetes.String()
	if r.story().LeavesDistribution(hop) {
		message += "; the distribution's own changes for " + hop.Distribution + " are yours to apply"
	}
	r.events.emit(cluster.Event{Type: cluster.HopDone, Message: message})
	return nil
}

// factsLifetime is how long a confirmation may stand open before its hop is checked again.
const factsLifetime = 5 * time.Minute

func (r *run) attempt(ctx context.Context, hop cluster.Hop, confirmed *confirmation) error {
	if r.story().Rollback != nil {
		return r.attemptRollback(ctx, hop)
	}
	if err := r.safePoint(ctx); err != nil {
		return err
	}
	if err := r.recoverHosts(ctx); err != nil {
		return err
	}
	plan, findings, err := r.checkAndPlan(ctx, hop)
	if err != nil {
		return err
	}
	r.events.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &plan, Message: hop.Reason})
	if !r.covers(*confirmed, plan, findings) {
		if err := cmp.Or(r.hopFits(plan), r.refuseNewLosses(findings)); err != nil {
			return err
		}
		if err := r.confirmHop(ctx, plan, findings); err != nil {
			return err
		}
		*confirmed = confirmation{r.config.Clock.Now(), r.consequences(plan, findings)}
		if r.config.Clock.Now().Sub(r.facts.Time) > factsLifetime && r.config.Ask != nil {
			return errReplan
		}
	}
	checked := len(cluster.BlockersUpTo(findings, hop.Kubernetes)) == 0
	if err := r.note(journal.Record{Type: journal.Planned, Plan: &plan, Checked: checked}); err != nil {
		return err
	}
	return r.runPlan(ctx, plan)
}

func (r *run) runPlan(ctx context.Context, plan cluster.HopPlan) (err error) {
	if err := r.liftOldSteering(ctx); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, r.unsteer(ctx)) }()
	ahead := plan.Ahead
	for _, phase := range plan.Phases {
		// While kubeadm waits for static pods, the nodes have nothing else to do.
		if len(ahead.Tasks) > 0 && has(phase, func(step cluster.Step) bool { return step.Kind.RunsKubeadm() }) {
			defer r.stageAhead(ctx, ahead)()
			ahead = cluster.Phase{}
		}
		if err := r.runPhase(ctx, plan.Hop, phase); err != nil {
			return err
		}
	}
	return nil
}

// note appends to the run's journal. Before the first confirmation there is none, and only a rollback has anything to keep.
func (r *run) note(record journal.Record) error {
	if r.written {
		return r.record(record)
	}
	if r.goingBack {
		r.preparing.Lock()
		defer r.preparing.Unlock()
		record.Time = r.config.Clock.Now()
		r.prepared = append(r.prepared, record)
	}
	return nil
}

func (s *Session) record(record journal.Record) error {
	record.Time = s.config.Clock.Now()
	return s.journal.Append(record)
}
