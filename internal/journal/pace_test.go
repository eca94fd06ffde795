package journal

import (
	"slices"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestThePaceFollowsTheLatestStepsButNotOneThatWasStuck(t *testing.T) {
	class := cluster.StepClass{Kind: cluster.StepDrain}
	minutes := func(count int, each time.Duration) []time.Duration {
		return slices.Repeat([]time.Duration{each * time.Minute}, count)
	}
	for want, times := range map[time.Duration][]time.Duration{
		20 * time.Minute: minutes(1, 20),
		2 * time.Minute:  slices.Concat(minutes(2, 1), minutes(1, 600)),
		5 * time.Minute:  slices.Concat(minutes(100, 1), minutes(timingsKept, 5)),
	} {
		var seen timings
		for _, took := range times {
			seen.learn(class, took)
		}
		if got := seen.pace[class]; got != want {
			t.Errorf("after %v it expects %s, want %s", times, got, want)
		}
	}
}
