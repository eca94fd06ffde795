package executor

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// lookAhead bounds the search for a task that fits beside those that run.
const lookAhead = 64

// wave is the tasks of a phase that are running, and what they take of its limits.
type wave struct {
	phase   cluster.Phase
	waiting []cluster.Task
	running int
	zone    string
	taken   map[string]int64
}

// next returns the place of the first waiting task that may start now, or -1.
func (w *wave) next() int {
	if w.running >= w.phase.Parallel {
		return -1
	}
	return slices.IndexFunc(w.waiting[:min(len(w.waiting), lookAhead)], func(task cluster.Task) bool {
		for limit, amount := range task.Takes {
			if w.taken[limit] > 0 && w.taken[limit]+amount > w.phase.Limits[limit] {
				return false
			}
		}
		return w.running == 0 || task.Zone == w.zone
	})
}

func (w *wave) start(i int) cluster.Task {
	task := w.waiting[i]
	copy(w.waiting[1:], w.waiting[:i])
	w.waiting, w.zone = w.waiting[1:], task.Zone
	w.count(task, +1)
	return task
}

func (w *wave) count(task cluster.Task, sign int) {
	w.running += sign
	for limit, amount := range task.Takes {
		w.taken[limit] += int64(sign) * amount
	}
}
