package executor

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// declaredKinds reads the constants from the source, so that one without a row in the table is found too.
func declaredKinds(t *testing.T) (kinds []cluster.StepKind) {
	file, err := parser.ParseFile(token.NewFileSet(), "../internal/cluster/stepkind.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if spec, ok := node.(*ast.ValueSpec); ok {
			if kind, ok := spec.Type.(*ast.Ident); ok && kind.Name == "StepKind" {
				name, _ := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value) // the compiler has accepted it
				kinds = append(kinds, cluster.StepKind(name))
			}
		}
		return true
	})
	slices.Sort(kinds)
	return kinds
}

func TestEveryKindOfStepHasAllItsParts(t *testing.T) {
	if declared := declaredKinds(t); !slices.Equal(declared, cluster.StepKinds()) {
		t.Fatalf("declared: %q\ndescribed: %q", declared, cluster.StepKinds())
	}
	var manual string
	for _, page := range []string{"upgrading", "certificates", "failures"} {
		text, err := os.ReadFile("../docs/" + page + ".md")
		if err != nil {
			t.Fatal(err)
		}
		manual += string(text)
	}
	inWorld(t, 1, 0, func(w *world) {
		session, err := w.open(process{})
		w.must(err)
		defer session.Close()
		upgrades, rollbacks := session.newUpgrade(cluster.Run{}, false, false).run.actions, session.newRollback(cluster.Run{}, false).run.actions
		for _, kind := range cluster.StepKinds() {
			description := kind.Description()
			for part, present := range map[string]bool{
				"a label":                    description.Label != "",
				"an activity":                description.Activity != "",
				"an action":                  upgrades[kind].act != nil || rollbacks[kind].act != nil,
				"a line in the manual":       strings.Contains(manual, "`"+string(kind)+"`"),
				"a disruption to confirm":    kind.Disrupts() || !description.ChangesCluster && !description.ChangesNode,
				"a script to leave receipts": description.RunsScript || !description.ChangesNode,
			} {
				if !present {
					t.Errorf("%s lacks %s", kind, part)
				}
			}
		}
	})
}
