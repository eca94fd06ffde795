package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/kubehop/kubehop/internal/cluster"
)

// interrupts delivers the signals that end a run, until release is called.
func interrupts() (signals chan os.Signal, release func()) {
	// A reader that has gone must not kill an upgrade. Hooks would inherit a signal that is ignored, so it is caught.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals = make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup means what it says
		signal.Notify(signals, syscall.SIGHUP)
	}
	return signals, func() { signal.Stop(signals) }
}

// untilInterrupted returns a context that the first signal ends.
func untilInterrupted(ctx context.Context) (context.Context, func()) {
	return stopThenLeave(ctx, func() bool { return false })
}

// stopThenLeave returns a context that a hangup or a second signal ends. The first one calls stop, which reports
// whether there is a safe point to wait for.
func stopThenLeave(ctx context.Context, stop func() bool) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	signals, release := interrupts()
	go func() {
		for first := true; ; first = false {
			select {
			case <-ctx.Done():
				return
			case received := <-signals:
				if !first || received == syscall.SIGHUP || !stop() {
					cancel(&cluster.Problem{Outcome: cluster.Stopped, What: "interrupted"})
				}
			}
		}
	}()
	return ctx, func() { release(); cancel(nil) }
}
