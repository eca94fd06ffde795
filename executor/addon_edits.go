package executor

import (
	"context"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (r *run) restoreAddonEdits(ctx context.Context, step cluster.Step) error {
	return r.patiently(ctx, step, reconnectLimit, func() error { return r.config.API.RestoreAddonEdits(ctx, step.Last) })
}
