package executor

import (
	"context"
	"crypto/rand"

	"golang.org/x/sync/errgroup"

	"github.com/kubehop/kubehop/internal/cluster"
)

// stageAhead has the next hop downloaded until stop is called. It neither shows nor stops anything: that hop's own
// staging waits for a download that is still running, repeats one that failed, and reports what is wrong.
func (r *run) stageAhead(ctx context.Context, phase cluster.Phase) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		var group errgroup.Group
		group.SetLimit(max(1, phase.Parallel))
		for _, task := range phase.Tasks {
			group.Go(func() (err error) {
				defer cluster.RecoverPanic(&err)
				return r.stageQuietly(ctx, task.Steps[0])
			})
		}
		_ = group.Wait() // see above
	}()
	return func() { cancel(); <-ended }
}

func (r *run) stageQuietly(ctx context.Context, step cluster.Step) error {
	if state, err := r.config.Hosts.State(ctx, step); err != nil || state != cluster.JobAbsent || r.control.stopRequested() != nil {
		return err
	}
	began := r.config.Clock.Now()
	progress, err := cluster.Progress{State: cluster.JobRunning}, r.config.Hosts.Start(ctx, step, rand.Text())
	for err == nil && progress.State == cluster.JobRunning {
		progress, err = r.config.Hosts.Follow(ctx, step, progress.Offset)
	}
	if err != nil {
		return err
	}
	step.Title = "download " + step.Version.String() + " ahead of its hop"
	return r.noteEnd(step, progress, began)
}
