package route

import (
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// farthestMinors bounds how far past the tables a version is accepted. It is about ten years of releases.
const farthestMinors = 30

type planner struct {
	Request
	goal
	facts *cluster.Facts // nil without a cluster
	dns   dnsSetup
	// offersBind says that the offers are a cluster's own, although there are no facts of it.
	offersBind bool

	start    release
	releases []release // the candidates and the start, oldest first
	offered  map[cluster.Version]bool
	graph    *graph
}

func newPlanner(facts *cluster.Facts, req Request) (*planner, error) {
	g, err := parseTarget(req.Target)
	if err != nil {
		return nil, err
	}
	if req.Catalog == nil && g.distribution.typed() {
		return nil, needsCatalog("--to-distribution")
	}
	p := &planner{Request: req, goal: g, facts: facts, offered: map[cluster.Version]bool{}}
	if req.Offers != nil {
		for _, v := range req.Offers.Versions {
			p.offered[v] = true
		}
	}
	if err := p.findStart(); err != nil {
		return nil, err
	}
	p.releases = []release{p.start} // first, so that it is kept in place of an equal candidate
	if p.Catalog != nil {
		p.releases = append(p.releases, p.Catalog.releases...)
	} else {
		p.releases = append(p.releases, p.plainReleases()...)
	}
	slices.SortStableFunc(p.releases, compareReleases)
	p.releases = slices.CompactFunc(p.releases, func(a, b release) bool { return compareReleases(a, b) == 0 })
	pins, err := p.findPins()
	if err != nil {
		return nil, err
	}
	p.graph = newGraph(p, pins)
	return p, nil
}

// findStart sets the release from which the search starts. In a cluster that is the newest API server's,
// which a finishing hop reaches first.
func (p *planner) findStart() (err error) {
	from := p.From
	if p.facts != nil {
		if err := checkControlPlane(p.facts); err != nil {
			return err
		}
		p.From, p.dns = Current(p.facts, p.Request), dnsSetupOf(p.facts)
		from = p.From
		_, from.Kubernetes = p.facts.APIServers()
	}
	p.start = release{Release: cluster.Release{Kubernetes: from.Kubernetes}}
	if p.Catalog != nil {
		if p.start, err = p.Catalog.locate(exactly(from.Kubernetes), from.Distribution); err != nil {
			return err
		}
		if p.facts != nil {
			p.start.Kubernetes = from.Kubernetes
		}
	} else if defaults, known := Defaults(from.Kubernetes); known && p.facts == nil {
		p.start.coreDNS = defaults.CoreDNS
	}
	if p.facts == nil {
		p.From = p.start.Release
	}
	return checkSupported(p.From.Kubernetes)
}

func checkSupported(v cluster.Version) error {
	switch {
	case v.IsZero():
		return cluster.InputError("no start was given", "add --from with the cluster's version, such as --from 1.32.3")
	case v.Major() != 1:
		return cluster.Refusal(notKubernetes(v), "for a distribution's version, use --catalog with --from-distribution")
	case v.Minor() < oldestMinor:
		return cluster.Refusal(fmt.Sprintf("%s is older than 1.%d, the oldest supported start: "+
			"kubehop knows neither kubeadm's behaviour nor the removals of earlier minors", v, oldestMinor),
			fmt.Sprintf("upgrade to 1.%d with kubeadm, one minor at a time, or move the workloads to a new cluster", oldestMinor))
	}
	return nil
}

func notKubernetes(v cluster.Version) string {
	return fmt.Sprintf("%s is not a Kubernetes version, as those begin with 1: it looks like a distribution's version", bare(v))
}

// acceptsUnlisted reports whether a version is accepted even if no source lists it. It is not where a cluster's sources were asked.
func (p *planner) acceptsUnlisted() bool { return p.facts == nil && !p.offersBind || p.Offers == nil }

// plainReleases returns the candidates where there is no catalog. The first entry for a version counts.
func (p *planner) plainReleases() (releases []release) {
	covered := map[int]bool{}
	add := func(v cluster.Version, source, caveat string) {
		if v.Major() != 1 || v.Less(p.start.Kubernetes) {
			return
		}
		r := release{Release: cluster.Release{Kubernetes: v}, source: source, caveat: caveat}
		if defaults, known := Defaults(v); known && p.facts == nil {
			r.coreDNS = defaults.CoreDNS
		}
		releases = append(releases, r)
	}
	typed := append([]selector{p.kubernetes}, p.via...)
	for v := range p.offered {
		if v.Prerelease() == "" || slices.ContainsFunc(typed, func(s selector) bool { return s.version == v }) {
			add(v, p.Offers.Source, "")
			covered[v.Minor()] = true
		}
	}
	for minor, row := range minors() {
		if p.acceptsUnlisted() && !covered[minor] {
			for _, v := range patchesUpTo(minor, row.LastPatch) {
				add(v, tablesSource, "")
			}
			covered[minor] = true
		}
	}
	for _, s := range typed {
		v := s.version
		if v.Major() != 1 || v.Minor() > max(NewestKnownMinor(), p.start.Kubernetes.Minor())+farthestMinors {
			continue
		}
		// No source lists vendor builds: the configured mirror is asked for them when the hop is staged.
		if s.exact() && (p.acceptsUnlisted() || v.Build() != "") {
			add(v, "the command line", v.String()+" is taken at its word: it is not among the known releases")
			covered[v.Minor()] = covered[v.Minor()] || s.version != p.kubernetes.version
		}
		if !p.acceptsUnlisted() || s.series && p.Offers != nil {
			continue
		}
		for minor := p.start.Kubernetes.Minor() + 1; minor < v.Minor() || s.series && minor == v.Minor(); minor++ {
			if !covered[minor] {
				add(upstream(minor, 0), "assumed", fmt.Sprintf("no patch of 1.%d is known here, so its first release stands in; --via pins another", minor))
			}
		}
	}
	return releases
}

// pin is a release that the path must visit: any one of several, where a catalog repeats a Kubernetes version.
type pin struct {
	selector
	releases []int
}

func (p *planner) findPins() (pins []pin, err error) {
	for _, s := range p.via {
		found := p.matching(s, selector{})
		if len(found) == 0 && p.Catalog != nil {
			found = p.matching(selector{}, s)
		}
		if len(found) == 0 {
			return nil, cluster.Refusal(fmt.Sprintf("--via %s: %s", s.text, p.whyAbsent(s, selector{})), "pin another release, or leave --via out")
		}
		pins = append(pins, pin{s, found})
	}
	slices.SortFunc(pins, func(a, b pin) int { return a.releases[0] - b.releases[0] })
	return pins, nil
}

// matching returns the indexes of the releases that match on both axes.
func (p *planner) matching(kubernetes, distribution selector) (found []int) {
	for i, r := range p.releases {
		if p.Catalog == nil && kubernetes.exact() && r.Kubernetes != kubernetes.version && r.Release != p.start.Release {
			continue
		}
		if kubernetes.matches(r.Kubernetes) && distribution.matches(r.distribution) {
			found = append(found, i)
		}
	}
	return found
}
