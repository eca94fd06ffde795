package node

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// Offers lists the releases that the host can get, for minors first to last. Where a host that was installed from packages
// can have none, the binary source's newest release of that minor stands in.
func (h *Hosts) Offers(ctx context.Context, host *cluster.Host, first, last int, options cluster.Options) (cluster.Offers, error) {
	if host.Install.Method == cluster.Binaries {
		return h.markers(ctx, host, first, last, options.Mirrors)
	}
	hasLast := func(have []cluster.Version) bool { return slices.ContainsFunc(have, inMinor(last)) }
	found, err := h.askForPackages(ctx, host, first, last, options.Mirrors, hasLast)
	if err != nil {
		return cluster.Offers{}, err
	}
	offers := found.offers
	var gaps []int
	for minor := first; minor <= last; minor++ {
		if !slices.ContainsFunc(offers.Versions, inMinor(minor)) && (minor < cluster.FirstPackagedMinor || offers.Faults[minor] != "") {
			gaps = append(gaps, minor)
		}
	}
	if len(gaps) == 0 {
		return offers, nil
	}
	markers, err := h.markers(ctx, host, gaps[0], gaps[len(gaps)-1], options.Mirrors)
	for _, minor := range gaps {
		if at := slices.IndexFunc(markers.Versions, inMinor(minor)); at >= 0 {
			offers.Versions = append(offers.Versions, markers.Versions[at])
			delete(offers.Faults, minor)
		} else if fault := markers.Faults[minor]; fault != "" && offers.Faults[minor] == "" {
			offers.Faults[minor] = fault
		}
	}
	slices.SortFunc(offers.Versions, cluster.Version.Compare)
	return offers, err
}

func (h *Hosts) markers(ctx context.Context, host *cluster.Host, first, last int, mirrors cluster.Mirrors) (cluster.Offers, error) {
	step := cluster.Step{Install: cluster.Install{Method: cluster.Binaries}, BinarySource: cmp.Or(mirrors.Binaries, script.PublicBinaries)}
	output, err := h.run(ctx, host.Name, script.Offers(step, first, last))
	if err != nil {
		return cluster.Offers{}, err
	}
	offers := readOffers(output)
	offers.Source, offers.NewestOnly = "the release markers of the binary source", true
	return offers, nil
}

func inMinor(minor int) func(cluster.Version) bool {
	return func(version cluster.Version) bool { return version.Minor() == minor }
}

func readOffers(output string) cluster.Offers {
	offers := cluster.Offers{Faults: map[int]string{}}
	for _, line := range printableLines(output) {
		kind, rest, _ := strings.Cut(line, " ")
		switch kind {
		case "offer":
			if version := cluster.VersionOf(rest); !version.IsZero() {
				offers.Versions = append(offers.Versions, version)
			}
		case "fault":
			number, reason, _ := strings.Cut(rest, " ")
			if minor, err := strconv.Atoi(number); err == nil {
				offers.Faults[minor] = strings.TrimSpace(reason)
			}
		}
	}
	slices.SortFunc(offers.Versions, cluster.Version.Compare)
	offers.Versions = slices.Compact(offers.Versions)
	return offers
}
