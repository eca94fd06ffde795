package tui

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// scroll shows a text that may be longer than its place.
type scroll struct{ top, height, length int }

func (s *scroll) draw(t theme, lines []string, height int) []string {
	s.length, s.height = len(lines), height
	if len(lines) <= height {
		return lines
	}
	s.height = max(1, height-1)
	s.move(0)
	more := "↑ more above"
	if below := s.length - s.top - s.height; below > 0 {
		more = "↓ " + cluster.Count(below, "more line")
	}
	return append(slices.Clone(lines[s.top:s.top+s.height]), t.accent(more))
}

func (s *scroll) move(by int) { s.top = max(0, min(s.top+by, s.length-s.height)) }

func (s *scroll) bindings() []binding {
	if s.length <= s.height {
		return nil
	}
	return movement("scroll", s.height, s.move)
}
