package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// supply is where a host can get a route's releases.
type supply struct {
	offers   cluster.Offers
	binaries []cluster.Version            // of the releases that its packages lack
	etcd     map[string][]cluster.Version // of a bundle, by architecture
	source   cluster.Source
	key      cluster.RepositoryKey
}

// askForReleases finds which of the route's releases the host can get.
func (h *Hosts) askForReleases(ctx context.Context, host *cluster.Host, hops []cluster.Hop, mirrors cluster.Mirrors) (found supply, err error) {
	if host.Install.Method == cluster.Binaries {
		found.offers, err = h.askForBinaries(ctx, host, hops, mirrors)
		return found, err
	}
	if host.Install.SourceFile == "" {
		err = errors.New("it has no package source")
	} else {
		first, last := hops[0].Kubernetes.Minor(), hops[len(hops)-1].Kubernetes.Minor()
		found, err = h.askForPackages(ctx, host, first, last, mirrors, func(have []cluster.Version) bool {
			return !slices.ContainsFunc(lacking(hops, have), func(hop cluster.Hop) bool { return packaged(hop.Kubernetes) })
		})
	}
	rest := lacking(hops, found.offers.Versions)
	if len(rest) == 0 {
		return found, err
	}
	binaries, binariesErr := h.askForBinaries(ctx, host, rest, mirrors)
	found.binaries = binaries.Versions
	// Where binaries would only be a repair, it is no fault that they cannot be had.
	if slices.ContainsFunc(rest, func(hop cluster.Hop) bool { return !packaged(hop.Kubernetes) }) {
		err = cmp.Or(err, binariesErr)
	}
	return found, err
}

// packaged reports whether the public repositories should have a release.
func packaged(version cluster.Version) bool {
	return version.Minor() >= cluster.FirstPackagedMinor && version.Build() == ""
}

func lacking(hops []cluster.Hop, have []cluster.Version) []cluster.Hop {
	return slices.DeleteFunc(slices.Clone(hops), func(hop cluster.Hop) bool { return slices.Contains(have, hop.Kubernetes) })
}

// askForBinaries asks for each release by name, as a binary source cannot be listed.
func (h *Hosts) askForBinaries(ctx context.Context, host *cluster.Host, hops []cluster.Hop, mirrors cluster.Mirrors) (cluster.Offers, error) {
	source := cmp.Or(mirrors.Binaries, script.PublicBinaries)
	urls := cluster.Map(hops, func(hop cluster.Hop) string {
		return script.ProgramURL(source, hop.Kubernetes, host.Install.Arch, "kubeadm")
	})
	found, err := h.probe(ctx, host.Name, "probes/binaries", script.Args(urls...))
	if err != nil {
		return cluster.Offers{}, err
	}
	offers := cluster.Offers{Source: "the binary source"}
	statuses := strings.Fields(found["binaries"])
	for i, hop := range hops {
		switch {
		case i >= len(statuses):
			return offers, errors.New("curl could not ask the binary source")
		case statuses[i] == "200":
			offers.Versions = append(offers.Versions, hop.Kubernetes)
		case statuses[i] != "404":
			return offers, errors.New("the binary source " + describeStatus(statuses[i]))
		}
	}
	return offers, nil
}

func describeStatus(status string) string {
	switch status {
	case "000":
		return "cannot be reached with curl"
	case "401", "403":
		return "wants credentials"
	}
	return "answers HTTP " + status
}
