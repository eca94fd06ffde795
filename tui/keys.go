package tui

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// guardTicks is how long a decision must be on screen, with no key pressed, before it takes one.
// It counts ticks, not time, because ticks stand still while the terminal does.
const guardTicks = 5

// binding is a key and what it does.
type binding struct {
	keys  []string
	label string
	help  string
	do    func()
	// minor keeps it off the help line, though not off the page of keys.
	minor bool
}

// bind makes a binding for keys separated by spaces. The first is the one that is shown.
func bind(keys, help string, do func()) binding {
	names := strings.Fields(keys)
	return binding{keys: names, label: names[0], help: help, do: do}
}

func (b binding) draw(t theme) string { return t.accent(b.label) + " " + t.dim(b.help) + "  " }

func (b binding) hidden() binding {
	b.minor = true
	return b
}

// movement returns the keys that move through any list or text. far is more than any of them is long.
func movement(verb string, pageSize int, move func(by int)) []binding {
	const far = 1 << 30
	by := func(n int) func() { return func() { move(n) } }
	return []binding{
		{keys: []string{"down", "j"}, label: "↑↓", help: verb, do: by(1)},
		bind("up k", "up", by(-1)).hidden(),
		bind("pgdown ctrl+f", "a page down", by(max(1, pageSize))).hidden(),
		bind("pgup ctrl+b", "a page up", by(-max(1, pageSize))).hidden(),
		bind("home g", "to the top", by(-far)).hidden(),
		bind("end G", "to the end", by(far)).hidden(),
	}
}

// sideways returns the keys that go to the next and the previous of something, such as a table or a match.
func sideways(noun string, next, previous func()) []binding {
	forth := bind("right", "next "+noun, next)
	forth.label = "→"
	return []binding{forth, bind("left", "previous "+noun, previous).hidden()}
}

func (p *page) guarded() bool { return p.decision && p.quietTicks < guardTicks }

// held reports whether the top screen is waiting for a slow call, and so takes no keys of its own.
func (w *wizard) held() bool {
	top := w.top().common()
	return w.slowCall != nil && !top.aside && (!top.asked || w.slowCall.owner == top)
}

// available returns the keys that work now. Where two share a key, the first wins.
func (w *wizard) available() []binding {
	var all []binding
	if w.held() {
		all = append(all, bind("esc", "cancel", w.slowCall.cancel))
	} else {
		all = w.top().bindings()
	}
	// In most pagers q only closes the text, so there it must not end the wizard.
	if w.run == nil && w.waiting() == nil && w.top().typing() == nil && !w.top().common().aside {
		all = append(all, bind("q", "quit", w.work.leave))
	}
	var distinct []binding
	for _, b := range all {
		if !slices.ContainsFunc(distinct, func(earlier binding) bool { return slices.Contains(earlier.keys, b.keys[0]) }) {
			distinct = append(distinct, b)
		}
	}
	return distinct
}

func (w *wizard) press(key tea.KeyMsg) {
	w.notice = ""
	top, input := w.top().common(), w.top().typing()
	switch {
	case key.Type == tea.KeyCtrlC:
		w.work.interrupt()
	case top.guarded():
		top.quietTicks = 0
	case key.Paste && (top.decision || input == nil):
		w.notice = "Pasted text is ignored here."
	case key.String() == "?" && w.helpIsOffered():
		w.showHelp()
	case input != nil && !w.held() && edits(key):
		input.edit(key)
	case len(key.Runes) > 1 && !top.decision:
		// Fast typing arrives in one piece.
		for _, r := range key.Runes {
			w.press(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
		}
	case len(key.Runes) <= 1:
		for _, b := range w.available() {
			if slices.Contains(b.keys, key.String()) {
				b.do()
				return
			}
		}
	}
}

// helpIsOffered is false where "?" may be part of the text being typed.
func (w *wizard) helpIsOffered() bool {
	return w.top().typing() == nil || w.top().common().decision
}

func (w *wizard) showHelp() {
	keys := w.available()
	w.showAside(func(width int) []string {
		rows := table{header: []string{"KEYS ON THIS SCREEN", ""}}
		for _, b := range keys {
			help := b.help
			if b.keys[0] == "down" {
				help = "down"
			}
			rows.add(cell{strings.Join(b.keys, ", "), w.accent}, cell{help, w.plain})
		}
		return slices.Concat(rows.draw(w.theme, width), []string{""}, w.drawEntries(width,
			entry("ctrl+c", "Quit. In a run: stop at the next safe point; twice: leave now. A stopped run can be resumed."),
			entry("Marks", "✓ done   ◐ working   ○ to come   ✗ failed or blocking   ! warning"),
			entry("Copying", "Select text with the mouse, as in any terminal."),
		))
	})
}
