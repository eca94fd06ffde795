package tui

import (
	"context"

	"github.com/kubehop/kubehop/internal/cluster"
)

// replan makes a new preview. The target and the options are kept only if that works.
func (w *wizard) replan(target cluster.Target, options cluster.Options, done func()) {
	session := w.session
	load(w, "Planning, and checking the cluster", func(ctx context.Context) (view *pathView, err error) {
		var preview *cluster.Preview
		if w.config.Maintain {
			preview, err = session.PreviewPass(ctx, options)
		} else {
			preview, err = session.Preview(ctx, target, options)
		}
		if err != nil {
			return nil, err
		}
		return viewOf(preview), nil
	}, func(view *pathView) {
		w.target, w.options, w.preview, w.facts, w.lastView = target, view.preview.Options, view.preview, view.preview.Facts, view
		done()
	})
}

// afterReplan returns to a screen, unless the cluster has meanwhile reached the target and no plan is left to show.
func (w *wizard) afterReplan(s screen) func() {
	return func() {
		for w.top() != s && len(w.stack) > 1 {
			w.back()
		}
		for len(w.preview.Plans) == 0 && w.top().common().stage >= stagePath {
			w.back()
			w.notice = "Nothing is left to do: the cluster has reached the target."
		}
	}
}

// tuning is the state of a plan that is being made for changed settings. In a large cluster that takes seconds, during which
// the screen goes on taking changes.
type tuning struct {
	// running is set until the preview is that of the options. outdated says that they have changed again since the work began.
	running, outdated bool
	// then is what a key does once the preview is ready.
	then func()
}

// tune plans the same route again with the changed options, from the facts at hand.
func (s *pathScreen) tune() {
	if s.tuning.running {
		s.tuning.outdated = true
		return
	}
	s.tuning.running, s.tuning.outdated = true, false
	session, old, options := s.session, *s.preview, s.options
	s.work.jobs.Go(func() {
		view := viewOf(session.Replan(&old, old.Route(), options))
		s.mail.post(func() { s.tuned(view) })
	})
}

func (s *pathScreen) tuned(view *pathView) {
	s.tuning.running = false
	if s.tuning.outdated {
		s.tune()
		return
	}
	view.preview.Options.Confirm = s.options.Confirm // which changes no plan, and so outdates none
	s.preview, s.lastView = view.preview, view
	if then := s.tuning.then; then != nil {
		s.tuning.then, s.slowCall = nil, nil
		then()
	}
}

// onceTuned holds an action back until the preview is that of the options. Nothing may go on from an older one, nor call
// the session meanwhile.
func (s *pathScreen) onceTuned(do func()) func() {
	return func() {
		if !s.tuning.running {
			do()
			return
		}
		s.tuning.then = do
		s.slowCall = &slowCall{"Planning", s.common(), func() { s.tuning.then, s.slowCall = nil, nil }}
	}
}

// change returns the action of a setting for which the cluster must be read again.
func (s *pathScreen) change(edit func(options *cluster.Options)) func() {
	return s.onceTuned(func() {
		options := s.options
		edit(&options)
		s.replan(s.target, options, s.afterReplan(s))
	})
}
