package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// What a plan does, in words.

// widestWave returns how many nodes a hop drains at once, at most.
func widestWave(plan cluster.HopPlan) (widest int) {
	for _, phase := range plan.Phases {
		drains := cluster.HopPlan{Phases: []cluster.Phase{phase}}.Drains()
		widest = max(widest, min(max(1, phase.Parallel), drains))
	}
	return widest
}

// extras names what a hop does besides the upgrade itself, and the workers to which it does less.
func extras(plan cluster.HopPlan) []facet {
	all := []facet{{label: "Repairs"}, {label: "Packages"}, {label: "etcd"}, {label: "Add-ons"}, {label: "Hooks"}}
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
		case step.Kind == cluster.StepEtcd:
			add("etcd", "each external member moves to "+step.Name)
		case step.Addon != nil:
			add("Add-ons", fmt.Sprintf("%s (%s)", step.Name, step.Addon.At))
		case step.Hook != nil:
			add("Hooks", fmt.Sprintf("%s (%s, %s)", step.Name, step.Hook.At, hookPlace(step.Hook)))
		}
	}
	for i := range all {
		all[i].text = strings.Join(found[all[i].label], "\n")
	}
	if plan.Deferred > 0 {
		all = append(all, facet{"Kubelets", "stay as they are on " + cluster.Count(plan.Deferred, "worker") + ", with no drain"})
	}
	if len(plan.LeftOut) > 0 {
		all = append(all, facet{"Left out", cluster.List(plan.LeftOut) + ", for a later run"})
	}
	return all
}

func hookPlace(hook *cluster.Hook) string {
	if hook.OnNode {
		return "on the node"
	}
	return "on this machine"
}

// disruption says what the cluster's users will notice.
func disruption(plan cluster.HopPlan, facts *cluster.Facts) string {
	var effects []string
	say := func(happens bool, servers int, alone, inTurn string) {
		if happens && servers == 1 {
			effects = append(effects, alone)
		} else if happens {
			effects = append(effects, inTurn)
		}
	}
	say(len(nodesWith(plan, cluster.StepEtcd)) > 0, len(facts.Etcd.Members),
		"The only member of etcd restarts: the API is away meanwhile.", "etcd's members restart one at a time, while the others serve.")
	say(len(nodesWith(plan, cluster.StepUpgradeApply, cluster.StepControlPlaneHealth)) > 0, len(facts.ControlPlanes()),
		"The only control plane restarts: the API is away for minutes.", "Control planes restart one at a time, while the others serve.")
	if drains := plan.Drains(); drains > 0 {
		effects = append(effects, fmt.Sprintf("Pods are evicted from %s, %d at a time.", cluster.Count(drains, "node"), widestWave(plan)))
	}
	if len(nodesWith(plan, cluster.StepReboot)) > 0 {
		effects = append(effects, "Each of those reboots while it is drained.")
	}
	if restarted := nodesWith(plan, cluster.StepRestartKubelet); len(restarted) > 0 {
		effects = append(effects, "The old kubelet restarts on "+cluster.List(restarted)+"; its pods stay.")
	}
	return cmp.Or(strings.Join(effects, "\n"), "No node is drained, and no control plane restarts.")
}

func stepsDisruption(steps []cluster.Step) string {
	var effects []string
	for _, step := range steps {
		switch {
		case step.Kind == cluster.StepUpgradeApply, step.Kind == cluster.StepUpgradeNode && step.ControlPlane:
			effects = append(effects, "Its control plane restarts.")
		case step.Kind == cluster.StepCordon:
			effects = append(effects, "It takes no new pods.")
		case step.Kind == cluster.StepDrain:
			effects = append(effects, "It is cordoned, and its pods are evicted.")
		case step.Kind == cluster.StepKubelet, step.Kind == cluster.StepRestartKubelet:
			effects = append(effects, "Its kubelet restarts.")
		case step.Kind == cluster.StepReboot:
			effects = append(effects, "It reboots.")
		case step.Kind == cluster.StepEtcd:
			effects = append(effects, "Its member of etcd restarts.")
		case step.Addon != nil:
			effects = append(effects, "The objects in "+step.Addon.Path+" are applied.")
		case step.Hook != nil:
			effects = append(effects, "Your hook "+step.Name+" runs "+hookPlace(step.Hook)+".")
		}
	}
	return strings.Join(effects, " ")
}

// outlasts reports whether work that begins now is expected to go beyond --stop-by.
func (w *wizard) outlasts(work time.Duration) bool {
	return !w.config.StopBy.IsZero() && w.config.Now().Add(work).After(w.config.StopBy)
}

// window says what --stop-by means for work that begins now. It is empty without that flag.
func (w *wizard) window(work time.Duration) string {
	switch end := w.config.StopBy.Format("15:04"); {
	case w.outlasts(work):
		return "Not all of this is expected to end by " + end + ". The run stops at a safe point before then, and can be resumed."
	case !w.config.StopBy.IsZero():
		return "Nothing starts that is not expected to end by " + end + "."
	}
	return ""
}

// nodesWith returns the nodes that have a kind of step in a plan.
func nodesWith(plan cluster.HopPlan, kinds ...cluster.StepKind) (nodes []string) {
	for step := range plan.Steps() {
		if slices.Contains(kinds, step.Kind) {
			nodes = append(nodes, step.Node)
		}
	}
	return nodes
}
