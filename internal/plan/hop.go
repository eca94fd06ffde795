// Package plan turns facts and a hop into steps. It does no I/O.
//
// Start here: Hop is the order of an upgrade, and Rollback in rollback.go that of a rollback. pass.go
// makes a pass of maintenance from the first. What each node needs has been decided by package work.
// steps.go makes the single steps, and waves.go, limits.go and overlap.go say which run together.
package plan

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

type Input struct {
	Facts *cluster.Facts
	Hop   cluster.Hop
	// Route holds every hop that is left, this one too. The facts are from before the first.
	Route []cluster.Hop
	// Onward says that the upgrade goes on to the next minor after the route.
	Onward  bool
	Options cluster.Options
	Repairs []cluster.Repair
	// KubeadmIgnores are kubeadm's own checks that the operator has accepted as findings.
	KubeadmIgnores []string
	// Begun are the moves of add-ons that an earlier attempt at the hop has begun, and may not have proven.
	Begun []cluster.AddonMove
}

// Hop returns every step of a hop. Nodes that are there already are left out, and so is a phase with nothing to do.
func Hop(in Input) cluster.HopPlan {
	p := newPlanner(in)
	nodes := slices.Concat(p.controlPlanes, p.workers)
	w := p.waves()
	renewServers, renewWorkers := p.renewals()

	phases := []cluster.Phase{
		oneByOne("baseline", p.baseline()),
		oneByOne("hooks before the hop", p.hopHooks(cluster.BeforeHop)),
		titled("download", allAtOnce("stage", each(nodes, p.stage))),
		titled("download etcd", allAtOnce("stage etcd", each(p.etcdHosts, p.stageEtcd))),
		titled("copy Docker's images", allAtOnce("stage containerd", each(nodes, p.stageContainerd))),
		titled("download the container runtime", allAtOnce("stage runtime", each(nodes, p.stageRuntime))),
		// These moves precede the hop's backup, so that a rollback of the hop downgrades no add-on.
		oneByOne("backup before the add-ons", p.backupBeforeAddons()),
		oneByOne("add-ons before the hop", p.scheduled(cluster.BeforeControlPlane)),
		// It may run beside the downloads or the trials, and ends before any change.
		oneByOne("backup", p.backup()),
		oneByOne("repairs", p.repairs()),
		renewServers,
		renewWorkers,
		titled("try the new programs", allAtOnce("judge", each(nodes, p.tryPrograms))),
		p.moveEtcd(),
		oneByOne("add-ons before the control plane", p.addons(cluster.BeforeControlPlane)),
		// kubeadm's health check starts a pod, which may fail under a kubelet that is ahead of the API server.
		titled("cordon newer kubelets", oneByOne("kubelets ahead", each(p.newerKubelets(), p.cordon))),
		oneByOne("control planes", each(p.controlPlanes, p.kubeadm, p.controlPlaneHealth)),
		oneByOne("repairs of Helm releases", p.repairReleases()),
		oneByOne("add-ons after the control plane", slices.Concat(p.scheduled(cluster.AfterControlPlane), p.addons(cluster.AfterControlPlane))),
		// One old kubelet proves that it still starts with what the new kubeadm writes, before the others get that too.
		oneByOne("canary that keeps its kubelet", each(w.restarted, p.kubeadm, p.restart)),
		oneByOne("soak after the restart", p.soakAfter(cluster.SoakRestart, w.restarted, w.undrained)),
		allAtOnce("workers that keep their kubelet", each(w.undrained, p.kubeadm, p.drainedWork)),
		// A kubelet may not be newer than any API server, so none moves before here.
		oneByOne(phaseControlPlaneKubelets, each(p.controlPlanes, p.drainedWork)),
		// Where there is room, the workers do not wait for those.
		titled("taint pending workers", allAtOnce("steer", each(w.tainted, p.taint))),
		allAtOnce(phaseCanary, each(w.canary, p.kubeadm, p.drainedWork)),
		oneByOne(phaseCanarySoak, p.soakAfterCanary(w)),
		oneByOne("storage and etcd workers", each(w.alone, p.kubeadm, p.drainedWork)),
		p.withinLimits(window("workers", in.Options.MaxUnavailable.Of(len(in.Facts.Workers())), each(w.together, p.kubeadm, p.drainedWork))),
		oneByOne("add-ons", p.addons(cluster.AfterWorkers)),
		oneByOne("verify", p.verify()),
		titled("check the network", oneByOne("network", p.checkNetwork(""))),
		oneByOne("hooks after the hop", p.hopHooks(cluster.AfterHop)),
		oneByOne("soak", p.soakAfterHop()),
		oneByOne("record", p.record()),
		titled("clean up", allAtOnce(phaseTidy, each(p.touched(), p.tidy))),
	}
	if in.Hop.IsPass() {
		return cluster.HopPlan{Hop: in.Hop, Phases: withTasks(p.asPass(phases)), LeftOut: p.leftOutOfPass()}
	}
	leftOut, deferred := p.behind()
	plan := cluster.HopPlan{Hop: in.Hop, Phases: p.overlap(withTasks(phases)), Ahead: p.stageNextHop(), LeftOut: leftOut}
	plan.DeferredControlPlanes = p.controlPlanesAmong(deferred)
	plan.Deferred = len(deferred) - plan.DeferredControlPlanes
	return plan
}

// drainedWork does all that a node needs while it is empty.
func (p planner) drainedWork(node *cluster.Node) []cluster.Step {
	if !p.workOn(node).Drains() {
		return slices.Concat(p.nodeHealth(node), p.uncordon(node))
	}
	return slices.Concat(
		p.gatesBeforeDrain(node),
		p.hooks(cluster.BeforeDrain, node),
		p.drain(node),
		p.hooks(cluster.BeforeChange, node),
		p.leaveDocker(node),
		p.replaceRuntime(node),
		p.switchCgroups(node),
		p.replaceKubelet(node),
		p.hooks(cluster.Drained, node),
		p.reboot(node),
		p.nodeHealth(node),
		p.nodeDone(node),
		p.uncordon(node),
		p.settle(node),
		p.hooks(cluster.AfterNode, node),
		p.gateAfterNode(node),
	)
}
