package approval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// change is a cluster.Change on one node.
type change struct {
	step             cluster.StepKind
	what, diff, node string
}

// changesIn returns what a step changes. A kind of step that is added later is bound by its name. kubeadm's steps are left to
// the route, as the control plane that leads may be another at each attempt.
func changesIn(step cluster.Step) []change {
	kind := step.Kind
	if !kind.Description().ChangesCluster && kind != cluster.StepReboot || kind.RunsKubeadm() {
		return nil
	}
	one := change{step: kind, what: step.Name, node: step.Node}
	switch {
	case step.Repair != nil:
		one.what = strings.TrimSpace(string(step.Repair.Kind) + " " + step.Repair.Path)
		one.diff = cluster.MaskLogins(step.Repair.Diff)
	case step.Runtime != nil:
		one.what = fmt.Sprintf("%s (%s)", step.Runtime, step.Runtime.Origin)
		if !step.Runtime.Runc.IsZero() {
			return []change{one, {step: kind, what: "runc " + step.Runtime.Runc.String(), node: step.Node}}
		}
	case step.Etcd != nil:
		one.what = step.Etcd.Version.String()
	case step.Chart != nil && step.Addon == nil: // the configuration's own charts are among the inputs
		chart := step.Chart
		source := strings.TrimPrefix(chart.Repository+"/"+chart.Chart, "/")
		one.what = strings.Join(append([]string{chart.Release.String() + ":", string(chart.Action), source, chart.Version}, chart.Set...), " ")
	}
	return []change{one}
}

func changesOfSteps(plans ...cluster.HopPlan) (all []change) {
	for _, plan := range plans {
		for step := range plan.Steps() {
			all = append(all, changesIn(step)...)
		}
	}
	return all
}

// grouped makes one Change of those that differ only in their node.
func grouped(all []change) []cluster.Change {
	changes := []cluster.Change{}
	for one, alike := range cluster.Grouped(all, func(c change) change { c.node = ""; return c }) {
		nodes := cluster.Filter(cluster.Map(alike, func(c change) string { return c.node }), func(node string) bool { return node != "" })
		slices.Sort(nodes)
		changes = append(changes, cluster.Change{Step: one.step, What: one.what, Diff: one.diff, Nodes: slices.Compact(nodes)})
	}
	return changes
}

func changesOf(plan cluster.HopPlan) []cluster.Change { return grouped(changesOfSteps(plan)) }

func approvedChanges(plan *cluster.SavedPlan) map[change]bool {
	known := map[change]bool{}
	for _, hop := range plan.Hops {
		for _, c := range hop.Changes {
			known[change{c.Step, c.What, c.Diff, ""}] = len(c.Nodes) == 0
			for _, node := range c.Nodes {
				known[change{c.Step, c.What, c.Diff, node}] = true
			}
		}
	}
	return known
}

// OtherChanges names what some hops would do that no hop of the plan has. Doing less is no difference.
//
// Repairs and hooks are compared only at the start. Later the files that a repair edits are those that kubeadm has written
// since, and a hook may have changed the labels that choose its nodes. The options, findings and inputs still bind them.
func OtherChanges(plan *cluster.SavedPlan, hops []cluster.HopPlan, atStart bool) []string {
	known := approvedChanges(plan)
	unknown := cluster.Filter(changesOfSteps(hops...), func(c change) bool {
		return !known[c] && (atStart || c.step != cluster.StepRepair && c.step != cluster.StepHook)
	})
	var differences []string
	for _, c := range grouped(unknown) {
		text := strings.TrimSuffix(c.Step.Description().Label+": "+c.What, ": ")
		if len(c.Nodes) > 0 {
			text += ", on " + cluster.List(c.Nodes)
		}
		differences = append(differences, strings.TrimSpace(text+"\n"+c.Diff))
	}
	return labelled("not in the plan", differences)
}

// PinRuntimes hides the packages of container runtimes that the plan does not install, so that a newer one is not preferred.
func PinRuntimes(plan *cluster.SavedPlan, facts *cluster.Facts) {
	known := approvedChanges(plan)
	for _, node := range facts.Nodes {
		if node.Host == nil || node.Host.Survey == nil {
			continue
		}
		supply := &node.Host.Survey.Runtime
		supply.Packages = cluster.Filter(supply.Packages, func(offer cluster.RuntimePackage) bool {
			move := cluster.RuntimeMove{Kind: cluster.Containerd, To: offer.Version, Origin: node.Host.RuntimeInstall.Origin}
			return known[changesIn(cluster.Step{Kind: cluster.StepRuntime, Node: node.Name, Runtime: &move})[0]]
		})
	}
}
