package executor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// lane is phases that run one after the other. A group has two: its lead, and the phases beside that.
type lane struct {
	wave
	later  []cluster.Phase
	beside bool
}

// next is wave.next, and moves on to the next phase once the present one has ended.
func (l *lane) next() int {
	for l.running == 0 && len(l.waiting) == 0 && len(l.later) > 0 {
		l.wave = wave{phase: l.later[0], waiting: slices.Clone(l.later[0].Tasks), taken: map[string]int64{}}
		l.later = l.later[1:]
	}
	return l.wave.next()
}

type taskEnd struct {
	lane *lane
	task cluster.Task
	err  error
}

func (r *run) runPhase(ctx context.Context, hop cluster.Hop, phase cluster.Phase) error {
	return r.runGroup(ctx, hop, cluster.PhaseGroup{Lead: phase})
}

// runGroup runs each lane's tasks in a rolling window. After a failure nothing new starts in either lane, and the tasks under
// way end safely. At the end of the maintenance window they are finished.
func (r *run) runGroup(ctx context.Context, hop cluster.Hop, group cluster.PhaseGroup) error {
	defer r.control.setFailed(false)
	r.restarts.reset(group, r.facts)
	open := []*lane{{later: []cluster.Phase{group.Lead}}, {later: group.Beside, beside: true}}
	ended := make(chan taskEnd)
	var errs []error
	for running := 0; ; {
		if l, i := r.nextTask(open, running); l != nil {
			if err := r.mayStart(ctx, &l.wave, l.waiting[i], running); err != nil {
				// Where the sitting or the window has no room for another worker, the control planes still go on.
				errs, open = append(errs, err), open[:slices.Index(open, l)]
				if !errors.Is(err, errStopped) {
					open = nil
				}
				continue
			}
			task := l.start(i)
			running++
			r.restarts.turnBegins(task)
			go func() { ended <- taskEnd{l, task, r.runTask(ctx, hop, task)} }()
			continue
		}
		if running == 0 {
			return gravest(errs)
		}
		end := <-ended
		running--
		end.lane.count(end.task, -1)
		if end.err == nil {
			r.restarts.forget(end.task.Node)
			continue
		}
		errs, open = append(errs, end.err), nil
		r.control.setFailed(true)
		r.restarts.fail(end.task.Node)
	}
}

// nextTask returns a lane, and the place of a waiting task in it that may start now. No worker's turn begins while a control plane restarts.
func (r *run) nextTask(open []*lane, running int) (*lane, int) {
	if running > 0 && r.control.paused() != nil {
		return nil, -1
	}
	for _, l := range open {
		if i := l.next(); i >= 0 && (!l.beside || r.restarts.underWay() == "") {
			return l, i
		}
	}
	return nil, -1
}

func (r *run) mayStart(ctx context.Context, w *wave, task cluster.Task, running int) error {
	first := len(w.waiting) == len(w.phase.Tasks)
	err := cmp.Or(context.Cause(ctx), r.control.stopRequested())
	if err == nil && running == 0 {
		err = r.safePoint(ctx)
	}
	return cmp.Or(err, r.admitToSitting(task), r.taskFits(task, first))
}

// gravest prefers a failure to a stop, and any other stop to a full sitting, which would pass for a finished one.
func gravest(errs []error) error {
	if i := slices.IndexFunc(errs, func(err error) bool { return !errors.Is(err, errStopped) }); i >= 0 {
		return errs[i]
	}
	if stops := cluster.Filter(errs, func(err error) bool { return !errors.Is(err, errSittingFull) }); len(stops) > 0 {
		return errors.Join(stops...)
	}
	return errors.Join(errs...)
}
