package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

func (p planner) runtimeStep(kind cluster.StepKind, node *cluster.Node, move cluster.RuntimeMove, title string) cluster.Step {
	step := p.step(kind, node, title)
	step.Name, step.Runtime, step.SkipsTrial = move.Name(), &move, p.Options.Accepts(cluster.FindingRejected, node.Name)
	return step
}

// stageRuntime fetches every step of the node's runtime before the first is installed.
func (p planner) stageRuntime(node *cluster.Node) (steps []cluster.Step) {
	for _, move := range p.workOn(node).Runtime {
		step := p.runtimeStep(cluster.StepStageRuntime, node, move, "download "+move.String())
		// The repairs come later, and the install tries the new program again before it stops the old one.
		step.SkipsTrial = step.SkipsTrial || p.repairsRuntime(node)
		if step.Bundle = p.Options.Bundle; step.Bundle != "" {
			deliver := step
			deliver.Kind, deliver.Title = cluster.StepDeliver, "deliver "+move.String()+" from the bundle"
			step.Title = "unpack " + move.String()
			steps = append(steps, deliver)
		}
		steps = append(steps, step)
	}
	return steps
}

// repairsRuntime reports whether a repair of this hop edits the node's runtime: a file of its own, or a drop-in of its unit.
func (p planner) repairsRuntime(node *cluster.Node) bool {
	config := node.Host.Runtime.ConfigFile
	return slices.ContainsFunc(p.Repairs, func(repair cluster.Repair) bool {
		its := strings.Contains(repair.Path, "containerd") || strings.Contains(repair.Path, "crio") || path.Ext(repair.Path) == ".toml"
		return repair.Node == node.Name && (its || repair.Path == config)
	})
}

// replaceRuntime comes before the kubelet, which may not start with the old runtime.
func (p planner) replaceRuntime(node *cluster.Node) (steps []cluster.Step) {
	for _, move := range p.workOn(node).Runtime {
		step := p.runtimeStep(cluster.StepRuntime, node, move, "install and prove "+move.String())
		step.ProofImage = p.proofImage(node)
		steps = append(steps, step)
	}
	return steps
}

// proofImage prefers a pause image that the node has, so that the proof needs no registry.
func (p planner) proofImage(node *cluster.Node) string {
	if survey := node.Host.Survey; survey != nil && survey.Runtime.PauseImage != "" {
		return survey.Runtime.PauseImage
	}
	defaults, _ := route.Defaults(p.version)
	return p.imageRepository() + "/pause:" + cmp.Or(defaults.Pause, "3.10")
}

// RuntimeBack returns the step that undoes a step of the runtime. It is in no plan.
func RuntimeBack(step cluster.Step) cluster.Step {
	step.Kind, step.Title = cluster.StepRuntimeBack, "put back the runtime from before "+step.Runtime.String()
	step.Estimate = usualTime(step.Kind, step.Quorum)
	return step
}

// leavesRuntimeInDoubt reports whether a job is a step of the runtime that failed and was never undone, or an undoing
// that did not succeed. Such a node may have no runtime at all, and so the cluster no API.
func leavesRuntimeInDoubt(host *cluster.Host, job cluster.Job) bool {
	if job.State == cluster.JobSucceeded || host.RollingBack() {
		return false
	}
	undoes := func(other cluster.Job) bool {
		return other.Kind == cluster.StepRuntimeBack && other.Version == job.Version && other.Name == job.Name
	}
	return job.Kind == cluster.StepRuntimeBack || job.Kind == cluster.StepRuntime && !slices.ContainsFunc(host.Jobs, undoes)
}

func (p planner) recoverRuntime(node *cluster.Node, job cluster.Job) []cluster.Step {
	host := node.Host
	move := cluster.RuntimeMove{Kind: host.Runtime.Kind(), To: cluster.VersionOf(job.Name), Origin: host.RuntimeInstall.Origin, Installed: host.RuntimeInstall}
	return []cluster.Step{RuntimeBack(p.runtimeStep(cluster.StepRuntime, node, move, ""))}
}
