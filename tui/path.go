package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// pathScreen shows the preview's route, and the settings of the run.
type pathScreen struct {
	page
	scroll scroll
}

func (w *wizard) showPath(target cluster.Target) {
	w.replan(target, w.options, func() {
		if len(w.preview.Plans) > 0 {
			w.push(&pathScreen{page: page{wizard: w, stage: stagePath}})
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
	route, drains := s.preview.Route(), 0
	var hops [][]string
	for i, plan := range s.preview.Plans {
		hops = append(hops, s.describeHop(i, plan, width))
		drains += len(nodesWith(plan, cluster.StepDrain))
	}
	totals := fmt.Sprintf(" · about %s · %s", roughly(s.preview.Estimate()), count(drains, "drain"))
	head := slices.Concat([]string{"", s.bold(count(len(route), "hop")+" to "+route[len(route)-1].String()) + s.dim(totals)},
		s.routeLines(route, 0, false, width), []string{""})
	settings := s.dim("Ask before each ") + s.bold(string(s.options.Confirm)) +
		s.dim(" · drain up to ") + s.bold(count(s.options.MaxUnavailable.Of(len(s.facts.Workers())), "worker")) + s.dim(" at a time")
	return slices.Concat(head, s.scroll.draw(s.theme, paragraphs(hops...), height-len(head)-2), []string{"", settings})
}

func (s *pathScreen) describeHop(i int, plan cluster.HopPlan, width int) []string {
	hop := plan.Hop
	title := s.title(fmt.Sprintf("%d  %s", i+1, hop.Release)) + s.dim(" · about "+roughly(plan.Estimate()))
	if hop.EndOfLife != "" {
		end := s.endOfLife(hop.EndOfLife)
		title += s.dim(" · ") + end.paint("end of life "+end.text)
	}
	why := hop.Reason
	if hop.Source != "" {
		why += " (from " + hop.Source + ")"
	}
	lines := slices.Concat(wrap(s.plain, why, width-3), s.facets(width-3, moves(hop)...))
	for _, note := range hop.Notes {
		lines = append(lines, s.facets(width-3, facet{"Note", note})...)
	}
	return append([]string{title}, indent("   ", lines)...)
}

func (s *pathScreen) bindings() []binding {
	keys := []binding{
		bind("enter", "continue", s.showFindings),
		bind("a", "ask how often", s.cycleConfirm),
		bind("tab", "commands", func() { s.showPlans(s.preview.Plans...) }),
		bind("esc", "back", s.back),
	}
	keys = append(keys, s.scroll.bindings()...)
	if len(s.preview.Plans) > 1 {
		keys = append(keys, bind("v", "pin the middle hops", s.askPins))
	}
	return keys
}

func (s *pathScreen) cycleConfirm() {
	order := []cluster.Confirm{cluster.ConfirmHop, cluster.ConfirmNode, cluster.ConfirmStep}
	s.options.Confirm = order[(slices.Index(order, s.options.Confirm)+1)%len(order)]
	s.preview.Options = s.options
}

func (s *pathScreen) askPins() {
	s.push(s.newPrompt(s.says("A middle hop takes the newest patch on offer, unless you name another."), "Versions to pass through, separated by commas",
		strings.Join(s.target.Via, ","), func(pins string) {
			target := s.target
			target.Via = strings.Fields(strings.ReplaceAll(pins, ",", " "))
			s.replan(target, s.options, s.afterReplan(s))
		}, s.back))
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
