package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
)

// routeLines draws a route as releases on a line, with a second line for a distribution's versions.
// done hops are behind us; underWay marks the next as begun. A long route loses the releases farthest from the present one.
func (t theme) routeLines(route []cluster.Hop, done int, underWay bool, width int) []string {
	if len(route) == 0 {
		return nil
	}
	releases := []cluster.Release{route[0].From}
	for _, hop := range route {
		releases = append(releases, hop.Release)
	}
	twoAxes := slices.ContainsFunc(releases, func(r cluster.Release) bool { return r.Distribution != "" })
	last := len(releases) - 1
	first, until := 0, last
	for {
		upper, lower := "", ""
		if twoAxes {
			upper, lower = t.dim("Kubernetes    "), t.dim("Distribution  ")
		}
		for i, release := range releases {
			mark, paint, link := "○", t.plain, t.dim(" ── ")
			switch {
			case i <= done:
				mark, paint, link = "●", t.good, t.good(" ━━ ")
			case i == done+1 && underWay:
				mark, paint, link = "◐", t.title, t.accent(" ━━ ")
			}
			top, bottom := paint(mark+" "+release.Kubernetes.String()), paint("  "+release.Distribution)
			if hidden := i < first || i > until && i < last; hidden && i != 0 && i != until+1 {
				continue
			} else if hidden {
				top, bottom = t.dim("…"), ""
			}
			if i > 0 {
				upper, lower = upper+link, lower+"    "
			}
			size := max(ansi.StringWidth(top), ansi.StringWidth(bottom))
			upper, lower = upper+pad(top, size), lower+pad(bottom, size)
		}
		switch tooWide := ansi.StringWidth(upper) > width; {
		case tooWide && first < done:
			first++
		case tooWide && until > done+1:
			until--
		case twoAxes:
			return []string{strings.TrimRight(upper, " "), strings.TrimRight(lower, " ")}
		default:
			return []string{upper}
		}
	}
}
