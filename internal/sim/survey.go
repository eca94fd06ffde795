package sim

import (
	"context"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (a api) Survey(ctx context.Context, _ []cluster.Hop) (survey *cluster.Survey, err error) {
	err = a.onAPI(ctx, Op{Name: "Survey"}, func() error { survey = &cluster.Survey{}; return nil })
	return survey, err
}
