package present

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

func kubeletSteps(workers int) (steps []cluster.Step) {
	for _, version := range []string{"1.33.4", "1.34.3"} {
		for i := range workers {
			step := cluster.Step{Kind: cluster.StepKubelet, Title: "install the kubelet", Version: cluster.VersionOf(version)}
			step.Node, step.Install.Method = fmt.Sprint("worker", i+1), cluster.Apt
			if i == 2 {
				step.Install.Method = cluster.Binaries
			}
			steps = append(steps, step, cluster.Step{Kind: cluster.StepUncordon, Node: step.Node, Version: step.Version})
		}
	}
	return steps
}

func TestEachScriptAndLibraryIsShownOnceAndNoneIsMissing(t *testing.T) {
	steps := kubeletSteps(3)
	var shown string
	for _, entry := range Scripts(AlikeSteps(slices.Values(steps)), script.ForStep, 20) {
		shown += "## " + entry.Label + "\n" + entry.Text
	}
	for _, step := range steps {
		parts := script.Split(script.ForStep(step))
		for _, file := range parts.Files {
			if count := strings.Count(shown, file.Text); count != 1 {
				t.Errorf("%s is shown %d times", file.Name, count)
			}
		}
		for _, command := range parts.Head {
			if _, _, nested := script.Nested(command); !nested && command != "node="+step.Node && !strings.Contains(shown, "\n"+command+"\n") {
				t.Errorf("%q is missing", command)
			}
		}
	}
	for _, want := range []string{"# Runs at v1.33.4, v1.34.3 on worker1, worker2, worker3\n", "# Only at v1.34.3:\nversion=v1.34.3\n",
		"# Only at v1.33.4, v1.34.3 on worker3:\n", "put_back_script=<the script steps/put-back>", "## Script steps/put-back\n"} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is missing", want)
		}
	}
}

func TestMoreWorkersRenderNoMoreScripts(t *testing.T) {
	rendered := func(workers int) (count int) {
		Scripts(AlikeSteps(slices.Values(kubeletSteps(workers))), func(step cluster.Step) string { count++; return script.ForStep(step) }, 20)
		return count
	}
	if few, many := rendered(4), rendered(500); few != many {
		t.Errorf("%d scripts for 4 workers, and %d for 500", few, many)
	}
}
