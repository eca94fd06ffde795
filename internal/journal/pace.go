package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// timingsKept is how many of a class's latest times count. It spans some waves of workers, or some hops of the control planes.
const timingsKept = 30

// timings is how long the steps of all the cluster's runs took.
type timings struct {
	latest map[cluster.StepClass][]time.Duration
	pace   cluster.Pace
}

func (t *timings) learn(class cluster.StepClass, took time.Duration) {
	if t.latest == nil {
		t.latest, t.pace = map[cluster.StepClass][]time.Duration{}, cluster.Pace{}
	}
	times := t.latest[class]
	times = append(times, max(took, time.Millisecond)) // zero would mean that nothing is known
	times = times[max(0, len(times)-timingsKept):]
	t.latest[class], t.pace[class] = times, cappedMean(times)
}

// cappedMean keeps one step that was stuck, as behind a budget for an hour, from setting the time of all its like.
func cappedMean(times []time.Duration) time.Duration {
	median := slices.Sorted(slices.Values(times))[(len(times)-1)/2]
	limit := 3*median + time.Minute
	var sum time.Duration
	for _, took := range times {
		sum += min(took, limit)
	}
	return sum / time.Duration(len(times))
}

// Pace returns how long steps take on this cluster, by all its runs so far.
func (j *Journal) Pace() cluster.Pace {
	return ask(j, func(s *state) cluster.Pace { return maps.Clone(s.timings.pace) })
}

// Learned returns how long a class of step takes on this cluster, or zero if none has been timed.
func (j *Journal) Learned(class cluster.StepClass) time.Duration {
	return ask(j, func(s *state) time.Duration { return s.timings.pace[class] })
}
