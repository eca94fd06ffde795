package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// tenMinuteSteps has two hops of an hour: a backup, the control plane, and four workers, of which so many go at once.
func tenMinuteSteps(parallel int) *cluster.Preview {
	preview := &cluster.Preview{Facts: &cluster.Facts{}}
	task := func(node string, kind cluster.StepKind) cluster.Task {
		return cluster.Task{Node: node, Steps: []cluster.Step{{Kind: kind, Node: node, ControlPlane: node == "cp1", Estimate: 10 * time.Minute}}}
	}
	workers := cluster.Phase{Parallel: parallel}
	for i := range 4 {
		node := &cluster.Node{Name: fmt.Sprint("w", i), Kubelet: cluster.VersionOf("1.32.3")}
		preview.Facts.Nodes, workers.Tasks = append(preview.Facts.Nodes, node), append(workers.Tasks, task(node.Name, cluster.StepDrain))
	}
	for _, version := range []string{"1.33.4", "1.34.3"} {
		first := cluster.Phase{Tasks: []cluster.Task{task("", cluster.StepBackup), task("cp1", cluster.StepDrain)}}
		hop := cluster.Hop{Release: cluster.Release{Kubernetes: cluster.VersionOf(version)}}
		preview.Plans = append(preview.Plans, cluster.HopPlan{Hop: hop, Phases: []cluster.Phase{first, workers}})
	}
	return preview
}

func TestSittingsFillFourFifthsOfAWindowAndSplitAHopOnlyIfTheyMust(t *testing.T) {
	for _, c := range []struct {
		parallel, minutes int
		want              string
	}{
		{1, 150, "v1.34.3 in 120"},
		{1, 149, "v1.33.4 in 60; v1.34.3 in 60"},
		{1, 65, "v1.33.4,workers=3 in 50; v1.34.3,workers=1 in 50; v1.34.3 in 40"},
		{2, 65, "v1.33.4 in 40; v1.34.3 in 40"},
		{1, 40, "v1.33.4,workers=1 in 30; v1.33.4,workers=3 in 30; v1.33.4 in 20; v1.34.3,workers=1 in 30; v1.34.3,workers=3 in 30; v1.34.3 in 20"},
	} {
		sittings, err := Sittings(tenMinuteSteps(c.parallel), time.Duration(c.minutes)*time.Minute)
		drains := 0
		got := cluster.Map(sittings, func(s cluster.Sitting) string {
			drains += s.Drains
			return fmt.Sprintf("%s in %d", s.End, s.EstimateSeconds/60)
		})
		if err != nil || strings.Join(got, "; ") != c.want || drains != 10 {
			t.Errorf("%d minutes: %q with %d drains, %v", c.minutes, got, drains, err)
		}
	}
}

func TestAWindowMustHoldTheControlPlanesHop(t *testing.T) {
	sittings, err := Sittings(tenMinuteSteps(1), 20*time.Minute)
	if err != nil || sittings[0].End.String() != "v1.33.4,workers=0" || sittings[0].State != "the control plane at v1.33.4, with 4 of 4 workers behind" {
		t.Errorf("%+v, %v", sittings, err)
	}
	if _, err = Sittings(tenMinuteSteps(1), 19*time.Minute); cluster.OutcomeOf(err) != cluster.Refused || !strings.Contains(err.Error(), "take 20m") {
		t.Error(err)
	}
}

func TestAWindowIsRefusedInWhichStopByWouldNotBeginTheHop(t *testing.T) {
	preview := tenMinuteSteps(1)
	preview.Plans[0].Phases[0].Tasks[1].Steps[0].Kind = cluster.StepUpgradeApply
	if _, err := Sittings(preview, 24*time.Minute); cluster.OutcomeOf(err) != cluster.Refused || !strings.Contains(err.Error(), "at least 25m") {
		t.Error(err)
	}
	if _, err := Sittings(preview, 25*time.Minute); err != nil {
		t.Error(err)
	}
}

func TestWorkersThatAreDoneCountTowardsASittingsEnd(t *testing.T) {
	preview := tenMinuteSteps(1)
	preview.Facts.Nodes = append(preview.Facts.Nodes, &cluster.Node{Name: "done", Kubelet: cluster.VersionOf("1.33.4")})
	if sittings, err := Sittings(preview, 65*time.Minute); err != nil || sittings[0].End.Workers != 4 {
		t.Errorf("%+v, %v", sittings, err)
	}
}
