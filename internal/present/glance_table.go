package present

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

const (
	// terminalWidth is what a table may take of 80 columns, after its indent. Output is the same in any terminal, and in a file.
	terminalWidth = 78
	anyWidth      = math.MaxInt32
	columnGap     = 2
)

// widthOf counts an arrow as the two characters that plain output writes for it.
func widthOf(text string) int { return ansi.StringWidth(asciiArrows(text)) }

// RouteTable lays the rows out for a width. Its last two columns hold what else moves, and the findings.
func RouteTable(rows []HopRow, width int) (header []string, cells [][]string) {
	header = []string{"#", "To", "Drains", "Time", "Also moves", "Findings"}
	for i, row := range rows {
		cells = append(cells, []string{hopNumber(i, row.Hop), row.Hop.String(), fmt.Sprint(row.Drains), Roughly(row.Time)})
	}
	room := width - spanOf(header[:4], cells) - 2*columnGap
	moves, bites := cluster.Map(rows, func(row HopRow) Wordings { return row.Moves }), cluster.Map(rows, HopRow.Bites)
	taken := func(name string, column []Wordings, limit int) int {
		widest := widthOf(name)
		for _, wordings := range column {
			widest = max(widest, widthOf(wordings.Within(limit)))
		}
		return widest
	}
	// The findings get half of the room, and each column what the other leaves.
	forBites := taken(header[5], bites, min(room/2, room-taken(header[4], moves, 0)))
	forMoves := taken(header[4], moves, room-forBites)
	for i := range rows {
		cells[i] = append(cells[i], moves[i].Within(forMoves), bites[i].Within(room-forMoves))
	}
	return header, cells
}

// spanOf returns the width of the columns that have these names, with the gaps between them.
func spanOf(header []string, cells [][]string) int {
	span := columnGap * (len(header) - 1)
	for column, name := range header {
		widest := widthOf(name)
		for _, row := range cells {
			widest = max(widest, widthOf(row[column]))
		}
		span += widest
	}
	return span
}

// hopNumber has a star where there is more to read about the hop.
func hopNumber(i int, hop cluster.Hop) string {
	if len(HopNotes(hop)) > 0 {
		return fmt.Sprint(i+1, "*")
	}
	return fmt.Sprint(i + 1)
}

// HopNotes returns what sets a hop apart from the others.
func HopNotes(hop cluster.Hop) []string {
	if remark := route.Remark(hop); remark != "" && !hop.IsPass() {
		return append([]string{remark}, hop.Notes...)
	}
	return hop.Notes
}

// RouteSpan names a route, as in "11 hops from v1.26.15 to v1.37.4".
func RouteSpan(hops []cluster.Hop) string {
	return fmt.Sprintf("%s from %s to %s", cluster.Count(len(hops), "hop"), hops[0].From, hops[len(hops)-1])
}

// WhyHops says why a route passes other minors on the way. It is empty if it passes none.
func WhyHops(hops []cluster.Hop) string {
	if hops[len(hops)-1].Kubernetes.Minor() <= hops[0].From.Kubernetes.Minor()+1 {
		return ""
	}
	return "Kubernetes moves up one minor at a time, so none can be skipped."
}

// RouteLegend explains the marks that a table of these rows may have.
func RouteLegend(rows []HopRow) string {
	var marks []string
	if slices.ContainsFunc(rows, func(row HopRow) bool { return len(row.Findings) > 0 }) {
		marks = append(marks, "✗ blocks", "! warns")
	}
	if slices.ContainsFunc(rows, func(row HopRow) bool { return len(HopNotes(row.Hop)) > 0 }) {
		marks = append(marks, "* has a note")
	}
	return strings.Join(marks, ", ")
}

// route adds the table, and below it what a row has no room for.
func (d *Document) route(preview *cluster.Preview, width int) {
	if len(preview.Plans) == 0 || IsPass(preview) {
		return
	}
	d.Heading(2, "Path")
	rows := HopRows(preview)
	header, cells := RouteTable(rows, width)
	table := d.Table(header...)
	for i, row := range cells {
		table.Mark(rows[i].Blocks(), row...)
	}
	d.Text(WhyHops(preview.Route()) + "\n" + RouteLegend(rows))
	d.Entries(routeNotes(preview.Route()))
}

// routeNotes gives each note once, with the hops that have it.
func routeNotes(hops []cluster.Hop) (all Entries) {
	type noted struct {
		hop  int
		text string
	}
	var notes []noted
	for i, hop := range hops {
		for _, text := range HopNotes(hop) {
			notes = append(notes, noted{i + 1, text})
		}
	}
	for text, alike := range cluster.Grouped(notes, func(note noted) string { return note.text }) {
		all = append(all, Entry{"* " + hopsLabel(cluster.Map(alike, func(note noted) int { return note.hop })), text})
	}
	return all
}

// hopsLabel names hops by their numbers, which rise: "Hop 2", "Hops 1, 3" or "Hops 1-11".
func hopsLabel(numbers []int) string {
	first, last := numbers[0], numbers[len(numbers)-1]
	switch {
	case first == last:
		return fmt.Sprint("Hop ", first)
	case last-first+1 == len(numbers):
		return fmt.Sprintf("Hops %d-%d", first, last)
	}
	return "Hops " + strings.Join(cluster.Map(numbers, func(number int) string { return fmt.Sprint(number) }), ", ")
}
