package tui

import (
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// pace learns how long each kind of step takes on this cluster.
type pace map[paceKey]paceSample

// paceKey tells apart the steps that take different times: two hooks, or the wait for a new kubelet and for one that was kept.
type paceKey struct {
	kind                       cluster.StepKind
	name                       string
	controlPlane, keepsKubelet bool
}

type paceSample struct {
	total time.Duration
	count int
}

func (p pace) learn(step *trackedStep, took time.Duration) {
	key := step.paceKey
	p[key] = paceSample{p[key].total + took, p[key].count + 1}
}

// expect returns the mean of the like steps so far, or else the plan's estimate.
func (p pace) expect(step *trackedStep) time.Duration {
	if sample := p[step.paceKey]; sample.count > 0 {
		return sample.total / time.Duration(sample.count)
	}
	return step.estimate
}

// span returns how long the hop takes if each step takes what cost says. It relies on EstimateBy asking in the plan's order.
func (t *tracker) span(cost func(*trackedStep) time.Duration) time.Duration {
	i := -1
	return t.hop.EstimateBy(func(cluster.Step) time.Duration {
		i++
		return cost(t.steps[i])
	})
}

// progress returns the share of the run that is done, and the time left.
// With no plans for the later hops, they are taken to be like this one.
func (t *tracker) progress(now time.Time) (share float64, left time.Duration) {
	planned, learned := t.hop.Estimate(), t.span(t.pace.expect)
	left = t.span(func(s *trackedStep) time.Duration {
		expected := t.pace.expect(s)
		switch {
		case s.done:
			return 0
		case s.started.IsZero():
			return expected
		}
		return max(expected-now.Sub(s.started), expected/10)
	})
	scale, later := 1.0, len(t.Done)
	if planned > 0 {
		// The share goes by the plan's own estimates, and never falls, so that the bar never moves back.
		undone := t.span(func(s *trackedStep) time.Duration {
			if s.done {
				return 0
			}
			return s.estimate
		})
		t.share = max(t.share, 1-float64(undone)/float64(max(planned, t.whole)))
		scale = float64(learned) / float64(planned)
		later++
	}
	for i := later; i < len(t.Route); i++ {
		if i < len(t.plans) {
			left += time.Duration(scale * float64(t.plans[i].Estimate()))
		} else if t.Route[i].TouchesNodes() {
			left += learned
		}
	}
	return min(1, (float64(len(t.Done))+t.share)/float64(max(1, len(t.Route)))), left
}
