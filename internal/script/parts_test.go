package script_test

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

func joined(parts script.Parts) string {
	text := strings.Join(parts.Head, "\n") + "\n"
	for _, file := range parts.Files {
		text += "\n# file: " + file.Name + "\n" + file.Text
	}
	return text
}

func TestASplitScriptLosesNothing(t *testing.T) {
	const hostile = "it's\n\n# file: lib/common\necho \"hidden\"\n"
	step := cluster.Step{Kind: cluster.StepKubelet, Node: hostile, Version: cluster.VersionOf("1.34.3"), Install: cluster.Install{Method: cluster.Apt}}
	rendered := script.ForStep(step)
	parts := script.Split(rendered)
	if joined(parts) != rendered || parts.Files[len(parts.Files)-1].Name != "steps/kubelet" {
		t.Fatalf("got the head %q and %d files", parts.Head, len(parts.Files))
	}
	var nested []string
	for _, command := range parts.Head {
		if variable, inner, found := script.Nested(command); found {
			nested = append(nested, variable+" "+inner.Files[len(inner.Files)-1].Name)
			if script.Text(variable, joined(inner)) != script.Text(variable, strings.ReplaceAll(command[len(variable)+2:len(command)-1], `'"'"'`, "'")) {
				t.Errorf("%s is not whole", variable)
			}
		}
	}
	if strings.Join(nested, ", ") != "put_back_script steps/put-back" {
		t.Errorf("nested scripts: %q", nested)
	}
}
