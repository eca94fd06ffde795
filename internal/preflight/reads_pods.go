package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// ReadsPods reports whether a finding's check goes by the pods, so that its nodes change as those move.
func ReadsPods(id string) bool {
	return slices.ContainsFunc(allChecks(), func(c check) bool { return c.id == id && slices.Contains(c.needs, cluster.PartPods) })
}
