package executor

import (
	"cmp"
	"context"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (r *run) applyAddon(ctx context.Context, step cluster.Step) error {
	force := r.current().Options.Forces()
	if err := r.retry(ctx, step, healthLimit, func() error { return r.config.API.Apply(ctx, *step.Addon, force) }); err != nil {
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
		return "", cmp.Or[error](r.control.stopRequested(), &notReadyError{pending, step.Name})
	})
}

func (r *run) recordDistribution(ctx context.Context, step cluster.Step) error {
	record := cluster.DistributionRecord{Version: step.Distribution, Ours: true}
	if r.catalog != nil {
		record.Name = r.catalog.Name
	}
	return r.retry(ctx, step, reconnectLimit, func() error { return r.config.API.RecordDistribution(ctx, record) })
}

func (r *run) restoreAddonEdits(ctx context.Context, step cluster.Step) error {
	return r.retry(ctx, step, reconnectLimit, func() error { return r.config.API.RestoreAddonEdits(ctx, step.Last) })
}
