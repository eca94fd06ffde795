package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// pathScreen shows the preview's route with a row for each hop, and the settings of the run.
type pathScreen struct {
	page
	// scroll is for a maintenance, which has a text in place of the rows.
	scroll scroll
	// first is the cost with the settings that the screen opened with.
	first  string
	tuning tuning
}

func (w *wizard) showPath(target cluster.Target) {
	w.replan(target, w.options, func() {
		if len(w.preview.Plans) > 0 {
			if targets, chosen := w.top().(*targetScreen); chosen {
				targets.stopEstimating()
			}
			w.push(&pathScreen{page: page{wizard: w, stage: stagePath}, first: w.view().cost})
			return
		}
		done := w.newDialog(func(width int) []string {
			return w.marked(w.good, "✓", "Nothing to do: "+w.clusterLabel()+" is already there.", width)
		}, bind("esc", "back", w.back))
		done.stage = stagePath
		w.push(done)
	})
}

// draw gives the rows all the room that they need. A long path takes it from the selected hop's details, then from the blank
// lines and the settings' words, and only then scrolls.
func (s *pathScreen) draw(width, height int) []string {
	if s.isPass() {
		return s.drawPass(width, height)
	}
	view := s.view()
	title, cautions, hops := s.headline(width), s.cautions(width), s.hopTable(view.rows, width-2)
	var legend []string
	for _, text := range []string{present.WhyHops(s.preview.Route()), present.RouteLegend(view.rows)} {
		if text != "" {
			legend = append(legend, wrap(s.dim, text, width)...)
		}
	}
	rows, settings := 1+len(view.rows), s.drawSettings(width)
	const blankLines = 4
	if 1+rows+len(cautions)+len(legend)+len(settings)+blankLines <= height {
		body := append([]string{""}, paragraphs([]string{title}, s.list.draw(s.theme, hops, nil, width, rows), slices.Concat(cautions, legend))...)
		room := height - len(settings)
		return append(fit(paragraphs(body, s.selectedHop(width, room-len(body)-2)), room), settings...)
	}
	settings = s.drawBriefSettings(width)
	room := max(4, height-len(settings))
	body := slices.Concat([]string{title}, s.list.draw(s.theme, hops, nil, width, max(3, room-1-len(cautions))), cautions, legend)
	if len(body)+2 <= room {
		body = append([]string{""}, body...)
	}
	return append(fit(body, room), settings...)
}

// selectedHop gives as much of a hop's details as fits, or nothing where that would be next to nothing.
func (s *pathScreen) selectedHop(width, height int) []string {
	lines := s.describeHop(s.list.cursor, width)
	switch {
	case len(lines) <= height:
		return lines
	case height < 3:
		return nil
	}
	return append(lines[:height-1], s.accent("o")+s.dim(" shows "+cluster.Count(len(lines)-height+1, "more line")))
}

func (s *pathScreen) drawPass(width, height int) []string {
	head := slices.Concat([]string{"", s.headline(width)}, s.passLines(s.preview.Plans[0].Hop, s.options, width), []string{""})
	settings := s.drawSettings(width)
	room := max(2, height-len(head)-len(settings)-1)
	return slices.Concat(head, fit(s.scroll.draw(s.theme, paragraphs(s.cautions(width), s.describePass(width)), room), room+1), settings)
}

// headline names the path less fully where the cost needs the room.
func (s *pathScreen) headline(width int) string {
	route := s.preview.Route()
	cost := s.dim(" · about " + s.view().cost)
	if s.tuning.running {
		cost = s.dim(" · ") + s.accent(s.spinner()+" planning…")
	} else if s.view().cost != s.first {
		cost += s.accent(" (was " + s.first + ")")
	}
	hops := cluster.Count(len(route), "hop")
	names := present.Wordings{present.RouteSpan(route), hops + " to " + route[len(route)-1].String(), hops}
	if s.isPass() {
		names = present.Wordings{"Maintenance at " + route[0].String(), "Maintenance"}
	}
	return s.bold(names.Within(width-ansi.StringWidth(cost))) + cost
}

func (s *pathScreen) cautions(width int) (lines []string) {
	view := s.view()
	if view.saved != "" {
		lines = s.marked(s.plain, "·", view.saved, width)
	}
	if s.outlasts(view.takes) {
		lines = append(lines, s.marked(s.warn, "!", s.window(view.takes), width)...)
	}
	return lines
}

func (s *pathScreen) moveCursor(by int) {
	s.list.cursor = max(0, min(s.list.cursor+by, len(s.preview.Plans)-1))
}

func (s *pathScreen) bindings() (keys []binding) {
	if !s.hasNoSteps() || s.tuning.running {
		keys = []binding{
			bind("enter", "continue", s.onceTuned(s.proceed)),
			bind("tab", "commands", s.onceTuned(func() { s.showPlans(s.preview.Plans...) })),
		}
	}
	keys = append(keys, bind("esc", "back", s.onceTuned(s.leave)))
	if s.isPass() {
		keys = append(keys, s.scroll.bindings()...)
	} else {
		keys = slices.Insert(keys, 1, bind("o", "open", s.onceTuned(s.openHop)))
	}
	if len(s.preview.Plans) > 1 {
		keys = append(keys, movement("move", s.list.pageSize, s.moveCursor)...)
		keys = append(keys, bind("v", "pin hops", s.onceTuned(s.askPins)))
	}
	for _, setting := range slices.Concat(s.wholeStack(), s.stackSettings(), s.runSettings()) {
		keys = append(keys, cluster.Map(setting.keys, binding.hidden)...) // each is shown beside its setting
	}
	return keys
}

// proceed does nothing if the plan that was awaited has turned out empty.
func (s *pathScreen) proceed() {
	if !s.hasNoSteps() {
		s.showFindings()
	}
}

func (s *pathScreen) leave() {
	s.back()
	if targets, chosen := s.top().(*targetScreen); chosen {
		targets.resumeEstimating()
	}
}

func (s *pathScreen) askPins() {
	prompt := s.newPrompt(s.says("A middle hop takes the newest patch on offer, unless you name another."), "Versions to pass through, separated by commas",
		strings.Join(s.target.Via, ","), func(pins string) {
			target := s.target
			target.Via = strings.Fields(strings.ReplaceAll(pins, ",", " "))
			if s.areVersions(target.Via...) {
				s.replan(target, s.options, s.afterReplan(s))
			}
		}, s.back)
	prompt.optional = true
	s.push(prompt)
}

// outlasts reports whether work that begins now is expected to go beyond --stop-by.
func (w *wizard) outlasts(work time.Duration) bool {
	return !w.config.StopBy.IsZero() && work > cluster.Usable(w.config.StopBy.Sub(w.config.Now()))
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
