package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// progressScreen shows the run: a row for each node, and the log of the one under the cursor.
type progressScreen struct {
	page
	// crowded is set while the rows do not all fit, and puts those that matter first.
	crowded bool
}

// overview says where the run is.
func (w *wizard) overview(width int) []string {
	run, now := w.run, w.config.Now()
	if len(run.Left()) == 0 {
		return append([]string{w.bold("Finishing")}, w.runLines(&run.Run, false, width)...)
	}
	hop := run.Left()[0]
	title := w.bold(run.hopTitle(hop)) + w.dim(" · "+cmp.Or(run.phase, "checking the cluster"))
	expected := run.forecastAt(now, w.ticks)
	share, left := expected.share, expected.left
	if !w.config.StopBy.IsZero() {
		paint := w.dim
		if w.outlasts(left) {
			paint = w.warn
		}
		title = spread(title, paint("  stops by "+w.config.StopBy.Format("15:04")), min(width, maxProse))
	}
	figures := w.bold(fmt.Sprintf(" %3.0f%%", share*100))
	if left > 0 {
		figures += w.plain("  about " + present.Roughly(left) + " left")
	}
	figures += w.dim(" · " + present.Elapsed(now.Sub(run.began)) + " so far")
	size := max(8, min(width, maxProse)-46)
	filled := int(share * float64(size))
	bar := w.accent(strings.Repeat("█", filled)) + w.dim(strings.Repeat("░", size-filled))
	return slices.Concat([]string{title}, w.runLines(&run.Run, true, width), []string{bar + figures})
}

// urgency orders rows when they do not all fit.
func (r *nodeRow) urgency() int {
	switch {
	case r.failed:
		return 0
	case r.current != nil || r.waiting:
		return 1
	case r.skipped:
		return 2
	case r.finished < r.total:
		return 3
	case r.leftOut:
		return 5
	}
	return 4
}

func (s *progressScreen) cells(r *nodeRow, now time.Time) []cell {
	mark, paint, doing, took, steps := "○", s.dim, cell{"waits its turn", s.dim}, "", ""
	if r.took > 0 {
		took = present.Elapsed(r.took)
	}
	if r.total > 0 {
		steps = fmt.Sprintf("%d/%d", r.finished, r.total)
	}
	switch {
	case r.failed:
		mark, paint, doing = "✗", s.bad, cell{"failed to " + r.current.kind.Description().Label + ": " + r.latest, s.bad}
	case r.current != nil:
		running := now.Sub(r.current.started)
		mark, paint, doing, took = s.spinner(), s.title, cell{r.current.title, s.plain}, present.Elapsed(running)
		if r.waiting {
			doing.text = "waiting for " + r.latest
			if kind := r.current.kind.Description(); kind.Activity != cluster.ActivityHealth { // those labels only say "wait" again
				doing.text = kind.Label + ": " + doing.text
			}
		}
		if running > 2*max(r.current.estimate, 30*time.Second) {
			doing.paint = s.warn
		}
	case r.waiting:
		mark, paint, doing = s.spinner(), s.title, cell{"waiting for " + r.latest, s.plain}
	case r.skipped:
		mark, paint, doing = "!", s.warn, cell{"skipped", s.warn}
	case len(s.run.hop.Phases) == 0 && r.name == "":
		mark, paint, doing = s.spinner(), s.title, cell{"look at the cluster, and check it", s.plain}
	case r.leftOut && s.isPass():
		mark, doing.text = "·", "not chosen"
	case r.leftOut && r.finished >= r.total:
		mark, doing.text = "·", "left for a later run"
	case r.keepsKubelet && r.finished >= r.total:
		mark, paint, doing = "✓", s.good, cell{"done; it keeps its kubelet", s.good}
	case r.finished >= r.total:
		mark, paint, doing = "✓", s.good, cell{"done", s.good}
	case r.hasDone(cluster.StepControlPlaneHealth) && s.run.Rollback == nil:
		paint, doing = s.plain, cell{"control plane done; the kubelet waits its turn", s.plain}
	case r.hasDone(cluster.StepBackup):
		doing.text = "backed up"
	}
	role := r.role
	if r.name != "" {
		role = cmp.Or(role, "worker")
	}
	cells := []cell{{mark + " " + r.label(), paint}, {role, s.dim}, {steps, s.dim}, {took, s.dim}, doing}
	if s.narrow() {
		return slices.Delete(cells, 1, 2)
	}
	return cells
}

func (s *progressScreen) narrow() bool { return s.width < 100 }

// table returns the rows and their order. Until the operator moves it, the cursor follows the work.
func (s *progressScreen) table() (table, []int) {
	t := table{header: []string{"NODE", "ROLE", "STEPS", "TIME", "NOW"}, least: []int{0, 0, 5, 6}}
	if s.narrow() {
		t = table{header: []string{"NODE", "STEPS", "TIME", "NOW"}, least: []int{0, 5, 6}}
	}
	rows, now := s.run.rows, s.config.Now()
	order := make([]int, len(rows))
	for i, row := range rows {
		t.add(s.cells(row, now)...)
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return rows[a].urgency() - rows[b].urgency() })
	if !s.list.moved && rows[order[0]].urgency() <= 1 {
		s.list.cursor, s.list.top = order[0], 0
	}
	if !s.crowded {
		return t, nil
	}
	return t, order
}

// tally counts the nodes in each state, for when they are not all in sight.
func (s *progressScreen) tally() string {
	states := []string{"failed", "working", "skipped", "to come", "done", "left out"}
	counts := make([]int, len(states))
	for _, row := range s.run.rows[1:] {
		counts[row.urgency()]++
	}
	var parts []string
	for i, n := range counts {
		if n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, states[i]))
		}
	}
	return strings.Join(parts, " · ")
}

func (s *progressScreen) draw(width, height int) []string {
	lines := append(s.overview(width), "")
	if height > 24 {
		lines = slices.Insert(slices.Insert(lines, len(lines)-2, ""), 0, "")
	}
	lines = slices.Insert(lines, len(lines)-1, s.probeLine()...)
	if s.run.warning != "" {
		warning := s.marked(s.warn, "!", s.run.warning, width)
		lines = append(lines[:len(lines)-1], warning[:min(len(warning), 3)]...) // the cluster's log has it all
	}
	lines = append(lines, s.addonRequest(width)...)
	room := height - len(lines) - max(4, height/4)
	s.crowded = len(s.run.rows)+1 > room
	rows, order := s.table()
	s.list.note, rows.oneLine = s.tally(), true
	lines = append(lines, s.list.draw(s.theme, rows, order, width, room)...)
	if s.list.cursor < 0 {
		return lines
	}
	if height-len(lines) > 6 {
		lines = append(lines, "")
	}
	row := s.run.rows[s.list.cursor]
	lines = append(lines, s.rule(s.bold("Log of "+row.label()), width))
	return append(lines, s.tail(row, width, height-len(lines))...)
}

// tail returns the end of a log. The last line is folded, as it says what the step waits for; the others are cut.
func (s *progressScreen) tail(row *nodeRow, width, height int) (lines []string) {
	latest := row.log.lines[max(0, len(row.log.lines)-max(0, height)):]
	for i, line := range latest {
		switch {
		case strings.HasPrefix(line, heading):
			lines = append(lines, s.accent(line))
		case i == len(latest)-1 && ansi.StringWidth(line) > width:
			lines = append(lines, wrap(s.plain, line, width)...)
		default:
			lines = append(lines, s.plain(line))
		}
	}
	return lines[max(0, len(lines)-max(0, height)):]
}

func (s *progressScreen) bindings() []binding {
	rows, order := s.table()
	return s.list.bindings(rows, order, func(at int) (keys []binding) {
		if at >= 0 {
			row := s.run.rows[at]
			keys = append(keys, bind("l enter", "log", func() { s.showLog("Log of "+row.label(), &row.log) }))
		}
		pause := bind("p", "pause", s.togglePause)
		if s.run.pausing {
			pause.help = "end the pause"
		}
		keys = append(keys, pause, bind("q", "stop", s.offerToStop))
		if s.list.moved {
			keys = append(keys, bind(".", "follow the work", func() { s.list.moved = false }))
		}
		return keys
	})
}

func (s *progressScreen) togglePause() {
	s.run.pausing = !s.run.pausing
	s.session.Pause(s.run.pausing)
}

func (s *progressScreen) offerToStop() {
	d := s.newDecision(s.says("What is under way is finished first, and nothing new is started. kubehop resume continues from there."),
		"Stop at the next safe point?", bind("y", "stop", func() { s.back(); s.work.interrupt() }), bind("n esc", "carry on", s.back))
	s.pushAside(d)
}
