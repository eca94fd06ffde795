package script

import (
	"slices"
	"strings"
)

const fileMark = "\n# file: "

// File is one of the fixed texts that scripts are made of.
type File struct{ Name, Text string }

// Parts is a rendered script, taken apart for somebody who must read it.
type Parts struct {
	// Head holds the commands before the fixed text, which set its variables. One may span several lines.
	Head []string
	// Files follow the head in this order. The last is the script's own, and builds on the others.
	Files []File
}

// Split is the reverse of rendering. It knows a file by its whole text, so no value in the head can pass for one.
func Split(rendered string) (parts Parts) {
	for {
		at := strings.LastIndex(rendered, fileMark)
		if at < 0 {
			break
		}
		name, text, _ := strings.Cut(rendered[at+len(fileMark):], "\n")
		if own, known := fixedText(name); !known || own != text {
			break
		}
		parts.Files, rendered = append(parts.Files, File{name, text}), rendered[:at]
	}
	slices.Reverse(parts.Files)
	parts.Head = commandsIn(rendered)
	return parts
}

func fixedText(name string) (string, bool) {
	content, err := files.ReadFile(name + ".sh")
	_, text := cutHeader(string(content), "# uses:")
	_, text = cutHeader(text, "# inputs:")
	return strings.TrimLeft(text, "\n"), err == nil
}

// commandsIn cuts a head at the line ends that are outside quotes.
func commandsIn(head string) (commands []string) {
	var quote rune
	start := 0
	for i, r := range head {
		switch {
		case r == quote:
			quote = 0
		case quote == 0 && (r == '\'' || r == '"'):
			quote = r
		case quote == 0 && r == '\n':
			commands, start = append(commands, head[start:i]), i+1
		}
	}
	if start < len(head) {
		commands = append(commands, head[start:])
	}
	return commands
}

// Nested returns the variable and the parts of a command of the head whose value is itself a script.
func Nested(command string) (variable string, parts Parts, found bool) {
	variable, quoted, assigns := strings.Cut(command, "='")
	if !assigns || !strings.Contains(quoted, fileMark) {
		return "", Parts{}, false
	}
	parts = Split(strings.ReplaceAll(strings.TrimSuffix(quoted, "'"), `'"'"'`, "'"))
	return variable, parts, len(parts.Files) > 0
}
