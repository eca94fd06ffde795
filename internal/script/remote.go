package script

import (
	_ "embed"
	"regexp"
	"strings"
)

//go:embed remote/relay.py
var pythonRelay string

// PythonRelay returns the program that remote/relay.sh runs where there is no bash.
func PythonRelay() string { return strings.TrimSuffix(pythonRelay, "\n") }

var unsent = regexp.MustCompile(`(?m)^#.*\n|\\\n|\n\z`)

// Remote returns a file of the directory remote without its comment lines, and with continued lines joined. These files
// carry every other script to a host. Their inputs are not assigned: package remote writes shell in place of each ${input}.
func Remote(name string) string {
	content, _ := files.ReadFile("remote/" + name + ".sh") // the names are constants, and a test compares all that is sent
	return unsent.ReplaceAllString(string(content), "")
}
