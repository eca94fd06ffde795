package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	// reconnectLimit outlasts a server's reboot, and the only API server's restart.
	reconnectLimit = 10 * time.Minute
	healthLimit    = 5 * time.Minute
	workloadLimit  = 10 * time.Minute
	// idleTick is how often a watched wait looks while nothing changes. A budget lifts with no change on the node.
	idleTick = 3 * time.Second
	// longestLook is the most that one answered look and its pause count towards a limit. If they took longer, this process was
	// held up, and what needs several looks, such as a drain or a stable period, has not had its time.
	longestLook = time.Minute
)

// timeoutError is a wait that ran out. It keeps what was seen last.
type timeoutError struct {
	limit   time.Duration
	pending string
	cause   error
}

func (e *timeoutError) Error() string {
	return fmt.Sprintf("waited %s for %s", e.limit, e.pending)
}

func (e *timeoutError) Unwrap() error { return e.cause }

// notReadyError is the answer of a look that waits for something which --ignore can give up.
type notReadyError struct{ what, name string }

func (e *notReadyError) waiver() string { return cluster.FindingNotReady + ":" + e.name }
func (e *notReadyError) Error() string  { return fmt.Sprintf("%s (%s)", e.what, e.waiver()) }

// look says what a wait is still waiting for, if anything.
type look func() (pending string, err error)

// wait looks every second until nothing is pending, and shows what is.
func (s *Session) wait(ctx context.Context, step cluster.Step, limit time.Duration, check look) error {
	return s.waitWith(ctx, step, limit, check, func(time.Time) error { return s.config.Clock.Sleep(ctx, time.Second) })
}

// watch is wait for what the API announces: it looks when the node or its pods change, or any if no node is named, and
// otherwise once a tick.
func (s *Session) watch(ctx context.Context, step cluster.Step, node string, tick, limit time.Duration, check look) error {
	return s.waitWith(ctx, step, limit, check, func(looked time.Time) error { return s.config.API.AwaitChange(ctx, node, looked, tick) })
}

// waitWith waits a lost connection out too, with backoff.
func (s *Session) waitWith(ctx context.Context, step cluster.Step, limit time.Duration, check look, rest func(looked time.Time) error) error {
	clock := s.config.Clock
	deadline, interval, shown := clock.Now().Add(limit), time.Second, ""
	for {
		looked := clock.Now()
		pending, err := check()
		lost := errors.Is(err, cluster.ErrLost)
		notReady, _ := errors.AsType[*notReadyError](err)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case lost && s.vanished(ctx, step):
			return cluster.ErrGone
		case lost:
			pending, interval = "an answer: "+cluster.Reason(err), min(interval*3/2, 5*time.Second)
		case notReady != nil:
			pending, interval = notReady.Error(), time.Second
		case err != nil || pending == "":
			if shown != "" && err == nil {
				s.events.about(step, cluster.StepWaiting, "")
			}
			return err
		default:
			interval = time.Second
		}
		if !looked.Before(deadline) {
			return &timeoutError{limit, pending, err}
		}
		if pending != shown {
			s.events.about(step, cluster.StepWaiting, pending)
			shown = pending
		}
		if lost {
			err = clock.Sleep(ctx, interval)
		} else {
			err = rest(looked)
			deadline = deadline.Add(s.heldUpSince(looked))
		}
		if err != nil {
			return err
		}
	}
}

// heldUpSince returns the time that a wait gets back. It gets none once the maintenance window has ended.
func (s *Session) heldUpSince(looked time.Time) time.Duration {
	now := s.config.Clock.Now()
	if !s.config.StopBy.IsZero() && now.After(s.config.StopBy) {
		return 0
	}
	return max(0, now.Sub(looked)-longestLook)
}

// retry repeats a call while its connection is lost. The call must be safe to repeat.
func (s *Session) retry(ctx context.Context, step cluster.Step, limit time.Duration, call func() error) error {
	return s.wait(ctx, step, limit, func() (string, error) { return "", call() })
}

// retryCall is retry for a call that belongs to no step.
func (s *Session) retryCall(ctx context.Context, limit time.Duration, call func() error) error {
	return s.retry(ctx, cluster.Step{}, limit, call)
}

// callAtTheEnd is retryCall for a run that has stopped or failed. It outlasts an API server's restart, and keeps the
// operator waiting no longer than that.
func (s *Session) callAtTheEnd(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	return s.retryCall(ctx, 15*time.Second, func() error { return call(ctx) })
}

// waitAtMost is wait for something that the step can do without: the limit ends it with no error.
func (s *Session) waitAtMost(ctx context.Context, step cluster.Step, limit time.Duration, check look) error {
	err := s.wait(ctx, step, limit, check)
	if _, late := errors.AsType[*timeoutError](err); late {
		return nil
	}
	return err
}
