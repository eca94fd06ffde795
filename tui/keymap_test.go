package tui

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// keyMeanings is the key map: what the help of each key must say, on whichever screen. A new key needs a row.
var keyMeanings = map[string]string{
	// These five take their words from the screen: go on, go back, yes, no and leave.
	"enter": `.`, "y": `.`,
	"esc": `^(back|close|cancel|clear the|no$|do not|carry on|stop here)`,
	"n":   `^(no$|back|stop|do not|carry on)`,
	"q":   `^(quit|stop)`,

	"up": `up`, "k": `up`, "pgdown": `page down`, "ctrl+f": `page down`, "pgup": `page up`, "ctrl+b": `page up`,
	"home": `top`, "g": `top`, "end": `end`, "G": `end`, "backspace": `above`,
	"right": `^next`, "left": `^previous`, "/": `filter|search`, ".": `^follow`,

	"tab": `^commands`, "o": `^open|details`, "l": `log$`, "L": `^node logs`, "!": `^warnings`,
	"r": `again|^retry|^refresh|^resume`, "t": `^type`, "c": `^copy`, "w": `^save the plan`, "h": `rehears`, "U": `^use this directory`,
	"D": `^download`,
	"a": `^accept`, "f": `^repair`, "F": `^repair`, "u": `^undo`, "S": `^shorten`,
	"s": `^skip`, "d": `^delete`, "e": `^evict`, "i": `^ignore`, "p": `pause`, "X": `^abandon`,

	"W": `whole stack|^also upgrade`, "E": `etcd`, "R": `runtime`, "C": `cgroup`, "A": `add-ons`, "P": `(?i)prompt|ask`,
	"+": `larger`, "=": `larger`, "-": `smaller`, "m": `kubelet`, "b": `reboot`, "v": `pin`, "x": `encrypt`,
}

func checkMeaning(t *testing.T, where string, keys []string, help string) {
	t.Helper()
	for _, key := range keys {
		meaning, known := keyMeanings[key]
		if !known || help != "" && !regexp.MustCompile(meaning).MatchString(help) {
			t.Errorf("%s: %q would mean %q here, but it means /%s/ on the other screens", where, key, help, meaning)
		}
	}
}

// fixedStart returns as much of the beginning of a string expression as the source shows.
func fixedStart(expression ast.Expr) string {
	switch e := expression.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(e.Value)
		return text
	case *ast.BinaryExpr:
		return fixedStart(e.X)
	}
	return ""
}

func TestAKeyMeansOneThingInTheSource(t *testing.T) {
	paths, _ := filepath.Glob("*.go")
	positions, bound := token.NewFileSet(), 0
	for _, path := range paths {
		file, err := parser.ParseFile(positions, path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if call, isCall := node.(*ast.CallExpr); isCall && !strings.HasSuffix(path, "_test.go") {
				if name, isName := call.Fun.(*ast.Ident); isName && name.Name == "bind" {
					bound++
					checkMeaning(t, positions.Position(call.Pos()).String(), strings.Fields(fixedStart(call.Args[0])), fixedStart(call.Args[1]))
				}
			}
			return true
		})
	}
	if bound < 100 {
		t.Errorf("found only %d calls of bind", bound)
	}
}

var privateWords = regexp.MustCompile(`\b(judge|steer|mend|tidy|stage|staged|staging|canary|soak|baseline)\b`)

func TestEveryScreenListsEachKeyOnceAndCutsNothing(t *testing.T) {
	for name, reach := range scenes() {
		t.Run(name, func(t *testing.T) {
			o := reach(t).sees("kubehop")
			view := o.viewAt(80, 24)
			for _, b := range o.available() {
				if b.keys[0] != "down" {
					checkMeaning(t, name, b.keys, b.help)
				}
				if listed := regexp.MustCompile(`(^|\s)` + regexp.QuoteMeta(b.label+" "+b.help)); len(listed.FindAllString(view, -1)) > 1 {
					t.Errorf("%q is listed twice:\n%s", b.label, view)
				}
			}
			if _, isScript := o.top().(*pager); !isScript && privateWords.MatchString(view) {
				t.Errorf("%q means nothing to an operator:\n%s", privateWords.FindString(view), view)
			}
			// Progress cuts the lines of its log, which a key opens whole, and the Path screen has a page for each hop.
			if cutOff := regexp.MustCompile(`\S…(\s|$)`); !strings.HasPrefix(name, "progress") && name != "start" && cutOff.MatchString(view) {
				t.Errorf("something is cut off:\n%s", view)
			}
		})
	}
}
