package route

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// CheckOffered refuses a target, a pin or a minor on the way that is not on offer. It is for a cluster whose API is down, of which
// only req.From.Kubernetes is known, so it applies no rule that the cluster's own configuration might lift.
//
// A repository that could not be read refuses nothing: it may be served by that cluster. The tables then stand in for the offers.
func CheckOffered(req Request) error {
	g, err := parseTarget(req.Target)
	if err != nil {
		return err
	}
	if req.Catalog == nil && g.distribution.typed() {
		return needsCatalog("--to-distribution")
	}
	p := &planner{Request: req, goal: g, offered: map[cluster.Version]bool{}, offersBind: true}
	p.start = release{Release: cluster.Release{Kubernetes: req.From.Kubernetes}}
	if p.Offers != nil && len(p.Offers.Faults) > 0 {
		p.Offers = nil
	}
	if p.Offers != nil {
		for _, v := range p.Offers.Versions {
			p.offered[v] = true
		}
	}
	if p.Catalog != nil {
		p.releases = slices.Clone(p.Catalog.releases)
	} else {
		p.releases = append(p.plainReleases(), p.start)
	}
	slices.SortStableFunc(p.releases, compareReleases)
	if _, err := p.findPins(); err != nil {
		return err
	}
	found := p.matching(p.kubernetes, p.distribution)
	if len(found) == 0 {
		return cluster.Refusal(p.whyAbsent(p.kubernetes, p.distribution), joined("; or ", p.axisHint(), p.proposeOffered()))
	}
	for minor := p.start.Kubernetes.Minor() + 1; minor < p.releases[found[0]].Kubernetes.Minor(); minor++ {
		missing := selector{text: fmt.Sprintf("1.%d", minor), version: upstream(minor, 0), series: true}
		if len(p.matching(missing, selector{})) == 0 {
			return cluster.Refusal(fmt.Sprintf("%s cannot be skipped, and %s", missing, p.whyAbsent(missing, selector{})), "choose an earlier target")
		}
	}
	return nil
}

// proposeOffered names the newest release of the minor that was asked for, or else of all.
func (p *planner) proposeOffered() string {
	listed := cluster.Filter(p.releases, func(r release) bool { return r.caveat == "" })
	if same := cluster.Filter(listed, func(r release) bool { return r.Kubernetes.Series() == p.kubernetes.version.Series() }); len(same) > 0 {
		listed = same
	}
	if len(listed) == 0 || !p.start.Kubernetes.Less(listed[len(listed)-1].Kubernetes) {
		return "choose another target"
	}
	return "choose one that is on offer, such as " + flagsFor(listed[len(listed)-1].Release)
}
