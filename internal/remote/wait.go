package remote

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

var errSilent = errors.New("no answer")

// pausableTimeout ends a context with errSilent when a host takes too long. Time spent on the operator does not count.
type pausableTimeout struct {
	timer  *time.Timer
	limit  time.Duration
	cancel context.CancelCauseFunc
}

func watch(ctx context.Context, limit time.Duration) (context.Context, *pausableTimeout) {
	ctx, cancel := context.WithCancelCause(ctx)
	return ctx, &pausableTimeout{time.AfterFunc(limit, func() { cancel(errSilent) }), limit, cancel}
}

func (w *pausableTimeout) pause() (resume func()) {
	w.timer.Stop()
	return func() { w.timer.Reset(w.limit) }
}

func (w *pausableTimeout) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

func sleep(ctx context.Context, pause time.Duration) error {
	return cluster.WallClock{}.Sleep(ctx, pause)
}

// backoff doubles with each failure, up to 16 times the first pause. Jitter keeps hosts from returning in step.
func backoff(first time.Duration, failures int) time.Duration {
	pause := first << min(failures, 4)
	return pause/2 + rand.N(pause/2+1)
}

// detach waits for a call that cannot be interrupted. If ctx ends first, discard gets the late result.
func detach[T any](ctx context.Context, call func() (T, error), discard func(T)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result)
	go func() {
		value, err := call()
		select {
		case done <- result{value, err}:
		case <-ctx.Done():
			if err == nil {
				discard(value)
			}
		}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		var none T
		return none, context.Cause(ctx)
	}
}
