package cluster

import (
	"iter"
	"slices"
	"time"
)

// HopPlan is every step of one hop. Preview, confirmation, run and journal all read this one value.
type HopPlan struct {
	Hop    Hop     `json:"hop"`
	Phases []Phase `json:"phases"`
	// Ahead stages the next hop while this one runs. Nothing depends on it: that hop stages whatever is missing.
	Ahead Phase `json:"ahead,omitzero"`
	// Deferred counts the workers that keep their kubelet under --kubelets fewest-drains, and so are not drained.
	Deferred int `json:"deferred,omitempty"`
	// DeferredControlPlanes counts the control planes that do.
	DeferredControlPlanes int `json:"deferredControlPlanes,omitempty"`
	// LeftOut names the workers that --control-plane-only or --nodes leaves for a later run.
	LeftOut []string `json:"leftOut,omitempty"`
}

// Phase is a set of tasks that all end before the next phase begins, unless that runs beside it.
type Phase struct {
	// Name is what scripts see. Title replaces it for people, where it is not plain enough.
	Name     string `json:"name"`
	Title    string `json:"title,omitempty"`
	Parallel int    `json:"parallel"` // how many tasks may run at once
	Tasks    []Task `json:"tasks"`
	// Limits bound what the tasks that run together may take, by name. A task that runs alone is not bound.
	Limits map[string]int64 `json:"limits,omitempty"`
	// Beside lets the phase run beside the nearest earlier one without this mark. Those with it keep their order.
	Beside bool `json:"beside,omitempty"`
	// Outage marks the phases of a rollback during which kubelets or the control plane are held down. They have no safe point.
	Outage bool `json:"outage,omitempty"`
}

// Task is one node's steps within a phase, in order.
type Task struct {
	Node  string `json:"node,omitempty"`
	Steps []Step `json:"steps"`
	// Takes is the task's share of the phase's Limits. Tasks run together only within one Zone.
	Takes map[string]int64 `json:"takes,omitempty"`
	Zone  string           `json:"zone,omitempty"`
}

func (p HopPlan) Drains() (count int) {
	for step := range p.Steps() {
		if step.Kind == StepDrain {
			count++
		}
	}
	return count
}

func (p HopPlan) Steps() iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for _, phase := range p.Phases {
			for _, task := range phase.Tasks {
				for _, step := range task.Steps {
					if !yield(step) {
						return
					}
				}
			}
		}
	}
}

// Has reports whether any step of the phase is wanted.
func (p Phase) Has(wanted func(Step) bool) bool {
	return slices.ContainsFunc(p.Tasks, func(task Task) bool { return slices.ContainsFunc(task.Steps, wanted) })
}

// Has reports whether any step of the hop is wanted.
func (p HopPlan) Has(wanted func(Step) bool) bool {
	return slices.ContainsFunc(p.Phases, func(phase Phase) bool { return phase.Has(wanted) })
}

// Estimate is how long the hop will take. Every screen and output shows this one number.
func (p HopPlan) Estimate() time.Duration {
	return p.EstimateBy(Step.Expected)
}

// EstimateBy is Estimate with another guess for each step.
func (p HopPlan) EstimateBy(guess func(Step) time.Duration) (total time.Duration) {
	for _, group := range p.Groups() {
		total += group.Takes(func(phase Phase) time.Duration { return phase.estimateBy(guess) })
	}
	return total
}

func (p Phase) estimateBy(guess func(Step) time.Duration) time.Duration {
	var sum, longest time.Duration
	occupied := map[string]float64{} // for how long each limit is taken up in full
	for _, task := range p.Tasks {
		var took time.Duration
		for _, step := range task.Steps {
			took += guess(step)
		}
		sum, longest = sum+took, max(longest, took)
		for limit, amount := range task.Takes {
			occupied[limit] += float64(took) * float64(amount) / float64(max(amount, p.Limits[limit], 1))
			longest = max(longest, time.Duration(occupied[limit]))
		}
	}
	return max(longest, sum/time.Duration(max(1, p.Parallel)))
}

// KeptKubelets counts in words the nodes that keep their kubelet under --kubelets fewest-drains. It is empty if none does.
func (p HopPlan) KeptKubelets() string {
	workers, planes := Count(p.Deferred, "worker"), Count(p.DeferredControlPlanes, "control plane")
	switch {
	case p.Deferred > 0 && p.DeferredControlPlanes > 0:
		return planes + " and " + workers
	case p.Deferred > 0:
		return workers
	case p.DeferredControlPlanes > 0:
		return planes
	}
	return ""
}
