package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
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
	// oneLine cuts a cell that does not fit, so that rows keep their places while their text changes. Otherwise it is wrapped.
	oneLine bool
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

func drawRow(row []cell, widths []int) string {
	parts := make([]string, len(row))
	for i, c := range row {
		parts[i] = pad(c.paint(c.text), widths[i])
	}
	return strings.Join(parts, strings.Repeat(" ", gutter))
}

// drawWhole draws a row on as many lines as its cells need.
func (t *table) drawWhole(row []cell, widths []int) (lines []string) {
	wrapped, height := make([][]string, len(row)), 1
	for i, c := range row {
		wrapped[i] = []string{c.text}
		if !t.oneLine && ansi.StringWidth(c.text) > widths[i] {
			wrapped[i] = wrap(func(text string) string { return text }, c.text, widths[i])
		}
		height = max(height, len(wrapped[i]))
	}
	for line := range height {
		part := slices.Clone(row)
		for i := range part {
			part[i].text = fit(wrapped[i], height)[line]
		}
		lines = append(lines, drawRow(part, widths))
	}
	return lines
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
		lines = append(lines, t.drawWhole(row, widths)...)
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
	row := func(at int, _ bool) []string {
		return l.pointed(theme, shown[at], t.drawWhole(t.rows[shown[at]], widths))
	}
	top := l.top
	rows := l.window(shown, height-len(lines), row)
	footer := l.search.active() || l.pageSize < len(shown)
	if footer {
		l.top = top
		rows = l.window(shown, height-len(lines)-1, row)
	}
	lines = append(lines, rows...)
	if footer {
		position := fmt.Sprintf("%d-%d of %d", l.top+1, l.top+l.pageSize, len(shown))
		if len(shown) == 0 {
			position = "no match"
		}
		lines = append(lines, spread("  "+cmp.Or(l.search.draw(theme, width/2), theme.dim(l.note)), theme.dim(position), width))
	}
	return lines
}

// window draws the whole rows that fit a height, with the cursor's among them. row gets a place in shown, and whether it is the top one.
func (l *list) window(shown []int, height int, row func(at int, first bool) []string) (lines []string) {
	height = max(1, height)
	// topFor returns the first row of a page that ends with this one.
	topFor := func(last int) int {
		top, below := last, 0
		for ; top > 0; top-- {
			if below += len(row(top, false)); below+len(row(top-1, true)) > height {
				break
			}
		}
		return top
	}
	if len(shown) > 0 {
		cursor := slices.Index(shown, l.cursor)
		l.top = max(min(l.top, cursor, topFor(len(shown)-1)), topFor(cursor))
	}
	for l.pageSize = 0; l.top+l.pageSize < len(shown); l.pageSize++ {
		next := row(l.top+l.pageSize, l.pageSize == 0)
		if l.pageSize > 0 && len(lines)+len(next) > height {
			break
		}
		lines = append(lines, next...)
	}
	return lines[:min(len(lines), height)]
}

// pointed indents a row's lines, and marks the row under the cursor.
func (l *list) pointed(theme theme, index int, lines []string) []string {
	indent("  ", lines)
	if index == l.cursor {
		lines[0] = theme.title("▸ ") + lines[0][2:]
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
