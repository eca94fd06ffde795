package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/internal/sim"
)

// demoDay decides which releases count as supported. Tests that name versions set it to a fixed day.
var demoDay = time.Now

// demoHops is the length of the route that the demo offers, unless it is told where to start.
const demoHops = 2

// chooseStart moves a scenario to the release that the flags, a saved plan or a bundle ask for, or else to one that is supported today.
func (f *demoFlags) chooseStart(scenario sim.Scenario) (sim.Scenario, error) {
	bundled, err := f.bundledReleases()
	if err != nil {
		return scenario, err
	}
	switch {
	case f.from != "":
		start, err := parseStart(f.from, scenario)
		if err != nil {
			return scenario, err
		}
		scenario = scenario.From(start, sim.KnownMinors().Last)
	case scenario.Starts == sim.Minors{}:
		return scenario, nil
	case f.follow.approval != nil:
		saved := f.follow.approval.Plan
		if len(saved.Hops) > 0 && scenario.Starts.Has(saved.From.Kubernetes.Minor()) {
			scenario = scenario.From(saved.From.Kubernetes, lastOffered(saved.From.Kubernetes, saved.Hops[len(saved.Hops)-1].Kubernetes))
		}
	case len(bundled) > 0:
		scenario = scenario.From(startBefore(bundled[0], scenario.Starts), bundled[len(bundled)-1].Minor())
	case !scenario.KeepsStart:
		start, target := sim.SupportedOn(demoDay()), releaseIn(f.to.target.Kubernetes)
		if !target.IsZero() && target.Minor() < start.Minor() { // so that a script which names an old target goes on working
			start = cluster.VersionOf(scenario.Version)
		}
		scenario = scenario.From(start, lastOffered(start, target))
	}
	if len(bundled) > 0 {
		scenario.Offers = append(scenario.Offers, cluster.Map(bundled, cluster.Version.String)...)
		scenario.Target = cluster.Target{Kubernetes: bundled[len(bundled)-1].String()}
	}
	return scenario, nil
}

func lastOffered(start, target cluster.Version) int {
	return max(start.Minor()+demoHops, target.Minor())
}

// releaseIn reads 1.36 as 1.36.0. It returns the zero version for other text.
func releaseIn(text string) cluster.Version {
	return cmp.Or(cluster.VersionOf(text), cluster.VersionOf(text+".0"))
}

// parseStart takes a minor for its last patch.
func parseStart(text string, scenario sim.Scenario) (cluster.Version, error) {
	start := releaseIn(text)
	switch {
	case scenario.Starts == sim.Minors{}:
		return start, cluster.InputError(fmt.Sprintf("the scenario %s needs a cluster at %s", scenario.Name, scenario.Version),
			"leave --from out, or choose another scenario")
	case start.Major() != 1 || !scenario.Starts.Has(start.Minor()):
		return start, cluster.InputError(fmt.Sprintf("--from: the scenario %s cannot start at %q", scenario.Name, text),
			"name a minor from "+scenario.Starts.String()+", or one of its releases")
	case strings.Count(text, ".") == 1:
		return sim.LastPatch(start.Minor()), nil
	case !slices.Contains(route.Published(start.Minor()), start):
		return start, cluster.InputError(fmt.Sprintf("--from: no release %s is known", start),
			"the last of that minor is "+sim.LastPatch(start.Minor()).String())
	}
	return start, nil
}

// startBefore returns a release from which the first hop goes to the given one, if the scenario can start there.
func startBefore(first cluster.Version, starts sim.Minors) cluster.Version {
	if first.Minor() == starts.First {
		return route.Published(starts.First)[0]
	}
	return sim.LastPatch(min(max(first.Minor()-1, starts.First), starts.Last))
}

// bundledReleases returns those of --bundle, oldest first, and gives the nodes an architecture that it has.
func (f *demoFlags) bundledReleases() ([]cluster.Version, error) {
	if f.options.given.Bundle == "" {
		return nil, nil
	}
	opened, err := bundle.Open(f.options.given.Bundle)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	if len(opened.Releases) > 0 {
		f.size.Arch = opened.Releases[0].Arch
	}
	return opened.Offers().Versions, nil
}
