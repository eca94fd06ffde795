package tui

import (
	"cmp"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// stepsPerTick bounds the work of following a run: the forecast for a larger plan is kept for some ticks.
const stepsPerTick = 4000

// forecast is the share of the run that is done, and the time left.
type forecast struct {
	share float64
	left  time.Duration
	// until is the tick from which on it must be made again.
	until int
}

func (t *tracker) forecastAt(now time.Time, tick int) forecast {
	if tick >= t.forecast.until {
		share, left := t.progress(now)
		t.forecast = forecast{share, left, tick + len(t.steps)/stepsPerTick}
	}
	return t.forecast
}

// expect returns what the session has learned since the hop was planned, or else the plan's estimate.
func (t *tracker) expect(step *trackedStep) time.Duration {
	return cmp.Or(t.pace[step.class], step.estimate)
}

// span returns how long the hop takes if each step takes what cost says. It relies on EstimateBy asking in the plan's order.
func (t *tracker) span(cost func(*trackedStep) time.Duration) time.Duration {
	i := -1
	return t.hop.EstimateBy(func(cluster.Step) time.Duration {
		i++
		return cost(t.steps[i])
	})
}

// laterHops corrects their estimate by as much as that of the present hop has changed since both were made.
func (t *tracker) laterHops() time.Duration {
	if t.planned == 0 {
		return t.later
	}
	return time.Duration(float64(t.later) * float64(t.span(t.expect)) / float64(t.planned))
}

// progress returns the share of the run that is done, and the time left.
func (t *tracker) progress(now time.Time) (share float64, left time.Duration) {
	left = t.span(func(s *trackedStep) time.Duration {
		expected := t.expect(s)
		switch {
		case s.done:
			return 0
		case s.started.IsZero():
			return expected
		}
		return max(expected-now.Sub(s.started), expected/10)
	})
	if t.planned > 0 {
		// The share goes by the plan's own estimates, and never falls, so that the bar never moves back.
		undone := t.span(func(s *trackedStep) time.Duration {
			if s.done {
				return 0
			}
			return s.estimate
		})
		t.share = max(t.share, 1-float64(undone)/float64(t.whole))
	}
	return min(1, (float64(len(t.Done))+t.share)/float64(max(1, len(t.Route)))), left + t.laterHops()
}
