package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/approval"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/route"
)

// How a plan is saved, and how a run of it begins. savedplan_hold.go keeps the run to it.

// SavePlan writes the plan that binds a later run to a preview.
func (s *Session) SavePlan(ctx context.Context, preview *cluster.Preview, path string) (*cluster.Approval, error) {
	secret, err := s.planSecret(ctx)
	if err != nil {
		return nil, err
	}
	saved, err := approval.New(preview, approval.Origin{
		Kubehop: s.config.Kubehop, Operator: s.operator(), Inventory: s.config.InventoryPath, Catalog: s.config.Catalog,
		From:          route.Current(preview.Facts, route.Request{From: cluster.Release{Distribution: s.config.Distribution}, Catalog: s.catalog}),
		ControlPlanes: s.controlPlaneMachines(), Secret: secret,
	})
	if err != nil {
		return nil, err
	}
	return approval.Write(path, saved)
}

// planSecret asks the control planes in turn. It needs no API.
func (s *Session) planSecret(ctx context.Context) (_ []byte, err error) {
	for _, host := range discover.ControlPlanes(s.found.Known()) {
		if s.secret != nil {
			break
		}
		err = s.retryCall(ctx, reconnectLimit, func() error {
			secret, err := s.config.Hosts.PlanSecret(ctx, host.Name)
			if err == nil {
				s.secret = secret
			}
			return err
		})
	}
	if s.secret == nil {
		what := "no control plane gives the secret with which a plan's digests are made"
		if err != nil {
			what += ": " + cluster.Reason(err)
		}
		return nil, cmp.Or(context.Cause(ctx), error(cluster.RefusalUnchanged(what, "see that a control plane answers, and has /etc/kubernetes/pki/sa.key")))
	}
	return s.secret, nil
}

// FollowPlan carries out Config.Approval from wherever the cluster is on it.
func (s *Session) FollowPlan(ctx context.Context) (cluster.Summary, error) {
	if err := s.lockForUpgrade(ctx); err != nil {
		return cluster.Summary{}, err
	}
	if err := s.refuseOtherThanUpgrade(); err != nil {
		return cluster.Summary{}, err
	}
	if s.journaled().Follows(s.config.Approval) {
		return s.Resume(ctx)
	}
	preview, err := s.PreviewSaved(ctx)
	if err != nil {
		return cluster.Summary{}, err
	}
	return s.Upgrade(ctx, preview)
}

// PreviewSaved returns what is left of Config.Approval, or refuses with what differs from it. It changes nothing.
func (s *Session) PreviewSaved(ctx context.Context) (*cluster.Preview, error) {
	bound := *s.config.Approval
	saved := bound.Plan
	if last := s.journal.Run(); last.Follows(&bound) { // a run that was declined between two hops
		bound.Arisen = last.Approval.Arisen
	}
	facts, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	differences := approval.OtherCluster(saved, facts, s.controlPlaneMachines())
	if differences == nil {
		differences = approval.OtherNodes(saved, facts)
	}
	if differences != nil {
		return nil, s.offPlan(&bound, differences, false)
	}
	s.config.Distribution = approval.Distribution(saved, facts)
	preview, err := s.Preview(ctx, approval.Target(saved, facts), saved.Options.With(s.config.Options))
	if err != nil || len(preview.Plans) == 0 {
		return preview, err
	}
	approval.PinRuntimes(saved, preview.Facts)
	rehearsal := saved.Rehearsal
	if later := preview.Rehearsal; later != nil && (rehearsal == nil || later.Started.After(rehearsal.Started)) {
		rehearsal = later
	}
	preview = s.Replan(preview, withReasons(preview.Route(), saved), preview.Options)
	preview.Approval, preview.Sittings, preview.Rehearsal = &bound, saved.Sittings, rehearsal

	moving := !s.begunHop().IsZero() && slices.ContainsFunc(facts.Nodes, func(node *cluster.Node) bool { return node.OurCordon })
	if _, err := s.compareWithPlan(ctx, comparison{approval: &bound, preview: preview, moving: moving, untouched: s.begunHop().IsZero()}); err != nil {
		return nil, err
	}
	blockers := slices.Concat(cluster.Filter(preview.Findings, cluster.Finding.Blocks), approval.RehearsalBlockers(saved, rehearsal))
	if len(blockers) > 0 {
		return nil, blocked(blockers, "correct it as shown; to accept or repair it, make a new plan with --ignore ID or --fix ID")
	}
	if saved.Kubehop != s.config.Kubehop {
		s.events.note(fmt.Sprintf("the plan was made by kubehop %s; this one, %s, does nothing that is not in it", saved.Kubehop, s.config.Kubehop))
	}
	return preview, nil
}

// withReasons gives the hops the reasons that were approved, in place of "pinned".
func withReasons(hops []cluster.Hop, saved *cluster.SavedPlan) []cluster.Hop {
	for i, hop := range hops {
		for _, approved := range saved.Hops {
			if approved.Release == hop.Release && approved.Finishing == hop.Finishing {
				hops[i].Reason = approved.Reason
			}
		}
	}
	return hops
}
