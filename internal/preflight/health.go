package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

func healthChecks() group {
	return group{title: "Health", always: true, checks: []check{
		hostUnreachable(), nodeNotInInventory(), roleDiffers(), hostOutsideCluster(),
		nodeNotReady(), nodeUnderPressure(), controlPlaneUnhealthy(), kubeletAhead(), nodeCordoned(),
		etcdUnhealthy(), etcdAlarm(), etcdLearner(), etcdTwoMembers(),
		mixedControlPlane(), furyctlUnfinished(), recordGoesStale(), nodeController(), clusterAPI(),
	}}
}

// excuse lowers a finding about a node that our own unfinished hop may have disturbed: only going on mends that.
func (in Input) excuse(finding cluster.Finding, nodes ...*cluster.Node) cluster.Finding {
	if slices.ContainsFunc(nodes, in.midHop) {
		finding.Severity = cluster.Warning
		finding.Fix = "The unfinished hop may explain this. The run goes on, and waits for the node to be healthy."
	}
	return finding
}
