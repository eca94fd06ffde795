package approval

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kubehop/kubehop/internal/cluster"
)

var interpreter = regexp.MustCompile(`^(\.|source|exec|(ba|da)?sh|python[\d.]*|perl|ruby|ansible-playbook)$`)

// writeHookScripts binds the scripts beside the configuration that a hook on this machine starts by name. The other files
// that it names may be its logs, which change as it runs.
func writeHookScripts(w io.Writer, hook cluster.Hook) error {
	script, err := syntax.NewParser().Parse(strings.NewReader(hook.Run), "")
	if hook.OnNode || err != nil {
		return nil // a hook in another language is bound by its text alone
	}
	for node := range syntax.Preorder(script) {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			continue
		}
		name := scriptOf(cluster.Map(call.Args, literal))
		path := filepath.Join(hook.Dir, name)
		if info, err := os.Stat(path); name == "" || filepath.IsAbs(name) || err != nil || !info.Mode().IsRegular() {
			continue
		}
		fmt.Fprintf(w, "%q", name)
		if err := writeTree(w, path, 0); err != nil {
			return err
		}
	}
	return nil
}

// scriptOf returns the word of a command that may name a script: the command itself, or an interpreter's first operand.
func scriptOf(words []string) string {
	switch {
	case len(words) == 0:
	case interpreter.MatchString(filepath.Base(words[0])):
		if i := slices.IndexFunc(words[1:], func(word string) bool { return !strings.HasPrefix(word, "-") }); i >= 0 {
			return words[1+i]
		}
	case strings.Contains(words[0], "/"):
		return words[0]
	}
	return ""
}

// literal returns a word without its quotes, or nothing if the shell would expand it.
func literal(word *syntax.Word) string {
	if len(word.Parts) == 1 {
		switch part := word.Parts[0].(type) {
		case *syntax.SglQuoted:
			return part.Value
		case *syntax.DblQuoted:
			return (&syntax.Word{Parts: part.Parts}).Lit()
		}
	}
	return word.Lit()
}
