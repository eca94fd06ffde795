package route

import (
	"errors"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Destinations lists the targets to choose from: the newest patch of each minor, or every release of a catalog.
// Those that can be reached come first, newest first, with the current version if nodes lag behind it.
// A cluster that can go nowhere gets one entry, its own release with the reason.
func Destinations(facts *cluster.Facts, req Request) []cluster.Destination {
	req.Target = cluster.Target{Via: req.Target.Via}
	p, err := newPlanner(facts, req)
	if problem, ok := errors.AsType[*cluster.Problem](err); ok {
		return []cluster.Destination{refusedDestination(Current(facts, req), problem)}
	}
	var open, closed []cluster.Destination
	for index, r := range slices.Backward(p.releases) {
		isStart := index == p.graph.start.release
		if isStart && len(unfinished(facts, true)) == 0 || !isStart && !p.listed(index) {
			continue
		}
		var hops []cluster.Hop
		var problem *cluster.Problem
		if end := p.graph.mostPinned(index); end != nil {
			hops, problem = p.hopsTo(end)
		} else {
			problem = p.whyUnreachable(index)
		}
		if problem != nil {
			closed = append(closed, refusedDestination(r.Release, problem))
		} else {
			open = append(open, cluster.Destination{Release: r.Release, Route: hops, EndOfLife: EndOfLife(r.Kubernetes)})
		}
	}
	if p.Offers != nil && p.Catalog == nil {
		for minor := range p.Offers.Faults {
			if minor >= p.start.Kubernetes.Minor() {
				closed = append(closed, refusedDestination(cluster.Release{Kubernetes: upstream(minor, 0)}, cluster.Refusal(p.fault(minor), "")))
			}
		}
	}
	slices.SortStableFunc(closed, func(a, b cluster.Destination) int { return b.Kubernetes.Compare(a.Kubernetes) })
	return append(open, closed...)
}

func refusedDestination(r cluster.Release, problem *cluster.Problem) cluster.Destination {
	return cluster.Destination{Release: r, Refusal: joined("; fix: ", problem.What, problem.Fix), EndOfLife: EndOfLife(r.Kubernetes)}
}
