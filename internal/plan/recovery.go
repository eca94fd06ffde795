package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Recovery returns the steps that finish or repair what an earlier run left on a host. They need no API.
func Recovery(host *cluster.Host, options cluster.Options) (steps []cluster.Step) {
	node := &cluster.Node{Name: host.NodeName, Host: host}
	at := func(version cluster.Version) planner {
		return planner{Input: Input{Options: options}, version: version}
	}
	broken := host.InterruptedAt
	for _, job := range host.Jobs {
		switch {
		case job.Kind.RunsKubeadm() && job.State == cluster.JobInterrupted:
			broken = job.Version
		case leavesRuntimeInDoubt(host, job):
			steps = slices.Concat(at(job.Version).recoverRuntime(node, job), steps)
		case job.Kind == cluster.StepKubelet && lacksKubelet(host, job):
			steps = append(steps, at(job.Version).install(node)...)
		}
	}
	if !broken.IsZero() {
		steps = slices.Insert(steps, 0, RecoverKubeadm(at(broken).step(cluster.StepRecover, node, "")))
	}
	return steps
}

// lacksKubelet reports whether an install must run again at once. With a working kubelet it can wait for its turn, and for
// a drain. One that succeeded is repeated only on a control plane whose kubelet has died since: no API may be left to
// show that, and the install either starts the new kubelet or puts the old one back.
func lacksKubelet(host *cluster.Host, install cluster.Job) bool {
	if host.KubeletWorks() {
		return false
	}
	return install.State != cluster.JobSucceeded || host.ControlPlane() && !host.RollingBack()
}

// RecoverKubeadm returns the step that puts back what an interrupted kubeadm left broken on the same node.
func RecoverKubeadm(step cluster.Step) cluster.Step {
	return cluster.Step{
		Kind: cluster.StepRecover, Node: step.Node, Host: step.Host, Version: step.Version, ControlPlane: step.ControlPlane,
		Title: "restore what the interrupted kubeadm left broken", Estimate: usualTime(cluster.StepRecover, true),
	}
}
