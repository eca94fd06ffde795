package scripttest

import (
	"flag"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

var (
	executed sync.Map // the names of script files
	skipped  atomic.Bool
)

// Main runs a package's tests, and fails if all of them together have not executed each of these script files.
// A file in lib or methods counts once one of its functions has been called, if it has any.
func Main(m *testing.M, files []string) {
	status := m.Run()
	partial := skipped.Load()
	for _, name := range []string{"test.run", "test.skip", "test.list"} {
		partial = partial || flag.Lookup(name).Value.String() != ""
	}
	for _, file := range files {
		if _, ran := executed.Load(file); !ran && !partial {
			fmt.Fprintf(os.Stderr, "FAIL: no test executed the script %s.sh\n", file)
			status = 1
		}
	}
	os.Exit(status)
}

// instrument makes each file of a rendered script leave its name in /.ran when it is executed.
func instrument(script string) string {
	parsed, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(script), "")
	if err != nil {
		return script // the shell will say what is wrong
	}
	var result strings.Builder
	var copied uint
	var file string
	for _, statement := range parsed.Stmts {
		begins := false
		for _, comment := range statement.Comments {
			if name, found := strings.CutPrefix(comment.Text, " file: "); found {
				file, begins = name, true
			}
		}
		at := statement.Pos().Offset()
		function, isFunction := statement.Cmd.(*syntax.FuncDecl)
		library := (strings.HasPrefix(file, "lib/") || strings.HasPrefix(file, "methods/")) && definesFunctions(script, file)
		switch {
		case library && isFunction:
			at = function.Body.Pos().Offset() + 1
		case library || !begins:
			continue
		}
		result.WriteString(script[copied:at] + " true >/.ran/" + url.PathEscape(file) + "; ")
		copied = at
	}
	return result.String() + script[copied:]
}

func definesFunctions(script, file string) bool {
	text := script[strings.LastIndex(script, "# file: "+file+"\n"):]
	text, _, _ = strings.Cut(text, "\n# file: ")
	return strings.Contains(text, "() ")
}

func (n *Node) noteExecuted() {
	entries, err := os.ReadDir(n.Root + "/.ran")
	n.check(err)
	for _, entry := range entries {
		file, err := url.PathUnescape(entry.Name())
		n.check(err)
		executed.Store(file, true)
	}
}
