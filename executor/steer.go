package executor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (r *run) steer(ctx context.Context, step cluster.Step) error {
	r.steering.Store(true)
	return r.patiently(ctx, step, reconnectLimit, func() error { return r.config.API.Taint(ctx, step.Node, true) })
}

// liftOldSteering undoes what a run which died has left.
func (r *run) liftOldSteering(ctx context.Context) error {
	r.steering.Store(slices.ContainsFunc(r.facts.Nodes, func(node *cluster.Node) bool { return node.Tainted }))
	return r.unsteer(ctx)
}

// unsteer lifts every taint of ours.
func (r *run) unsteer(ctx context.Context) error {
	if !r.steering.Load() {
		return nil
	}
	return r.patiently(ctx, cluster.Step{}, time.Minute, func() error {
		objects, err := r.config.API.Objects(ctx)
		for _, node := range objects.Nodes {
			if node.Tainted && err == nil {
				if err = r.config.API.Taint(ctx, node.Name, false); errors.Is(err, cluster.ErrGone) {
					err = nil
				}
			}
		}
		r.steering.Store(err != nil)
		return err
	})
}
