package plan

import (
	"cmp"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/internal/script"
)

// etcdPath returns the versions through which an external etcd goes in this hop, after the hops before it.
func (p planner) etcdPath() []cluster.Version {
	i := slices.IndexFunc(p.Route, func(hop cluster.Hop) bool { return hop.Release == p.Hop.Release })
	if i < 0 {
		return nil
	}
	return route.EtcdPaths(p.Facts, p.Route, p.Options.UpgradeEtcd)[i]
}

// laggingEtcdHosts returns the hosts whose members move. One that is down goes first, as the others must wait for it,
// and the leader last, so that there is only one election.
func (p planner) laggingEtcdHosts() (nodes []*cluster.Node) {
	if len(p.etcdPath()) == 0 {
		return nil
	}
	turn := map[string]int{}
	for _, member := range p.Facts.Etcd.Members {
		switch {
		case member.Fault != "":
			turn[member.Host] = 1
		case member.Leader:
			turn[member.Host] = 3
		default:
			turn[member.Host] = 2
		}
	}
	nodes = slices.DeleteFunc(p.Facts.Machines(), func(node *cluster.Node) bool { return node.Host.Etcd == nil || turn[node.Host.Name] == 0 })
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int { return turn[a.Host.Name] - turn[b.Host.Name] })
	return nodes
}

func (p planner) etcdStep(kind cluster.StepKind, node *cluster.Node, version cluster.Version, title string) cluster.Step {
	step := p.step(kind, node, title+" etcd "+version.String(), 20)
	service := *node.Host.Etcd
	service.Version = version
	step.Name, step.Etcd = version.String(), &service
	step.Install.Arch = node.Host.Install.Arch
	step.Bundle = p.Options.Bundle
	if step.Bundle == "" {
		step.BinarySource = cmp.Or(p.Options.Mirrors.Etcd, script.PublicEtcd)
	}
	return step
}

func (p planner) stageEtcd(node *cluster.Node) (steps []cluster.Step) {
	for _, version := range p.etcdPath() {
		if p.Options.Bundle != "" {
			steps = append(steps, p.etcdStep(cluster.StepDeliver, node, version, "deliver"))
		}
		steps = append(steps, p.etcdStep(cluster.StepStageEtcd, node, version, "download"))
	}
	return steps
}

// externalEtcd brings every member to one version before any goes on to the next.
func (p planner) externalEtcd() (tasks []cluster.Task) {
	for _, version := range p.etcdPath() {
		for _, node := range p.etcdHosts {
			tasks = append(tasks, once(p.etcdStep(cluster.StepEtcd, node, version, "install and restart"))...)
		}
	}
	return tasks
}
