package tui

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// targetTimes are the estimates on the target screen. Each takes a whole plan, so they arrive while the screen is in use.
type targetTimes struct {
	// known holds the estimates so far by row, options what they are for, and awaited how many are still to come.
	known   map[int]time.Duration
	options cluster.Options
	awaited int
	cancel  context.CancelFunc
}

// estimate reads from the cluster what the plans need, and then calls done. If that fails there are no times: choosing a target
// meets the same fault, and reports it.
func (s *targetScreen) estimate(done func()) {
	var open []int
	for i, d := range s.shown {
		if d.Refusal == "" {
			open = append(open, i)
		}
	}
	s.times = targetTimes{known: map[int]time.Duration{}, options: s.options}
	if s.fillRows(); len(open) == 0 {
		done()
		return
	}
	slices.SortStableFunc(open, func(a, b int) int { return cmp.Compare(len(s.shown[a].Route), len(s.shown[b].Route)) })
	session, options, routes := s.session, s.options, cluster.Map(open, func(i int) []cluster.Hop { return s.shown[i].Route })
	fetch(s.wizard, "Estimating each target's time", func(ctx context.Context) (func([]cluster.Hop) time.Duration, error) {
		return session.Estimator(ctx, routes, options)
	}, func(timeOf func([]cluster.Hop) time.Duration, err error) {
		if err == nil {
			s.collectTimes(open, routes, timeOf)
		}
		if !errors.Is(err, context.Canceled) {
			done()
		}
	})
}

func (s *targetScreen) collectTimes(rows []int, routes [][]cluster.Hop, timeOf func([]cluster.Hop) time.Duration) {
	ctx, cancel := context.WithCancel(s.work.ctx)
	s.times.awaited, s.times.cancel = len(rows), cancel
	s.fillRows()
	s.work.jobs.Go(func() {
		for i := 0; i < len(rows) && ctx.Err() == nil; i++ {
			takes := timeOf(routes[i])
			s.mail.post(func() {
				if ctx.Err() == nil {
					s.times.known[rows[i]] = takes
					s.times.awaited--
					s.fillRows()
				}
			})
		}
	})
}

// stopEstimating leaves the processor to the next screen.
func (s *targetScreen) stopEstimating() {
	if s.times.cancel != nil {
		s.times.cancel()
	}
	if s.times.awaited > 0 {
		s.times.known, s.times.awaited = nil, 0
		s.fillRows()
	}
}

// resumeEstimating is for an operator who comes back from the path, perhaps with other settings.
func (s *targetScreen) resumeEstimating() {
	s.times.options.Confirm = s.options.Confirm
	if len(s.times.known) == 0 || !reflect.DeepEqual(s.times.options, s.options) {
		s.estimate(func() {})
	}
}

func (s *targetScreen) timeOf(row int) cell {
	if takes, known := s.times.known[row]; known {
		return cell{present.Roughly(takes), s.plain}
	}
	if s.times.awaited > 0 {
		return cell{"…", s.dim}
	}
	return cell{"", s.dim}
}
