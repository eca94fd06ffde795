package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// maxProse keeps sentences readable on a very wide terminal.
const maxProse = 120

func cut(line string, width int) string { return ansi.Truncate(line, max(0, width), "…") }

// pad cuts or fills a line to a width.
func pad(line string, width int) string {
	line = cut(line, width)
	return line + strings.Repeat(" ", max(0, width-ansi.StringWidth(line)))
}

// spread puts one text at each end of a line. The left one gives way.
func spread(left, right string, width int) string {
	return pad(left, width-ansi.StringWidth(right)) + right
}

// fit cuts or fills lines to a height.
func fit(lines []string, height int) []string {
	fitted := make([]string, max(0, height))
	copy(fitted, lines)
	return fitted
}

func indent(by string, lines []string) []string {
	for i := range lines {
		lines[i] = by + lines[i]
	}
	return lines
}

// wrap breaks prose into lines, at spaces only, so that a flag or a name can be copied whole.
func wrap(paint style, text string, width int) []string {
	width = max(1, min(width, maxProse))
	// ansi.Wrap always breaks at hyphens. Printable text holds no soft hyphen worth keeping, so a private rune stands in.
	const hyphen = "\ue000"
	lines := strings.Split(ansi.Wrap(strings.ReplaceAll(cluster.Printable(text), "-", hyphen), width, ""), "\n")
	return cluster.Map(lines, func(line string) string { return paint(strings.ReplaceAll(line, hyphen, "-")) })
}

// says returns a screen's text that is one paragraph.
func (t theme) says(text string) func(width int) []string {
	return func(width int) []string { return wrap(t.plain, text, width) }
}

// perWidth keeps a text that takes long to make until the terminal's width changes.
func perWidth(draw func(width int) []string) func(width int) []string {
	var lines []string
	drawn := -1
	return func(width int) []string {
		if width != drawn {
			lines, drawn = draw(width), width
		}
		return slices.Clone(lines)
	}
}

// rule draws a horizontal line, with a styled label if there is one.
func (t theme) rule(label string, width int) string {
	if label != "" {
		label = t.dim("─ ") + label + " "
	}
	return label + t.dim(strings.Repeat("─", max(0, width-ansi.StringWidth(label))))
}

func entry(label, text string) present.Entry { return present.Entry{Label: label, Text: text} }

// listed is an entry of several sentences. Each has a mark, so that one which wraps is not taken for two.
func listed(label string, sentences []string) present.Entry {
	if len(sentences) < 2 {
		return entry(label, strings.Join(sentences, ""))
	}
	return entry(label, bullet+strings.Join(sentences, "\n"+bullet))
}

const bullet = "· "

// drawEntries lines up paragraphs behind their labels, and leaves out the empty ones.
func (t theme) drawEntries(width int, all ...present.Entry) (lines []string) {
	all = cluster.Filter(all, func(f present.Entry) bool { return f.Text != "" })
	margin := 0
	for _, f := range all {
		margin = max(margin, ansi.StringWidth(f.Label)+2)
	}
	for _, f := range all {
		label := t.dim(f.Label)
		for _, paragraph := range strings.Split(strings.TrimRight(f.Text, "\n"), "\n") {
			wrapped := wrap(t.plain, paragraph, width-margin)
			if sentence, isListed := strings.CutPrefix(paragraph, bullet); isListed {
				wrapped = t.marked(t.plain, "·", sentence, width-margin)
			}
			for _, line := range wrapped {
				lines = append(lines, pad(label, margin)+line)
				label = ""
			}
		}
	}
	return lines
}

// paragraphs joins the blocks that are not empty, with a blank line between.
func paragraphs(blocks ...[]string) (lines []string) {
	for _, block := range blocks {
		if len(lines) > 0 && len(block) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, block...)
	}
	return lines
}

// marked draws a paragraph that hangs behind a mark.
func (t theme) marked(paint style, mark, text string, width int) []string {
	lines := wrap(paint, text, width-2)
	indent("  ", lines[1:])
	lines[0] = paint(mark+" ") + lines[0]
	return lines
}
