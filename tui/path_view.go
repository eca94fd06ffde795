package tui

import (
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// pathView is what the path screen says of a preview. Working it out reads every step and node, so it is made once, off the screen's loop.
type pathView struct {
	preview *cluster.Preview
	rows    []present.HopRow
	// details holds what there is to say of each hop beyond its row.
	details     []present.Entries
	takes       time.Duration
	cost, saved string

	outgrown            present.Outgrown
	hasCgroupV1         bool
	workers, widestWave int
}

func viewOf(preview *cluster.Preview) *pathView {
	v := &pathView{
		preview: preview, rows: present.HopRows(preview), takes: preview.Estimate(), cost: present.Cost(preview), saved: present.DrainsSaved(preview),
		outgrown: present.OutgrownBy(preview), workers: len(preview.Facts.Workers()),
	}
	v.hasCgroupV1 = slices.ContainsFunc(preview.Facts.Nodes, func(node *cluster.Node) bool { return node.Host != nil && node.Host.CgroupVersion() == 1 })
	for i, plan := range preview.Plans {
		v.widestWave = max(v.widestWave, present.WidestWave(plan))
		if plan.Hop.IsPass() {
			v.details = append(v.details, passDetails(preview))
		} else {
			v.details = append(v.details, hopDetails(preview, plan, v.rows[i]))
		}
	}
	return v
}

// view is that of the wizard's preview. replan and tune bring it along, so it is made here only for a preview from elsewhere.
func (w *wizard) view() *pathView {
	if w.lastView == nil || w.lastView.preview != w.preview {
		w.lastView = viewOf(w.preview)
	}
	return w.lastView
}

// hopDetails begins with what the operator must act on, as a small screen shows only the beginning.
func hopDetails(preview *cluster.Preview, plan cluster.HopPlan, row present.HopRow) present.Entries {
	var blocks, warns []string
	for _, f := range row.Findings {
		if f.Blocks() {
			blocks = append(blocks, f.ID+": "+f.Message)
		} else {
			warns = append(warns, f.ID+": "+f.Message)
		}
	}
	due := cluster.Filter(preview.Schedule.Moves, func(move cluster.AddonMove) bool { return move.Hop == plan.Hop.Release && !preview.Options.Makes(move) })
	versions := cluster.Map(present.Moves(plan.Hop), func(e present.Entry) string { return e.Label + ": " + e.Text })
	return slices.Concat(present.Entries{
		entry("Blocks", strings.Join(blocks, "\n")),
		entry("Warns", strings.Join(warns, "\n")),
		entry("Notes", strings.Join(present.HopNotes(plan.Hop), "\n")),
		entry("Not upgraded", strings.Join(cluster.Map(due, cluster.AddonMove.Change), "\n")),
	}, present.Extras(plan), present.Entries{
		entry("Disrupts", present.Disruption(plan, preview.Facts)),
		entry("Versions", strings.Join(versions, "\n")),
		entry("Found in", plan.Hop.Source),
	})
}

func passDetails(preview *cluster.Preview) present.Entries {
	plan := preview.Plans[0]
	return slices.Concat(
		present.Entries{entry("Nodes", present.PassNodes(plan.Hop)), entry("Disrupts", present.Disruption(plan, preview.Facts))},
		present.Extras(plan),
		present.Entries{present.Phases(plan), entry("Note", strings.Join(plan.Hop.Notes, "\n"))},
	)
}

// hopTable has a row for each hop, worded to fit a width.
func (t theme) hopTable(rows []present.HopRow, width int) table {
	header, texts := present.RouteTable(rows, width)
	hops := table{header: cluster.Map(header, strings.ToUpper), oneLine: true}
	for i, row := range texts {
		cells := t.plain.cells(row)
		cells[0].paint, cells[1].paint, cells[4].paint, cells[5].paint = t.dim, t.bold, t.accent, t.warn
		if rows[i].Blocks() {
			cells[5].paint = t.bad
		}
		hops.add(cells...)
	}
	return hops
}

func (w *wizard) describeHop(i, width int) []string {
	view := w.view()
	hop := view.rows[i].Hop
	title := w.title(present.HopSpan(hop, "→"))
	if hop.EndOfLife != "" {
		end := w.endOfLife(hop.EndOfLife)
		title += w.dim(" · ") + end.paint("end of life "+end.text)
	}
	return append([]string{title}, w.drawEntries(width, view.details[i]...)...)
}

// openHop shows the selected hop in full, and leads on to its neighbours.
func (s *pathScreen) openHop() {
	d := s.newDialog(func(width int) []string { return s.describeHop(s.list.cursor, width) })
	turn := func(by int) func() {
		return func() {
			s.moveCursor(by)
			d.scroll = scroll{}
		}
	}
	d.keys = []binding{bind("esc", "close", s.back)}
	if len(s.preview.Plans) > 1 {
		d.keys = append(d.keys, sideways("hop", turn(1), turn(-1))...)
	}
	s.pushAside(d)
}
