package plan

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestWorkersGoOneAtATimeWhenALimitCannotBeWorkedOut(t *testing.T) {
	widest := func(survey *cluster.Survey) int {
		in := input("1.32.3", "1.33.4")
		in.Facts.Survey, in.Options.MaxUnavailable = survey, cluster.Quota{Value: 3}
		for _, name := range []string{"w2", "w3", "w4"} {
			node := &cluster.Node{Name: name, Kubelet: in.Hop.From.Kubernetes, Host: &cluster.Host{Name: name}}
			in.Facts.Nodes = append(in.Facts.Nodes, node)
		}
		for _, phase := range Hop(in).Phases {
			if phase.Name == "workers" {
				return phase.Parallel
			}
		}
		return 0
	}
	if whole, none := widest(&cluster.Survey{}), widest(nil); whole != 3 || none != 1 {
		t.Errorf("%d at once with a survey, and %d without", whole, none)
	}
	for _, part := range []cluster.SurveyPart{cluster.PartPods, cluster.PartBudgets, cluster.PartNodes} {
		if got := widest(&cluster.Survey{Faults: map[cluster.SurveyPart]string{part: "timeout"}}); got != 1 {
			t.Errorf("%d at once without %s", got, part)
		}
	}
}
