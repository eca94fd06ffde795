package plan

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// movesKubelet stays true for the rest of a hop once the drain has begun, so that the node's later steps are not lost.
func (p planner) movesKubelet(node *cluster.Node) bool {
	switch {
	case p.installBegun(node):
		return true
	case !node.Kubelet.Less(p.version) || p.isLeftOut(node):
		return false
	}
	return node.ControlPlane() || p.Options.Kubelets != cluster.FewestDrains || p.isForced(node)
}

// isForced follows a kubelet along the route. It moves when the next kubeadm would refuse it, and at the end.
func (p planner) isForced(node *cluster.Node) bool {
	kubelet := node.Kubelet
	for _, hop := range p.Route {
		next, more := p.after(hop)
		if !more && p.Onward {
			next.Kubernetes, more = cluster.VersionOf(fmt.Sprintf("1.%d.0", hop.Kubernetes.Minor()+1)), true
		}
		moves := hop.TouchesNodes() && (!more || kubelet.Minor() < route.OldestKubelet(next.Kubernetes))
		if hop.Release == p.Hop.Release {
			return moves
		}
		if moves {
			kubelet = hop.Kubernetes
		}
	}
	return true
}

// after returns the next hop of the route that touches nodes.
func (p planner) after(hop cluster.Hop) (cluster.Hop, bool) {
	for _, next := range p.Route {
		if hop.Kubernetes.Less(next.Kubernetes) {
			return next, true
		}
	}
	return cluster.Hop{}, false
}

// isLeftOut reports whether the operator has left a worker for a later run.
func (p planner) isLeftOut(node *cluster.Node) bool {
	return p.Options.Partial() && !node.ControlPlane() && !p.chosen[node.Name]
}

// behind names the chosen nodes whose kubelets the hop leaves older than itself.
func (p planner) behind(chosen func(*cluster.Node) bool) (names []string) {
	for _, node := range p.Facts.Nodes {
		if p.Hop.TouchesNodes() && node.Host != nil && node.Kubelet.Less(p.version) && !p.movesKubelet(node) && chosen(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

func (p planner) leftOut() []string { return p.behind(p.isLeftOut) }

func (p planner) deferred() int {
	return len(p.behind(func(node *cluster.Node) bool { return !p.isLeftOut(node) }))
}

// Idle reports whether a hop has nothing to do on any node.
func Idle(in Input) bool {
	p := newPlanner(in)
	return len(p.controlPlanes)+len(p.workers)+len(p.etcdHosts) == 0
}

// awaitsLaterRun reports whether another run will finish this hop.
func (p planner) awaitsLaterRun() bool {
	_, more := p.after(p.Hop)
	return !more && len(p.leftOut()) > 0
}

// Reachable returns as much of a route as the workers that are left out allow. Each needs `kubeadm upgrade node` for
// every minor, which it gets only under fewest-drains, and its kubelet must stay within kubeadm's skew.
func Reachable(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) []cluster.Hop {
	p := planner{Input: Input{Options: options}, chosen: facts.Matching(options.Nodes...)}
	for i, hop := range hops {
		if slices.ContainsFunc(facts.Nodes, func(node *cluster.Node) bool {
			if node.Host == nil || !p.isLeftOut(node) {
				return false
			}
			missesKubeadm := options.Kubelets != cluster.FewestDrains && max(node.Kubelet.Minor(), node.Host.Managed.Minor()) < hop.Kubernetes.Minor()-1
			return !hop.Finishing && (missesKubeadm || node.Kubelet.Minor() < route.OldestKubelet(hop.Kubernetes))
		}) {
			return hops[:i]
		}
	}
	return hops
}
