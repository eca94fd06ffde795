package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Enough to fill a mirror's line, and few enough not to be taken for an attack on it.
const widestPhase = 25

func oneByOne(name string, tasks []cluster.Task) cluster.Phase { return window(name, 1, tasks) }

func allAtOnce(name string, tasks []cluster.Task) cluster.Phase {
	return window(name, widestPhase, tasks)
}

func window(name string, size int, tasks []cluster.Task) cluster.Phase {
	return cluster.Phase{Name: name, Parallel: min(size, len(tasks)), Tasks: tasks}
}

func withTasks(phases []cluster.Phase) []cluster.Phase {
	return slices.DeleteFunc(phases, func(phase cluster.Phase) bool { return len(phase.Tasks) == 0 })
}

func once(step cluster.Step) []cluster.Task {
	return []cluster.Task{{Node: step.Node, Steps: []cluster.Step{step}}}
}

// each makes one task for every node that has steps.
func each(nodes []*cluster.Node, parts ...func(*cluster.Node) []cluster.Step) (tasks []cluster.Task) {
	for _, node := range nodes {
		// Appending would leave room for up to as many steps again, on each of thousands of nodes.
		steps := slices.Concat(cluster.Map(parts, func(part func(*cluster.Node) []cluster.Step) []cluster.Step { return part(node) })...)
		if len(steps) > 0 {
			tasks = append(tasks, cluster.Task{Node: node.Name, Steps: steps})
		}
	}
	return tasks
}

// titled gives a phase a plain title. Its name stays, as scripts see it.
func titled(title string, phase cluster.Phase) cluster.Phase {
	phase.Title = title
	return phase
}
