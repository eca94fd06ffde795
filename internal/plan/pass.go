package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The phases that a pass moves or replaces.
const (
	phaseControlPlaneKubelets = "control-plane kubelets"
	phaseCanary               = "canary"
	phaseCanarySoak           = "soak after the canary"
	phaseTidy                 = "tidy"
)

// asPass makes the phases of `kubehop maintain` from those of a hop. It returns none if there is nothing to do.
func (p planner) asPass(phases []cluster.Phase) []cluster.Phase {
	if !p.passHasWork(phases) {
		return nil
	}
	named := func(name string) func(cluster.Phase) bool {
		return func(phase cluster.Phase) bool { return phase.Name == name }
	}
	// Version skew sets no order here, so a worker takes the first risk.
	planes := phases[slices.IndexFunc(phases, named(phaseControlPlaneKubelets))]
	phases = slices.DeleteFunc(slices.DeleteFunc(phases, named(planes.Name)), named(phaseTidy))
	planes.Name = "control planes"
	phases = slices.Insert(phases, slices.IndexFunc(phases, named(phaseCanarySoak))+1, planes)

	// The control planes' marks tell any bastion that the pass is unfinished. They go first at the end, so that it never
	// seems so while a worker has lost its receipts.
	marked := cluster.Filter(p.Facts.Nodes, func(node *cluster.Node) bool {
		return node.Host != nil && (node.ControlPlane() || !p.workOn(node).LeftOut)
	})
	workers := slices.DeleteFunc(slices.Clone(marked), (*cluster.Node).ControlPlane)
	workers = append(workers, cluster.Filter(p.Facts.Machines(), func(node *cluster.Node) bool { return node.Host.NodeName == "" && p.renews(node) })...)
	return slices.Concat([]cluster.Phase{allAtOnce("begin", each(marked, p.beginPass))}, phases, []cluster.Phase{
		allAtOnce("end", each(cluster.Filter(marked, (*cluster.Node).ControlPlane), p.tidy)),
		titled("clean up", allAtOnce(phaseTidy, each(workers, p.tidy))),
	})
}

// passHasWork is also true for a pass that has begun, which must still be brought to its end.
func (p planner) passHasWork(phases []cluster.Phase) bool {
	for step := range (cluster.HopPlan{Phases: phases}).Steps() {
		if step.Kind.Disrupts() || step.Kind == cluster.StepUncordon {
			return true
		}
	}
	return slices.ContainsFunc(p.Facts.Hosts, func(host *cluster.Host) bool { return host.InPass(p.Hop) })
}

func (p planner) beginPass(node *cluster.Node) []cluster.Step {
	step := p.step(cluster.StepBeginPass, node, "note that the maintenance has begun")
	step.Name, step.Keep = p.Hop.Pass, node.Host.DownloadsAfter(p.version)
	return []cluster.Step{step}
}

// nodeDone leaves the receipt that keeps a resumed pass from draining the node again. In an upgrade the kubelet shows that.
func (p planner) nodeDone(node *cluster.Node) []cluster.Step {
	if !p.Hop.IsPass() {
		return nil
	}
	return []cluster.Step{p.step(cluster.StepNodeDone, node, "note that the node is done")}
}

func (p planner) leftOutOfPass() (names []string) {
	for _, node := range p.Facts.Nodes {
		if p.workOn(node).LeftOut {
			names = append(names, node.Name)
		}
	}
	return names
}
