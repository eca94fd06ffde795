package plan

import (
	"cmp"

	"github.com/kubehop/kubehop/internal/cluster"
)

// switchCgroups comes before the new kubelet, which may refuse cgroup v1. It is the old one that proves the node.
func (p planner) switchCgroups(node *cluster.Node) []cluster.Step {
	if !p.workOn(node).Cgroup {
		return nil
	}
	edit := p.step(cluster.StepCgroup, node, "set the boot loader and the drivers to cgroup v2")
	edit.PatchesDir = cmp.Or(p.Options.Patches, node.Host.PatchesDir, cluster.DefaultPatchesDir)
	boot := p.step(cluster.StepCgroupBoot, node, "reboot into cgroup v2")
	boot.KeepsKubelet, boot.AfterDrain = true, true
	edit.ProofImage, boot.ProofImage = p.proofImage(node), p.proofImage(node)
	return []cluster.Step{edit, boot}
}

// bootsOnce reports whether the boot into cgroup v2 serves for --reboot too. It cannot where a hook changes the node after it.
func (p planner) bootsOnce(node *cluster.Node) bool {
	return p.workOn(node).Cgroup && len(p.hooks(cluster.Drained, node)) == 0
}

// UndoCgroups returns the step that takes the same node back to cgroup v1.
func UndoCgroups(step cluster.Step) cluster.Step {
	return cluster.Step{
		Kind: cluster.StepCgroupBack, Node: step.Node, Host: step.Host, Version: step.Version, ControlPlane: step.ControlPlane, Quorum: step.Quorum,
		KeepsKubelet: true, Title: "put the boot loader and the drivers back", Estimate: usualTime(cluster.StepCgroupBack, step.Quorum),
	}
}

// UndoUnbootedSwitch takes back edits for cgroup v2 that nothing has read yet, which needs no reboot. Left there, they would
// change the driver of whichever of the kubelet and the runtime restarts first, after the tidying has removed the originals.
func UndoUnbootedSwitch(host *cluster.Host) (steps []cluster.Step) {
	for _, job := range host.Jobs {
		edited := job.Kind == cluster.StepCgroup && job.State == cluster.JobSucceeded
		boot := host.Job(job.Version, cluster.StepCgroupBoot) // it has failed if an earlier switch was taken back
		if edited && host.Cgroup == 1 && (boot == cluster.JobAbsent || boot == cluster.JobFailed) {
			steps = append(steps, UndoCgroups(cluster.Step{Node: host.NodeName, Host: host.Name, Version: job.Version, ControlPlane: host.ControlPlane()}))
		}
	}
	return steps
}
