package plan

import (
	"slices"
	"time"

	"k8s.io/utils/ptr"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The estimates are rounded from the lab, with room for real downloads and real pods.

func (p planner) step(kind cluster.StepKind, node *cluster.Node, title string, seconds int) cluster.Step {
	step := cluster.Step{Kind: kind, Version: p.version, Title: title, Estimate: time.Duration(seconds) * time.Second}
	step.KeepsKubelet = p.Hop.IsPass()
	if node != nil {
		step.Node, step.Host = node.Name, node.Host.Name
		step.ControlPlane, step.Quorum = node.ControlPlane(), holdsQuorum(node)
		step.OtherAPIServers = step.ControlPlane && p.Facts != nil && len(p.Facts.ControlPlanes()) > 1
	}
	return step
}

// backup is left out of a hop that changes nothing by kubehop's own hand.
func (p planner) backup() []cluster.Task {
	applies := slices.ContainsFunc(p.Options.Addons, func(addon cluster.AddonSource) bool { return addon.Holds(p.Hop) })
	if !p.Hop.TouchesNodes() && len(p.etcdHosts) == 0 && !applies && len(p.moves)+len(p.Begun) == 0 {
		return nil
	}
	return once(p.step(cluster.StepBackup, nil, "back up etcd and each node's configuration", 15))
}

func (p planner) repairs() (tasks []cluster.Task) {
	for _, repair := range p.Repairs {
		if repair.Kind == cluster.RenewCertificates {
			continue // it has steps of its own
		}
		step := p.step(cluster.StepRepair, p.reached(repair.Node), repair.Summary, 3)
		step.Repair = &repair
		tasks = append(tasks, once(step)...)
	}
	return tasks
}

func (p planner) cordon(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.step(cluster.StepCordon, node, "cordon until the control plane has caught up", 1)}
}

func (p planner) controlPlaneHealth(node *cluster.Node) []cluster.Step {
	if p.Hop.IsPass() {
		return nil // no kubeadm has run, and the node's own turn ends with this wait
	}
	return []cluster.Step{p.step(cluster.StepControlPlaneHealth, node, "wait for a healthy control plane", 20)}
}

func (p planner) taint(node *cluster.Node) []cluster.Step {
	others := "upgraded"
	if p.Hop.IsPass() {
		others = "finished"
	}
	return []cluster.Step{p.step(cluster.StepTaint, node, "taint it, so that evicted pods prefer "+others+" nodes", 0)}
}

// drain takes as long as the slowest pod may take to stop.
func (p planner) drain(node *cluster.Node) []cluster.Step {
	const longestGuess = 600
	grace := int64(0)
	for _, pod := range p.movable[node.Name] {
		grace = max(grace, ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 30))
	}
	return []cluster.Step{p.step(cluster.StepDrain, node, "cordon and drain", int(5+min(grace, longestGuess)))}
}

func (p planner) replaceKubelet(node *cluster.Node) []cluster.Step {
	if !p.workOn(node).Kubelet {
		return nil
	}
	return slices.Concat(p.moveSource(node), p.install(node))
}

func (p planner) install(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.fetching(cluster.StepKubelet, node, "install and restart the kubelet", 25)}
}

func (p planner) restart(node *cluster.Node) []cluster.Step {
	return slices.Concat([]cluster.Step{p.step(cluster.StepRestartKubelet, node, "restart the old kubelet", 8)}, p.drainedWork(node))
}

func (p planner) reboot(node *cluster.Node) []cluster.Step {
	if !p.workOn(node).Reboot || p.bootsOnce(node) {
		return nil
	}
	return []cluster.Step{p.step(cluster.StepReboot, node, "reboot", 180)}
}

func (p planner) nodeHealth(node *cluster.Node) []cluster.Step {
	step := p.step(cluster.StepNodeHealth, node, "wait for a healthy node", 15)
	step.KeepsKubelet, step.AfterDrain = !p.workOn(node).Kubelet, p.workOn(node).Drains()
	if !step.AfterDrain {
		step.Estimate = 4 * time.Second
	}
	return []cluster.Step{step}
}

func (p planner) uncordon(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.step(cluster.StepUncordon, node, "uncordon", 1)}
}

func (p planner) settle(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.step(cluster.StepSettle, node, "wait for the evicted workloads", 5)}
}

func (p planner) verify() []cluster.Task {
	if !p.Hop.TouchesNodes() {
		return nil
	}
	step := p.step(cluster.StepVerify, nil, "verify every component", 5)
	if p.Hop.IsPass() {
		step.Behind = p.leftOutOfPass()
		return once(step)
	}
	step.CoreDNS, step.Behind = p.coreDNS(), slices.Concat(p.behind())
	return once(step)
}

func (p planner) tidy(node *cluster.Node) []cluster.Step {
	step := p.step(cluster.StepTidy, node, "remove temporary files", 1)
	step.Keep = node.Host.DownloadsAfter(p.version)
	return []cluster.Step{step}
}
