package cluster

import (
	"cmp"
	"slices"
	"time"
)

// windowShare is how much of a maintenance window is filled with expected work, in percent. The rest is for steps that take longer.
const windowShare = 80

// Usable returns how much expected work may be begun in a window, or in what is left of one.
func Usable(window time.Duration) time.Duration { return window / 100 * windowShare }

// WithReserve returns the window, in whole seconds, that some work needs.
func WithReserve(work time.Duration) time.Duration {
	return (work/windowShare*100 + time.Second - 1).Truncate(time.Second)
}

// StepClass is what steps have in common that take about as long on one cluster.
type StepClass struct {
	Kind         StepKind `json:"kind"`
	Name         string   `json:"name,omitempty"`
	ControlPlane bool     `json:"controlPlane,omitempty"`
	KeepsKubelet bool     `json:"keepsKubelet,omitempty"`
	// Usual is the plan's own estimate. It tells a node with slow pods from an empty one, and a release of kubehop that has
	// changed a step from the one that timed it.
	Usual time.Duration `json:"usual,omitempty"`
}

func (s Step) Class() StepClass {
	class := StepClass{Kind: s.Kind, Name: s.AddonName(), ControlPlane: s.ControlPlane, KeepsKubelet: s.KeepsKubelet, Usual: s.Estimate}
	switch s.Kind {
	case StepHook, StepValidateFlags, StepStorage, StepRenewalHealth: // other names hold a version or a run's ID
		class.Name = s.Name
	}
	return class
}

// Expected is how long the step will take: as long as its like have on this cluster, or else as the plan guesses.
func (s Step) Expected() time.Duration { return cmp.Or(s.Learned, s.Estimate) }

// Teaches reports whether the time of such a step says anything about the next. The operator sets that of the others.
func (k StepKind) Teaches() bool { return k != StepSoak && k != StepAwaitAddon }

// Pace holds how long each class of step has been taking on one cluster.
type Pace map[StepClass]time.Duration

func (p Pace) Expect(step Step) time.Duration { return cmp.Or(p[step.Class()], step.Expected()) }

// Apply returns the plan, whose steps it has given their learned times in place.
func (p Pace) Apply(plan HopPlan) HopPlan {
	if len(p) == 0 {
		return plan
	}
	for _, phase := range append(slices.Clip(plan.Phases), plan.Ahead) {
		for _, task := range phase.Tasks {
			for i := range task.Steps {
				task.Steps[i].Learned = p[task.Steps[i].Class()]
			}
		}
	}
	return plan
}
