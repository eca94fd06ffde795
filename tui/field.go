package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/textinput"
	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"
)

// field is a line of text being typed. It draws its own cursor, as reverse video is lost with NO_COLOR.
type field struct {
	input  textinput.Model
	secret bool
}

func newField(text string) *field {
	f := &field{input: textinput.New()}
	f.input.SetValue(text)
	f.input.Focus()
	return f
}

// edits reports whether a key belongs to a field rather than to the screen around it.
func edits(key tea.KeyMsg) bool {
	return !slices.Contains([]tea.KeyType{tea.KeyEnter, tea.KeyEsc, tea.KeyTab, tea.KeyUp, tea.KeyDown, tea.KeyPgUp, tea.KeyPgDown}, key.Type)
}

func (f *field) edit(key tea.KeyMsg) {
	if key.Paste {
		key.Runes = []rune(strings.TrimRight(string(key.Runes), "\r\n"))
	} else if len(key.Runes) > 1 {
		// Fast typing that spells "up" or "end" must not be taken for that key.
		key.Paste = true
	}
	f.input, _ = f.input.Update(key)
}

func (f *field) text() string { return f.input.Value() }

func (f *field) draw(t theme, width int) string {
	if f.secret {
		return t.accent("▏") + t.dim("(what you type is not shown)")
	}
	runes, at := []rune(f.text()), f.input.Position()
	before := t.bold(string(runes[:at]))
	before = ansi.TruncateLeft(before, ansi.StringWidth(before)-width+2, "…")
	return before + t.accent("▏") + t.bold(string(runes[at:]))
}

// search is the text behind "/", in a list or a log.
type search struct {
	field   *field
	editing bool
}

func (s *search) active() bool { return s.field != nil }

func (s *search) matches(text string) bool {
	return s.field == nil || strings.Contains(strings.ToLower(text), strings.ToLower(s.field.text()))
}

func (s *search) typing() *field {
	if !s.editing {
		return nil
	}
	return s.field
}

func (s *search) draw(t theme, width int) string {
	switch {
	case s.editing:
		return t.accent("/") + s.field.draw(t, width)
	case s.active():
		return t.accent("/" + s.field.text())
	}
	return ""
}

// bindings calls entered, if it is given, when the text is complete.
func (s *search) bindings(noun string, entered func()) []binding {
	drop := bind("esc", "clear the "+noun, func() { *s = search{} })
	begin := bind("/", noun, func() { *s = search{newField(""), true} })
	switch {
	case s.editing:
		return []binding{bind("enter", "done", func() {
			s.editing = false
			if s.field.text() == "" {
				*s = search{}
			} else if entered != nil {
				entered()
			}
		}), drop}
	case s.active():
		return []binding{drop, begin.hidden()}
	}
	return []binding{begin}
}
