package plan

import (
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// leastWindow returns the shortest window in which --stop-by would begin each part of a route. It asks for time, with the
// reserve, for a hop up to its last API server, and then for each node's turn.
func leastWindow(plans []cluster.HopPlan) time.Duration {
	var longest time.Duration
	for _, plan := range plans {
		for i, phase := range plan.Phases {
			for _, task := range phase.Tasks {
				whole := cluster.HopPlan{Phases: []cluster.Phase{{Tasks: []cluster.Task{task}}}}
				if slices.ContainsFunc(task.Steps, func(step cluster.Step) bool { return step.Kind == cluster.StepUpgradeApply }) {
					whole.Phases = plan.Phases[:i+1]
				}
				if slices.ContainsFunc(task.Steps, func(step cluster.Step) bool { return step.Kind.Disrupts() }) {
					longest = max(longest, whole.Estimate())
				}
			}
		}
	}
	return cluster.WithReserve(longest)
}
