package executor

import (
	"context"
	"errors"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
)

var errStopped = errors.New("stopped")

// brake holds the wishes that take effect at a safe point: between two nodes, or in a wait that can be given up.
type brake struct {
	mu       sync.Mutex
	stopping bool
	failed   bool          // another task of the phase has failed
	released chan struct{} // non-nil while paused
}

func (b *brake) stop() {
	b.mu.Lock()
	b.stopping = true
	b.mu.Unlock()
	b.pause(false)
}

func (b *brake) pause(on bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case on && b.released == nil && !b.stopping:
		b.released = make(chan struct{})
	case !on && b.released != nil:
		close(b.released)
		b.released = nil
	}
}

func (b *brake) setFailed(failed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failed = failed
}

// paused returns a channel that closes when the run may go on, or nil if it is not paused.
func (b *brake) paused() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.released
}

// halted returns errStopped when nothing new may start.
func (b *brake) halted() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stopping || b.failed {
		return errStopped
	}
	return nil
}

// safePoint is passed only when no node is in mid-step. After a long pause the plan is no longer trusted.
func (r *run) safePoint(ctx context.Context) error {
	began := r.config.Clock.Now()
	if released := r.brake.paused(); released != nil {
		r.events.emit(cluster.Event{Type: cluster.Paused, Message: "paused; no node is in mid-step"})
		select {
		case <-released:
			r.events.emit(cluster.Event{Type: cluster.Continued})
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := r.brake.halted(); err != nil || !r.isLongAgo(began) {
		return err
	}
	return errReplan
}
