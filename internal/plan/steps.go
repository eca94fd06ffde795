package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (p planner) step(kind cluster.StepKind, node *cluster.Node, title string) cluster.Step {
	step := cluster.Step{Kind: kind, Version: p.version, Title: title}
	step.KeepsKubelet = p.Hop.IsPass()
	if node != nil {
		step.Node, step.Host = node.Name, node.Host.Name
		step.ControlPlane, step.Quorum = node.ControlPlane(), holdsQuorum(node)
		step.OtherAPIServers = step.ControlPlane && p.Facts != nil && len(p.Facts.ControlPlanes()) > 1
	}
	step.Estimate = usualTime(kind, step.Quorum)
	return step
}

// backup is left out of a hop that changes nothing by kubehop's own hand.
func (p planner) backup() []cluster.Task {
	applies := slices.ContainsFunc(p.Options.Addons, func(addon cluster.AddonSource) bool { return addon.Holds(p.Hop) })
	if !p.Hop.TouchesNodes() && len(p.etcdHosts) == 0 && !applies && len(p.moves)+len(p.Begun) == 0 {
		return nil
	}
	return once(p.step(cluster.StepBackup, nil, "back up etcd and each node's configuration"))
}

func (p planner) repairs() (tasks []cluster.Task) {
	for _, repair := range p.Repairs {
		if repair.Kind == cluster.RenewCertificates {
			continue // it has steps of its own
		}
		step := p.step(cluster.StepRepair, p.reached(repair.Node), repair.Summary)
		step.Repair = &repair
		tasks = append(tasks, once(step)...)
	}
	return tasks
}

func (p planner) cordon(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.step(cluster.StepCordon, node, "cordon until the control plane has caught up")}
}

func (p planner) controlPlaneHealth(node *cluster.Node) []cluster.Step {
	if p.Hop.IsPass() {
		return nil // no kubeadm has run, and the node's own turn ends with this wait
	}
	return []cluster.Step{p.step(cluster.StepControlPlaneHealth, node, "wait for a healthy control plane")}
}

func (p planner) taint(node *cluster.Node) []cluster.Step {
	others := "upgraded"
	if p.Hop.IsPass() {
		others = "finished"
	}
	return []cluster.Step{p.step(cluster.StepTaint, node, "taint it, so that evicted pods prefer "+others+" nodes")}
}

func (p planner) drain(node *cluster.Node) []cluster.Step {
	step := p.step(cluster.StepDrain, node, "cordon and drain")
	step.Estimate += stopTime(p.movable[node.Name])
	return []cluster.Step{step}
}

func (p planner) replaceKubelet(node *cluster.Node) []cluster.Step {
	if !p.workOn(node).Kubelet {
		return nil
	}
	return slices.Concat(p.moveSource(node), p.install(node))
}

func (p planner) install(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.fetching(cluster.StepKubelet, node, "install and restart the kubelet")}
}

func (p planner) restart(node *cluster.Node) []cluster.Step {
	return slices.Concat([]cluster.Step{p.step(cluster.StepRestartKubelet, node, "restart the old kubelet")}, p.drainedWork(node))
}

func (p planner) reboot(node *cluster.Node) []cluster.Step {
	if !p.workOn(node).Reboot || p.bootsOnce(node) {
		return nil
	}
	return []cluster.Step{p.step(cluster.StepReboot, node, "reboot")}
}

func (p planner) nodeHealth(node *cluster.Node) []cluster.Step {
	step := p.step(cluster.StepNodeHealth, node, "wait for a healthy node")
	step.KeepsKubelet, step.AfterDrain = !p.workOn(node).Kubelet, p.workOn(node).Drains()
	return []cluster.Step{step}
}

func (p planner) uncordon(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.step(cluster.StepUncordon, node, "uncordon")}
}

func (p planner) settle(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.step(cluster.StepSettle, node, "wait for the evicted workloads")}
}

func (p planner) verify() []cluster.Task {
	if !p.Hop.TouchesNodes() {
		return nil
	}
	step := p.step(cluster.StepVerify, nil, "verify every component")
	if p.Hop.IsPass() {
		step.Behind = p.leftOutOfPass()
		return once(step)
	}
	step.CoreDNS, step.Behind = p.coreDNS(), slices.Concat(p.behind())
	return once(step)
}

func (p planner) tidy(node *cluster.Node) []cluster.Step {
	step := p.step(cluster.StepTidy, node, "remove temporary files")
	step.Keep = node.Host.DownloadsAfter(p.version)
	return []cluster.Step{step}
}
