package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
)

const renewEvery = cluster.LockLifetime / 6

// lease is the right to change the cluster: a local file lock, and a record on a majority of the control-plane hosts.
// It is kept over SSH, so that it holds while the API is down, and on the wall clock, as the hosts' records are.
type lease struct {
	hosts  cluster.Hosts
	voters []*cluster.Host
	record cluster.Lock
	unlock func()

	alive   context.Context // ends with the reason when another run takes over
	end     context.CancelCauseFunc
	renewer sync.WaitGroup

	mu      sync.Mutex
	renewed time.Time
}

// lock takes the lease, unless this session has it. What was read before may be stale, and is read again.
func (s *Session) lock(ctx context.Context) error {
	if s.lease != nil {
		return context.Cause(s.lease.alive)
	}
	record := cluster.Lock{Token: rand.Text(), StateDir: s.config.Store.Identity(), User: s.config.User, Host: s.config.Bastion, Started: time.Now()}
	unlock, holder, err := s.config.Store.Lock(s.place, record)
	if err != nil {
		return err
	} else if unlock == nil {
		return lockedBy(holder)
	}
	l := &lease{hosts: s.config.Hosts, record: record, unlock: unlock}
	l.voters = slices.DeleteFunc(s.found.Known(), func(host *cluster.Host) bool { return !host.MayBeControlPlane() })
	l.alive, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	s.journal.Close()
	stale := s.journal
	if err = s.retryCall(ctx, discover.APIPatience, func() error { return l.claim(ctx, true) }); err == nil {
		s.journal, err = s.config.Store.Journal(s.place)
	}
	if err != nil {
		s.journal = stale
		l.release()
		return l.explain(err)
	}
	l.renewer.Go(l.renew)
	s.found.Inspect(ctx, func(host *cluster.Host) bool { return host.Err == nil })
	if err := s.requireOwnJournal(ctx); err != nil {
		l.release()
		return err
	}
	s.lease = l
	return nil
}

func (l *lease) explain(err error) error {
	if _, late := errors.AsType[*timeoutError](err); !late {
		return err
	}
	return cluster.Refusal("the cluster cannot be locked: "+err.Error(), "bring the control planes back, and try again")
}

// claim writes the record on every voter. It succeeds with a majority, and fails for good if another run stands in the way.
func (l *lease) claim(ctx context.Context, takeOver bool) error {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	began := time.Now()
	standing, errs := make([]cluster.Lock, len(l.voters)), make([]error, len(l.voters))
	discover.ForEach(l.voters, func(i int, host *cluster.Host) {
		standing[i], errs[i] = l.hosts.Claim(ctx, host.Name, l.record, takeOver)
	})

	votes, reason := 0, cluster.ErrLost
	var otherRuns []cluster.Lock
	for i, record := range standing {
		switch {
		case errs[i] != nil:
			reason = errs[i]
		case record.Token == l.record.Token:
			votes++
		default:
			otherRuns = append(otherRuns, record)
		}
	}
	switch {
	case 2*votes > len(l.voters):
		l.mu.Lock()
		defer l.mu.Unlock()
		l.renewed = began
		return nil
	case len(otherRuns) > 0 && (takeOver || 2*len(otherRuns) >= len(l.voters)):
		return lockedBy(otherRuns[0])
	}
	return cluster.Lost(fmt.Errorf("a majority of the control planes, for the lock: %s", cluster.Reason(reason)))
}

func (l *lease) renew() {
	for (cluster.WallClock{}).Sleep(l.alive, renewEvery) == nil {
		if problem, taken := errors.AsType[*cluster.Problem](l.claim(l.alive, false)); taken {
			problem.What = "this run has lost the lock, and has stopped: " + problem.What
			l.end(problem)
		}
	}
}

// guard returns a context that ends when the lease is lost.
func (l *lease) guard(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(l.alive, func() { cancel(context.Cause(l.alive)) })
	return ctx, func() { stop(); cancel(nil) }
}

// holdingLock lets an action begin only while the records cannot have expired, as they may after a long outage.
func (r *run) holdingLock(ctx context.Context, step cluster.Step) error {
	return r.retry(ctx, step, reconnectLimit, func() error {
		r.lease.mu.Lock()
		age := time.Now().Round(0).Sub(r.lease.renewed) // by the wall clock, which goes on while the bastion sleeps
		r.lease.mu.Unlock()
		if age < cluster.LockLifetime/2 {
			return nil
		}
		err := r.lease.claim(ctx, false)
		if cluster.OutcomeOf(err) == cluster.Locked {
			r.lease.end(err)
			<-ctx.Done()
		}
		return err
	})
}

func (l *lease) release() {
	l.end(nil)
	l.renewer.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.alive), 5*time.Second)
	defer cancel()
	discover.ForEach(l.voters, func(_ int, host *cluster.Host) {
		_ = l.hosts.Release(ctx, host.Name, l.record) // a record that stays expires by itself
	})
	l.unlock()
}

func lockedBy(holder cluster.Lock) error {
	return &cluster.Problem{
		Outcome: cluster.Locked,
		What: cluster.Printable(fmt.Sprintf("another run is upgrading this cluster: %s on %s, since %s",
			holder.User, holder.Host, holder.Started.Local().Format("2006-01-02 15:04:05 MST"))),
		Fix: fmt.Sprintf("wait for it to end; if it has died, its lock expires within %.0f seconds", cluster.LockLifetime.Seconds()),
	}
}
