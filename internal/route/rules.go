package route

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// rule is a path rule that a step breaks.
type rule int

const (
	allowed rule = iota
	kubernetesGoesDown
	skipsAMinor
	distributionGoesDown
	notInUpgradesTo
	coreDNSGoesDown
)

// rank is a release's versions as their places in order, so that a step is checked without comparing text.
// An unknown version ranks 0.
type rank struct {
	minor, kubernetes, distribution, coreDNS int
	upgradesTo                               []int // sorted; nil where any may follow
}

func rankReleases(releases []release) []rank {
	kubernetes := placesOf(releases, func(r release) cluster.Version { return r.Kubernetes })
	distribution := placesOf(releases, func(r release) cluster.Version { return r.distribution })
	coreDNS := placesOf(releases, func(r release) cluster.Version { return cluster.VersionOf(r.coreDNS) })
	ranks := make([]rank, len(releases))
	for i, r := range releases {
		ranks[i] = rank{r.Kubernetes.Minor(), kubernetes[r.Kubernetes], distribution[r.distribution], coreDNS[cluster.VersionOf(r.coreDNS)], nil}
		if r.upgradesTo != nil {
			ranks[i].upgradesTo = make([]int, len(r.upgradesTo))
			for j, to := range r.upgradesTo {
				ranks[i].upgradesTo[j] = distribution[to]
			}
			slices.Sort(ranks[i].upgradesTo)
		}
	}
	return ranks
}

func placesOf(releases []release, of func(release) cluster.Version) map[cluster.Version]int {
	versions := append(cluster.Map(releases, of), cluster.Version{})
	slices.SortFunc(versions, cluster.Version.Compare)
	places := map[cluster.Version]int{}
	for place, v := range slices.Compact(versions) {
		places[v] = place
	}
	return places
}

// broken returns the first rule that the step breaks. coreDNS is the last version known along the path.
func broken(from, to *rank, coreDNS int) rule {
	switch {
	case to.kubernetes < from.kubernetes:
		return kubernetesGoesDown
	case to.minor > from.minor+1:
		return skipsAMinor
	case to.distribution < from.distribution:
		return distributionGoesDown
	}
	if from.upgradesTo != nil {
		if _, listed := slices.BinarySearch(from.upgradesTo, to.distribution); !listed {
			return notInUpgradesTo
		}
	}
	if to.coreDNS != 0 && to.coreDNS < coreDNS {
		return coreDNSGoesDown
	}
	return allowed
}

// obstacle returns what forbids the step from a visit to a release, or nil.
func (p *planner) obstacle(at *visit, index int) *cluster.Problem {
	from, to, ranks := p.releases[at.release], p.releases[index], p.graph.ranks
	switch broken(&ranks[at.release], &ranks[index], ranks[at.coreDNSFrom].coreDNS) {
	case kubernetesGoesDown:
		return cluster.Refusal(downgrade(from.Kubernetes, to.Kubernetes.String()), "")
	case skipsAMinor:
		return cluster.Refusal(fmt.Sprintf("it would skip 1.%d: Kubernetes moves up one minor at a time", from.Kubernetes.Minor()+1), "")
	case distributionGoesDown:
		return cluster.Refusal(fmt.Sprintf("it would lower %s from %s to %s", p.Catalog.Name, from.Distribution, to.Distribution), "")
	case notInUpgradesTo:
		if len(from.upgradesTo) == 0 {
			return cluster.Refusal(fmt.Sprintf("%s %s has no upgrade: its upgradesTo is empty", p.Catalog.Name, from.Distribution), "")
		}
		names := cluster.Map(from.upgradesTo, bare)
		return cluster.Refusal(fmt.Sprintf("%s %s upgrades only to %s (upgradesTo)", p.Catalog.Name, from.Distribution, cluster.List(names)), "")
	case coreDNSGoesDown:
		return cannotMigrate(p.releases[at.coreDNSFrom].coreDNS, to.coreDNS, dnsGoesDown, "")
	}
	if from.Kubernetes == to.Kubernetes {
		return nil
	}
	_, problem := p.install(to, at.layer.dnsImage)
	return problem
}

func downgrade(from cluster.Version, to string) string {
	return fmt.Sprintf("Kubernetes %s to %s would be a downgrade", from, to)
}

// install checks a release against the cluster, and returns the CoreDNS image that runs afterwards.
func (p *planner) install(to release, dnsImage string) (string, *cluster.Problem) {
	if p.facts == nil {
		return "", nil
	}
	v := to.Kubernetes
	if problem := p.checkMirrors(v); problem != nil {
		return "", problem
	}
	if v.Build() == "" && p.Offers != nil && !p.offered[v] {
		return "", cluster.Refusal(p.notOnOffer(exactly(v)), "")
	}
	outcome, problem := p.dns.planHop(dnsImage, to)
	return outcome.image, problem
}

func (p *planner) checkMirrors(v cluster.Version) *cluster.Problem {
	if v.Build() == "" || p.Mirrors.Binaries != "" && p.Mirrors.Images != "" {
		return nil
	}
	return cluster.Refusal(fmt.Sprintf("%s is a vendor build, which the public sources do not have", v),
		"set both mirrors.binaries and mirrors.images to the vendor's sources, in a file given with --config FILE")
}
