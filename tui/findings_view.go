package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// roomyHeight is the height of a screen's body from which blank lines may set its parts apart.
const roomyHeight = 26

func (t theme) severity(f cluster.Finding) cell {
	switch {
	case f.Repairing:
		return cell{"✓ to repair", t.good}
	case f.Accepted:
		return cell{"! accepted", t.warn}
	case f.Severity == cluster.Blocker:
		return cell{"✗ blocker", t.bad}
	case f.Severity == cluster.Warning:
		return cell{"! warning", t.warn}
	}
	return cell{"· info", t.dim}
}

// table holds what the filter looks at. The rows are drawn by row.
func (s *findingsScreen) table(a agenda) (rows table) {
	for _, f := range a.findings {
		texts := []string{s.severity(f).text, f.ID, f.Message, present.Point(f, 0), f.Hop.String()}
		if s.list.search.active() {
			texts = append(texts, strings.Join(f.Objects, " "), strings.Join(f.Nodes, " "))
		}
		rows.add(s.plain.cells(texts)...)
	}
	return rows
}

// row gives a finding's point, and below it the ID, the object and the hop.
func (s *findingsScreen) row(f cluster.Finding, width int) []string {
	severity := s.severity(f)
	mark, word, _ := strings.Cut(severity.text, " ")
	lines := wrap(s.plain, present.Point(f, min(width-2, maxProse)), width-2)
	if !f.Hop.IsZero() {
		word += " at " + f.Hop.String()
	}
	about := slices.DeleteFunc([]string{word, f.ID, present.Subject(f)}, func(part string) bool { return part == "" })
	lines = indent("  ", append(lines, wrap(s.dim, strings.Join(about, " · "), width-2)...))
	lines[0] = severity.paint(mark) + lines[0][1:]
	return lines
}

func (s *findingsScreen) verdict(width int) []string {
	n := len(s.blockers())
	if n == 0 {
		return s.unblocked(width)
	}
	text := cluster.Count(n, "blocker") + " must be settled before the " + s.procedure()
	if s.asked {
		return s.marked(s.bad, "✗", text+" goes on.", width)
	}
	return s.marked(s.bad, "✗", text+" can start.", width)
}

// unblocked is the verdict when the upgrade can go on. A blocker that was accepted is still there.
func (s *findingsScreen) unblocked(width int) []string {
	accepted := cluster.Filter(s.findings(), func(f cluster.Finding) bool { return f.Severity == cluster.Blocker && f.Accepted && !f.Repairing })
	if len(accepted) == 0 && s.rehearsalFailed() {
		return s.marked(s.plain, "·", "The checks themselves find no blocker.", width)
	}
	if len(accepted) == 0 {
		return s.marked(s.good, "✓", "Nothing blocks the "+s.procedure()+".", width)
	}
	text := "The " + s.procedure() + " goes on in spite of " + cluster.Count(len(accepted), "blocker") + " that you have accepted."
	return s.marked(s.warn, "!", text, width)
}

func (s *findingsScreen) draw(width, height int) []string {
	a := s.agenda()
	var gap []string
	if height >= roomyHeight || len(a.findings) < 4 {
		gap = []string{""}
	}
	lines := slices.Concat(gap, s.verdict(width), s.rehearsalVerdict(width))
	for _, offer := range s.shortcuts(a) {
		lines = append(lines, indent("  ", s.drawOffer(offer, width-2))...)
	}
	if len(a.findings) == 0 {
		text := "The checks found nothing to report on the whole path. They run again before each hop.\n\nNext comes the first hop's confirmation."
		if s.isPass() || s.isRenewal() {
			text = "The checks found nothing to report.\n\nNext comes the confirmation."
		}
		return slices.Concat(lines, gap, wrap(s.dim, text+" Nothing has changed so far.", width))
	}
	lines = append(lines, gap...)
	shown := s.list.matching(s.table(a), nil)
	room := height - len(lines) - len(gap) - 1 - max(4, (height-len(lines))/4)
	rows := s.list.window(shown, room, func(at int, first bool) []string {
		i := shown[at]
		row := s.list.pointed(s.theme, i, s.row(a.findings[i], width-2))
		if first || a.tasks[shown[at-1]] != a.tasks[i] {
			return append([]string{s.bold(a.tasks[i].heading()) + s.dim(fmt.Sprintf(" (%d)", a.count(a.tasks[i])))}, row...)
		}
		return row
	})
	if s.list.pageSize < len(shown) {
		rows = fit(rows, max(1, room)) // so that the details stay in their place while the list moves
	}
	lines = slices.Concat(lines, rows, gap, []string{s.divider(shown, width)})
	if s.list.cursor < 0 {
		return lines
	}
	detail := s.detail(a.findings[s.list.cursor], width)
	if room := max(1, height-len(lines)); len(detail) > room {
		detail = append(detail[:room-1], s.dim("… "+cluster.Count(len(detail)-room+1, "more line")+", once you open it"))
	}
	return append(lines, detail...)
}

// drawOffer shows a key that acts on the whole screen, in place of the help line.
func (t theme) drawOffer(offer binding, width int) []string {
	lines := wrap(t.plain, strings.ToUpper(offer.help[:1])+offer.help[1:], width-3)
	indent("   ", lines[1:])
	lines[0] = t.accent(offer.label) + "  " + lines[0]
	return lines
}

// divider stands between the list and the selected finding's details.
func (s *findingsScreen) divider(shown []int, width int) string {
	position := " no match"
	if s.list.cursor >= 0 {
		position = fmt.Sprintf(" %d of %d", slices.Index(shown, s.list.cursor)+1, len(shown))
	}
	return s.rule(s.list.search.draw(s.theme, width/2), width-ansi.StringWidth(position)) + s.dim(position)
}

// detail begins with what the operator would do, and repeats the message only if the row has no room for it.
func (s *findingsScreen) detail(f cluster.Finding, width int) (lines []string) {
	if present.Point(f, min(width-4, maxProse)) != f.Message {
		lines = wrap(s.plain, f.Message, width)
	}
	about := present.FindingEntries(f, cluster.ListUpTo(f.Nodes, 6), cluster.ListUpTo(f.Objects, 6))
	if f.Repairing || f.RepairIsLossless() {
		about[0], about[1] = about[1], about[0]
	}
	return append(lines, s.drawEntries(width, about...)...)
}

// describeFinding names at most limit nodes and objects.
func (t theme) describeFinding(f cluster.Finding, limit, width int) []string {
	about := present.FindingEntries(f, cluster.ListUpTo(f.Nodes, limit), cluster.ListUpTo(f.Objects, limit))
	return append(wrap(t.plain, f.Message, width), t.drawEntries(width, about...)...)
}

// open shows a finding with its fix and every name in full.
func (s *findingsScreen) open(f cluster.Finding) {
	s.showProse(f.Heading(), f.Message+"\n\n"+underHeadings(present.FindingEntries(f, strings.Join(f.Nodes, "\n"), strings.Join(f.Objects, "\n"))))
}
