package inventory

import (
	"errors"
	"strings"
)

// splitWords splits a line as Ansible does, which is not quite as a shell does: nothing is expanded, and where
// comments are allowed an unquoted # ends the line even within a word, which cutShort reports.
// An unquoted {{ template }} stays in one piece, so that it can be named as a template.
func splitWords(line string, comments bool) (words []string, cutShort bool, err error) {
	var word strings.Builder
	var quote byte
	inWord, inTemplate := false, false
	flush := func() {
		if inWord {
			words = append(words, word.String())
		}
		word.Reset()
		inWord = false
	}
	for i := 0; i < len(line); i++ {
		c, rest := line[i], line[i+1:]
		switch {
		case inTemplate:
			inTemplate = c != '}' || line[i-1] != '}'
			word.WriteByte(c)
		case c == '\\' && rest != "" && (quote == 0 || quote == '"' && (rest[0] == '"' || rest[0] == '\\')):
			i++
			word.WriteByte(rest[0])
			inWord = true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteByte(c)
		case c == '"' || c == '\'':
			quote, inWord = c, true
		case c == '#' && comments:
			cutShort = inWord
			flush()
			return words, cutShort, nil
		case c == ' ' || c == '\t' || c == '\n':
			flush()
		default:
			inTemplate = c == '{' && strings.HasPrefix(rest, "{ ")
			word.WriteByte(c)
			inWord = true
		}
	}
	if quote != 0 {
		return nil, false, errors.New("a quote is not closed")
	}
	flush()
	return words, false, nil
}
