package executor

import (
	"cmp"
	"context"
	"errors"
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

type taskEnd struct {
	task cluster.Task
	err  error
}

// runPhase runs tasks in a rolling window. After a failure nothing new starts, and the tasks under way end safely.
// At the end of the maintenance window they are finished.
func (r *run) runPhase(ctx context.Context, hop cluster.Hop, phase cluster.Phase) error {
	defer r.control.setFailed(false)
	w := wave{phase: phase, waiting: slices.Clone(phase.Tasks), taken: map[string]int64{}}
	ended := make(chan taskEnd)
	var errs []error
	for w.running > 0 || len(w.waiting) > 0 && len(errs) == 0 {
		if i := w.next(); i >= 0 && len(errs) == 0 && (w.running == 0 || r.control.paused() == nil) {
			if err := r.mayStart(ctx, &w, w.waiting[i]); err != nil {
				errs = append(errs, err)
				continue
			}
			task := w.start(i)
			go func() { ended <- taskEnd{task, r.runTask(ctx, hop, task)} }()
			continue
		}
		end := <-ended
		w.count(end.task, -1)
		if end.err != nil {
			errs = append(errs, end.err)
			r.control.setFailed(true)
		}
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return !errors.Is(err, errStopped) }); i >= 0 {
		return errs[i]
	}
	return errors.Join(errs...)
}

func (r *run) mayStart(ctx context.Context, w *wave, task cluster.Task) error {
	first := len(w.waiting) == len(w.phase.Tasks)
	err := cmp.Or(context.Cause(ctx), r.control.stopRequested())
	if err == nil && w.running == 0 {
		err = r.safePoint(ctx)
	}
	return cmp.Or(err, r.admitToSitting(task), r.taskFits(task, first))
}
