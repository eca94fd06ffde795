package executor

import (
	"context"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/rehearse"
)

// Rehearse walks a preview's route on a copy of the cluster's data, and keeps the result for later previews. It changes nothing
// in the cluster, and takes no lock. It fails only if it cannot begin or is interrupted: whatever else goes wrong is a finding.
func (s *Session) Rehearse(ctx context.Context, preview *cluster.Preview, request cluster.RehearsalRequest) (*cluster.Rehearsal, error) {
	if len(preview.Plans) == 0 {
		return &cluster.Rehearsal{
			Cluster: preview.Facts.ID, Started: s.config.Clock.Now(), Hops: []cluster.RehearsedHop{}, Findings: []cluster.Finding{},
		}, nil
	}
	if err := s.refuseOtherThanUpgrade(); err != nil {
		return nil, err
	}
	s.unlock() // a declined confirmation leaves the lock taken, and a sandbox does not run beside one
	checked := preflight.Input{Facts: preview.Facts, Route: preview.Route(), Options: preview.Options}
	hops := cluster.Map(checked.Route, func(hop cluster.Hop) plan.Input {
		return plan.Input{Facts: checked.Facts, Hop: hop, Route: checked.Route, Options: checked.Options, Repairs: preflight.Repairs(checked, hop)}
	})
	result, err := rehearse.Run(ctx, rehearse.Config{Sandboxes: s.config.Sandboxes, Etcd: s.config.Etcd, Clock: s.config.Clock, Hops: hops, Request: request})
	if err != nil {
		return nil, err
	}
	result.Basis = cluster.RehearsalBasis(preview)
	if err := s.config.Store.SaveRehearsal(s.place, result); err != nil {
		s.events.warn("the rehearsal's result is not kept: " + cluster.Reason(err))
	}
	return result, nil
}

// rehearsalOf returns the latest rehearsal if it covers the preview.
func (s *Session) rehearsalOf(preview *cluster.Preview) *cluster.Rehearsal {
	latest, err := s.config.Store.Rehearsal(s.place)
	if err != nil {
		s.events.warn("the latest rehearsal's result cannot be read: " + err.Error())
	}
	if !latest.Covers(preview) {
		return nil
	}
	return latest
}
