package plan

import (
	"slices"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAResumeRestartsTheOldKubeletThatKubeadmReachedFirst(t *testing.T) {
	for name, c := range map[string]struct {
		// Kubeadm has left a receipt on the first, and the second have been tidied since it ran.
		reached, tidied []string
		want            []string
	}{
		"a fresh hop":                       {want: []string{"w1"}},
		"killed before the restart":         {reached: []string{"w2"}, want: []string{"w2"}},
		"killed after the canary is tidied": {reached: []string{"w2"}, tidied: []string{"w1"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := input("1.32.3", "1.33.4")
			in.Options.Kubelets, in.Route, in.Onward = cluster.FewestDrains, []cluster.Hop{in.Hop}, true
			in.Facts.Nodes = append(in.Facts.Nodes, &cluster.Node{Name: "w2", Kubelet: in.Hop.From.Kubernetes, Host: &cluster.Host{Name: "host-w2"}})
			for _, node := range in.Facts.Workers() {
				if slices.Contains(c.reached, node.Name) {
					node.Host.Jobs = []cluster.Job{{Version: in.Hop.Kubernetes, Kind: cluster.StepUpgradeNode, State: cluster.JobSucceeded}}
				}
				if slices.Contains(slices.Concat(c.reached, c.tidied), node.Name) {
					node.Host.Managed = in.Hop.Kubernetes
				}
			}
			var got []string
			for step := range Hop(in).Steps() {
				if step.Kind == cluster.StepRestartKubelet && !step.ControlPlane {
					got = append(got, step.Node)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("restarted %q, want %q", got, c.want)
			}
		})
	}
}
