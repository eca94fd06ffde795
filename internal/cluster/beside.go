package cluster

import (
	"slices"
	"time"
)

// PhaseGroup is a phase, and those that run beside it, one after the other. All end before the next group begins.
type PhaseGroup struct {
	Lead   Phase
	Beside []Phase
}

func (g PhaseGroup) Phases() []Phase { return slices.Concat([]Phase{g.Lead}, g.Beside) }

// Groups returns the plan's phases as they run.
func (p HopPlan) Groups() (groups []PhaseGroup) {
	for _, phase := range p.Phases {
		if last := len(groups) - 1; phase.Beside && last >= 0 {
			groups[last].Beside = append(groups[last].Beside, phase)
		} else {
			groups = append(groups, PhaseGroup{Lead: phase})
		}
	}
	return groups
}

// Takes returns the time of the group's slower side.
func (g PhaseGroup) Takes(timeOf func(Phase) time.Duration) time.Duration {
	var beside time.Duration
	for _, phase := range g.Beside {
		beside += timeOf(phase)
	}
	return max(timeOf(g.Lead), beside)
}

// DrainsBesideControlPlanes reports whether workers have their turns while the control planes have theirs.
func (p HopPlan) DrainsBesideControlPlanes() bool {
	return slices.ContainsFunc(p.Phases, func(phase Phase) bool { return phase.Beside && slices.ContainsFunc(phase.Tasks, Task.DrainsWorker) })
}
