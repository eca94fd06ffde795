package present

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// crowdedPreview has twelve hops. At the one to 1.35 everything moves, and there are findings.
func crowdedPreview() *cluster.Preview {
	at := func(minor int) cluster.Release {
		return cluster.Release{Kubernetes: cluster.VersionOf(fmt.Sprintf("1.%d.12", minor))}
	}
	preview := &cluster.Preview{Facts: &cluster.Facts{}}
	for minor := 26; minor < 38; minor++ {
		hop := cluster.Hop{From: at(minor - 1), Release: at(minor), Moves: []cluster.Move{{Component: "etcd", From: "3.5.10-0", To: "3.5.12-0"}}}
		steps := []cluster.Step{{Kind: cluster.StepDrain, Node: "worker1", Estimate: 70 * time.Minute}}
		if minor == 35 {
			hop.Moves[0].To = "3.6.5-0"
			steps = append(steps, cluster.Step{Kind: cluster.StepEtcd, Name: "v3.5.32", EtcdImage: "etcd:3.5.32-0"}, cluster.Step{Kind: cluster.StepCgroup})
			for _, to := range []string{"1.7.36", "2.3.9"} {
				move := &cluster.RuntimeMove{Kind: cluster.Containerd, To: cluster.VersionOf(to)}
				steps = append(steps, cluster.Step{Kind: cluster.StepRuntime, Node: "worker1", Runtime: move})
			}
			for _, name := range []string{"Calico", "cert-manager"} {
				move := &cluster.AddonMove{Addon: cluster.InstalledAddon{Name: name}, From: cluster.VersionOf("3.1.0"), To: cluster.VersionOf("3.2.0")}
				move.By = cluster.AddonMoverOperator
				steps = append(steps, cluster.Step{Kind: cluster.StepAwaitAddon, Move: move})
			}
		}
		preview.Plans = append(preview.Plans, cluster.HopPlan{Hop: hop, Phases: []cluster.Phase{{Tasks: []cluster.Task{{Steps: steps}}}}})
	}
	preview.Findings = []cluster.Finding{
		{ID: "cgroup-v1", Severity: cluster.Blocker, Hop: at(35).Kubernetes},
		{ID: "addon-out-of-range", Severity: cluster.Blocker, Hop: at(35).Kubernetes, Accepted: true},
		{ID: "removed-flag", Severity: cluster.Blocker, Hop: at(35).Kubernetes, Repairing: true},
		{ID: "drain-outage", Severity: cluster.Warning, Message: "One replica", Nodes: strings.Fields("n1 n2 n3 n4 n5 n6 n7 n8")},
		{ID: "release-notes", Severity: cluster.Info, Hop: at(35).Kubernetes},
	}
	return preview
}

func TestARowSaysLessWhereItHasLessRoomAndIsNeverCut(t *testing.T) {
	rows := HopRows(crowdedPreview())
	for width, want := range map[int][]string{
		anyWidth: {"etcd 3.6, containerd 2.3, cgroup v2, Calico 3.2, cert-manager 3.2", "✗ cgroup-v1 ! addon-out-of-range"},
		116:      {"etcd 3.6, containerd 2.3, cgroup v2, 2 add-ons", "✗ cgroup-v1 ! addon-out-of-range"},
		76:       {"etcd, runtime, cgroups, add-ons", "✗ 1 ! 1"},
	} {
		header, cells := RouteTable(rows, width)
		if got := cells[9][4:]; !slices.Equal(got, want) || spanOf(header, cells) > width {
			t.Errorf("%d wide, the table takes %d and says %q", width, spanOf(header, cells), got)
		}
		if cells[1][4] != "" || cells[1][5] != "" || !strings.HasPrefix(cells[0][5], "! ") {
			t.Errorf("%d wide, the first hops are %q", width, cells[:2])
		}
	}
}

func TestAPlanBeginsWithItsResultAndKeepsTheStepsForTheDetails(t *testing.T) {
	preview, noScript := crowdedPreview(), func(cluster.Step) string { return "" }
	for i := range 3 {
		preview.Plans[i].Hop.Notes = []string{"etcd is pinned"}
	}
	var brief, full strings.Builder
	if Plan(preview, noScript).WriteText(&brief) != nil || PlanInFull(preview, noScript).WriteText(&full) != nil {
		t.Fatal("the plan was not written")
	}
	screen := strings.Split(brief.String(), "\n")[:23]
	for _, want := range []string{"12 hops from v1.25.12 to v1.37.12", "with 12 drains", "blocked by cgroup-v1; 1 warning", "  12  v1.37.12"} {
		if !slices.ContainsFunc(screen, func(line string) bool { return strings.Contains(line, want) && len(line) <= 80 }) {
			t.Errorf("the first screen lacks %q:\n%s", want, &brief)
		}
	}
	for text, want := range map[string][2]int{"can be skipped": {1, 1}, "* Hops 1-3  etcd is pinned": {1, 1}, "Hop 12: ": {0, 1}, "n8": {0, 1}} {
		if got := [2]int{strings.Count(brief.String(), text), strings.Count(full.String(), text)}; got != want {
			t.Errorf("%q is in the plan and in its details %v times, want %v", text, got, want)
		}
	}
}
