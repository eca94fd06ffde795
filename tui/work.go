package tui

import (
	"context"
	"os"
	"sync"
	"syscall"

	"github.com/kubehop/kubehop/internal/cluster"
)

// work owns what runs behind the screen. Signals act on it directly, since a stalled terminal blocks the screen's loop.
type work struct {
	ctx context.Context
	// leave ends everything at once. Commands that are detached on the nodes go on.
	leave context.CancelFunc
	jobs  sync.WaitGroup
	// stopping is closed by the first interrupt.
	stopping chan struct{}

	mu         sync.Mutex
	running    Session // nil unless a run is under way
	interrupts int
}

// setRunning names the session that an interrupt must stop gently.
func (k *work) setRunning(session Session) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.running = session
}

// interrupt stops a run at its next safe point. The second time, or with no run, it leaves at once.
func (k *work) interrupt() { k.halt(false) }

// halt with atOnce never asks for a safe point first: the run might reach one before it learns that we are leaving.
func (k *work) halt(atOnce bool) {
	k.mu.Lock()
	k.interrupts++
	running, first := k.running, k.interrupts == 1
	k.mu.Unlock()
	if first {
		defer close(k.stopping)
	}
	if running != nil && first && !atOnce {
		running.Stop()
		return
	}
	k.leave()
}

func (k *work) interrupted() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.interrupts > 0
}

// handleSignals acts on signals until the wizard ends.
func (k *work) handleSignals(signals <-chan os.Signal) {
	for {
		select {
		case signal := <-signals:
			k.halt(signal == syscall.SIGHUP)
		case <-k.ctx.Done():
			return
		}
	}
}

// slowCall is a call that the operator is waiting for. There is one at a time, so the session is never called twice at once.
type slowCall struct {
	label  string
	owner  *page
	cancel context.CancelFunc
}

// fetch makes a slow call off the screen's loop, then hands its result to done on that loop.
func fetch[T any](w *wizard, label string, call func(context.Context) (T, error), done func(T, error)) {
	// A call that succeeds keeps its context, as connections may live on it.
	ctx, cancel := context.WithCancel(w.work.ctx)
	w.slowCall = &slowCall{label, w.top().common(), cancel}
	w.work.jobs.Go(func() {
		result, err := call(ctx)
		if err != nil && ctx.Err() != nil {
			err = context.Canceled
		}
		w.mail.post(func() {
			w.slowCall = nil
			done(result, err)
		})
	})
}

// load is fetch for a call whose error gets a screen of its own, with a key to try again.
func load[T any](w *wizard, label string, call func(context.Context) (T, error), done func(T)) {
	fetch(w, label, call, func(result T, err error) {
		if err != nil {
			w.showProblem(err, func() { load(w, label, call, done) })
			return
		}
		done(result)
	})
}

// finish ends the work and returns how things stand.
func (w *wizard) finish() (*cluster.Summary, error) {
	w.work.leave()
	w.work.jobs.Wait()
	w.collect()
	w.closeSession()
	if w.summary == nil && w.work.interrupted() {
		return nil, &cluster.Problem{Outcome: cluster.Stopped, What: "stopped", State: "nothing was changed"}
	}
	return w.summary, w.err
}

func (w *wizard) closeSession() {
	if w.session != nil {
		_ = w.session.Close() // only connections are left to close, and nothing depends on them
	}
	w.session, w.facts = nil, nil
}
