package executor

import (
	"context"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (r *run) applyAddon(ctx context.Context, step cluster.Step) error {
	force := r.story().Options.Forces()
	if err := r.patiently(ctx, step, healthLimit, func() error { return r.config.API.Apply(ctx, *step.Addon, force) }); err != nil {
		return err
	}
	if r.accepts(cluster.FindingNotReady, step.Name) {
		return nil
	}
	return r.wait(ctx, step, step.Addon.Timeout, func() (string, error) {
		pending, err := r.config.API.Pending(ctx, *step.Addon)
		if pending == "" || err != nil {
			return "", err
		}
		return pending + howToIgnore(step.Name), r.brake.halted()
	})
}

func (r *run) recordDistribution(ctx context.Context, step cluster.Step) error {
	record := cluster.DistributionRecord{Version: step.Distribution, Ours: true}
	if r.catalog != nil {
		record.Name = r.catalog.Name
	}
	return r.patiently(ctx, step, reconnectLimit, func() error { return r.config.API.RecordDistribution(ctx, record) })
}
