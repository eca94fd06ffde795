package plan

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

type RollbackInput struct {
	Facts   *cluster.Facts
	Hop     cluster.Hop // leads back
	Options cluster.Options
	// Saved is nil if the hop ended before its backup.
	Saved *cluster.Saved
	// Snapshot is the file from which every member is restored, and Label names the rollback.
	Snapshot, Label string
	// Stopping is set once the control plane is being stopped: it is too late then to back up the present state.
	Stopping bool
	// Renews is set where certificates in the backup have expired since.
	Renews bool
	// Repairs undo those of the hop, where etcd is not restored.
	Repairs []cluster.Repair
	// Sources says, by host, what it needs to take the packages of PackagesToRestore. A key may have expired since the upgrade.
	Sources map[string]cluster.Source
}

// PackagesToRestore returns the hosts that download packages in a rollback, each with their release.
func PackagesToRestore(in RollbackInput) map[*cluster.Host]cluster.Version {
	r := newRollbackPlanner(in)
	releases := map[*cluster.Host]cluster.Version{}
	for _, node := range cluster.Filter(r.nodes, r.goesBack) {
		if step := r.oldPrograms(cluster.Step{}, node); step.Install.Method != cluster.Binaries {
			releases[node.Host] = step.Version
		}
	}
	return releases
}

// Rollback is the order of a return to a backup.
func Rollback(in RollbackInput) cluster.HopPlan {
	r := newRollbackPlanner(in)
	drained, stopped := r.kubeletsToRestore()
	return cluster.HopPlan{Hop: in.Hop, Phases: withTasks(slices.Concat(
		[]cluster.Phase{
			allAtOnce("prepare", each(r.nodes, r.prepare)),
			// A kubelet may not be newer than any API server, so all go back first.
			oneByOne("kubelets", each(drained, r.drain, r.downgrade, r.kubeletHealth, r.uncordon)),
			oneByOne("backup", r.backUpPresent()),
		},
		outage(
			allAtOnce("kubelets that cannot be drained", each(stopped, r.downgrade)),
			allAtOnce("stop the control plane", each(r.quorum, r.restoring(cluster.StepRestoreStop, "stop the control plane and etcd"))),
			allAtOnce("restore", each(r.quorum, r.restoreData("put back data and files"))),
			allAtOnce("start the control plane", each(r.quorum, r.restoring(cluster.StepRestoreStart, "start the control plane and etcd"))),
			// No worker is waited for while the control plane is down, and none stays stopped for longer than it must.
			allAtOnce("workers", each(r.others, r.restoreData("put back the files"), r.restoring(cluster.StepRestoreStart, "restart the kubelet"))),
		),
		[]cluster.Phase{allAtOnce("control planes", each(r.controlPlanes, r.controlPlaneHealth))},
		r.ending(),
	))}
}

func outage(phases ...cluster.Phase) []cluster.Phase {
	for i := range phases {
		phases[i].Outage = true
	}
	return phases
}

// EndOfRollback is what is left once everything has been restored.
func EndOfRollback(in RollbackInput) cluster.HopPlan {
	r := newRollbackPlanner(in)
	return cluster.HopPlan{Hop: in.Hop, Phases: r.ending()}
}

func (r rollbackPlanner) ending() []cluster.Phase {
	return []cluster.Phase{
		allAtOnce("nodes", each(r.kubelets, r.kubeletHealth, r.uncordon)),
		oneByOne("verify", r.verifyReturn()),
		titled("clean up", allAtOnce("tidy", each(r.nodes, r.tidy))),
	}
}

// Undo is the order of a return from a hop that has changed nothing that needs a restore.
func Undo(in RollbackInput) cluster.HopPlan {
	r := newRollbackPlanner(in)
	where := func(test func(*cluster.Node) bool) []*cluster.Node {
		return slices.DeleteFunc(r.Facts.Machines(), func(node *cluster.Node) bool { return !test(node) })
	}
	recovery := func(node *cluster.Node) []cluster.Step {
		return append(Recovery(node.Host, in.Options), UndoUnbootedSwitch(node.Host)...)
	}
	return cluster.HopPlan{Hop: in.Hop, Phases: withTasks([]cluster.Phase{
		oneByOne("interrupted commands", each(r.Facts.Machines(), recovery)),
		Release(r.Facts.Hosts, true, false), // a worker that was away when an earlier rollback ended
		oneByOne("repairs", slices.Concat(r.unhide(), r.repairs())),
		allAtOnce("control planes", each(where(func(node *cluster.Node) bool { return node.ControlPlane() && WroteFiles(node.Host) }), r.controlPlaneHealth)),
		allAtOnce("nodes", each(where(func(node *cluster.Node) bool { return node.OurCordon || node.Tainted }), r.uncordon)),
		allAtOnce("tidy", each(where(hasReceipts), r.tidy)),
	})}
}

// hasReceipts is false for a node that only has downloads: there is nothing to undo.
func hasReceipts(node *cluster.Node) bool {
	_, begun := node.Host.JobVersions()
	return len(begun) > 0
}

// WroteFiles reports whether a repair or kubeadm has run on a host in an unfinished hop.
func WroteFiles(host *cluster.Host) bool {
	return host.HasJob(cluster.StepRepair, cluster.StepRenew, cluster.StepUpgradeApply, cluster.StepUpgradeNode)
}

// Release starts again what a rollback holds down. Once etcd's data has been touched, control planes and etcd stay held:
// they would start on a mixture of old and new data. With abandon, kubelets also get back the upgrade's files.
func Release(hosts []*cluster.Host, etcdTouched, abandon bool) cluster.Phase {
	var tasks []cluster.Task
	for _, host := range hosts {
		node := &cluster.Node{Name: cmp.Or(host.NodeName, host.Name), Host: host}
		i := slices.IndexFunc(host.Jobs, func(job cluster.Job) bool { return job.Kind == cluster.StepRestoreStop })
		if i < 0 && (abandon || len(host.KubeletArgs) == 0) {
			i = slices.IndexFunc(host.Jobs, func(job cluster.Job) bool { return job.Kind == cluster.StepRestoreKubelet })
		}
		if i < 0 || etcdTouched && (holdsQuorum(node) || host.HasJob(cluster.StepRestoreStop)) {
			continue
		}
		step := planner{version: host.Jobs[i].Version}.step(cluster.StepRestoreRelease, node, "start what the rollback has stopped")
		step.Etcd, step.Restore = host.Etcd, &cluster.Restore{Abandon: abandon, NoKubelet: host.NodeName == ""}
		if abandon {
			step.Title = "lift the rollback's holds, and give back the upgrade's files"
		}
		tasks = append(tasks, once(step)...)
	}
	return allAtOnce("release", tasks)
}

// rollbackPlanner knows which machines a rollback concerns.
type rollbackPlanner struct {
	planner
	back RollbackInput
	// nodes are all in the backup. quorum are those of them that run a control plane or etcd, and others the rest.
	nodes, quorum, others, kubelets []*cluster.Node
}

func newRollbackPlanner(in RollbackInput) rollbackPlanner {
	input := Input{Facts: in.Facts, Hop: in.Hop, Options: in.Options, Repairs: in.Repairs}
	r := rollbackPlanner{back: in, planner: planner{Input: input, version: in.Hop.Kubernetes}}
	for _, node := range r.Facts.Machines() {
		if in.Saved == nil || in.Saved.Node(node.Host) == nil {
			continue
		}
		saved := r.saved(node)
		r.nodes = append(r.nodes, node)
		if saved.HoldsQuorum() {
			r.quorum = append(r.quorum, node)
		} else {
			r.others = append(r.others, node)
		}
		if len(saved.Images) > 0 {
			r.controlPlanes = append(r.controlPlanes, node)
		}
		if !saved.Kubelet.IsZero() {
			r.kubelets = append(r.kubelets, node)
		}
	}
	return r
}

func (r rollbackPlanner) saved(node *cluster.Node) *cluster.SavedNode {
	return r.back.Saved.Node(node.Host)
}

// goesBack is true for a kubelet that the hop has replaced, begun to replace or taken off Docker, until the old one is installed again.
func (r rollbackPlanner) goesBack(node *cluster.Node) bool {
	old := r.saved(node).Kubelet
	if old.IsZero() || node.Host.Job(old, cluster.StepRestoreKubelet) == cluster.JobSucceeded {
		return false
	}
	return node.Host.Kubelet.Version != old || r.saved(node).LeftDocker(node.Host) || node.Host.HasJob(cluster.StepKubelet, cluster.StepRestoreKubelet)
}

// kubeletsToRestore returns the workers before the control planes, whose restarts take the API away.
func (r rollbackPlanner) kubeletsToRestore() (drained, stopped []*cluster.Node) {
	for _, node := range slices.Concat(r.others, r.quorum) {
		switch {
		case r.drains(node) && (r.goesBack(node) || node.OurCordon):
			drained = append(drained, node)
		case r.goesBack(node):
			stopped = append(stopped, node)
		}
	}
	slices.SortStableFunc(drained, func(a, b *cluster.Node) int { return min(r.rank(a), 1) - min(r.rank(b), 1) })
	return drained, stopped
}

func (r rollbackPlanner) drains(node *cluster.Node) bool {
	return node.Ready && len(node.Host.KubeletArgs) > 0 && !r.Options.Accepts(cluster.FindingNoDrain, node.Name)
}

// step is never held back for the other control planes: they may be what is broken, and are all stopped soon.
func (r rollbackPlanner) step(kind cluster.StepKind, node *cluster.Node, title string) cluster.Step {
	step := r.planner.step(kind, node, title)
	step.Quorum = false
	return step
}

func (r rollbackPlanner) restoreStep(kind cluster.StepKind, node *cluster.Node, title string) cluster.Step {
	step, saved := r.step(kind, node, title), r.saved(node)
	step.Restore = &cluster.Restore{
		Archive: filepath.Join(r.back.Saved.Dir, saved.Archive.Name), Label: r.back.Label, Managed: saved.Managed, NoKubelet: saved.Kubelet.IsZero(),
		ToDocker: saved.LeftDocker(node.Host),
	}
	// Members that two rollbacks have restored would form two clusters, so no other rollback's receipt counts.
	if kind != cluster.StepRestoreKubelet {
		step.Name = r.back.Label
	}
	if r.back.Snapshot != "" {
		step.Restore.Images, step.Restore.AddonImages = saved.Images, saved.AddonImages
		step.Etcd = saved.Etcd
		if saved.Etcd != nil {
			step.Restore.Snapshot, step.Restore.Peers = r.back.Snapshot, r.back.Saved.Peers()
		}
	}
	return step
}

func (r rollbackPlanner) restoring(kind cluster.StepKind, title string) func(*cluster.Node) []cluster.Step {
	return func(node *cluster.Node) []cluster.Step {
		return []cluster.Step{r.restoreStep(kind, node, title)}
	}
}

// oldPrograms points a step at the kubelet that the node had, from where it had it.
func (r rollbackPlanner) oldPrograms(step cluster.Step, node *cluster.Node) cluster.Step {
	saved := r.saved(node)
	step.Version, step.Install, step.Exact = saved.Kubelet, saved.Install, true
	step.Install.SourceFile = cmp.Or(node.Host.Install.SourceFile, saved.Install.SourceFile)
	step.Source.Mirror = r.Options.Mirrors.Packages
	if !saved.OnPackages() || r.Options.Bundle != "" || slices.Contains(r.Options.Fix, cluster.FindingUnavailable) {
		return r.asBinaries(step, node.Host, saved.Install.Arch)
	}
	return step
}

func (r rollbackPlanner) prepare(node *cluster.Node) []cluster.Step {
	steps := UndoUnbootedSwitch(node.Host) // first, as the backup's files are fitted to the runtime's cgroup driver
	if r.back.Snapshot != "" && r.goesBack(node) {
		stage := r.oldPrograms(r.step(cluster.StepStage, node, "download the old programs"), node)
		stage.Estimate = oldProgramsTime
		stage.SkipImages = []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd", "coredns", "kube-proxy", "pause"}
		if deliver := stage; stage.Bundle != "" {
			deliver.Kind, deliver.Title = cluster.StepDeliver, "deliver the old programs from the bundle"
			steps = append(steps, deliver)
		}
		if source := r.back.Sources[node.Host.Name]; source.Key != "" && stage.Install.Method != cluster.Binaries {
			trust := r.oldPrograms(r.step(cluster.StepRepositoryKey, node, "trust the repository's key "+source.Fingerprint), node)
			trust.Source = source
			steps = append(steps, trust)
		}
		steps = append(steps, stage)
	}
	if slices.Contains(node.Host.Jobs, cluster.Job{Version: r.version, Kind: cluster.StepRestorePrepare, Name: r.back.Label, State: cluster.JobSucceeded}) {
		return steps
	}
	deliver := r.restoreStep(cluster.StepDeliver, node, "deliver the backup")
	deliver.Estimate = deliverBackupTime
	return append(steps, deliver, r.restoreStep(cluster.StepRestorePrepare, node, "unpack the backup and fetch the old images"))
}

func (r rollbackPlanner) backUpPresent() []cluster.Task {
	if r.back.Stopping {
		return nil
	}
	return once(r.step(cluster.StepBackup, nil, "back up the present state"))
}

func (r rollbackPlanner) drain(node *cluster.Node) []cluster.Step {
	if !r.goesBack(node) {
		return nil
	}
	step := r.step(cluster.StepDrain, node, "cordon and drain")
	step.Estimate = drainBackTime
	step.Version = r.saved(node).Kubelet
	return []cluster.Step{step}
}

func (r rollbackPlanner) downgrade(node *cluster.Node) []cluster.Step {
	if !r.goesBack(node) {
		return nil
	}
	step := r.oldPrograms(r.restoreStep(cluster.StepRestoreKubelet, node, "install and restart the old kubelet"), node)
	step.Restore.Hold = !r.drains(node)
	if step.Restore.Hold {
		step.Title = "stop the kubelet and install the old one"
	}
	return []cluster.Step{step}
}

func (r rollbackPlanner) kubeletHealth(node *cluster.Node) []cluster.Step {
	step := r.step(cluster.StepKubeletHealth, node, "wait for the old kubelet")
	step.Version = r.saved(node).Kubelet
	return []cluster.Step{step}
}

func (r rollbackPlanner) unhide() []cluster.Task {
	if len(r.Facts.Hidden) == 0 {
		return nil
	}
	step := r.step(cluster.StepRestoreConfigMaps, nil, "put back the ConfigMap "+cluster.List(r.Facts.Hidden))
	step.ConfigMaps = r.Facts.Hidden
	return once(step)
}

func (r rollbackPlanner) verifyReturn() []cluster.Task {
	step := r.step(cluster.StepVerify, nil, "verify every component")
	step.Exact, step.Estimate = true, verifyReturnTime
	for _, node := range r.Facts.Nodes {
		if node.Host != nil && (r.saved(node) == nil || r.saved(node).Kubelet != r.version) {
			step.Behind = append(step.Behind, node.Name)
		}
	}
	return once(step)
}
