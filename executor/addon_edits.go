package executor

import (
	"context"
	"errors"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (r *run) restoreAddonEdits(context.Context, cluster.Step) error { return errors.ErrUnsupported }
