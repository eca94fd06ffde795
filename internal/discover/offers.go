package discover

import (
	"context"
	"maps"
	"slices"

	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// Offers are those of the bundle, if there is one, or else of a control plane's own source. Where that has nothing to
// list, the release markers serve, and failing those the tables.
func (c *Cluster) Offers(
	ctx context.Context, facts *cluster.Facts, target cluster.Target, options cluster.Options,
) (*cluster.Offers, error) {
	oldest, _ := facts.APIServers()
	return c.OffersFrom(ctx, facts.Hosts, oldest, target, options)
}

// OffersFrom is Offers for a cluster of which only the hosts and the oldest API server's version are known.
func (c *Cluster) OffersFrom(
	ctx context.Context, hosts []*cluster.Host, oldest cluster.Version, target cluster.Target, options cluster.Options,
) (*cluster.Offers, error) {
	if options.Bundle != "" {
		opened, err := bundle.Open(options.Bundle)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		return new(opened.Offers()), nil
	}
	const minorsBeyondTables = 3
	last := max(route.NewestKnownMinor(), oldest.Minor(), target.Minor()) + minorsBeyondTables
	last = min(last, oldest.Minor()+40) // a mistyped target must not flood the source
	if planes := ControlPlanes(hosts); len(planes) > 0 {
		offers, err := retried(ctx, c.Clock, func(ctx context.Context) (cluster.Offers, error) {
			return probe(ctx, func(ctx context.Context) (cluster.Offers, error) {
				return c.Hosts.Offers(ctx, planes[0], oldest.Minor(), last, options)
			})
		}, nil)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, cluster.Refusal("the releases that it can get could not be listed: "+cluster.Printable(cluster.Reason(err)),
				"correct the cause and try again, or name an exact release with --to").At(planes[0].Name).Wrapping(err)
		case len(offers.Versions)+len(offers.Faults) > 0:
			return withNamedPatches(offers, target), nil
		}
	}
	if c.Markers == nil {
		return nil, nil
	}
	offers, err := c.Markers(ctx, oldest.Minor())
	if err != nil {
		c.Emit(cluster.Event{Type: cluster.Noted, Message: "the release markers could not be read: " + cluster.Printable(err.Error())})
		return nil, nil
	}
	return offers, nil
}

// withNamedPatches takes the operator's word for older patches of a source that shows only its newest.
// The checks and the staging then find out whether they exist.
func withNamedPatches(offers cluster.Offers, target cluster.Target) *cluster.Offers {
	for _, text := range append(slices.Clone(target.Via), target.Kubernetes) {
		named := cluster.VersionOf(text)
		if (offers.NewestOnly || named.Minor() < cluster.FirstPackagedMinor) && !named.IsZero() && !slices.Contains(offers.Versions, named) {
			offers.Versions = append(offers.Versions, named)
		}
	}
	slices.SortFunc(offers.Versions, cluster.Version.Compare)
	return &offers
}

// Sources asks each host what it needs to take the packages of its release. One that cannot say is left to try as it is.
func (c *Cluster) Sources(ctx context.Context, releases map[*cluster.Host]cluster.Version, options cluster.Options) map[string]cluster.Source {
	return askEach(slices.Collect(maps.Keys(releases)), func(host *cluster.Host) cluster.Source {
		source, _ := probe(ctx, func(ctx context.Context) (cluster.Source, error) { // staging reports a source that cannot be read
			return c.Hosts.Source(ctx, host, releases[host], options)
		})
		return source
	})
}
