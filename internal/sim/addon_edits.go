package sim

import (
	"context"
	"errors"
)

func (api) RestoreAddonEdits(context.Context, bool) error {
	return errors.New("the simulated cluster has no add-on that can be edited")
}
