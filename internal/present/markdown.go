package present

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

var (
	// linkable finds what a forge turns into a link or a mention even where it is escaped. A code span stops that.
	linkable = regexp.MustCompile(`(?i)[\w.+-]*(?:://|www\.|@|#\d)[\w.:/@#+%=?~*-]*`)
	markup   = regexp.MustCompile("[\\\\`*_\\[\\]<>&|~$#{}]")
	// blockStart finds what begins a list or a rule at the start of a paragraph.
	blockStart = regexp.MustCompile(`^(\d*)([-+=.)])`)
)

// WriteMarkdown writes the document as CommonMark with GitHub's tables.
func (d *Document) WriteMarkdown(w io.Writer) error {
	var out bytes.Buffer
	fmt.Fprintf(&out, "# %s\n", inline(d.title))
	for _, b := range d.blocks {
		switch {
		case b.Heading != "":
			fmt.Fprintf(&out, "\n%s %s\n", strings.Repeat("#", b.Level), inline(b.Heading))
		case b.Text != "":
			fmt.Fprintf(&out, "\n%s\n", blockStart.ReplaceAllString(inline(b.Text), `${1}\${2}`))
		case b.Code != "":
			fence := "```"
			for strings.Contains(b.Code, fence) {
				fence += "`"
			}
			fmt.Fprintf(&out, "\n%stext\n%s\n%[1]s\n", fence, b.Code)
		case b.Table != nil && len(b.Table.Rows) > 0:
			header := b.Table.Header
			if header == nil {
				header = []string{"", ""}
			}
			fmt.Fprintf(&out, "\n%s\n%s|\n", markdownRow(header), strings.Repeat("|---", len(header)))
			for _, row := range b.Table.Rows {
				fmt.Fprintln(&out, markdownRow(row.Cells))
			}
		}
	}
	_, err := out.WriteTo(w)
	return err
}

func markdownRow(cells []string) string {
	return "| " + strings.Join(cluster.Map(cells, inline), " | ") + " |"
}

// inline puts text on one line, where it renders as itself.
func inline(text string) string {
	escape := func(text string) string {
		return strings.ReplaceAll(markup.ReplaceAllString(text, `\$0`), "\n", "<br>")
	}
	var out strings.Builder
	from := 0
	for _, found := range linkable.FindAllStringIndex(text, -1) {
		out.WriteString(escape(text[from:found[0]]) + "`" + text[found[0]:found[1]] + "`")
		from = found[1]
	}
	return out.String() + escape(text[from:])
}
