package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/work"
)

// workOn returns what a node needs in this hop.
func (p planner) workOn(node *cluster.Node) cluster.NodeWork { return p.work.At(p.Hop, node) }

// behind names the nodes whose kubelets the hop leaves older than itself: those that the operator has left out, and the rest.
func (p planner) behind() (leftOut, deferred []string) {
	for _, node := range p.Facts.Nodes {
		switch needs := p.workOn(node); {
		case !p.Hop.TouchesNodes() || node.Host == nil || !node.Kubelet.Less(p.version) || needs.Kubelet:
		case needs.LeftOut:
			leftOut = append(leftOut, node.Name)
		default:
			deferred = append(deferred, node.Name)
		}
	}
	return leftOut, deferred
}

func (p planner) controlPlanesAmong(names []string) int {
	return len(cluster.Filter(p.Facts.ControlPlanes(), func(node *cluster.Node) bool { return slices.Contains(names, node.Name) }))
}

// Idle reports whether a hop has nothing to do on any node.
func Idle(in Input) bool {
	p := newPlanner(in)
	return len(p.controlPlanes)+len(p.workers)+len(p.etcdHosts) == 0
}

// awaitsLaterRun reports whether another run will finish this hop.
func (p planner) awaitsLaterRun() bool {
	_, more := work.After(p.Route, p.Hop.Kubernetes)
	leftOut, _ := p.behind()
	return !more && len(leftOut) > 0
}
