package route

import (
	"fmt"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Start reads --from and --from-distribution. With a catalog, --from may name either axis if that leaves one release;
// the note then says how it was read.
func Start(catalog *Catalog, from, fromDistribution string) (start cluster.Release, note string, err error) {
	kubernetes, err := parseSelector("--from", from)
	if err != nil {
		return start, "", err
	}
	switch {
	case catalog == nil && fromDistribution != "":
		return start, "", needsCatalog("--from-distribution")
	case !kubernetes.typed() && fromDistribution == "":
		return start, "", cluster.InputError("no start was given", "add --from with the cluster's version, such as --from 1.32.3")
	case catalog == nil && kubernetes.latest:
		newest := NewestKnownMinor()
		kubernetes.version = upstream(newest, minors()[newest].LastPatch)
		fallthrough
	case catalog == nil:
		if !kubernetes.exact() {
			note = fmt.Sprintf("--from %s is read as %s; name the patch for an exact answer", kubernetes.text, kubernetes.version)
		}
		return cluster.Release{Kubernetes: kubernetes.version}, note, nil
	}
	if fromDistribution == "" && kubernetes.exact() {
		onKubernetes, onDistribution := catalog.find(kubernetes, selector{}), catalog.find(selector{}, kubernetes)
		if len(onKubernetes) == 0 && len(onDistribution) > 0 {
			note = fmt.Sprintf("%s looks like a %s version, not a Kubernetes version: it is read as --from-distribution %[1]s", kubernetes.text, catalog.Name)
			kubernetes, fromDistribution = selector{}, kubernetes.text
		} else if len(onDistribution) > 0 && !catalog.sameOnBothAxes(kubernetes) {
			return start, "", cluster.InputError(
				fmt.Sprintf("--from %s is ambiguous: it is the Kubernetes version of %s, and also a %s distribution version",
					kubernetes.text, cluster.List(namesOf(onKubernetes)), catalog.Name),
				"name the distribution's version with --from-distribution")
		}
	}
	r, err := catalog.locate(kubernetes, fromDistribution)
	if err == nil && r.caveat != "" {
		note = joined("; ", note, r.caveat)
	}
	return r.Release, note, err
}

func needsCatalog(flag string) error {
	return cluster.InputError(flag+" needs a catalog of the distribution's releases", "add --catalog FILE, or --catalog kfd")
}

// locate finds a start in the catalog. A cluster may run a pair that is not listed, for instance half-way through
// a step. It then keeps the limits of its distribution version.
func (c *Catalog) locate(kubernetes selector, distributionText string) (release, error) {
	distribution, err := parseSelector("--from-distribution", distributionText)
	if err != nil {
		return release{}, cluster.InputError(fmt.Sprintf("%q is not a %s version", distributionText, c.Name),
			"name the installed release with --from-distribution")
	}
	found := c.find(kubernetes, distribution)
	exact := cluster.Filter(found, func(r release) bool { return r.Kubernetes == kubernetes.version })
	if kubernetes.exact() && len(exact) > 0 {
		found = exact
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		flag := "--from-distribution"
		if found[0].distribution == found[len(found)-1].distribution {
			flag = "--from"
		}
		return release{}, cluster.InputError(fmt.Sprintf("the start is ambiguous: %s has %s", c.Name, cluster.List(namesOf(found))),
			"say which with "+flag+" and a full version")
	}
	var siblings []release
	if distribution.exact() {
		siblings = c.find(selector{}, distribution)
	}
	unlisted := fmt.Sprintf("the catalog %s has no release %s", c.Name, describePair(c.Name, kubernetes, distribution))
	if !kubernetes.exact() || len(siblings) == 0 && (c.restricts() || distribution.typed() && !distribution.exact()) {
		return release{}, cluster.Refusal(unlisted+", so what may follow it is not known",
			joined("; or ", c.asKubernetes(distribution, "--from"), "name the installed release with --from-distribution, or add it to the catalog"))
	}
	r := release{distribution: distribution.version, caveat: unlisted}
	r.Release = cluster.Release{Kubernetes: kubernetes.version, Distribution: distribution.text}
	if len(siblings) > 0 {
		closest := siblings[0]
		for _, sibling := range siblings {
			if !r.Kubernetes.Less(sibling.Kubernetes) {
				closest = sibling
			}
		}
		r.Distribution, r.upgradesTo = closest.Distribution, closest.upgradesTo
		r.caveat += fmt.Sprintf(": %s %s ships %s", c.Name, r.Distribution, cluster.List(kubernetesOf(siblings)))
	}
	return r, nil
}

func describePair(name string, kubernetes, distribution selector) string {
	switch {
	case !distribution.typed():
		return "with Kubernetes " + kubernetes.String()
	case !kubernetes.typed():
		return distribution.text
	}
	return fmt.Sprintf("with Kubernetes %s and %s %s", kubernetes, name, distribution.text)
}

func exactly(v cluster.Version) selector { return selector{text: v.String(), version: v} }

// Current returns the release that a cluster runs: its oldest API server and, with a catalog, the distribution version
// that the request or the cluster's records give, or else the only one that ships that Kubernetes.
func Current(facts *cluster.Facts, req Request) cluster.Release {
	oldest, _ := facts.APIServers()
	current := cluster.Release{Kubernetes: oldest}
	if req.Catalog == nil {
		return current
	}
	current.Distribution = req.From.Distribution
	for _, record := range facts.Distributions {
		if current.Distribution == "" && strings.EqualFold(record.Name, req.Catalog.Name) {
			current.Distribution = record.Version
		}
	}
	if r, err := req.Catalog.locate(exactly(oldest), current.Distribution); err == nil {
		current.Distribution = r.Distribution
	}
	return current
}
