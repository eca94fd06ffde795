package route

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// whyAbsent explains a version that matches no candidate.
func (p *planner) whyAbsent(kubernetes, distribution selector) string {
	v := kubernetes.version
	switch {
	case !v.IsZero() && v.Major() == 1 && v.Less(p.start.Kubernetes) &&
		(p.Catalog == nil || p.Catalog.asDistribution(kubernetes, "") == "") && !kubernetes.matches(p.start.Kubernetes):
		return downgrade(p.start.Kubernetes, kubernetes.String()) + ", which kubeadm does not support"
	case p.Catalog != nil:
		return fmt.Sprintf("the catalog %s has no release %s", p.Catalog.Name, describePair(p.Catalog.Name, kubernetes, distribution))
	case v.Major() != 1:
		return notKubernetes(v)
	case p.Offers == nil:
		return fmt.Sprintf("%s is more than %d minors past the newest known release", kubernetes, farthestMinors)
	}
	return p.notOnOffer(kubernetes)
}

// notOnOffer blames a repository that could not be read, if that can be why a version is missing.
func (p *planner) notOnOffer(wanted selector) string {
	newest := 0
	for v := range p.offered {
		newest = max(newest, v.Minor())
	}
	minor := wanted.version.Minor()
	for _, faulty := range slices.Backward(slices.Sorted(maps.Keys(p.Offers.Faults))) {
		if faulty == minor || newest < faulty && faulty < minor {
			return p.fault(faulty)
		}
	}
	return fmt.Sprintf("%s is not on offer from %s", wanted, p.Offers.Source)
}

func (p *planner) fault(minor int) string {
	return fmt.Sprintf("the releases of 1.%d could not be read from %s: %s", minor, p.Offers.Source, p.Offers.Faults[minor])
}

// faultHiding returns a fault that may hide a newer match for an open target than the one that was found.
func (p *planner) faultHiding(found cluster.Version) string {
	if p.acceptsUnlisted() || p.Catalog != nil || p.kubernetes.exact() {
		return ""
	}
	for _, minor := range slices.Sorted(maps.Keys(p.Offers.Faults)) {
		if minor == found.Minor() || p.kubernetes.latest && minor > found.Minor() {
			return p.fault(minor)
		}
	}
	return ""
}

// whyUnreachable explains why no path reaches a release through all the pins.
func (p *planner) whyUnreachable(index int) *cluster.Problem {
	g := p.graph
	passed := len(g.pins)
	for !slices.ContainsFunc(g.best[passed], func(v *visit) bool { return v != nil }) {
		passed--
	}
	var problem *cluster.Problem
	via := ""
	switch {
	case passed < len(g.pins):
		pin := g.pins[passed]
		via, problem = " via "+pin.text, p.firstObstacle(passed, pin.releases[len(pin.releases)-1])
	case passed > 0 && g.mostPinned(index) != nil:
		via, problem = " via "+g.pins[passed-1].text, p.firstObstacle(passed, index)
	default:
		problem = p.firstObstacle(passed, index)
	}
	problem.What = fmt.Sprintf("no path from %s to %s%s: %s", p.start, p.releases[index], via, problem.What)
	return problem
}

// firstObstacle goes as near to a release as any path does, and returns what stops the next step.
func (p *planner) firstObstacle(pinsPassed, index int) *cluster.Problem {
	ranks, goal := p.graph.ranks, p.graph.ranks[index]
	onTheWay := func(i int) bool { return i <= index && ranks[i].distribution <= goal.distribution }
	var at *visit
	for i, v := range p.graph.best[pinsPassed] {
		if v != nil && (at == nil || onTheWay(i)) {
			at = v
		}
	}
	if direct := p.graph.start; len(p.via) == 0 && goal.minor <= ranks[direct.release].minor+1 && ranks[direct.release].upgradesTo == nil {
		at = direct
	}
	next, minor := index, ranks[at.release].minor+1
	if onTheWay(at.release) && minor < goal.minor {
		for next >= 0 && (ranks[next].minor != minor || !onTheWay(next)) {
			next--
		}
	} else if ranks[at.release].kubernetes <= goal.kubernetes && !onTheWay(at.release) {
		from, to := p.releases[at.release].Distribution, p.releases[index].Distribution
		return cluster.Refusal(fmt.Sprintf("it would lower %s from %s to %s", p.Catalog.Name, from, to), "")
	}
	if next < 0 {
		missing := selector{text: fmt.Sprintf("1.%d", minor), version: upstream(minor, 0), series: true}
		var ceiling selector
		if len(p.matching(missing, ceiling)) > 0 {
			ceiling.text = p.releases[index].Distribution + " or older"
		}
		return cluster.Refusal(fmt.Sprintf("%s cannot be skipped, and %s", missing, p.whyAbsent(missing, ceiling)), "")
	}
	problem := p.obstacle(at, next)
	if problem == nil {
		// The step is allowed, and so leads past a pin or has been taken with another CoreDNS.
		return cluster.Refusal("the pinned releases do not lie on one path to it", "")
	}
	if at != p.graph.start || next != index {
		problem.What = fmt.Sprintf("from %s to %s, %s", p.releases[at.release], p.releases[next], problem.What)
	}
	return problem
}

// nearest proposes the closest target that works: a later one in the same minor, else an earlier one, else any.
func (p *planner) nearest() string {
	wanted := release{Release: cluster.Release{Kubernetes: p.kubernetes.version}, distribution: p.distribution.version}
	if found := p.matching(p.kubernetes, p.distribution); len(found) > 0 {
		wanted = p.releases[slices.Max(p.newestOf(found))]
	}
	var sameMinor, below, above []*visit
	for index, r := range p.releases {
		order := compareReleases(r, wanted)
		if wanted.Kubernetes.IsZero() {
			order = r.distribution.Compare(wanted.distribution)
		}
		switch v := p.graph.best[len(p.graph.pins)][index]; {
		case v == nil || r.caveat != "" && v != p.graph.start:
		case order <= 0:
			below = append(below, v)
		case r.Kubernetes.Minor() == wanted.Kubernetes.Minor():
			sameMinor = append(sameMinor, v)
		default:
			above = append(above, v)
		}
	}
	slices.Reverse(below)
	for _, v := range slices.Concat(sameMinor, below, above) {
		if hops, problem := p.hopsTo(v); problem == nil && len(hops) > 0 {
			return "choose the nearest target that works: " + flagsFor(p.releases[v.release].Release)
		}
	}
	if len(p.via) > 0 {
		return "pin another release, or leave --via out"
	}
	return fmt.Sprintf("stay at %s: no newer target works", p.start)
}

func flagsFor(r cluster.Release) string {
	if r.Distribution == "" {
		return "--to " + r.Kubernetes.String()
	}
	return fmt.Sprintf("--to %s --to-distribution %s", r.Kubernetes, r.Distribution)
}

// axisHint notices a refused version that belongs to the other axis.
func (p *planner) axisHint() string {
	if p.Catalog == nil {
		if v := p.kubernetes.version; !v.IsZero() && v.Major() != 1 {
			return "for a distribution's version, use --catalog with --to-distribution"
		}
		return p.recordedAxisHint()
	}
	var hints []string
	if p.kubernetes.exact() || len(p.matching(p.kubernetes, selector{})) == 0 {
		hints = append(hints, p.Catalog.asDistribution(p.kubernetes, "--to-distribution"))
	}
	if len(p.matching(selector{}, p.distribution)) == 0 {
		hints = append(hints, p.Catalog.asKubernetes(p.distribution, "--to"))
	}
	return joined("; ", hints...)
}

// AxisNote says so if a request's Kubernetes target is also a version of its catalog's distribution.
// Routes carry this note themselves; it is for an empty one.
func AxisNote(req Request) string {
	g, _ := parseTarget(req.Target) // an unreadable target resembles nothing
	return (&planner{Request: req, goal: g}).recordedAxisHint()
}

// recordedAxisHint notices a Kubernetes target that is also a version of the distribution which the cluster runs.
func (p *planner) recordedAxisHint() string {
	if !p.kubernetes.exact() || p.distribution.typed() {
		return ""
	}
	catalog, flag := p.Catalog, "--to-distribution"
	if catalog == nil && p.facts != nil && slices.ContainsFunc(p.facts.Distributions, isKFD) {
		catalog, flag = builtInKFD(), "--catalog kfd --to-distribution"
	}
	if catalog == nil || catalog.sameOnBothAxes(p.kubernetes) {
		return ""
	}
	return catalog.asDistribution(p.kubernetes, flag)
}

func isKFD(record cluster.DistributionRecord) bool { return strings.EqualFold(record.Name, "KFD") }
