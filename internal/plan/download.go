package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Download returns what `kubehop download` does: the steps of a route that only fetch, with one task for each host.
//
// Trials wait for their hop, whose settings they need. So does the import of add-ons' images, which a hop does not repeat
// for one that the kubelet has removed meanwhile.
func Download(plans []cluster.HopPlan) cluster.Phase {
	fetching := []cluster.StepKind{cluster.StepRepositoryKey, cluster.StepDeliver, cluster.StepStage, cluster.StepStageEtcd, cluster.StepStageRuntime}
	var steps []cluster.Step
	for _, plan := range plans {
		for step := range plan.Steps() {
			if slices.Contains(fetching, step.Kind) {
				step.Early, step.SkipsTrial = true, true
				steps = append(steps, step)
			}
		}
	}
	var tasks []cluster.Task
	for node, its := range cluster.Grouped(steps, func(step cluster.Step) string { return step.Node }) {
		tasks = append(tasks, cluster.Task{Node: node, Steps: its})
	}
	return allAtOnce("download", tasks)
}
