package report

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

func TestAStepThatFailedBeforeItBeganHasItsIDAsItsTitle(t *testing.T) {
	run := cluster.Run{Route: []cluster.Hop{{}}}
	steps := New(journal.History{Run: run, Records: []journal.Record{
		{Run: &run},
		{Type: journal.StepFailed, Node: "cp1", Step: cluster.StepValidateFlags},
	}}).Steps
	if len(steps) != 1 || steps[0].Title != string(cluster.StepValidateFlags) || steps[0].Status != Failed {
		t.Errorf("the steps are %+v", steps)
	}
}
