package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

const onlyControlPlaneRestarts = "The only control plane restarts: the API is unavailable for minutes."

// WidestWave returns how many nodes a hop drains at once, at most.
func WidestWave(plan cluster.HopPlan) (widest int) {
	for _, phase := range plan.Phases {
		drains := cluster.HopPlan{Phases: []cluster.Phase{phase}}.Drains()
		widest = max(widest, min(max(1, phase.Parallel), drains))
	}
	return widest
}

// Extras names what a hop does besides the upgrade itself, and the workers to which it does less.
func Extras(plan cluster.HopPlan) (all Entries) {
	found := map[string][]string{}
	add := func(label, text string) {
		if !slices.Contains(found[label], text) {
			found[label] = append(found[label], text)
		}
	}
	for step := range plan.Steps() {
		switch {
		case step.Repair != nil:
			add("Repairs", step.Repair.Summary)
		case step.Kind == cluster.StepRepositoryKey, step.Kind == cluster.StepMoveSource:
			add("Packages", step.Title)
		case step.Kind == cluster.StepEtcd && step.EtcdImage != "":
			add("etcd", "each member first moves to "+step.Name)
		case step.Kind == cluster.StepEtcd:
			add("etcd", "each external member moves to "+step.Name)
		case step.Release != nil:
			add("Repairs", step.Title)
		case step.Addon != nil, step.Move != nil && step.Kind != cluster.StepAddonHealth:
			add("Add-ons", addonExtra(step))
		case step.Hook != nil:
			add("Hooks", fmt.Sprintf("%s (%s, %s)", step.Name, step.Hook.At, hookPlace(step.Hook)))
		}
	}
	for _, label := range []string{"Repairs", "Packages", "etcd", "Add-ons", "Hooks"} {
		all = append(all, Entry{label, strings.Join(found[label], "\n")})
	}
	if fate := addonsInRollback(plan); fate != "" {
		all = append(all, Entry{"Rollback", fate})
	}
	if moves := RuntimeMoves(plan); len(moves) > 0 {
		all = append(all, Entry{"Runtime", strings.Join(moves, "\n")})
	}
	if switched := nodesWith(plan, cluster.StepCgroup); len(switched) > 0 {
		all = append(all, Entry{"cgroups", "v1 to v2 on " + cluster.ListUpTo(switched, 20)})
	}
	all = append(all, gates(plan)...)
	if kept := plan.KeptKubelets(); kept != "" {
		all = append(all, Entry{"Kubelets", "stay as they are on " + kept + ", with no drain"})
	}
	if len(plan.LeftOut) > 0 {
		all = append(all, Entry{"Left out", cluster.ListUpTo(plan.LeftOut, 20) + ", for a later run"})
	}
	return all
}

func hookPlace(hook *cluster.Hook) string {
	if hook.OnNode {
		return "on the node"
	}
	return "on this machine"
}

// Disruption says what the cluster's users will notice of a whole hop.
func Disruption(plan cluster.HopPlan, facts *cluster.Facts) string {
	var effects []string
	say := func(happens bool, servers int, alone, inTurn string) {
		if happens && servers == 1 {
			effects = append(effects, alone)
		} else if happens {
			effects = append(effects, inTurn)
		}
	}
	say(len(nodesWith(plan, cluster.StepEtcd)) > 0, len(facts.Etcd.Members),
		"The only member of etcd restarts: the API is unavailable meanwhile.", "etcd's members restart one at a time, while the others serve.")
	say(len(nodesWith(plan, cluster.StepUpgradeApply, cluster.StepControlPlaneHealth)) > 0, len(facts.ControlPlanes()),
		onlyControlPlaneRestarts, "Control planes restart one at a time, while the others serve.")
	if plan.Has(func(step cluster.Step) bool { return step.ControlPlane && step.Kind.RunsKubeadm() }) {
		effects = append(effects, "A kubelet there may restart, and a CoreDNS pod may be evicted.")
	}
	if drains := plan.Drains(); drains > 0 {
		effects = append(effects, fmt.Sprintf("Pods are evicted from %s, %d at a time.", cluster.Count(drains, "node"), WidestWave(plan)))
	}
	if plan.DrainsBesideControlPlanes() {
		effects = append(effects, "A control plane may be drained at the same time as workers.")
	}
	if len(nodesWith(plan, cluster.StepReboot)) > 0 {
		effects = append(effects, "Each of those nodes reboots while it is drained.")
	}
	if switched := nodesWith(plan, cluster.StepCgroupBoot); len(switched) > 0 {
		effects = append(effects, "The switch to cgroup v2 reboots "+cluster.Count(len(switched), "drained node")+".")
	}
	drainsControlPlane := func(step cluster.Step) bool { return step.Kind == cluster.StepDrain && step.ControlPlane }
	say(plan.Hop.IsPass() && plan.Has(drainsControlPlane), len(facts.ControlPlanes()),
		"The only control plane is among them: the API is unavailable while it is down.", "Control planes are drained one at a time, while the others serve.")
	if effect := runtimeDisruption(plan); effect != "" {
		effects = append(effects, effect)
	}
	if effect := addonDisruption(plan); effect != "" {
		effects = append(effects, effect)
	}
	if renewed := nodesWith(plan, cluster.StepReload); len(renewed) > 0 {
		effects = append(effects, "Components that use an old certificate restart first, with no drain, on "+cluster.List(renewed)+".")
	}
	if restarted := nodesWith(plan, cluster.StepRestartKubelet); len(restarted) > 0 {
		effects = append(effects, "The old kubelet restarts on "+cluster.List(restarted)+"; its pods stay.")
	}
	return cmp.Or(strings.Join(effects, "\n"), "No node is drained, and no control plane restarts.")
}

// StepsDisruption says what the cluster's users will notice of one node's steps.
func StepsDisruption(steps []cluster.Step) string {
	var effects []string
	for _, step := range steps {
		switch {
		case step.Kind == cluster.StepUpgradeNode && !step.ControlPlane: // on a worker, kubeadm only writes the kubelet's configuration
		case step.Chart != nil:
			effects = append(effects, chartDisruption(*step.Chart))
		case step.Addon != nil:
			effects = append(effects, "The objects in "+step.Addon.Path+" are applied.")
		case step.Hook != nil:
			effects = append(effects, "Your hook "+step.Name+" runs "+hookPlace(step.Hook)+".")
		case step.Kind == cluster.StepRuntime && step.Runtime != nil && step.Runtime.RestartsPods():
			effects = append(effects, "Its container runtime restarts, with the pods that are left.")
		case step.Kind.Disrupts():
			effects = append(effects, step.Kind.Description().Disruption)
		}
	}
	return strings.Join(effects, " ")
}

// nodesWith returns the nodes that have one of the kinds of step in a plan.
func nodesWith(plan cluster.HopPlan, kinds ...cluster.StepKind) (nodes []string) {
	for step := range plan.Steps() {
		if slices.Contains(kinds, step.Kind) {
			nodes = append(nodes, step.Node)
		}
	}
	return nodes
}
