package sim

import "context"

func (h hosts) PlanSecret(ctx context.Context, host string) ([]byte, error) {
	return []byte("the simulated cluster's secret"), h.onHost(ctx, Op{Name: "PlanSecret", Node: host}, func(*node) {})
}
