// Package plan turns facts and a hop into steps. It does no I/O.
//
// This file is the order of an upgrade.
package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Input is what a hop's steps depend on.
type Input struct {
	Facts   *cluster.Facts
	Hop     cluster.Hop
	Options cluster.Options
	Repairs []cluster.Repair
	// KubeadmIgnores are kubeadm's own checks that the operator has accepted as findings.
	KubeadmIgnores []string
}

// Hop returns every step of a hop. Nodes that are there already are left out.
func Hop(in Input) cluster.HopPlan {
	plan := cluster.HopPlan{Hop: in.Hop, Phases: []cluster.Phase{}}
	if !in.Hop.TouchesNodes() {
		return plan
	}
	p := newPlanner(in)
	nodes := slices.Concat(p.controlPlanes, p.workers)
	undrained, canary, alone, together := p.waves()

	plan.Phases = slices.DeleteFunc([]cluster.Phase{
		allAtOnce("stage", each(nodes, p.stage)),
		oneByOne("backup", once(p.backup())),
		oneByOne("repairs", p.repairs()),
		allAtOnce("judge", each(nodes, p.judge)),
		// kubeadm's health check starts a pod, which may fail under a kubelet that is ahead of the API server.
		oneByOne("kubelets ahead", each(p.ahead(), p.cordon)),
		oneByOne("control planes", each(p.controlPlanes, p.kubeadm, p.controlPlaneHealth)),
		oneByOne("workers that keep their kubelet", each(undrained, p.kubeadm, p.kubelet)),
		// A kubelet may not be newer than any API server, so none moves before here.
		oneByOne("control-plane kubelets", each(p.controlPlanes, p.kubelet)),
		oneByOne("canary", each(canary, p.kubeadm, p.kubelet)),
		oneByOne("storage and etcd workers", each(alone, p.kubeadm, p.kubelet)),
		window("workers", in.Options.MaxUnavailable.Of(len(in.Facts.Workers())), each(together, p.kubeadm, p.kubelet)),
		oneByOne("verify", once(p.verify())),
		allAtOnce("tidy", each(nodes, p.tidy)),
	}, func(phase cluster.Phase) bool { return len(phase.Tasks) == 0 })
	return plan
}

// kubelet replaces a node's kubelet while the node is drained.
func (p planner) kubelet(node *cluster.Node) []cluster.Step {
	if !p.movesKubelet(node) {
		return []cluster.Step{p.nodeHealth(node), p.uncordon(node)}
	}
	return []cluster.Step{p.drain(node), p.install(node), p.nodeHealth(node), p.uncordon(node), p.settle(node)}
}
