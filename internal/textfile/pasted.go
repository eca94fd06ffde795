package textfile

import (
	"regexp"
	"strings"
)

// Leftover is something that copying from a web page or a chat has left in a file.
type Leftover struct {
	Line      int
	What, Fix string
}

var noBreakSpace = regexp.MustCompile(`^[ \t-]*(?:[\w.-]+: *)?\x{a0}[\s\x{a0}]*[^\s\x{a0}#]`)

// FindLeftover returns the first in a text, or nil. A parser would blame something else.
func FindLeftover(text string) *Leftover {
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case strings.HasPrefix(line, "```"):
			return &Leftover{number, "a Markdown code fence", "remove the lines that start with ```"}
		case strings.HasPrefix(line, "//"):
			return &Leftover{number, "a comment that starts with //", "remove it, or start it with #"}
		case strings.Contains(line, "\u00a0") && noBreakSpace.MatchString(line):
			return &Leftover{number, "a no-break space (U+00A0), as in text copied from a web page", "replace it with a plain space"}
		}
	}
	return nil
}
