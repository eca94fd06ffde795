package sim

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAStepOfAnUnknownKindFails(t *testing.T) {
	hosts := New(Spec{ControlPlanes: 1, Version: cluster.VersionOf("1.32.3"), Clock: cluster.WallClock{}}).Connect(nil).Hosts()
	step := cluster.Step{Kind: "unheard-of", Host: "cp1"}
	if err := hosts.Start(t.Context(), step, "first"); err != nil {
		t.Fatal(err)
	}
	progress, err := hosts.Follow(t.Context(), step, 0)
	if err != nil || progress.State != cluster.JobFailed || !strings.Contains(strings.Join(progress.Lines, "\n"), "unheard-of") {
		t.Errorf("got %+v, %v", progress, err)
	}
}

func TestEveryKindOfStepThatRunsAScriptIsPlayed(t *testing.T) {
	for _, kind := range cluster.StepKinds() {
		if played, runs := scripts[kind] != nil, kind.Description().RunsScript; played != runs {
			t.Errorf("%s: RunsScript is %t, but having a row in scripts is %t", kind, runs, played)
		}
	}
}
