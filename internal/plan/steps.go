package plan

import (
	"cmp"
	"path"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/install"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// The estimates are rounded from the lab, with room for real downloads and real pods.

func (p planner) step(kind cluster.StepKind, node *cluster.Node, title string, seconds time.Duration) cluster.Step {
	step := cluster.Step{Kind: kind, Version: p.version, Title: title, Estimate: seconds * time.Second}
	if node != nil {
		step.Node, step.Host = node.Name, node.Host.Name
		step.ControlPlane, step.Quorum = node.ControlPlane(), holdsQuorum(node)
	}
	return step
}

// fetching returns a step whose script may have to download the release.
func (p planner) fetching(kind cluster.StepKind, node *cluster.Node, title string, seconds time.Duration) cluster.Step {
	step := p.step(kind, node, title, seconds)
	step.Install = node.Host.Install
	if step.Install.TakesBinaries(p.version) {
		step.Install = cluster.Install{Method: cluster.Binaries, Arch: step.Install.Arch, Dir: path.Dir(node.Host.Kubelet.Path)}
		step.BinarySource = cmp.Or(p.Options.Mirrors.Binaries, install.PublicBinaries)
	}
	return step
}

func (p planner) stage(node *cluster.Node) []cluster.Step {
	step := p.fetching(cluster.StepStage, node, "download programs and images", 40)
	step.ImageRepository = kubeadmconfig.Repository(p.config.ImageRepository, p.Options.Mirrors, p.version)
	skip := func(when bool, images ...string) {
		if when {
			step.SkipImages = append(step.SkipImages, images...)
		}
	}
	skip(!node.ControlPlane(), "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	skip(!node.ControlPlane() || p.config.ExternalEtcd || p.config.OwnEtcdImage, "etcd")
	skip(p.skipsCoreDNS() || p.config.OwnDNSImage, "coredns")
	skip(p.Facts.KubeProxy == nil, "kube-proxy")
	return []cluster.Step{step}
}

func (p planner) backup() cluster.Step {
	return p.step(cluster.StepBackup, nil, "back up etcd and each node's configuration", 15)
}

func (p planner) repairs() (tasks []cluster.Task) {
	for _, repair := range p.Repairs {
		var node *cluster.Node
		if i := slices.IndexFunc(p.Facts.Nodes, func(n *cluster.Node) bool { return n.Name == repair.Node && n.Host != nil }); i >= 0 {
			node = p.Facts.Nodes[i]
		}
		step := p.step(cluster.StepRepair, node, repair.Summary, 3)
		step.Repair = &repair
		tasks = append(tasks, once(step)...)
	}
	return tasks
}

func (p planner) judge(node *cluster.Node) []cluster.Step {
	if p.Options.Accepts(cluster.FindingRejected, node.Name) {
		return nil
	}
	step := p.fetching(cluster.StepJudge, node, "let the new programs judge the present flags", 5)
	step.Lead = node == p.lead
	return []cluster.Step{step}
}

func (p planner) cordon(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.step(cluster.StepCordon, node, "cordon until the control plane has caught up", 1)}
}

func (p planner) controlPlaneHealth(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.step(cluster.StepControlPlaneHealth, node, "wait for a healthy control plane", 20)}
}

func (p planner) drain(node *cluster.Node) cluster.Step {
	return p.step(cluster.StepDrain, node, "cordon and drain", 30)
}

func (p planner) install(node *cluster.Node) cluster.Step {
	return p.fetching(cluster.StepKubelet, node, "install and restart the kubelet", 10)
}

func (p planner) nodeHealth(node *cluster.Node) cluster.Step {
	return p.step(cluster.StepNodeHealth, node, "wait for a healthy node", 20)
}

func (p planner) uncordon(node *cluster.Node) cluster.Step {
	return p.step(cluster.StepUncordon, node, "uncordon", 1)
}

func (p planner) settle(node *cluster.Node) cluster.Step {
	return p.step(cluster.StepSettle, node, "wait for the evicted workloads", 5)
}

func (p planner) verify() cluster.Step {
	step := p.step(cluster.StepVerify, nil, "verify every component", 5)
	step.CoreDNS = p.coreDNS()
	return step
}

func (p planner) tidy(node *cluster.Node) []cluster.Step {
	return []cluster.Step{p.step(cluster.StepTidy, node, "remove temporary files", 1)}
}

// Recovery returns the steps that finish or mend what an earlier run left on a host. They need no API.
func Recovery(host *cluster.Host, options cluster.Options) (steps []cluster.Step) {
	node := &cluster.Node{Name: host.NodeName, Host: host}
	at := func(version cluster.Version) planner {
		return planner{Input: Input{Options: options}, version: version}
	}
	broken := host.Torn
	for _, job := range host.Jobs {
		switch {
		case job.Kind.RunsKubeadm() && job.State == cluster.JobInterrupted:
			broken = job.Version
		case job.Kind == cluster.StepKubelet && job.State != cluster.JobSucceeded && !host.KubeletWorks():
			// With a working kubelet the install can wait for its turn, and for a drain.
			steps = append(steps, at(job.Version).install(node))
		}
	}
	if !broken.IsZero() {
		steps = slices.Insert(steps, 0, Mend(at(broken).step(cluster.StepMend, node, "", 0)))
	}
	return steps
}

// Mend returns the step that puts back what an interrupted kubeadm left broken on the same node.
func Mend(step cluster.Step) cluster.Step {
	return cluster.Step{
		Kind: cluster.StepMend, Node: step.Node, Host: step.Host, Version: step.Version, ControlPlane: step.ControlPlane,
		Title: "restore what the interrupted kubeadm left broken", Estimate: 5 * time.Second,
	}
}
