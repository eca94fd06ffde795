package sim

import (
	"context"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (h hosts) Survey(ctx context.Context, host *cluster.Host, _ *cluster.Facts, _ []cluster.Hop, _ cluster.Options) (survey *cluster.HostSurvey, err error) {
	err = h.onHost(ctx, Op{Name: "HostSurvey", Node: host.Name}, func(*node) error { survey = &cluster.HostSurvey{}; return nil })
	return survey, err
}
