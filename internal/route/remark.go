package route

import (
	"regexp"

	"github.com/kubehop/kubehop/internal/cluster"
)

// routine matches the parts of a hop's Reason that hold for nearly every hop. The test of Remark keeps it in step with reason.
var routine = regexp.MustCompile(`^(the target(: the newest \S+ on offer)?|` +
	`Kubernetes moves up one minor at a time, so \S+ cannot be skipped(; this is its newest patch on offer)?)(; |$)`)

// Remark returns what is particular to a hop's Reason. It is empty for the target, and for a minor that is merely on the way.
func Remark(hop cluster.Hop) string { return routine.ReplaceAllString(hop.Reason, "") }
