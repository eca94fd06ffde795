package executor

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/internal/work"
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
	request, err := s.requestFromSource(ctx, facts, cluster.Target{}, s.config.Options)
	if err != nil {
		return nil, err
	}
	return route.Destinations(facts, request), ctx.Err()
}

// Preview works out the route, steps and findings from fresh facts. It changes nothing.
func (s *Session) Preview(ctx context.Context, target cluster.Target, options cluster.Options) (*cluster.Preview, error) {
	facts, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	request, err := s.requestFromSource(ctx, facts, target, options)
	if err != nil {
		// The tables are always late, so they must not decide what "latest" or a minor means. For a release that is
		// named they only choose the hops on the way, which each node's source is then asked for.
		if cluster.VersionOf(target.Kubernetes).IsZero() && target.Distribution == "" || ctx.Err() != nil {
			return nil, err
		}
		s.events.emit(cluster.Event{Type: cluster.Noted, Message: "the path comes from kubehop's tables: " + lostReason(err)})
	}
	hops, err := route.ForCluster(facts, request)
	if err != nil {
		return nil, err
	}
	if hops, err = trim(facts, withEtcdHop(facts, hops, options), options); err != nil {
		return nil, err
	}
	if err := s.survey(ctx, facts, hops, options); err != nil {
		return nil, err
	}
	return s.Replan(&cluster.Preview{Facts: facts, Target: target, BackupDir: s.backupDir()}, hops, options), nil
}

// Replan returns a preview with other options, from the same facts and for the same route. It asks nothing of the cluster.
func (s *Session) Replan(old *cluster.Preview, hops []cluster.Hop, options cluster.Options) *cluster.Preview {
	checked := preflight.Input{Facts: old.Facts, Route: hops, Options: options}
	preview := &cluster.Preview{Facts: old.Facts, Target: old.Target, Options: options, Findings: s.check(checked), BackupDir: old.BackupDir}
	for _, hop := range hops {
		preview.Plans = append(preview.Plans, planHop(checked, preview.Findings, hop, false))
	}
	return preview
}

func planHop(checked preflight.Input, findings []cluster.Finding, hop cluster.Hop, onward bool) cluster.HopPlan {
	return plan.Hop(plan.Input{
		Facts: checked.Facts, Hop: hop, Route: checked.Route, Onward: onward, Options: checked.Options,
		Repairs: preflight.Repairs(checked, hop), KubeadmIgnores: preflight.KubeadmIgnores(findings, hop),
	})
}

// withEtcdHop gives --upgrade-etcd a hop to happen in, where Kubernetes is at the target already.
func withEtcdHop(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) []cluster.Hop {
	here := route.Current(facts, route.Request{})
	oldest, newest := facts.ExternalEtcdVersions()
	if len(hops) > 0 || !facts.Config.ExternalEtcd || len(route.EtcdPath(oldest, newest, here.Kubernetes, options.UpgradeEtcd)) == 0 {
		return hops
	}
	return []cluster.Hop{{Release: here, From: here, Reason: "only the external etcd moves"}}
}

// trim drops the hops that the choice of nodes rules out, and a finishing hop that the options leave nothing to do in.
func trim(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) ([]cluster.Hop, error) {
	for _, text := range options.Nodes {
		if len(facts.Matching(text)) == 0 {
			return nil, &cluster.Problem{Outcome: cluster.BadInput, What: fmt.Sprintf("--nodes %s chooses no node", text), Fix: "`kubehop status` lists the nodes"}
		}
	}
	reachable := work.Reachable(facts, hops, options)
	cut := hops[len(reachable):]
	if len(reachable) > 0 && reachable[0].Finishing && plan.Idle(plan.Input{Facts: facts, Hop: reachable[0], Route: reachable, Options: options}) {
		reachable = reachable[1:]
	}
	if len(cut) == 0 {
		return reachable, nil
	}
	reason := mustWait(cut[0])
	if len(reachable) == 0 {
		return nil, &cluster.Problem{Outcome: cluster.Refused, What: reason, Fix: "run again without --control-plane-only and --nodes, or name the other workers"}
	}
	last := &reachable[len(reachable)-1]
	last.Notes = append(slices.Clip(last.Notes), "this run ends here: "+reason)
	return reachable, nil
}

func mustWait(hop cluster.Hop) string {
	return hop.String() + " must wait until the workers that are left out have caught up"
}

// request is for advice, which the tables can give where the source does not answer.
func (s *Session) request(ctx context.Context, facts *cluster.Facts, target cluster.Target, options cluster.Options) route.Request {
	request, _ := s.requestFromSource(ctx, facts, target, options)
	return request
}

// requestFromSource returns a request without offers along with any error.
func (s *Session) requestFromSource(
	ctx context.Context, facts *cluster.Facts, target cluster.Target, options cluster.Options,
) (route.Request, error) {
	offers, err := s.offers(ctx, facts, target, options)
	return route.Request{
		From: cluster.Release{Distribution: s.config.Distribution}, Target: target, Catalog: s.catalog, Settings: options.Settings,
		Offers: offers,
	}, err
}

// offers are those of the bundle, if there is one, or else of a control plane's own source. Where that has nothing to
// list, the release markers serve, and failing those the tables.
func (s *Session) offers(
	ctx context.Context, facts *cluster.Facts, target cluster.Target, options cluster.Options,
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
	oldest, _ := facts.APIServers()
	last := max(route.NewestKnownMinor(), oldest.Minor(), targetMinor(target)) + minorsBeyondTables
	last = min(last, oldest.Minor()+40) // a mistyped target must not flood the source
	if planes := controlPlanes(facts.Hosts); len(planes) > 0 {
		offers, err := retried(ctx, s.config.Clock, func(ctx context.Context) (cluster.Offers, error) {
			return probe(ctx, func(ctx context.Context) (cluster.Offers, error) {
				return s.config.Hosts.Offers(ctx, planes[0], oldest.Minor(), last, options)
			})
		}, nil)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, &cluster.Problem{
				Outcome: cluster.Refused, Where: planes[0].Name, Err: err,
				What: "the releases that it can get could not be listed: " + cluster.Printable(lostReason(err)),
				Fix:  "mend the cause and try again, or name an exact release with --to",
			}
		case len(offers.Versions)+len(offers.Faults) > 0:
			return withNamedPatches(offers, target), nil
		}
	}
	if s.config.Markers == nil {
		return nil, nil
	}
	offers, err := s.config.Markers(ctx, oldest.Minor())
	if err != nil {
		s.events.emit(cluster.Event{Type: cluster.Noted, Message: "the release markers could not be read: " + cluster.Printable(err.Error())})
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

// targetMinor returns the minor that a target names, or 0.
func targetMinor(target cluster.Target) int {
	return max(cluster.VersionOf(target.Kubernetes).Minor(), cluster.VersionOf(target.Kubernetes+".0").Minor())
}
