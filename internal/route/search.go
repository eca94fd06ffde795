package route

import (
	"math"
	"slices"
)

// visit is one way to a release.
type visit struct {
	release  int
	previous *visit
	hops     int
	layer    *layer
	// coreDNSFrom is the last release on the way that names a CoreDNS version.
	coreDNSFrom int
}

// trail returns the visits after the start, in order.
func (v *visit) trail() []*visit {
	trail := make([]*visit, v.hops)
	for ; v.previous != nil; v = v.previous {
		trail[v.hops-1] = v
	}
	return trail
}

// progress is what a path carries besides its release and the catalog's CoreDNS version.
type progress struct {
	pinsPassed int
	dnsImage   string // in the cluster, if there is one
}

// layer holds the visits that have made the same progress. Its slices are indexed by release.
type layer struct {
	progress
	// lowestDNS is the lowest CoreDNS rank that has reached each release. A later visit is worth making only with
	// a lower one, as it is otherwise no shorter and allows no further step.
	lowestDNS []int
	// installed remembers where installing each release leads; it is nil for one that was tried and cannot be installed.
	installed []*layer
	tried     []bool
}

// graph is the result of searching every path from the start.
type graph struct {
	ranks  []rank
	pins   []pin
	layers map[progress]*layer
	start  *visit
	// best holds, by the number of pins passed and by release, the shortest way there with the newest releases.
	best [][]*visit
}

// newGraph searches breadth first and tries newer releases first, so the first visit to a release is the best.
func newGraph(p *planner, pins []pin) *graph {
	g := &graph{ranks: rankReleases(p.releases), pins: pins, layers: map[progress]*layer{}}
	for range len(pins) + 1 {
		g.best = append(g.best, make([]*visit, len(p.releases)))
	}
	first, _ := slices.BinarySearchFunc(p.releases, p.start, compareReleases)
	g.start = &visit{release: first, coreDNSFrom: first, layer: g.layerAt(progress{0, p.dns.image}, first)}
	queue := []*visit{g.start}
	for ; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if best := g.best[at.layer.pinsPassed]; best[at.release] == nil {
			best[at.release] = at
		}
		queue = g.expand(p, at, queue)
	}
	return g
}

func (g *graph) expand(p *planner, at *visit, queue []*visit) []*visit {
	from, carried := &g.ranks[at.release], g.ranks[at.coreDNSFrom].coreDNS
	end, _ := slices.BinarySearchFunc(g.ranks, from.minor+2, func(r rank, minor int) int { return r.minor - minor })
	for index := end - 1; index > at.release; index-- {
		to := &g.ranks[index]
		if broken(from, to, carried) != allowed {
			continue
		}
		next := g.step(p, at.layer, index, to.kubernetes != from.kubernetes)
		coreDNS := max(carried, to.coreDNS)
		if next == nil || next.lowestDNS[index] <= coreDNS {
			continue
		}
		next.lowestDNS[index] = coreDNS
		v := &visit{release: index, previous: at, hops: at.hops + 1, layer: next, coreDNSFrom: at.coreDNSFrom}
		if to.coreDNS != 0 {
			v.coreDNSFrom = index
		}
		queue = append(queue, v)
	}
	return queue
}

// step returns the layer that a step to a release leads to, or nil if the cluster cannot take it.
func (g *graph) step(p *planner, from *layer, index int, touchesNodes bool) *layer {
	if !touchesNodes {
		if from.pinsPassed == len(g.pins) {
			return from
		}
		return g.layerAt(from.progress, index)
	}
	if !from.tried[index] {
		from.tried[index] = true
		if image, problem := p.install(p.releases[index], from.dnsImage); problem == nil {
			from.installed[index] = g.layerAt(progress{from.pinsPassed, image}, index)
		}
	}
	return from.installed[index]
}

// layerAt returns the layer of a path that arrives at a release, counting the pins that the release meets.
func (g *graph) layerAt(made progress, index int) *layer {
	for made.pinsPassed < len(g.pins) && slices.Contains(g.pins[made.pinsPassed].releases, index) {
		made.pinsPassed++
	}
	if g.layers[made] == nil {
		size := len(g.ranks)
		g.layers[made] = &layer{made, slices.Repeat([]int{math.MaxInt}, size), make([]*layer, size), make([]bool, size)}
	}
	return g.layers[made]
}

// shortest returns the best way through all pins to any of the releases, which are given oldest first.
func (g *graph) shortest(releases []int) (found *visit) {
	for _, index := range releases {
		if v := g.best[len(g.pins)][index]; v != nil && (found == nil || v.hops <= found.hops) {
			found = v
		}
	}
	return found
}

// mostPinned returns the best way to a release among those that pass the most pins, or nil.
func (g *graph) mostPinned(index int) *visit {
	for _, best := range slices.Backward(g.best) {
		if best[index] != nil {
			return best[index]
		}
	}
	return nil
}
