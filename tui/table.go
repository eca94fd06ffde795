package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

const gutter = 2

type cell struct {
	text  string
	paint style
}

func (paint style) cells(texts []string) []cell {
	return cluster.Map(texts, func(text string) cell { return cell{text, paint} })
}

// table is rows in columns. Only the rows on screen are painted, so it may be long.
type table struct {
	header []string
	rows   [][]cell
	// least holds minimum widths, which keep columns still while their text changes.
	least []int
}

func (t *table) add(cells ...cell) { t.rows = append(t.rows, cells) }

// widths gives each column what it needs, then takes from the widest until the table fits.
func (t *table) widths(total int) []int {
	widths := make([]int, len(t.header))
	copy(widths, t.least)
	for i, name := range t.header {
		widths[i] = max(widths[i], ansi.StringWidth(name))
	}
	for _, row := range t.rows {
		for i, c := range row {
			if len(c.text) > widths[i] {
				widths[i] = min(total, max(widths[i], ansi.StringWidth(c.text)))
			}
		}
	}
	excess := gutter*(len(widths)-1) - total
	for _, width := range widths {
		excess += width
	}
	for ; excess > 0; excess-- {
		// The first column names the row, so it keeps up to a third of the room.
		shrinking := widths
		if len(widths) > 1 && widths[0] <= total/3 && slices.Max(widths[1:]) > 0 {
			shrinking = widths[1:]
		}
		shrinking[slices.Index(shrinking, slices.Max(shrinking))]--
	}
	return widths
}

// cutOff returns the cells of a row that a list of this width cannot show whole.
func (t *table) cutOff(row, width int) (cells present.Entries) {
	for i, room := range t.widths(width - 2) {
		if text := t.rows[row][i].text; ansi.StringWidth(text) > room {
			cells = append(cells, entry(t.header[i], text))
		}
	}
	return cells
}

func drawRow(row []cell, widths []int) string {
	parts := make([]string, len(row))
	for i, c := range row {
		parts[i] = pad(c.paint(c.text), widths[i])
	}
	return strings.Join(parts, strings.Repeat(" ", gutter))
}

// heading is no line at all for a table whose columns have no names.
func (t *table) heading(theme theme, widths []int) []string {
	if strings.Join(t.header, "") == "" {
		return nil
	}
	return []string{drawRow(theme.dim.cells(t.header), widths)}
}

func (t *table) draw(theme theme, width int) []string {
	widths := t.widths(width)
	lines := t.heading(theme, widths)
	for _, row := range t.rows {
		lines = append(lines, drawRow(row, widths))
	}
	return lines
}

// list is a cursor and a filter over a table that is made anew for each frame.
type list struct {
	// cursor is an index into all the rows, so a filter or a new order does not move it to another one.
	cursor int
	// moved is set once the operator has used the cursor.
	moved    bool
	top      int
	pageSize int
	search   search
	// note is shown below a list that does not fit.
	note string
}

// matching returns the indexes of the rows that pass the filter, in the given order or else the table's own.
// It puts the cursor on one of them, or on -1.
func (l *list) matching(t table, order []int) (shown []int) {
	for i := range t.rows {
		if order != nil {
			i = order[i]
		}
		if slices.ContainsFunc(t.rows[i], func(c cell) bool { return l.search.matches(c.text) }) {
			shown = append(shown, i)
		}
	}
	if len(shown) == 0 {
		l.cursor = -1
	} else if !slices.Contains(shown, l.cursor) {
		l.cursor = shown[0]
	}
	return shown
}

// draw returns at most height lines.
func (l *list) draw(theme theme, t table, order []int, width, height int) []string {
	shown, widths := l.matching(t, order), t.widths(width-2)
	lines := indent("  ", t.heading(theme, widths))
	footer := l.search.active() || len(lines)+len(shown) > height
	l.pageSize = max(1, height-len(lines))
	if footer {
		l.pageSize = max(1, l.pageSize-1)
	}
	at := slices.Index(shown, l.cursor)
	l.top = max(0, min(l.top, at, len(shown)-l.pageSize), at-l.pageSize+1)
	end := min(len(shown), l.top+l.pageSize)
	for _, i := range shown[l.top:end] {
		marker := "  "
		if i == l.cursor {
			marker = theme.title("▸ ")
		}
		lines = append(lines, marker+drawRow(t.rows[i], widths))
	}
	if footer {
		position := fmt.Sprintf("%d-%d of %d", l.top+1, end, len(shown))
		if len(shown) == 0 {
			position = "no match"
		}
		lines = append(lines, spread("  "+cmp.Or(l.search.draw(theme, width/2), theme.dim(l.note)), theme.dim(position), width))
	}
	return lines
}

// bindings puts the list's keys around a screen's own, which get the row under the cursor, or -1.
func (l *list) bindings(t table, order []int, own func(row int) []binding) []binding {
	shown := l.matching(t, order)
	var moves []binding
	if len(shown) > 1 {
		moves = movement("move", l.pageSize, func(by int) {
			l.cursor, l.moved = shown[max(0, min(slices.Index(shown, l.cursor)+by, len(shown)-1))], true
		})
	}
	if len(t.rows) == 0 {
		return own(-1)
	}
	if l.search.editing {
		return append(l.search.bindings("filter", nil), moves...)
	}
	if l.search.active() {
		return slices.Concat(l.search.bindings("filter", nil), own(l.cursor), moves)
	}
	return slices.Concat(own(l.cursor), moves, l.search.bindings("filter", nil))
}
