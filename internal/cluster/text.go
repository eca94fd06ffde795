package cluster

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/dustin/go-humanize/english"
)

// Printable makes text from a node or a file safe for a terminal. Line ends are kept.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n':
			return r
		case r == '\t':
			return ' '
		case unicode.IsControl(r), unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(text, "?")))
}

var urlLogin = regexp.MustCompile(`://[^/\s]+@`)

// MaskLogins hides the passwords that the URLs of mirrors and proxies carry.
func MaskLogins(text string) string { return urlLogin.ReplaceAllString(text, "://***@") }

// Shortened cuts the middle out of a line that is too long to read. The end is kept, as an error may follow output
// that had no line end.
func Shortened(line string) string {
	const kept = 2000 // bytes at each end
	if len(line) <= 2*kept {
		return line
	}
	return strings.ToValidUTF8(line[:kept]+" [... cut ...] "+line[len(line)-kept:], "")
}

// Count returns "1 node" or "2 nodes".
func Count(n int, noun string) string { return english.Plural(n, noun, "") }

func List(names []string) string { return ListUpTo(names, 5) }

// ListUpTo names some things and counts the rest. It never counts just one.
func ListUpTo(names []string, shown int) string {
	if len(names)-1 <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
