package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// hopsTo explains the way to a visit, after a finishing hop if the cluster needs one.
func (p *planner) hopsTo(end *visit) (hops []cluster.Hop, problem *cluster.Problem) {
	running := p.runningAtStart()
	target := p.releases[end.release]
	if p.facts != nil {
		// A kubelet on an older patch goes straight to the next hop, unless a hook waits for it at this release.
		hooked := p.HooksDrains(cluster.Hop{Release: p.start.Release, From: p.From, Finishing: true})
		if reasons := unfinished(p.facts, hooked || target.Kubernetes == p.start.Kubernetes); len(reasons) > 0 {
			if problem := p.checkMirrors(p.start.Kubernetes); problem != nil {
				return nil, problem
			}
			hop := cluster.Hop{
				Release: p.start.Release, From: p.From, Finishing: true, Source: "the running API server", EndOfLife: EndOfLife(p.start.Kubernetes),
				Reason: fmt.Sprintf("finishes %s: %s", p.start.Kubernetes, strings.Join(reasons, "; ")),
			}
			if problem := p.move(&hop, p.start, running); problem != nil {
				return nil, problem
			}
			hops = append(hops, hop)
		}
	}
	for _, at := range end.trail() {
		to := p.releases[at.release]
		hop := cluster.Hop{
			Release: to.Release, From: p.releases[at.previous.release].Release,
			Reason: p.reason(at, end), Source: to.source, EndOfLife: EndOfLife(to.Kubernetes),
		}
		addNotes(&hop, to.caveat, vendorNote(hop), p.distributionNote(hop))
		if hop.TouchesNodes() {
			if problem := p.move(&hop, to, running); problem != nil {
				return nil, problem
			}
		}
		hops = append(hops, hop)
	}
	if p.facts == nil {
		return hops, nil
	}
	if len(hops) > 0 {
		addNotes(&hops[0], p.start.caveat)
		addNotes(&hops[0], p.recordNotes(target.Release)...)
	}
	return hops, checkSkew(p.facts, hops)
}

func addNotes(hop *cluster.Hop, notes ...string) {
	for _, note := range notes {
		if note != "" {
			hop.Notes = append(hop.Notes, cluster.Printable(note))
		}
	}
}

// reason says why a hop is on the path.
func (p *planner) reason(at, end *visit) string {
	from, to := p.releases[at.previous.release], p.releases[at.release]
	minor := to.Kubernetes.Minor()
	var why string
	switch {
	case at == end && p.kubernetes.latest:
		why = "the target: the newest release on offer"
	case at == end && p.kubernetes.series && to.caveat == "":
		why = fmt.Sprintf("the target: the newest 1.%d on offer", minor)
	case at == end:
		why = "the target"
	case at.layer.pinsPassed > at.previous.layer.pinsPassed:
		why = "pinned with --via"
	case minor > from.Kubernetes.Minor() && minor < p.releases[end.release].Kubernetes.Minor():
		why = fmt.Sprintf("Kubernetes moves up one minor at a time, so 1.%d cannot be skipped", minor)
		if p.Catalog == nil && p.listed(at.release) && to.caveat == "" {
			why += "; this is its newest patch on offer"
		} else if p.Catalog == nil && to.caveat == "" {
			why += "; this is its newest patch from which CoreDNS does not go down on the way"
		}
	default:
		why = "a step on the way"
		if problem := p.obstacle(at.previous, end.release); problem != nil {
			why = "the target cannot be reached directly: " + problem.What
		}
	}
	if from.Kubernetes == to.Kubernetes {
		why += "; Kubernetes stays as it is, so no node is touched"
	}
	return why
}

func vendorNote(hop cluster.Hop) string {
	if hop.From.Kubernetes.Build() == "" || hop.Kubernetes.Build() != "" {
		return ""
	}
	return fmt.Sprintf("this replaces the vendor build %s with an upstream one; to stay with the vendor, give its releases with --catalog", hop.From.Kubernetes)
}

func (p *planner) distributionNote(hop cluster.Hop) string {
	if hop.Distribution == hop.From.Distribution || p.Applies(hop) {
		return ""
	}
	return fmt.Sprintf("you must still apply the add-ons and migrations of %s %s with the distribution's own tools: "+
		"--config names no add-on or hook for it, so kubehop does not record that version in the cluster",
		p.Catalog.Name, hop.Distribution)
}

// recordNotes warns of other tools' records, which kubehop never edits.
func (p *planner) recordNotes(target cluster.Release) (notes []string) {
	for _, record := range p.facts.Distributions {
		if record.Ours || target == p.From {
			continue
		}
		note := fmt.Sprintf("%s records %s %s; kubehop does not edit another tool's records, so it will be out of date",
			record.Source, record.Name, record.Version)
		if isKFD(record) {
			note += ", and the next `furyctl apply` will want that release's Kubernetes"
			if p.Catalog == nil {
				note += ". This path follows Kubernetes alone; --catalog kfd follows KFD's releases"
			}
		}
		notes = append(notes, note)
	}
	return slices.Compact(notes)
}
