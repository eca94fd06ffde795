package plan

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// movesKubelet stays true for the rest of a hop once the drain has begun, so that the node's later steps are not lost.
func (p planner) movesKubelet(node *cluster.Node) bool {
	return p.installBegun(node) || node.Kubelet.Less(p.version) && p.isDue(node)
}

// Choice answers for the checks what the options leave out of a route.
type Choice struct{ p planner }

// ChoiceOf returns the choice that options make.
func ChoiceOf(facts *cluster.Facts, route []cluster.Hop, options cluster.Options) Choice {
	return Choice{planner{Input: Input{Facts: facts, Route: route, Options: options}, chosen: facts.Matching(options.Nodes...)}}
}

// Touches reports whether the run changes anything on a node.
func (c Choice) Touches(node *cluster.Node) bool {
	return !c.p.isLeftOut(node) || c.p.Options.Kubelets == cluster.FewestDrains
}

// MayDrain reports whether a hop moves a kubelet that is behind it.
func (c Choice) MayDrain(node *cluster.Node, hop cluster.Hop) bool { return c.p.at(hop).isDue(node) }

// at returns the planner of another hop of the route, good for asking about kubelets.
func (p planner) at(hop cluster.Hop) planner {
	p.Hop, p.version = hop, hop.Kubernetes
	return p
}

func (p planner) isDue(node *cluster.Node) bool {
	return !p.isLeftOut(node) && (node.ControlPlane() || p.Options.Kubelets != cluster.FewestDrains || p.isForced(node))
}

// isForced follows a kubelet along the route. It moves when the next kubeadm would refuse it, where a hook waits for
// its drain, and at the end.
func (p planner) isForced(node *cluster.Node) bool {
	kubelet := node.Kubelet
	for _, hop := range p.Route {
		next, more := p.after(hop)
		if !more && p.Onward {
			next.Kubernetes, more = cluster.VersionOf(fmt.Sprintf("1.%d.0", hop.Kubernetes.Minor()+1)), true
		}
		moves := hop.TouchesNodes() && (!more || p.Options.HooksDrains(hop) || kubelet.Minor() < route.OldestKubelet(next.Kubernetes))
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
// Nor may the cluster go past a hop at whose drain it has a hook to run.
func Reachable(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) []cluster.Hop {
	p := ChoiceOf(facts, hops, options).p
	for i, hop := range hops {
		if slices.ContainsFunc(facts.Nodes, func(node *cluster.Node) bool {
			if node.Host == nil || !p.isLeftOut(node) {
				return false
			}
			missesKubeadm := options.Kubelets != cluster.FewestDrains && max(node.Kubelet.Minor(), node.Host.Managed.Minor()) < hop.Kubernetes.Minor()-1
			// A later version of a distribution must not be recorded before the add-ons that wait for these workers.
			overtakes := !hop.TouchesNodes() && hop.Distribution != hop.From.Distribution && node.Kubelet.Less(hop.Kubernetes)
			missesHook := slices.ContainsFunc(hops[:i], func(passed cluster.Hop) bool {
				return options.HooksDrains(passed) && node.Kubelet.Less(passed.Kubernetes)
			})
			return !hop.Finishing && (missesKubeadm || overtakes || missesHook || node.Kubelet.Minor() < route.OldestKubelet(hop.Kubernetes))
		}) {
			return hops[:i]
		}
	}
	return hops
}
