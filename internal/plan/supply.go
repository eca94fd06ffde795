package plan

import (
	"cmp"
	"path"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/script"
	"github.com/kubehop/kubehop/internal/work"
)

// fetching returns a step whose script may have to download the release.
func (p planner) fetching(kind cluster.StepKind, node *cluster.Node, title string) cluster.Step {
	step := p.step(kind, node, title)
	host := node.Host
	if !host.TakesBinaries(p.version, p.Options) {
		step.Install = host.Install
		if host.Survey != nil {
			step.Source = host.Survey.Source
		}
		return step
	}
	return p.asBinaries(step, host, host.Install.Arch)
}

// asBinaries points a step at plain binaries beside the host's kubelet, from the bundle or else the binary source.
func (p planner) asBinaries(step cluster.Step, host *cluster.Host, arch string) cluster.Step {
	step.Install = cluster.Install{Method: cluster.Binaries, Arch: arch, Dir: path.Dir(host.Kubelet.Path)}
	step.Bundle = p.Options.Bundle
	if step.Bundle == "" {
		step.BinarySource = cmp.Or(p.Options.Mirrors.Binaries, script.PublicBinaries)
	}
	return step
}

func (p planner) imageRepository() string {
	return kubeadmconfig.Repository(p.config.ImageRepository, p.Options.Mirrors, p.version)
}

// staging returns the step that fetches the release, and the images that the node needs of it.
func (p planner) staging(node *cluster.Node) cluster.Step {
	step := p.fetching(cluster.StepStage, node, "download programs and images")
	step.ImageRepository = p.imageRepository()
	skip := func(when bool, images ...string) {
		if when {
			step.SkipImages = append(step.SkipImages, images...)
		}
	}
	skip(!node.ControlPlane(), "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	skip(!node.ControlPlane() || p.config.ExternalEtcd || p.config.OwnEtcdImage, "etcd")
	// On a control plane kubeadm pulls even the add-ons that the cluster does without, and offline it could wait long for them.
	skipsUnusedAddons := !node.ControlPlane() || step.Bundle == ""
	skip(p.skipsCoreDNS() && skipsUnusedAddons || p.config.OwnDNSImage, "coredns")
	skip(p.Facts.KubeProxy == nil && skipsUnusedAddons, "kube-proxy")
	return step
}

func (p planner) stage(node *cluster.Node) []cluster.Step {
	if p.Hop.IsPass() {
		return nil
	}
	step := p.staging(node)
	if node.Host.HasDownloaded(p.version) {
		step.Downloaded, step.Title, step.Estimate = true, "verify the downloaded programs and images", downloadedTime
	} else if p.stagedAlready(node) {
		step.Estimate = stagedAlreadyTime
	}
	first := step
	switch {
	case step.Bundle != "":
		first.Kind, first.Title = cluster.StepDeliver, "deliver programs and images from the bundle"
		step.Title, first.Estimate = "import the images", usualTime(first.Kind, first.Quorum)
		if p.Options.UpgradeAddons || len(p.Options.Addons) > 0 {
			return []cluster.Step{first, step, p.step(cluster.StepImportImages, node, "import the images of add-ons")}
		}
	case step.Source.Key != "" && p.firstWithPackages(node, cluster.Hop.TouchesNodes):
		first.Kind, first.Title = cluster.StepRepositoryKey, "trust the repository's key "+step.Source.Fingerprint
		first.Estimate = usualTime(first.Kind, first.Quorum)
	default:
		return []cluster.Step{step}
	}
	return []cluster.Step{first, step}
}

// moveSource replaces a repository that has closed. Like any change to the node's own source, it comes with the kubelet.
func (p planner) moveSource(node *cluster.Node) []cluster.Step {
	step := p.fetching(cluster.StepMoveSource, node, "")
	movesKubelet := func(hop cluster.Hop) bool { return hop.TouchesNodes() && p.work.At(hop, node).Kubelet }
	if step.Source.MoveTo == "" || !p.firstWithPackages(node, movesKubelet) {
		return nil
	}
	step.Title = "move the package source to " + step.Source.MoveTo
	return []cluster.Step{step}
}

// firstWithPackages keeps the preview of a later hop from repeating what an earlier one will have done.
func (p planner) firstWithPackages(node *cluster.Node, counts func(cluster.Hop) bool) bool {
	for _, hop := range p.Route {
		if counts(hop) && !node.Host.TakesBinaries(hop.Kubernetes, p.Options) {
			return hop.Kubernetes == p.version
		}
	}
	return true
}

// A few at a time leave the network and the mirror to the hop that is running.
const stagedAheadAtOnce = 3

// stageNextHop returns the next hop's downloads. A node that needs a key first, or files from the bastion, waits for that hop.
func (p planner) stageNextHop() cluster.Phase {
	next, more := work.After(p.Route, p.Hop.Kubernetes)
	if !more || !p.Hop.TouchesNodes() || p.Options.Bundle != "" {
		return cluster.Phase{}
	}
	in := p.Input
	in.Hop = next
	later := newPlanner(in)
	return window("stage the next hop", stagedAheadAtOnce, each(append(later.controlPlanes, later.workers...), func(node *cluster.Node) []cluster.Step {
		if node.Host.HasDownloaded(next.Kubernetes) { // its own hop verifies that
			return nil
		}
		if steps := later.stage(node); len(steps) == 1 && !p.workOn(node).ToContainerd { // the images would go to Docker
			return steps
		}
		return nil
	}))
}
