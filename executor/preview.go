package executor

import (
	"context"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/route"
)

// Destinations lists where the cluster can go from the facts last gathered, and where it cannot.
func (s *Session) Destinations(ctx context.Context) ([]cluster.Destination, error) {
	facts := s.lastFacts()
	if facts == nil {
		var err error
		if facts, err = s.Status(ctx); err != nil {
			return nil, err
		}
	}
	return route.Destinations(facts, s.request(ctx, facts, cluster.Target{}, s.config.Options)), ctx.Err()
}

// Preview works out the route, steps and findings from fresh facts. It changes nothing.
func (s *Session) Preview(ctx context.Context, target cluster.Target, options cluster.Options) (*cluster.Preview, error) {
	facts, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	hops, err := route.ForCluster(facts, s.request(ctx, facts, target, options))
	if err != nil {
		return nil, err
	}
	if err := s.survey(ctx, facts, hops, options); err != nil {
		return nil, err
	}
	checked := preflight.Input{Facts: facts, Route: hops, Options: options}
	preview := &cluster.Preview{Facts: facts, Target: target, Options: options, Findings: s.check(checked), BackupDir: s.config.Store.BackupDir(s.id)}
	for _, hop := range hops {
		preview.Plans = append(preview.Plans, planHop(checked, preview.Findings, hop))
	}
	return preview, nil
}

func planHop(checked preflight.Input, findings []cluster.Finding, hop cluster.Hop) cluster.HopPlan {
	return plan.Hop(plan.Input{
		Facts: checked.Facts, Hop: hop, Options: checked.Options,
		Repairs: preflight.Repairs(checked, hop), KubeadmIgnores: preflight.KubeadmIgnores(findings, hop),
	})
}

func (s *Session) request(ctx context.Context, facts *cluster.Facts, target cluster.Target, options cluster.Options) route.Request {
	return route.Request{
		From: cluster.Release{Distribution: s.config.Distribution}, Target: target, Catalog: s.catalog, Mirrors: options.Mirrors,
		Offers: s.offers(ctx, facts, target, options.Mirrors),
	}
}

// offers asks a control plane's own source, and failing that the release markers. Without either, the tables serve.
func (s *Session) offers(ctx context.Context, facts *cluster.Facts, target cluster.Target, mirrors cluster.Mirrors) *cluster.Offers {
	const minorsBeyondTables = 3
	oldest, _ := facts.APIServers()
	last := max(route.NewestKnownMinor(), oldest.Minor(), targetMinor(target)) + minorsBeyondTables
	last = min(last, oldest.Minor()+40) // a mistyped target must not flood the source
	if planes := controlPlanes(facts.Hosts); len(planes) > 0 {
		offers, err := probe(ctx, func(ctx context.Context) (cluster.Offers, error) {
			return s.config.Hosts.Offers(ctx, planes[0], oldest.Minor(), last, mirrors)
		})
		if err == nil && len(offers.Versions)+len(offers.Faults) > 0 {
			return withNamedPatches(offers, target)
		}
	}
	if s.config.Markers != nil {
		if offers, err := s.config.Markers(ctx, oldest.Minor()); err == nil {
			return offers
		}
	}
	return nil
}

// withNamedPatches takes the operator's word for older patches of a source that shows only its newest.
// The checks and the staging then find out whether they exist.
func withNamedPatches(offers cluster.Offers, target cluster.Target) *cluster.Offers {
	for _, text := range append(slices.Clone(target.Via), target.Kubernetes) {
		named := cluster.VersionOf(text)
		if offers.NewestOnly && !named.IsZero() && !slices.Contains(offers.Versions, named) {
			offers.Versions = append(offers.Versions, named)
		}
	}
	slices.SortFunc(offers.Versions, cluster.Version.Compare)
	return &offers
}

// targetMinor returns the minor that a target names, or 0.
func targetMinor(target cluster.Target) int {
	return max(cluster.VersionOf(target.Kubernetes).Minor(), cluster.VersionOf(target.Kubernetes+".0").Minor())
}
