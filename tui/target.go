package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// targetScreen lists what is on offer, and why the rest is not allowed.
type targetScreen struct {
	page
	shown []cluster.Destination
	// proposed is the release to propose, and proposedBy says who named it.
	proposed   cluster.Target
	proposedBy string
	times      targetTimes
	rows       table
}

// chooseTarget uses the target from the flags once. After going back, the operator chooses.
func (w *wizard) chooseTarget() {
	if w.config.Maintain {
		w.showPath(cluster.Target{})
		return
	}
	if given := w.config.Target; given.Kubernetes != "" || given.Distribution != "" {
		w.config.Target = cluster.Target{}
		w.showPath(given)
		return
	}
	s := &targetScreen{page: page{wizard: w, stage: stageTarget}}
	load(w, "Looking for releases", w.session.Destinations, func(all []cluster.Destination) {
		s.arrange(all)
		s.estimate(func() { w.push(s) })
	})
}

// isProposed reports whether this is the release to propose.
func (s *targetScreen) isProposed(d cluster.Destination) bool {
	proposed := s.proposed
	if d.Distribution != "" && proposed.Distribution != "" {
		return strings.TrimPrefix(proposed.Distribution, "v") == strings.TrimPrefix(d.Distribution, "v")
	}
	return cluster.VersionOf(proposed.Kubernetes) == d.Kubernetes || strings.TrimPrefix(proposed.Kubernetes, "v") == d.Kubernetes.Series()
}

// arrange proposes the target of a partial run, or else what the inventory names. An older patch than a minor's newest
// gets a row of its own for that.
func (s *targetScreen) arrange(all []cluster.Destination) {
	named := s.facts.InventoryVersions
	s.proposed, s.proposedBy = cluster.Target{Kubernetes: named.Kubernetes, Distribution: named.Distribution}, "named by the inventory"
	if partial := s.facts.Partial; partial != nil {
		s.proposed, s.proposedBy = partial.Target, "the partial run's target"
		if i := slices.IndexFunc(all, func(d cluster.Destination) bool { return d.Refusal == "" }); i >= 0 && s.proposed.Kubernetes == "latest" {
			s.proposed.Kubernetes = all[i].Kubernetes.String()
		}
	}
	proposed := cluster.VersionOf(s.proposed.Kubernetes)
	running, _ := s.facts.APIServers()
	for _, d := range all {
		s.shown = append(s.shown, d)
		if len(d.Route) > 0 && d.Distribution == "" && proposed.Series() == d.Kubernetes.Series() && running.Less(proposed) && proposed.Less(d.Kubernetes) {
			d.Kubernetes, d.Route = proposed, slices.Clone(d.Route)
			d.Route[len(d.Route)-1].Release = d.Release
			s.shown = append(s.shown, d)
		}
	}
	s.list.cursor = max(0, slices.IndexFunc(s.shown, func(d cluster.Destination) bool { return d.Refusal == "" && s.isProposed(d) }))
}

func (s *targetScreen) fillRows() {
	s.rows = table{header: []string{"TARGET", "HOPS", "TIME", "END OF LIFE", ""}}
	for i, d := range s.shown {
		if d.Refusal != "" {
			s.rows.add(cell{d.String(), s.dim}, cell{"", s.dim}, cell{"", s.dim}, s.endOfLife(d.EndOfLife), cell{"✗ not allowed", s.bad})
			continue
		}
		note := ""
		if s.isProposed(d) {
			note = s.proposedBy
		}
		s.rows.add(cell{d.String(), s.bold}, cell{cluster.Count(len(d.Route), "hop"), s.plain}, s.timeOf(i), s.endOfLife(d.EndOfLife), cell{note, s.accent})
	}
}

func (w *wizard) endOfLife(date string) cell {
	if date != "" && date < w.config.Now().Format(time.DateOnly) {
		return cell{date + " (past)", w.warn}
	}
	return cell{cmp.Or(date, "unknown"), w.dim}
}

func (s *targetScreen) draw(width, height int) []string {
	oldest, _ := s.facts.APIServers()
	head := []string{"", s.bold("Where do you want to go from " + oldest.String() + "?"), ""}
	if len(s.shown) == 0 {
		return append(head, wrap(s.plain, "No newer release is on offer. Press t to type a version.", width)...)
	}
	detailHeight := 3 // for the selected route
	if slices.ContainsFunc(s.shown, func(d cluster.Destination) bool { return d.Refusal != "" }) {
		detailHeight = 5
	}
	lines := slices.Concat(head, s.list.draw(s.theme, s.rows, nil, width, height-len(head)-detailHeight))
	if s.list.cursor < 0 {
		return lines
	}
	d := s.shown[s.list.cursor]
	if d.Refusal != "" {
		return paragraphs(lines, s.marked(s.bad, "✗", d.Refusal, width))
	}
	return paragraphs(lines, s.routeLines(d.Route, 0, false, width))
}

func (s *targetScreen) bindings() []binding {
	return s.list.bindings(s.rows, nil, func(row int) (keys []binding) {
		if row >= 0 {
			d := s.shown[row]
			keys = []binding{bind("enter", "choose", func() {
				s.showPath(cluster.Target{Kubernetes: d.Kubernetes.String(), Distribution: d.Distribution, Via: s.config.Target.Via})
			})}
			if d.Refusal != "" {
				keys = []binding{bind("enter", "why not", func() { s.showAside(s.says(d.String() + " is not allowed.\n\n" + d.Refusal)) })}
			}
		}
		return append(keys, bind("t", "type a version", s.askVersion), bind("esc", "back", func() { s.stopEstimating(); s.back() }))
	})
}

func (s *targetScreen) askVersion() {
	s.push(s.newPrompt(s.says("Any published release will do, such as 1.36.8. A minor such as 1.36 means its newest patch on offer."),
		"Kubernetes version", "", func(version string) {
			if s.areVersions(version) {
				s.back()
				s.showPath(cluster.Target{Kubernetes: version, Via: s.config.Target.Via})
			}
		}, s.back))
}

// areVersions names the first mistyped version in a notice, so that the prompt stays open for correcting it.
func (w *wizard) areVersions(typed ...string) bool {
	for _, text := range typed {
		if !route.IsTarget(text) {
			w.notice = fmt.Sprintf("%q is not a version. Write it like 1.36.8.", text)
			return false
		}
	}
	return true
}
