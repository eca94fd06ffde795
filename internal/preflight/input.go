package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// onNodes drops the hops that only move a distribution: no check of hosts concerns them.
func (in Input) onNodes() Input {
	in.Route = cluster.Filter(in.Route, cluster.Hop.TouchesNodes)
	return in
}

// firstFrom returns the route's first version of 1.minor or later, wherever the cluster stands now.
func (in Input) firstFrom(minor int) (cluster.Version, bool) {
	for _, hop := range in.Route {
		if hop.Kubernetes.Minor() >= minor {
			return hop.Kubernetes, true
		}
	}
	return cluster.Version{}, false
}

// kubeletReaching is firstFrom for a node whose kubelet is still older.
func (in Input) kubeletReaching(node *cluster.Node, minor int) (cluster.Version, bool) {
	version, reached := in.firstFrom(minor)
	return version, reached && node.Kubelet.Minor() < minor
}

// surveyedNodes returns the run's nodes whose hosts were surveyed, and a finding for others that were reached.
func surveyedNodes(in Input) (nodes []*cluster.Node, unchecked []finding) {
	for _, node := range in.Facts.Nodes {
		switch {
		case lacksHost(node): // host-unreachable or node-not-in-inventory reports it
		case len(in.Route) > 0 && in.work.At(in.Route[0], node).Untouched:
		case node.Host.SurveyErr != nil:
			unchecked = append(unchecked, notChecked(node.Name+" could not be surveyed: "+node.Host.SurveyErr.Error(), node.Name))
		case node.Host.Survey == nil:
			unchecked = append(unchecked, notChecked("the host was not surveyed", node.Name))
		default:
			nodes = append(nodes, node)
		}
	}
	return nodes, unchecked
}

type hostCheck func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding

// onHosts returns a check's run function, which inspects each surveyed node and names it in the findings.
func onHosts(inspect hostCheck) func(Input) []finding {
	return func(in Input) []finding {
		nodes, found := surveyedNodes(in)
		for _, node := range nodes {
			for _, f := range inspect(in, node, node.Host.Survey) {
				f.Nodes = []string{node.Name}
				found = append(found, f)
			}
		}
		return found
	}
}

// hopReaching returns the first hop that brings the nodes to 1.minor or beyond, if they are not all there yet.
func (in Input) hopReaching(minor int) (cluster.Hop, bool) {
	for _, hop := range in.Route {
		crosses := hop.From.Kubernetes.Minor() < minor || hop.Finishing && hop.Kubernetes.Minor() == minor
		if crosses && hop.Kubernetes.Minor() >= minor {
			return hop, true
		}
	}
	return cluster.Hop{}, false
}

// midHop reports whether kubehop's own unfinished hop explains the state of the node.
func (in Input) midHop(node *cluster.Node) bool {
	return node.OurCordon || len(in.Route) > 0 && node.MidHop(in.Route[0].Kubernetes)
}

// outOfService reports whether kubehop's own hop has cordoned the node, or left it not Ready.
func (in Input) outOfService(node *cluster.Node) bool {
	return node.OurCordon || !node.Ready && in.midHop(node)
}

// recovering reports whether pods may be missing because of kubehop's own hop.
func (in Input) recovering() bool { return slices.ContainsFunc(in.Facts.Nodes, in.outOfService) }

func lacksHost(node *cluster.Node) bool { return node.Host == nil || node.Host.Err != nil }
