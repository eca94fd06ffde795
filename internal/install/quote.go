package install

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Quote returns text as one word of a POSIX shell.
func Quote(text string) string {
	if quoted, err := syntax.Quote(text, syntax.LangPOSIX); err == nil {
		return quoted
	}
	// The library refuses unprintable characters, such as a line end, which single quotes hold well.
	return "'" + strings.NewReplacer("'", `'\''`, "\x00", "").Replace(text) + "'"
}

// QuoteAll returns each text as one word.
func QuoteAll(texts []string) string {
	words := make([]string, len(texts))
	for i, text := range texts {
		words[i] = Quote(text)
	}
	return strings.Join(words, " ")
}
