package route

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

type Request struct {
	// From is the start. With a cluster, only its Distribution is read, and that may be empty.
	From   cluster.Release
	Target cluster.Target
	// Offers come from the nodes' own source or the release markers. Without them the embedded tables serve,
	// and explicit versions are taken at their word.
	Offers  *cluster.Offers
	Catalog *Catalog // may be nil
	cluster.Settings
}

// Source says where the candidates come from, in words.
func (r Request) Source() string {
	switch {
	case r.Catalog != nil:
		return "the catalog " + r.Catalog.Name
	case r.Offers != nil && len(r.Offers.Faults) > 0:
		return r.Offers.Source + " and " + tablesSource
	case r.Offers != nil:
		return r.Offers.Source
	}
	return tablesSource
}

// selector is a version as typed: an exact one, the newest of a series, or the newest of all.
// The zero selector was not typed, and matches everything.
type selector struct {
	text           string
	version        cluster.Version
	series, latest bool
}

var seriesPattern = regexp.MustCompile(`^[vV]?\d+\.\d+$`)

func parseSelector(flag, text string) (selector, error) {
	s := selector{text: strings.TrimSpace(text)}
	s.latest, s.series = strings.EqualFold(s.text, "latest"), seriesPattern.MatchString(s.text)
	var err error
	switch {
	case s.series:
		s.version, err = cluster.ParseVersion(s.text + ".0")
	case text != "" && !s.latest:
		s.version, err = cluster.ParseVersion(s.text)
	}
	if err != nil || s.typed() && !s.latest && s.version.IsZero() {
		return s, cluster.InputError(fmt.Sprintf("%s: %q is not a version", flag, text), "write it as 1.33, v1.33.4, 1.26.8+vmware.1 or latest")
	}
	return s, nil
}

// IsTarget reports whether text has the form of a target. Whether that release exists is for the route to say.
func IsTarget(text string) bool {
	_, err := parseSelector("", text)
	return err == nil
}

func (s selector) typed() bool { return s.text != "" }
func (s selector) exact() bool { return s.typed() && !s.series && !s.latest }

// matches lets a version typed without a build label stand for any build of it.
func (s selector) matches(v cluster.Version) bool {
	switch {
	case s.series:
		return s.version.Major() == v.Major() && s.version.Minor() == v.Minor()
	case s.exact():
		return s.version == v || s.version.Build() == "" && s.version.Core() == v.Core() && s.version.Prerelease() == v.Prerelease()
	}
	return true
}

func (s selector) String() string {
	if s.series {
		return s.version.Series()
	}
	if s.exact() {
		return s.version.String()
	}
	return s.text
}

// goal is a Target that has been read.
type goal struct {
	kubernetes, distribution selector
	via                      []selector
}

// CheckTarget checks the syntax of a target, which needs no cluster.
func CheckTarget(t cluster.Target) error {
	_, err := parseTarget(t)
	return err
}

func parseTarget(t cluster.Target) (g goal, err error) {
	if g.kubernetes, err = parseSelector("--to", t.Kubernetes); err != nil {
		return g, err
	}
	if g.distribution, err = parseSelector("--to-distribution", t.Distribution); err != nil {
		return g, err
	}
	for _, text := range t.Via {
		pin, err := parseSelector("--via", text)
		if err != nil || !pin.exact() {
			return g, cluster.InputError(fmt.Sprintf("--via: %q is not a full version", text), "name the patch to stop at, such as 1.32.3")
		}
		g.via = append(g.via, pin)
	}
	return g, nil
}

// joined joins the clauses that are not empty.
func joined(separator string, clauses ...string) string {
	return strings.Join(cluster.Filter(clauses, func(clause string) bool { return clause != "" }), separator)
}
