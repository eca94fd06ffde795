// Package route computes the way from one release to another, and explains each hop and each refusal. It also says where a
// cluster stands now. Only LoadCatalog and Markers do I/O. A release that the embedded tables do not know is still planned.
//
// Start at ForCluster: planner.go collects the candidate releases, search.go finds the shortest path that rules.go allows,
// and hops.go or refusal.go explains the result. A release has two "axes": its versions of Kubernetes and of a distribution.
package route

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Between returns the path from req.From to the target, with no cluster. Explicit versions are taken at their word,
// and the embedded tables fill in the minors that req.Offers lacks.
func Between(req Request) ([]cluster.Hop, error) { return ForCluster(nil, req) }

// ForCluster returns the route of a live cluster. It begins with a finishing hop if the cluster is between two
// versions, and is empty if there is nothing to do.
func ForCluster(facts *cluster.Facts, req Request) ([]cluster.Hop, error) {
	p, err := newPlanner(facts, req)
	if err != nil {
		return nil, err
	}
	if !p.kubernetes.typed() && !p.distribution.typed() {
		return nil, cluster.InputError("no target was given", "add --to with a version, such as --to 1.33 or --to latest")
	}
	end, note, problem := p.pathToTarget()
	if problem != nil {
		problem.Fix = joined("; or ", p.axisHint(), problem.Fix, p.nearest())
		return nil, problem
	}
	hops, problem := p.hopsTo(end)
	if problem != nil {
		return nil, problem
	}
	if len(hops) > 0 {
		addNotes(&hops[len(hops)-1], note, p.recordedAxisHint())
	}
	return hops, nil
}

// NeedsOffers reports whether newer knowledge of releases could change an answer of Between or Next.
// It cannot with a catalog, for an unsupported start, or where the target is exact and there is no middle hop.
func NeedsOffers(req Request) bool {
	target := cluster.VersionOf(req.Target.Kubernetes)
	return req.Catalog == nil && checkSupported(req.From.Kubernetes) == nil &&
		(target.IsZero() || target.Minor() > req.From.Kubernetes.Minor()+1)
}

// pathToTarget finds the best way to the target.
func (p *planner) pathToTarget() (end *visit, note string, problem *cluster.Problem) {
	found := p.matching(p.kubernetes, p.distribution)
	if len(found) == 0 {
		return nil, "", cluster.Refusal(p.whyAbsent(p.kubernetes, p.distribution), "")
	}
	wanted := p.newestOf(found)
	newest := p.releases[wanted[len(wanted)-1]]
	if fault := p.faultHiding(newest.Kubernetes); fault != "" {
		return nil, "", cluster.Refusal(fault, "")
	}
	if end := p.graph.shortest(wanted); end != nil {
		return end, "", nil
	}
	problem = p.whyUnreachable(wanted[len(wanted)-1])
	if p.Catalog == nil || !p.kubernetes.series {
		return nil, "", problem
	}
	// A catalog may bar the newest patch of a minor and allow an older one.
	found = slices.DeleteFunc(found, func(index int) bool {
		return index == p.graph.start.release || p.graph.shortest([]int{index}) == nil
	})
	if len(found) == 0 {
		return nil, "", problem
	}
	return p.graph.shortest(p.newestOf(found)), "a newer release is left out, as there is " + problem.What, nil
}

// newestOf narrows the matches of an open target, such as 1.33 or latest, to the newest on that axis.
func (p *planner) newestOf(found []int) []int {
	keepNewest := func(place func(rank) int) {
		placeOf := func(index int) int { return place(p.graph.ranks[index]) }
		newest := slices.Max(cluster.Map(found, placeOf))
		found = cluster.Filter(found, func(index int) bool { return placeOf(index) == newest })
	}
	if p.distribution.typed() {
		keepNewest(func(r rank) int { return r.distribution })
	}
	if p.kubernetes.typed() {
		keepNewest(func(r rank) int { return r.kubernetes })
	}
	if p.kubernetes.latest || p.distribution.latest {
		return found[len(found)-1:]
	}
	return found
}

// Rejection is a release that is not allowed as the next step.
type Rejection struct {
	cluster.Release
	Reason string `json:"reason"`
}

// Next returns the releases that are one step from req.From, and why each other is not, oldest first.
// With no catalog, older releases are left out, and each minor that is out of reach is named by its newest patch.
func Next(req Request) (next []cluster.Release, rejected []Rejection, err error) {
	req.Target = cluster.Target{}
	p, err := newPlanner(nil, req)
	if err != nil {
		return nil, nil, err
	}
	for index, r := range p.releases {
		outOfReach := r.Kubernetes.Minor() > p.start.Kubernetes.Minor()+1
		if index == p.graph.start.release || outOfReach && !p.listed(index) {
			continue
		}
		if problem := p.obstacle(p.graph.start, index); problem != nil {
			rejected = append(rejected, Rejection{r.Release, problem.What})
		} else {
			next = append(next, r.Release)
		}
	}
	return next, rejected, nil
}

// listed reports whether a release stands for itself in a list: any in a catalog, else the newest of its minor.
func (p *planner) listed(index int) bool {
	ranks := p.graph.ranks
	return p.Catalog != nil || index == len(ranks)-1 || ranks[index+1].minor != ranks[index].minor
}

// Condense names releases for a reader, writing each run of consecutive patches as "v1.32.4 to v1.32.13".
func Condense(releases []cluster.Release) (names []string) {
	for len(releases) > 0 {
		first, run := releases[0], 1
		for run < len(releases) && first == (cluster.Release{Kubernetes: first.Kubernetes.Core()}) &&
			releases[run] == (cluster.Release{Kubernetes: upstream(first.Kubernetes.Minor(), first.Kubernetes.Patch()+run)}) {
			run++
		}
		name := first.String()
		if run > 1 {
			name = fmt.Sprintf("%s to %s", first, releases[run-1])
		}
		names, releases = append(names, name), releases[run:]
	}
	return names
}
