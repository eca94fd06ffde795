package present

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Document is what every format writes. All its strings are plain text, which each format escapes in its own way.
type Document struct {
	title string
	// Status colours the first paragraph of the HTML page.
	Status string
	blocks []block
}

// block is one of a heading, a paragraph, preformatted lines, a table or a timeline.
type block struct {
	Level      int
	Heading    string
	Text, Code string
	Table      *Table
	Timeline   *Timeline
}

// Table is rows under a header. With no header, each row is a label and its value.
type Table struct {
	Header []string
	Rows   []Row
}

// Row is a table's line. Bad draws the eye to it where a format can.
type Row struct {
	Cells []string
	Bad   bool
}

func NewDocument(title string) *Document { return &Document{title: OneLine(title)} }

// Heading begins a section, at level 2 or deeper.
func (d *Document) Heading(level int, text string) {
	d.blocks = append(d.blocks, block{Level: level, Heading: OneLine(text)})
}

// Text adds a paragraph, unless it is empty.
func (d *Document) Text(text string) {
	text = plain(text)
	if text != "" {
		d.blocks = append(d.blocks, block{Text: text})
	}
}

// Code adds lines that keep their layout, unless there are none.
func (d *Document) Code(text string) {
	text = strings.TrimRight(cluster.MaskLogins(cluster.Printable(strings.ReplaceAll(text, "\t", "    "))), " \n")
	if text != "" {
		d.blocks = append(d.blocks, block{Code: text})
	}
}

// Table adds a table, which is filled afterwards. One that stays empty is not written.
func (d *Document) Table(header ...string) *Table {
	table := &Table{Header: header}
	d.blocks = append(d.blocks, block{Table: table})
	return table
}

// Entries adds a table with no header, and returns it for more rows.
func (d *Document) Entries(entries Entries) *Table {
	table := d.Table()
	for _, entry := range entries {
		table.Add(entry.Label, entry.Text)
	}
	return table
}

// Timeline adds a chart, which only HTML shows.
func (d *Document) Timeline(chart *Timeline) { d.blocks = append(d.blocks, block{Timeline: chart}) }

// Add appends a row. A label with no value is left out.
func (t *Table) Add(cells ...string) { t.Mark(false, cells...) }

// Mark is Add for a row that may be bad.
func (t *Table) Mark(bad bool, cells ...string) {
	row := Row{Cells: cluster.Map(cells, plain), Bad: bad}
	if t.Header != nil || row.Cells[1] != "" {
		t.Rows = append(t.Rows, row)
	}
}

func plain(text string) string { return strings.TrimSpace(cluster.MaskLogins(cluster.Printable(text))) }

// OneLine makes text safe for a title or a label: printable, with no password and no line end.
func OneLine(text string) string { return strings.ReplaceAll(plain(text), "\n", " ") }

// WriteText writes the document for a terminal, in one write, so that no event can cut it in two.
// Only its own headings begin at the margin.
func (d *Document) WriteText(w io.Writer) error {
	var out bytes.Buffer
	fmt.Fprintln(&out, asciiArrows(d.title))
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for i, b := range d.blocks {
		if b.Timeline != nil || b.Table != nil && len(b.Table.Rows) == 0 {
			continue
		}
		if i == 0 || b.Heading != "" || d.blocks[i-1].Heading == "" {
			fmt.Fprintln(table)
		}
		switch {
		case b.Level == 2:
			fmt.Fprintln(table, strings.ToUpper(b.Heading))
		case b.Heading != "":
			fmt.Fprintln(table, asciiArrows(b.Heading))
		case b.Table != nil:
			writeTextRow(table, strings.Split(strings.ToUpper(strings.Join(b.Table.Header, "\t")), "\t"))
			for _, row := range b.Table.Rows {
				writeTextRow(table, strings.Split(asciiArrows(strings.Join(row.Cells, "\t")), "\t"))
			}
		default:
			writeTextRow(table, []string{asciiArrows(b.Text) + b.Code})
		}
	}
	_ = table.Flush() // into a buffer
	var trimmed bytes.Buffer
	WriteLines(&trimmed, "", strings.TrimLeft(out.String(), "\n")) // drops the padding at the ends of lines
	_, err := trimmed.WriteTo(w)
	return err
}

// asciiArrows keeps plain output readable on a terminal without UTF-8.
func asciiArrows(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "→", "->"), "✗", "x")
}

// writeTextRow continues a cell of several lines in its own column.
func writeTextRow(w io.Writer, cells []string) {
	line, rest := make([]string, len(cells)), append([]string{}, cells...)
	for strings.Join(rest, "") != "" {
		for i := range rest {
			line[i], rest[i], _ = strings.Cut(rest[i], "\n")
		}
		fmt.Fprintln(w, "  "+strings.Join(line, "\t"))
	}
}
