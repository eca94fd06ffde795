package node

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// askForPackages lists a host's packages as they will be once its source is in order, and says what that takes.
// suffices says whether a mirror of the legacy repositories can stay.
func (h *Hosts) askForPackages(
	ctx context.Context, host *cluster.Host, first, last int, mirrors cluster.Mirrors, suffices func([]cluster.Version) bool,
) (supply, error) {
	asker := packageAsker{
		run:     func(text string) (string, error) { return h.run(ctx, host.Name, text) },
		install: host.Install, mirrors: mirrors, first: first, last: last, now: time.Now(),
	}
	found, err := asker.ask(suffices)
	found.offers.Source = "the package source of " + host.NodeName
	return found, err
}

// packageAsker asks one host about minors first to last. It changes nothing there.
type packageAsker struct {
	run         func(script string) (string, error)
	install     cluster.Install
	mirrors     cluster.Mirrors
	first, last int
	now         time.Time
}

// ask takes one round trip, unless the source must move or its key is running out.
func (a packageAsker) ask(suffices func([]cluster.Version) bool) (supply, error) {
	source := cluster.Source{Mirror: a.mirrors.Packages}
	output, err := a.run(script.Offers(a.step(source), a.first, a.last))
	if err != nil {
		return supply{}, err
	}
	kind := strings.Join(linesOf(output, "source"), "")
	found := supply{offers: readOffers(output)}
	moves := kind == "closed" || kind == "legacy" && !suffices(found.offers.Versions)
	if kind != "public" {
		source.Mirror = ""
	}
	found.source = source
	if kind == "legacy" && !moves || moves && a.last < cluster.FirstPackagedMinor {
		return found, nil
	}
	if moves {
		source.MoveTo = cmp.Or(a.mirrors.Packages, script.PublicPackages)
	}

	trust := a.trustFor(source, readKeyrings(output))
	found.key = trust.describe()
	if a.install.Method == cluster.Apt && (moves || trust.stale(a.now)) {
		source.Keyring = trust.path
	}
	if trust.stale(a.now) {
		// Three minors come out a year, and the newest has the freshest copy.
		served, err := a.run(script.Keys(a.step(source), a.first, max(a.last, 3*(a.now.Year()-2013))))
		if err != nil {
			return found, err
		}
		source.Key = trust.renewed(linesOf(served, "key"), a.now)
		switch {
		case source.Key != "":
			source.Fingerprint = trust.fingerprint
		case !trust.usable(a.now):
			found.offers = a.unverifiable(found.offers, cmp.Or(source.MoveTo, source.Mirror, "the repository"), trust.fingerprint)
			return found, nil
		}
	}
	found.source = source
	if moves || source.Key != "" && !trust.usable(a.now) {
		output, err = a.run(script.Offers(a.step(source), a.first, a.last))
		found.offers = readOffers(output)
	}
	return found, err
}

func (a packageAsker) step(source cluster.Source) cluster.Step {
	return cluster.Step{Install: a.install, Source: source}
}

// trustFor chooses the key that the source must be signed with: the operator's for a mirror, else the one that the node
// trusts for it already, else the public one.
func (a packageAsker) trustFor(source cluster.Source, keyrings []keyring) trust {
	pinned := a.mirrors.PackagesKey
	wanted := cmp.Or(pinned, script.PublicFingerprint)
	elsewhere := source.MoveTo != "" || source.Mirror != "" && pinned != ""
	for _, ring := range keyrings {
		if ring.find(wanted) != nil {
			return a.trusting(ring, wanted)
		}
	}
	var own keyring
	for _, ring := range keyrings {
		if !ring.shared {
			own = ring
		}
	}
	switch {
	case !elsewhere && len(own.keys) > 0:
		return a.trusting(own, fingerprintOf(longestLived(own.keys)))
	case a.install.Method != cluster.Apt:
		return trust{fingerprint: wanted}
	case elsewhere && own.path != "":
		return a.trusting(own, wanted)
	}
	return trust{} // apt has the key in some other way, and is left to check it
}

func (a packageAsker) trusting(ring keyring, fingerprint string) trust {
	t := trust{fingerprint: fingerprint, path: ring.path, have: ring.find(fingerprint)}
	for _, key := range ring.keys {
		if a.install.Method == cluster.Apt && fingerprintOf(key) != fingerprint {
			t.others = append(t.others, key)
		}
	}
	return t
}

// unverifiable withdraws the offers: dnf lists packages that it will refuse to install.
func (a packageAsker) unverifiable(offers cluster.Offers, repository, fingerprint string) cluster.Offers {
	faults := map[int]string{}
	for minor := max(a.first, cluster.FirstPackagedMinor); minor <= a.last; minor++ {
		faults[minor] = strings.TrimSpace(repository + " gave no valid copy of the key " + fingerprint + ". " + offers.Faults[minor])
	}
	return cluster.Offers{Faults: faults}
}

// linesOf returns the rest of each line that begins with a word.
func linesOf(output, word string) (found []string) {
	for line := range strings.Lines(output) {
		if rest, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), word+" "); ok {
			found = append(found, rest)
		}
	}
	return found
}
