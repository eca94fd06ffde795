package tui

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/kubehop/kubehop/internal/present"
)

// style makes one line of text safe for the terminal, and colours it. All text passes through a style.
type style func(text string) string

// theme holds the styles. Colour only ever repeats what a mark or a word says.
type theme struct {
	plain, bold, dim, accent, title, good, warn, bad, badge style
	utf8                                                    bool
}

func newTheme(renderer *lipgloss.Renderer, utf8 bool) theme {
	from := func(s lipgloss.Style) style {
		return func(text string) string {
			if text == "" {
				return ""
			}
			return s.Render(present.Unbroken(text))
		}
	}
	// Inside tmux the background cannot be asked for and counts as dark, so the dark colours are mid-tones.
	ink := func(light, dark string) lipgloss.Style {
		return renderer.NewStyle().Foreground(lipgloss.AdaptiveColor{Light: light, Dark: dark})
	}
	accent, warn := ink("25", "39"), ink("130", "172")
	return theme{
		plain:  present.Unbroken,
		bold:   from(renderer.NewStyle().Bold(true)),
		dim:    from(ink("242", "245")),
		accent: from(accent),
		title:  from(accent.Bold(true)),
		good:   from(ink("28", "35")),
		warn:   from(warn),
		bad:    from(ink("160", "203")),
		badge:  from(warn.Reverse(true).Bold(true)),
		utf8:   utf8,
	}
}

func localeIsUTF8() bool {
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
}

// toASCII replaces each mark with a character of the same width.
func toASCII(text string) string {
	const marks, plain = "✓✗●○◐◓◑◒─━│·…→›↑↓▸█░▏", `+x*o|/-\-=|-~>>^v>#._`
	known := []rune(marks)
	return strings.Map(func(r rune) rune {
		if r < 128 {
			return r
		}
		if i := slices.Index(known, r); i >= 0 {
			return rune(plain[i])
		}
		return '?'
	}, text)
}

func (w *wizard) spinner() string { return string([]rune("◐◓◑◒")[w.ticks/3%4]) }
