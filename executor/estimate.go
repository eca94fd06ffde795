package executor

import (
	"context"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/preflight"
)

// Every estimate is HopPlan.Estimate of a plan from planHop. The plan guesses each step's time, and the journal corrects
// that with the times of this cluster's earlier steps.

// Estimator reads the cluster once for all the routes. The function that it returns gives the estimate that a route's preview
// would have, asks nothing of the cluster, and may be called beside any other method.
func (s *Session) Estimator(ctx context.Context, routes [][]cluster.Hop, options cluster.Options) (func([]cluster.Hop) time.Duration, error) {
	facts, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	var longest []cluster.Hop
	if len(routes) > 0 {
		longest = slices.MaxFunc(routes, func(a, b []cluster.Hop) int { return len(a) - len(b) })
	}
	if err := s.found.Survey(ctx, facts, longest, options); err != nil {
		return nil, err
	}
	pace := s.journal.Pace()
	return func(hops []cluster.Hop) time.Duration {
		if trimmed, err := trim(facts, hops, options); err == nil { // the preview reports the error
			hops = trimmed
		}
		return estimateHops(preflight.Input{Facts: facts, Route: hops, Options: options}, pace, hops, false)
	}, nil
}

// estimateHops keeps none of the plans, which are large for a large cluster.
func estimateHops(checked preflight.Input, pace cluster.Pace, hops []cluster.Hop, onward bool) (total time.Duration) {
	for _, hop := range hops {
		total += pace.Apply(planHop(checked, nil, hop, onward, nil)).Estimate()
	}
	return total
}

// estimateLaterHops is only for the wizard, which shows the time that is left.
func (r *upgrade) estimateLaterHops() time.Duration {
	if r.config.Ask == nil {
		return 0
	}
	checked := preflight.Input{Facts: r.facts, Route: r.current().Left(), Options: r.optionsWithChosenNodes()}
	return estimateHops(checked, r.journal.Pace(), checked.Route[1:], r.onward)
}

// timeStep is called before a step is journaled. The function that it returns gives the record of the step's end, with its
// time unless that would mislead: an earlier attempt has done some of the work, or the operator was asked meanwhile.
func (r *run) timeStep(step cluster.Step) func() journal.Record {
	began, questions := r.config.Clock.Now(), r.questions.Load()
	fresh := r.inJournal && !r.journal.Started(step)
	return func() journal.Record {
		record := journal.Record{Type: journal.StepDone, Node: step.Node, Step: step.Kind, Name: step.Name, Move: step.Move}
		if fresh && step.Kind.Teaches() && r.questions.Load() == questions {
			record.Class, record.Took = new(step.Class()), r.config.Clock.Now().Sub(began)
		}
		return record
	}
}
