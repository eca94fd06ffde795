package present

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

//go:embed page.html.tmpl
var pageTemplate string

// manyRows is where a table is folded away on screen, but for its bad rows.
const manyRows = 25

var checksum = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Timeline is one hop's steps, with a lane for each node.
type Timeline struct {
	Title  string
	Lanes  []Lane
	Thin   int // how many lanes are
	Ticks  []Span
	Pauses []Span
	Marks  []Span // resumes
}

// Lane is one node's steps. A thin one has no label.
type Lane struct {
	Name      string
	Thin, Bad bool
	Bars      []Span
}

// Span is a part of a timeline, in percentages of its width. Class names its style.
type Span struct {
	X, Width     float64
	Class, Label string
}

// WriteHTML writes the document as one page that runs no script and loads nothing.
func (d *Document) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"percent": func(x float64) string { return fmt.Sprintf("%.2f%%", x) },
		"long":    func(table *Table) bool { return len(table.Rows) > manyRows },
		"bad": func(table *Table) *Table {
			bad := cluster.Filter(table.Rows, func(row Row) bool { return row.Bad })
			return &Table{table.Header, bad[:min(len(bad), manyRows)]}
		},
		"wraps":    func(cell string) bool { return len(cell) > 28 || strings.Contains(cell, "\n") },
		"checksum": checksum.MatchString,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	err = page.Execute(out, struct {
		Title  string
		Status string
		Blocks []block
	}{d.title, d.Status, d.blocks})
	return cmp.Or(err, out.Flush())
}
