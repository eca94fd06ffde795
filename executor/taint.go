package executor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (r *run) taint(ctx context.Context, step cluster.Step) error {
	r.tainted.Store(true)
	return r.retry(ctx, step, reconnectLimit, func() error { return r.config.API.Taint(ctx, step.Node, true) })
}

// liftOldTaints undoes what a run which died has left.
func (r *run) liftOldTaints(ctx context.Context) error {
	r.tainted.Store(slices.ContainsFunc(r.facts.Nodes, func(node *cluster.Node) bool { return node.Tainted }))
	return r.liftTaints(ctx)
}

func (r *run) liftTaints(ctx context.Context) error {
	if !r.tainted.Load() {
		return nil
	}
	return r.retryCall(ctx, time.Minute, func() error {
		objects, err := r.config.API.Objects(ctx)
		for _, node := range objects.Nodes {
			if node.Tainted && err == nil {
				if err = r.config.API.Taint(ctx, node.Name, false); errors.Is(err, cluster.ErrGone) {
					err = nil
				}
			}
		}
		r.tainted.Store(err != nil)
		return err
	})
}
