package executor

import (
	"context"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/internal/schedule"
	"github.com/kubehop/kubehop/internal/work"
)

// Destinations lists where the cluster can go from the facts last gathered, and where it cannot.
func (s *Session) Destinations(ctx context.Context) ([]cluster.Destination, error) {
	facts := s.found.LastFacts()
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
		s.events.note("the path comes from kubehop's tables: " + cluster.Reason(err))
	}
	hops, err := route.ForCluster(facts, request)
	if err != nil {
		return nil, err
	}
	if hops, err = trim(facts, withEtcdHop(facts, hops, options), options); err != nil {
		return nil, err
	}
	if len(hops) == 0 && options.UpgradeAddons {
		if hops, err = s.addonHop(ctx, facts, options); err != nil {
			return nil, err
		}
	}
	if err := s.found.Survey(ctx, facts, hops, options); err != nil {
		return nil, err
	}
	preview := s.Replan(&cluster.Preview{Facts: facts, Target: target, BackupDir: s.backupDir()}, hops, options)
	preview.Findings = s.withRenewalBlockers(ctx, facts, options, preview.Findings)
	return preview, nil
}

// Replan returns a preview with other options, from the same facts and for the same route. It asks nothing of the cluster.
func (s *Session) Replan(old *cluster.Preview, hops []cluster.Hop, options cluster.Options) *cluster.Preview {
	checked := preflight.Input{Facts: old.Facts, Route: hops, Options: options}
	preview := &cluster.Preview{Facts: old.Facts, Target: old.Target, Options: options, Findings: s.check(checked), BackupDir: old.BackupDir}
	preview.Schedule = schedule.Of(old.Facts, hops, options)
	pace := s.journal.Pace()
	preview.Plans = cluster.Map(hops, func(hop cluster.Hop) cluster.HopPlan {
		return pace.Apply(planHop(checked, preview.Findings, hop, false, nil))
	})
	preview.Rehearsal = s.rehearsalOf(preview)
	return preview
}

func planHop(checked preflight.Input, findings []cluster.Finding, hop cluster.Hop, onward bool, begun []cluster.AddonMove) cluster.HopPlan {
	return plan.Hop(plan.Input{
		Facts: checked.Facts, Hop: hop, Route: checked.Route, Onward: onward, Options: checked.Options, Begun: begun,
		Repairs: preflight.Repairs(checked, hop), KubeadmIgnores: preflight.KubeadmIgnores(findings, hop),
	})
}

// withEtcdHop gives --upgrade-etcd a hop to happen in, where Kubernetes is at the target already.
func withEtcdHop(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) []cluster.Hop {
	here := route.Current(facts, route.Request{})
	own := []cluster.Hop{{Release: here, From: here, Reason: "only etcd moves"}}
	if len(hops) > 0 || len(route.EtcdPaths(facts, own, options.UpgradeEtcd)[0]) == 0 && route.StackedMoves(facts, own, options)[0].Patch.IsZero() {
		return hops
	}
	return own
}

// addonHop gives --upgrade-addons a hop to happen in, where Kubernetes is at the target already and an add-on is behind it.
// If the add-ons cannot be read, the hop's checks say so.
func (s *Session) addonHop(ctx context.Context, facts *cluster.Facts, options cluster.Options) ([]cluster.Hop, error) {
	here := route.Current(facts, route.Request{})
	own := []cluster.Hop{{Release: here, From: here, Reason: "only add-ons move"}}
	if options.Bundle != "" {
		own[0].Notes = []string{"the bundle gives only the charts: images are imported in a hop of Kubernetes, so the nodes must have or pull these"}
	}
	if err := s.found.Survey(ctx, facts, own, options); err != nil {
		return nil, err
	}
	_, unread := facts.Survey.Faults[cluster.PartInstalled]
	scheduled := func(move cluster.AddonMove) bool { return move.By != cluster.AddonMoverConfig }
	if !unread && !slices.ContainsFunc(schedule.Followed(facts, own, options).Moves, scheduled) {
		return nil, nil
	}
	return own, nil
}

// trim drops the hops that the choice of nodes rules out, and a finishing hop that the options leave nothing to do in.
func trim(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) ([]cluster.Hop, error) {
	for _, text := range options.Nodes {
		if len(facts.Matching(text)) == 0 {
			return nil, cluster.InputError("--nodes "+text+" chooses no node", "`kubehop status` lists the nodes")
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
		return nil, cluster.Refusal(reason, "run again without --control-plane-only and --nodes, or name the other workers")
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
	offers, err := s.found.Offers(ctx, facts, target, options)
	return route.Request{
		From: cluster.Release{Distribution: s.config.Distribution}, Target: target, Catalog: s.catalog, Settings: options.Settings,
		Offers: offers,
	}, err
}
