// Package work decides what each node needs at each hop of a route: kubeadm, a new kubelet, a reboot, or nothing.
//
// The checks and the plan both read the result, so they agree on which nodes are drained. It does no I/O.
// Start at Of. Something new that needs an empty node gets a field in cluster.NodeWork, and its rule in atHop.
package work

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// Route holds each node's work at each hop.
type Route map[nodeAtHop]cluster.NodeWork

type nodeAtHop struct {
	node string
	hop  cluster.Release
}

// At returns a node's work at one of the route's hops.
func (r Route) At(hop cluster.Hop, node *cluster.Node) cluster.NodeWork {
	return r[nodeAtHop{node.Name, hop.Release}]
}

// RuntimeAt returns the version of a node's container runtime after one of the route's hops. It is zero if that is unknown.
func (r Route) RuntimeAt(hop cluster.Hop, node *cluster.Node) cluster.Version {
	return r.At(hop, node).RuntimeAfter
}

// Of works out a route from the facts before its first hop. Onward says that the upgrade goes on to the next minor after it.
func Of(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options, onward bool) Route {
	all, chosen := Route{}, facts.Matching(options.Nodes...)
	// A control plane's kubelet is never left behind a worker's, so that a run which stops between workers has finished them all.
	workerMoves := make([]bool, len(hops))
	for _, node := range slices.Concat(facts.Workers(), facts.ControlPlanes()) {
		kubelet, runtime := node.Kubelet, RuntimeOf(node, options)
		cgroup := cgroups{node: node, options: options}
		leftDocker := false
		for i, hop := range hops {
			leftOut := isLeftOut(node, options, chosen)
			due := options.Kubelets != cluster.FewestDrains || mustMove(node, kubelet, hops[i:], options, onward) || node.ControlPlane() && workerMoves[i]
			work := atHop(facts, node, hop, options, leftOut, due)
			if hop.IsPass() {
				work = inPass(node, hop, options)
			}
			_, more := After(hops, hop.Kubernetes)
			if work.ToContainerd = !leftDocker && leavesDocker(node, hop, work, options, !more && !onward); work.ToContainerd {
				leftDocker = true
				runtime.LeaveDocker()
			}
			work = runtime.atHop(work, hop, !more && !onward)
			work = cgroup.atHop(work, hop, !more && !onward)
			workerMoves[i] = workerMoves[i] || work.Kubelet && !node.ControlPlane()
			all[nodeAtHop{node.Name, hop.Release}] = work
			if due && hop.TouchesNodes() {
				kubelet = hop.Kubernetes
			}
		}
	}
	return all
}

func atHop(facts *cluster.Facts, node *cluster.Node, hop cluster.Hop, options cluster.Options, leftOut, kubeletDue bool) cluster.NodeWork {
	// Under fewest-drains kubeadm runs on every worker at every hop, so that a later run can catch its kubelet up.
	work := cluster.NodeWork{LeftOut: leftOut, Untouched: leftOut && options.Kubelets != cluster.FewestDrains}
	if !hop.TouchesNodes() {
		return work
	}
	work.Kubelet = node.Kubelet.Less(hop.Kubernetes) && kubeletDue && !leftOut
	if node.Host != nil {
		work.Kubeadm = !work.Untouched && needsKubeadm(facts, node, hop.Kubernetes)
		// An install that has begun stays in the plan, so that the steps after it are not lost.
		work.Kubelet = work.Kubelet || node.Host.Job(hop.Kubernetes, cluster.StepKubelet) != cluster.JobAbsent
	}
	work.Reboot = work.Kubelet && options.Reboot
	return work
}

func isLeftOut(node *cluster.Node, options cluster.Options, chosen map[string]bool) bool {
	return options.Partial() && !node.ControlPlane() && !chosen[node.Name]
}

// needsKubeadm is false for a node that has a receipt, or that somebody else has brought all the way to the version.
func needsKubeadm(facts *cluster.Facts, node *cluster.Node, version cluster.Version) bool {
	switch {
	case facts.Config.Version != version:
		return true
	case node.ControlPlane() && (!node.ControlPlaneAt(version) || facts.KubeProxy.Lags(version)):
		return true
	}
	return node.Host.Managed != version && (node.Kubelet.Less(version) || node.MidHop(version))
}

// mustMove reports whether, under fewest-drains, a kubelet moves in the first of the hops: when the next kubeadm would
// refuse it, when a hook waits for its drain, and at the end of the route.
func mustMove(node *cluster.Node, kubelet cluster.Version, hops []cluster.Hop, options cluster.Options, onward bool) bool {
	hop := hops[0]
	next, more := After(hops, hop.Kubernetes)
	if !more && onward {
		next.Kubernetes, more = cluster.VersionOf(fmt.Sprintf("1.%d.0", hop.Kubernetes.Minor()+1)), true
	}
	return !more || options.HooksDrainOf(hop, node) || kubelet.Minor() < route.OldestKubelet(next.Kubernetes)
}

// After returns the next hop of a route that touches nodes.
func After(hops []cluster.Hop, present cluster.Version) (cluster.Hop, bool) {
	i := slices.IndexFunc(hops, func(next cluster.Hop) bool { return present.Less(next.Kubernetes) })
	if i < 0 {
		return cluster.Hop{}, false
	}
	return hops[i], true
}

// Reachable returns as much of a route as the workers that are left out allow.
func Reachable(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) []cluster.Hop {
	chosen := facts.Matching(options.Nodes...)
	for i, hop := range hops {
		if !hop.Finishing && slices.ContainsFunc(facts.Nodes, func(node *cluster.Node) bool {
			return node.Host != nil && isLeftOut(node, options, chosen) && holdsUp(node, hops[:i], hop, options)
		}) {
			return hops[:i]
		}
	}
	return hops
}

// holdsUp reports whether a worker that is left out forbids a hop.
func holdsUp(node *cluster.Node, passed []cluster.Hop, hop cluster.Hop, options cluster.Options) bool {
	// It needs `kubeadm upgrade node` for every minor, which it gets only under fewest-drains.
	missesKubeadm := options.Kubelets != cluster.FewestDrains && MissedKubeadm(node, hop.Kubernetes)
	// A later version of a distribution must not be recorded before the add-ons that wait for this worker.
	overtaken := !hop.TouchesNodes() && hop.Distribution != hop.From.Distribution && node.Kubelet.Less(hop.Kubernetes)
	missesHook := slices.ContainsFunc(passed, func(earlier cluster.Hop) bool {
		return options.HooksDrainOf(earlier, node) && node.Kubelet.Less(earlier.Kubernetes)
	})
	return missesKubeadm || overtaken || missesHook || node.Kubelet.Minor() < route.OldestKubelet(hop.Kubernetes)
}

// MissedKubeadm reports whether a node lacks the `kubeadm upgrade node` of the minor before the version, which that depends on.
func MissedKubeadm(node *cluster.Node, version cluster.Version) bool {
	managed := node.Kubelet.Minor()
	if node.Host != nil {
		managed = max(managed, node.Host.Managed.Minor())
	}
	return managed < version.Minor()-1
}
