package tui

import (
	"context"

	"github.com/kubehop/kubehop/internal/cluster"
)

// replan makes a new preview. The target and the options are kept only if that works.
func (w *wizard) replan(target cluster.Target, options cluster.Options, done func()) {
	session := w.session
	load(w, "Planning, and checking the cluster", func(ctx context.Context) (*cluster.Preview, error) {
		return session.Preview(ctx, target, options)
	}, func(preview *cluster.Preview) {
		w.target, w.options, w.preview, w.facts = target, preview.Options, preview, preview.Facts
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
