package plan

import (
	"cmp"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/internal/script"
)

// etcdPath returns the versions through which kubehop takes etcd in this hop, after the hops before it. For a stacked one
// that is a patch at most, as kubeadm does the rest.
func (p planner) etcdPath() []cluster.Version {
	i := slices.IndexFunc(p.Route, func(hop cluster.Hop) bool { return hop.Release == p.Hop.Release })
	if i < 0 || p.Hop.IsPass() {
		return nil
	}
	if patch := route.StackedMoves(p.Facts, p.Route, p.Options)[i].Patch; !patch.IsZero() {
		return []cluster.Version{patch}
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
	nodes = slices.DeleteFunc(p.Facts.Machines(), func(node *cluster.Node) bool {
		return p.config.ExternalEtcd && node.Host.Etcd == nil || turn[node.Host.Name] == 0
	})
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int { return turn[a.Host.Name] - turn[b.Host.Name] })
	return nodes
}

func (p planner) etcdStep(kind cluster.StepKind, node *cluster.Node, version cluster.Version, title string) cluster.Step {
	step := p.step(kind, node, title+" etcd "+version.String())
	step.Estimate = min(step.Estimate, externalEtcdTime)
	service := *node.Host.Etcd
	service.Version = version
	step.Name, step.Etcd = version.String(), &service
	step.SkipsTrial = p.Options.Accepts(cluster.FindingRejected, node.Name)
	step.Install.Arch = node.Host.Install.Arch
	step.Bundle = p.Options.Bundle
	if step.Bundle == "" {
		step.BinarySource = cmp.Or(p.Options.Mirrors.Etcd, script.PublicEtcd)
	}
	return step
}

// forStackedEtcd gives a step the version and the image of a stacked member's patch.
func (p planner) forStackedEtcd(step cluster.Step, version cluster.Version) cluster.Step {
	step.Name, step.Etcd = version.String(), &cluster.EtcdService{Version: version}
	step.EtcdImage = route.EtcdImage(p.config, p.imageRepository(), version)
	return step
}

func (p planner) stageEtcd(node *cluster.Node) (steps []cluster.Step) {
	for _, version := range p.etcdPath() {
		if !p.config.ExternalEtcd {
			step := p.forStackedEtcd(p.staging(node), version)
			step.Kind, step.Title, step.Estimate = cluster.StepStageEtcd, "download etcd "+version.String(), usualTime(cluster.StepStageEtcd, true)
			return []cluster.Step{step}
		}
		if p.Options.Bundle != "" {
			steps = append(steps, p.etcdStep(cluster.StepDeliver, node, version, "deliver"))
		}
		steps = append(steps, p.etcdStep(cluster.StepStageEtcd, node, version, "download"))
	}
	return steps
}

// moveEtcd brings every member to one version before any goes on to the next.
func (p planner) moveEtcd() cluster.Phase {
	var tasks []cluster.Task
	for _, version := range p.etcdPath() {
		for _, node := range p.etcdHosts {
			if p.config.ExternalEtcd {
				tasks = append(tasks, once(p.etcdStep(cluster.StepEtcd, node, version, "install and restart"))...)
			} else {
				tasks = append(tasks, once(p.forStackedEtcd(p.step(cluster.StepEtcd, node, "restart etcd as "+version.String()), version))...)
			}
		}
	}
	if p.config.ExternalEtcd {
		return oneByOne("external etcd", tasks)
	}
	return oneByOne("stacked etcd", tasks)
}
