package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// The steps that only wait: for storage, for the network, and for the operator's probes. None of them is ever the only
// work of a hop.

// changesCluster is false for a hop that only records a distribution's version or runs hooks.
func (p planner) changesCluster() bool { return len(p.backup()) > 0 }

// baseline comes before any change, a hook's too.
func (p planner) baseline() []cluster.Task {
	if !p.changesCluster() || !p.Options.ChecksNetwork() && len(p.Facts.Survey.StorageInUse()) == 0 {
		return nil
	}
	step := p.step(cluster.StepBaseline, nil, "note what works before the run")
	step.ProofImage = p.stagedPause()
	return once(step)
}

// checkNetwork proves that a new pod resolves a name and reaches a Service. after names the add-on that it follows, if any.
func (p planner) checkNetwork(after string) []cluster.Task {
	if !p.changesCluster() && after == "" || !p.Options.ChecksNetwork() {
		return nil
	}
	step := p.step(cluster.StepNetwork, nil, "check DNS and Services from a new pod")
	step.Name, step.ProofImage = after, p.stagedPause()
	return once(step)
}

// stagedPause stands in where a node cannot list its images.
func (p planner) stagedPause() string {
	if defaults, _ := route.Defaults(p.version); defaults.Pause != "" {
		return p.imageRepository() + "/pause:" + defaults.Pause
	}
	return p.imageRepository() + "/pause:3.10"
}

// gatesBeforeDrain come before the hooks, which may take a database or an application out of service on purpose.
func (p planner) gatesBeforeDrain(node *cluster.Node) []cluster.Step {
	steps := p.storageGate(node, cluster.BeforeDrain, "wait for healthy storage", usualTime(cluster.StepStorage, false))
	if len(p.Options.Probes) > 0 {
		steps = append(steps, p.step(cluster.StepProbes, node, "wait for the probes to pass"))
	}
	return steps
}

// gateAfterNode holds the node's place in its wave, and so the next drain, until storage has recovered.
func (p planner) gateAfterNode(node *cluster.Node) []cluster.Step {
	estimate, systems := storageRecoveryTime, p.Facts.Survey.StorageInUse()
	switch {
	case p.storageNodes[node.Name]:
		estimate = replicaRecoveryTime
	case slices.Contains(systems, cluster.Ceph):
		estimate = cephRecoveryTime
	}
	names := strings.Join(cluster.Map(systems, cluster.StorageSystem.Title), ", ")
	return p.storageGate(node, cluster.AfterNode, "wait for storage to recover: "+names, estimate)
}

func (p planner) storageGate(node *cluster.Node, at cluster.Moment, title string, estimate time.Duration) []cluster.Step {
	if len(p.Facts.Survey.StorageInUse()) == 0 {
		return nil
	}
	step := p.step(cluster.StepStorage, node, title)
	step.Name, step.Estimate = string(at), estimate
	return []cluster.Step{step}
}

// soakAfter follows a canary, if any other node comes after it. Otherwise the hop's own soak does.
func (p planner) soakAfter(name string, canary []*cluster.Node, others ...[]*cluster.Node) []cluster.Task {
	if len(canary) == 0 || len(slices.Concat(others...)) == 0 {
		return nil
	}
	return p.soak(name, "the canary")
}

func (p planner) soakAfterCanary(w waves) []cluster.Task {
	if p.Hop.IsPass() { // its control planes come after the canary
		return p.soakAfter(cluster.SoakCanary, w.canary, w.alone, w.together, p.controlPlanes)
	}
	return p.soakAfter(cluster.SoakCanary, w.canary, w.alone, w.together)
}

func (p planner) soakAfterHop() []cluster.Task {
	switch {
	case !p.changesCluster():
		return nil
	case p.Hop.IsPass():
		return p.soak(cluster.SoakHop, "the maintenance")
	}
	return p.soak(cluster.SoakHop, "the hop")
}

func (p planner) soak(name, after string) []cluster.Task {
	length, probes := p.Options.Soak, p.Options.Probes
	title := fmt.Sprintf("watch the probes for %s after %s", cluster.ShortDuration(length), after)
	switch {
	case length == 0 && len(probes) == 0:
		return nil
	case length == 0:
		title = "see that the probes pass after " + after
	case len(probes) == 0:
		title = fmt.Sprintf("wait for %s after %s", cluster.ShortDuration(length), after)
	}
	step := p.step(cluster.StepSoak, nil, title)
	step.Name, step.Estimate = name, length
	for _, probe := range probes {
		step.Estimate = max(step.Estimate, length+time.Duration(probe.Failures)*probe.Interval)
	}
	return once(step)
}
