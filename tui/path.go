package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// pathScreen shows the preview's route, and the settings of the run.
type pathScreen struct {
	page
	scroll scroll
	// first is the cost with the settings that the screen opened with.
	first string
}

func (w *wizard) showPath(target cluster.Target) {
	w.replan(target, w.options, func() {
		if len(w.preview.Plans) > 0 {
			w.push(&pathScreen{page: page{wizard: w, stage: stagePath}, first: present.Cost(w.preview)})
			return
		}
		done := w.newDialog(func(width int) []string {
			return w.marked(w.good, "✓", "Nothing to do: "+w.clusterLabel()+" is already there.", width)
		}, bind("esc", "back", w.back))
		done.stage = stagePath
		w.push(done)
	})
}

func (s *pathScreen) draw(width, height int) []string {
	route := s.preview.Route()
	blocks := [][]string{s.cautions(width)}
	for i, plan := range s.preview.Plans {
		blocks = append(blocks, s.describeHop(i, plan, width))
	}
	title := s.bold(cluster.Count(len(route), "hop")+" to "+route[len(route)-1].String()) + s.dim(" · about "+present.Cost(s.preview))
	line := s.routeLines(route, 0, false, width)
	if s.isPass() {
		title = s.bold("Maintenance at "+route[0].String()) + s.dim(" · about "+present.Cost(s.preview))
		line = s.passLines(route[0], s.options, width)
	}
	if present.Cost(s.preview) != s.first {
		title += s.accent("  (was " + s.first + ")")
	}
	head := slices.Concat([]string{"", title}, line, []string{""})
	settings := s.drawSettings(width)
	room := max(2, height-len(head)-len(settings)-1)
	return slices.Concat(head, fit(s.scroll.draw(s.theme, paragraphs(blocks...), room), room+1), settings)
}

func (s *pathScreen) cautions(width int) (lines []string) {
	if saved := present.DrainsSaved(s.preview); saved != "" {
		lines = s.marked(s.plain, "·", saved, width)
	}
	if work := s.preview.Estimate(); s.outlasts(work) {
		lines = append(lines, s.marked(s.warn, "!", s.window(work), width)...)
	}
	return lines
}

func (s *pathScreen) describeHop(i int, plan cluster.HopPlan, width int) []string {
	hop := plan.Hop
	if hop.IsPass() {
		return s.describePass(plan, width)
	}
	title := s.title(fmt.Sprintf("%d  %s", i+1, hop.Release)) + s.dim(" · about "+present.Roughly(plan.Estimate()))
	if hop.EndOfLife != "" {
		end := s.endOfLife(hop.EndOfLife)
		title += s.dim(" · ") + end.paint("end of life "+end.text)
	}
	about := append(present.Extras(plan), s.addonsDue(hop))
	for _, note := range hop.Notes {
		about = append(about, entry("Note", note))
	}
	lines := slices.Concat(wrap(s.plain, hop.Reason, width-3), s.drawEntries(width-3, present.Moves(hop)...), s.drawEntries(width-3, about...))
	return append([]string{title}, indent("   ", lines)...)
}

func (s *pathScreen) bindings() []binding {
	keys := []binding{
		bind("enter", "continue", s.showFindings),
		bind("tab", "commands", func() { s.showPlans(s.preview.Plans...) }),
		bind("esc", "back", s.back),
	}
	if s.hasNoSteps() {
		keys = keys[2:]
	}
	keys = append(keys, s.scroll.bindings()...)
	if len(s.preview.Plans) > 1 {
		keys = append(keys, bind("v", "pin the middle hops", s.askPins))
	}
	for _, setting := range s.settings() {
		keys = append(keys, cluster.Map(setting.keys, binding.hidden)...) // each is shown beside its setting
	}
	return keys
}

func (s *pathScreen) askPins() {
	prompt := s.newPrompt(s.says("A middle hop takes the newest patch on offer, unless you name another."), "Versions to pass through, separated by commas",
		strings.Join(s.target.Via, ","), func(pins string) {
			target := s.target
			target.Via = strings.Fields(strings.ReplaceAll(pins, ",", " "))
			s.replan(target, s.options, s.afterReplan(s))
		}, s.back)
	prompt.optional = true
	s.push(prompt)
}

// outlasts reports whether work that begins now is expected to go beyond --stop-by.
func (w *wizard) outlasts(work time.Duration) bool {
	return !w.config.StopBy.IsZero() && w.config.Now().Add(work).After(w.config.StopBy)
}

// window says what --stop-by means for work that begins now. It is empty without that flag.
func (w *wizard) window(work time.Duration) string {
	switch end := w.config.StopBy.Format("15:04"); {
	case w.outlasts(work):
		return "Not all of this is expected to end by " + end + ". The run stops at a safe point before then, and can be resumed."
	case !w.config.StopBy.IsZero():
		return "Nothing starts that is not expected to end by " + end + "."
	}
	return ""
}

// replan makes a new preview. The target and the options are kept only if that works.
func (w *wizard) replan(target cluster.Target, options cluster.Options, done func()) {
	session := w.session
	load(w, "Planning, and checking the cluster", func(ctx context.Context) (*cluster.Preview, error) {
		if w.config.Maintain {
			return session.PreviewPass(ctx, options)
		}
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
