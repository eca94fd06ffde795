package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// excuse lowers a finding about a node that our own unfinished hop may have disturbed: only going on mends that.
func (in Input) excuse(f finding, nodes ...*cluster.Node) finding {
	if slices.ContainsFunc(nodes, in.midHop) {
		f.Severity = cluster.Warning
		f.Fix = "The unfinished hop may explain this. The run goes on, and waits for the node to be healthy."
	}
	return f
}
