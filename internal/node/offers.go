package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/install"
)

// Offers lists the releases that the host's own source has, for minors first to last.
func (h *Hosts) Offers(ctx context.Context, host *cluster.Host, first, last int, mirrors cluster.Mirrors) (cluster.Offers, error) {
	if !install.Supports(host.Install.Method) {
		return cluster.Offers{}, fmt.Errorf("%s packages are not supported", host.Install.Method)
	}
	output, err := h.output(ctx, host.Name, install.Offers(host.Install, cmp.Or(mirrors.Binaries, install.PublicBinaries), first, last))
	if err != nil {
		return cluster.Offers{}, err
	}
	offers := readOffers(output)
	offers.Source = "the package source of " + host.NodeName
	if host.Install.Method == cluster.Binaries {
		offers.Source, offers.NewestOnly = "the release markers of the binary source", true
	}
	return offers, nil
}

func readOffers(output string) cluster.Offers {
	offers := cluster.Offers{Faults: map[int]string{}}
	for _, line := range printableLines(output) {
		switch kind, rest, _ := strings.Cut(line, " "); kind {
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
