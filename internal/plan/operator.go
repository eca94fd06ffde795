package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The steps that come from the operator's configuration: hooks, and the record of a distribution.

func (p planner) hooksAt(moment cluster.Moment) []cluster.Hook {
	return slices.DeleteFunc(slices.Clone(p.Options.Hooks), func(hook cluster.Hook) bool { return hook.At != moment || !hook.Holds(p.Hop) })
}

// hooks returns the steps of a moment in one node's turn.
func (p planner) hooks(moment cluster.Moment, node *cluster.Node) []cluster.Step {
	chosen := cluster.Filter(p.hooksAt(moment), func(hook cluster.Hook) bool { return hook.Chooses(node) })
	return cluster.Map(chosen, func(hook cluster.Hook) cluster.Step { return p.hook(hook, node) })
}

// hopHooks returns the tasks of a moment in the whole hop: one on the bastion, or one on each node.
func (p planner) hopHooks(moment cluster.Moment) (tasks []cluster.Task) {
	for _, hook := range p.hooksAt(moment) {
		if hook.OnNode {
			nodes := cluster.Filter(p.hookNodes(), hook.Chooses)
			tasks = append(tasks, each(nodes, func(node *cluster.Node) []cluster.Step { return []cluster.Step{p.hook(hook, node)} })...)
		} else {
			tasks = append(tasks, once(p.hook(hook, nil))...)
		}
	}
	return tasks
}

// hookNodes returns the nodes on which the hop's own hooks run, if it has any.
func (p planner) hookNodes() []*cluster.Node {
	switch {
	case !slices.ContainsFunc(slices.Concat(p.hooksAt(cluster.BeforeHop), p.hooksAt(cluster.AfterHop)), func(hook cluster.Hook) bool { return hook.OnNode }):
		return nil
	case p.Hop.TouchesNodes() && !p.Hop.IsPass():
		return slices.Concat(p.controlPlanes, p.workers)
	}
	return slices.DeleteFunc(slices.Clone(p.Facts.Nodes), func(node *cluster.Node) bool { return node.Host == nil || p.workOn(node).LeftOut })
}

func (p planner) hook(hook cluster.Hook, node *cluster.Node) cluster.Step {
	step := p.step(cluster.StepHook, node, "run the hook "+hook.Name)
	step.Name, step.Hook = hook.Name, &hook
	step.Environment = []string{
		"KUBEHOP_MOMENT=" + string(hook.At), "KUBEHOP_CLUSTER=" + p.Facts.Config.ClusterName,
		"KUBEHOP_FROM=" + p.Hop.From.Kubernetes.String(), "KUBEHOP_TO=" + p.version.String(),
		"KUBEHOP_FROM_DISTRIBUTION=" + p.Hop.From.Distribution, "KUBEHOP_TO_DISTRIBUTION=" + p.Hop.Distribution,
	}
	if p.Hop.IsPass() {
		step.Environment = append(step.Environment, "KUBEHOP_PASS="+p.Hop.Pass)
	}
	if node != nil {
		step.Environment = append(step.Environment, "KUBEHOP_NODE="+node.Name, "KUBEHOP_HOST="+node.Host.Name, "KUBEHOP_ROLE="+string(node.Role()))
	}
	return step
}

// OnFailure returns the hooks that follow a failed step. Those for a node run only if the step had one.
func OnFailure(in Input, failed cluster.Step, reason string) (steps []cluster.Step) {
	p := planner{Input: in, version: in.Hop.Kubernetes}
	node := p.reached(failed.Node)
	for _, hook := range p.hooksAt(cluster.OnFailure) {
		if node != nil && hook.Chooses(node) || !hook.OnNode && len(hook.Nodes) == 0 {
			step := p.hook(hook, node)
			step.Environment = append(step.Environment, "KUBEHOP_STEP="+string(failed.Kind), "KUBEHOP_ERROR="+reason)
			steps = append(steps, step)
		}
	}
	return steps
}

// record stores a distribution's version only where the operator has said what that version brings. A hop that a later
// run finishes stores the old one, or that run would infer the new one from Kubernetes and apply nothing.
func (p planner) record() []cluster.Task {
	version := p.Hop.Distribution
	if p.awaitsLaterRun() {
		version = p.Hop.From.Distribution
	}
	if !p.Options.Applies(p.Hop) || version == "" {
		return nil
	}
	step := p.step(cluster.StepRecordDistribution, nil, "record the distribution's version "+version)
	step.Distribution = version
	return once(step)
}
