package tui

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
)

// dialog is a screen of text, with perhaps a question and a field that stay in sight below it.
type dialog struct {
	page
	body     func(width int) []string
	question string
	input    *field
	optional bool // the field may be left empty
	keys     []binding
	scroll   scroll
}

func (w *wizard) newDialog(body func(width int) []string, keys ...binding) *dialog {
	return &dialog{page: w.here(), body: body, keys: keys}
}

// newDecision is a dialog whose keys have consequences.
func (w *wizard) newDecision(body func(width int) []string, question string, keys ...binding) *dialog {
	d := w.newDialog(body, keys...)
	d.question, d.decision = question, true
	return d
}

// newPrompt asks for a line of text, which may be empty only if the dialog is optional.
func (w *wizard) newPrompt(body func(width int) []string, question, text string, done func(text string), cancel func()) *dialog {
	d := w.newDialog(body)
	d.question, d.input = question, newField(text)
	d.keys = []binding{bind("enter", "continue", func() {
		text := d.input.text()
		if !d.input.secret {
			text = strings.TrimSpace(text)
		}
		if text != "" || d.optional {
			done(text)
		}
	}), bind("esc", "back", cancel)}
	return d
}

func (d *dialog) typing() *field { return d.input }

func (d *dialog) bindings() []binding {
	keys := d.keys
	if d.decision && d.input == nil { // they stand below the question, and so not on the help line
		keys = cluster.Map(keys, binding.hidden)
	}
	return slices.Concat(keys, d.scroll.bindings())
}

func (d *dialog) draw(width, height int) []string {
	var foot []string
	if d.question != "" {
		foot = append([]string{""}, wrap(d.title, d.question, width)...)
	}
	switch {
	case d.guarded():
		foot = append(foot, "")
	case d.input != nil:
		foot = append(foot, d.accent("› ")+d.input.draw(d.theme, width-2))
	case d.decision:
		// On a tall terminal the help line is far from the question.
		foot = append(foot, d.choices(width)...)
	}
	body := d.body(width)
	if len(body)+len(foot) < height {
		body = append([]string{""}, body...)
	}
	return append(d.scroll.draw(d.theme, body, height-len(foot)), foot...)
}

func (d *dialog) choices(width int) []string {
	lines := []string{""}
	for _, b := range d.keys {
		if ansi.StringWidth(lines[len(lines)-1]+b.draw(d.theme)) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += b.draw(d.theme)
	}
	return lines
}

// explain draws an error. A Problem, or several joined, is laid out by its parts.
func (t theme) explain(err error, width int) []string {
	switch e := err.(type) { //nolint:errorlint // a wrapping error adds words that must be shown too
	case interface{ Unwrap() []error }:
		var blocks [][]string
		for _, part := range e.Unwrap() {
			blocks = append(blocks, t.explain(part, width))
		}
		return paragraphs(blocks...)
	case *cluster.Problem:
		var log []string
		for _, line := range e.Log {
			log = append(log, indent(t.dim("│ "), wrap(t.plain, line, width-2))...)
		}
		return paragraphs(t.marked(t.bad, "✗", e.What, width),
			t.drawEntries(width, entry("Where", e.Where), entry("State", e.State), entry("Fix", e.Fix)), log)
	}
	return t.marked(t.bad, "✗", err.Error(), width)
}

// showProblem reports a call that failed, unless the operator cancelled it.
func (w *wizard) showProblem(err error, retry func()) {
	if errors.Is(err, context.Canceled) {
		return
	}
	if expired, dead := cluster.AsExpired(err); dead && w.session != nil && w.run == nil && !w.isRenewal() {
		w.offerRenewal(expired, err, retry)
		return
	}
	problem := w.newDialog(func(width int) []string { return w.explain(err, width) },
		bind("r", "try again", func() { w.back(); retry() }), bind("esc", "back", w.back))
	if w.run == nil {
		problem.keys = append(problem.keys, bind("q", "quit", w.quitWith(err)))
	}
	w.push(problem)
}

// showAside opens a page that is only for reading.
func (w *wizard) showAside(body func(width int) []string) {
	w.pushAside(w.newDialog(body, bind("esc", "close", w.back)))
}

func (w *wizard) pushAside(s screen) {
	s.common().aside = true
	w.push(s)
}
