package rehearse

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/diagnose"
)

// downloads holds, for each hop and by host, a channel that gives the result once.
type downloads []map[string]chan error

// startDownloads has each host fetch one hop after the other, while the earlier ones are rehearsed.
func (w *walk) startDownloads(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	w.downloads = make(downloads, len(w.plan.Hops))
	for i := range w.downloads {
		w.downloads[i] = map[string]chan error{}
		for host := range w.sandboxes {
			w.downloads[i][host] = make(chan error, 1)
		}
	}
	var hosts sync.WaitGroup
	for host, sandbox := range w.sandboxes {
		hosts.Go(func() {
			for i, hop := range w.plan.Hops {
				var err error
				for _, step := range hop.Downloads {
					if step.Host == host && err == nil {
						err = w.retried(ctx, func() error { return sandbox.Download(ctx, step) })
					}
				}
				w.downloads[i][host] <- err
			}
		})
	}
	return func() {
		cancel()
		hosts.Wait()
	}
}

// retried repeats a call after a fault that is known to pass.
func (w *walk) retried(ctx context.Context, call func() error) error {
	const tries = 3
	for try := 1; ; try++ {
		err := call()
		if err == nil || try == tries {
			return err
		}
		if known, _ := diagnose.Explain([]string{err.Error()}); !known.Transient && !errors.Is(err, cluster.ErrLost) {
			return err
		}
		if err := w.Clock.Sleep(ctx, time.Duration(try)*5*time.Second); err != nil {
			return err
		}
	}
}
