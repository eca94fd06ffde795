package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// RehearsalPlan is what a rehearsal does along a route. Its texts may hold secrets, so it is never stored.
type RehearsalPlan struct {
	// Etcd is the one that the cluster has now.
	Etcd cluster.CopyEtcd
	Hops []RehearsalHop
	// Unsurveyed names the nodes whose kubelet configuration is not known.
	Unsurveyed []string
}

// RehearsalHop is one hop of a RehearsalPlan. Only Before and the steps of etcd are set for one that touches no node.
type RehearsalHop struct {
	cluster.Hop
	// Downloads are for any of the hosts, each host's in order.
	Downloads []cluster.Step
	// Nodes has one node for each distinct kubelet configuration. The first is the control plane whose settings the copy gets.
	Nodes []cluster.NodeTrial
	// ControlPlane is the trial of that control plane's programs, on the host of the copy.
	ControlPlane            cluster.Step
	ProxyImage, ProxyConfig string
	// Etcd holds kubehop's own moves of etcd. Each has the image of a stacked one, or else downloads a release.
	Etcd []cluster.Step
	// Before and After are the repairs of ConfigMaps and the steps of add-ons, on each side of the new API server.
	Before, After []cluster.Step
}

// Rehearsal returns the plan for a copy on a host, with the settings of one control plane. There is an Input for each hop.
func Rehearsal(hops []Input, source *cluster.Node, host *cluster.Host) (planned RehearsalPlan) {
	if len(hops) == 0 {
		return planned
	}
	planners := cluster.Map(hops, func(in Input) planner {
		// What the operator has accepted of a trial is still tried here, and reported as accepted.
		in.Options.Ignore = cluster.Filter(in.Options.Ignore, func(entry string) bool { return !strings.HasPrefix(entry, cluster.FindingRejected) })
		return newPlanner(in)
	})
	var groups [][]*cluster.Node
	groups, planned.Unsurveyed = kubeletGroups(planners, source, host)
	planned.Etcd = planners[0].presentEtcd(source, host)
	for i, p := range planners {
		hop := RehearsalHop{Hop: p.Hop}
		hop.Before, hop.After = stepsOnCopy(Hop(p.Input))
		if p.Hop.TouchesNodes() {
			p.rehearseNodes(&hop, planners[:i+1], groups, host)
		}
		p.rehearseEtcd(&hop, host)
		planned.Hops = append(planned.Hops, hop)
	}
	return planned
}

func stepsOnCopy(hop cluster.HopPlan) (before, after []cluster.Step) {
	upgraded := false
	for step := range hop.Steps() {
		upgraded = upgraded || step.Kind.RunsKubeadm()
		awaited := step.Move != nil && step.Move.By == cluster.AddonMoverOperator
		switch {
		case !awaited && !step.ChangesAddon() && (step.Repair == nil || step.Repair.Kind != cluster.EditConfigMap):
		case upgraded:
			after = append(after, step)
		default:
			before = append(before, step)
		}
	}
	return before, after
}

// rehearseNodes is given the planners of the hops so far, this one too.
func (p planner) rehearseNodes(hop *RehearsalHop, passed []planner, groups [][]*cluster.Node, host *cluster.Host) {
	standIn := &cluster.Node{Name: cmp.Or(host.NodeName, host.Name), Host: host}
	if host.NodeName != "" || p.Options.Bundle != "" { // any other host needs no programs, and pulls each image when its turn comes
		hop.Downloads = p.downloads(standIn, true)
	}
	for _, group := range groups {
		if trial, tried := p.nodeTrial(passed, group); tried {
			hop.Nodes = append(hop.Nodes, trial)
			if group[0].Host != host {
				hop.Downloads = append(hop.Downloads, p.downloads(group[0], false)...)
			}
		}
	}
	hop.ControlPlane = p.withoutNewKey(p.fetching(cluster.StepValidateFlags, standIn, "try the new control plane"), host)
	hop.ControlPlane.KeepsKubelet = true
	if p.Facts.KubeProxy != nil && p.Facts.Survey != nil {
		hop.ProxyImage = p.imageRepository() + "/kube-proxy:" + p.version.ImageTag()
		hop.ProxyConfig = p.repaired("kube-proxy/config.conf", p.Facts.Survey.KubeProxyConfig)
	}
}

// withoutNewKey takes plain binaries where the packages need a key that the node does not trust yet. Only an upgrade may add that.
func (p planner) withoutNewKey(step cluster.Step, host *cluster.Host) cluster.Step {
	if step.Source.Key == "" && host.NodeName != "" {
		return step
	}
	step.Source = cluster.Source{}
	return p.asBinaries(step, host, host.Install.Arch)
}

// downloads stages the hop's programs as an upgrade does. Only the host of the copy gets images.
func (p planner) downloads(node *cluster.Node, forCopy bool) []cluster.Step {
	step := p.withoutNewKey(p.staging(node), node.Host)
	unused := step.SkipImages
	step.SkipImages = []string{"coredns", "pause"}
	if !forCopy {
		step.SkipImages = append(step.SkipImages, "kube-apiserver", "kube-controller-manager", "kube-scheduler")
	}
	if !forCopy || p.config.ExternalEtcd || p.config.OwnEtcdImage {
		step.SkipImages = append(step.SkipImages, "etcd")
	} else if patches := p.etcdPath(); len(patches) > 0 {
		step.EtcdImage = p.forStackedEtcd(step, patches[0]).EtcdImage
	}
	if !forCopy || p.Facts.KubeProxy == nil {
		step.SkipImages = append(step.SkipImages, "kube-proxy")
	}
	if step.Bundle == "" {
		return []cluster.Step{step}
	}
	// Once a node has a bundle's files it pulls nothing, so it gets all that the upgrade will look for among them.
	deliver := step
	deliver.Kind, deliver.SkipImages = cluster.StepDeliver, cluster.Filter(unused, func(name string) bool { return slices.Contains(step.SkipImages, name) })
	return []cluster.Step{deliver, step}
}

func (p planner) rehearseEtcd(hop *RehearsalHop, host *cluster.Host) {
	for _, version := range p.etcdPath() {
		if p.config.ExternalEtcd {
			hop.Etcd = append(hop.Etcd, p.etcdRelease(host, version))
		} else {
			hop.Etcd = append(hop.Etcd, p.forStackedEtcd(p.step(cluster.StepEtcd, nil, ""), version))
		}
	}
	if p.config.ExternalEtcd && len(p.etcdHosts) > 0 { // staging starts each release with that member's own flags
		hop.Downloads = append(hop.Downloads, p.stageEtcd(p.etcdHosts[0])...)
	}
}

func (p planner) etcdRelease(host *cluster.Host, version cluster.Version) cluster.Step {
	step := p.step(cluster.StepStageEtcd, nil, "download etcd "+version.String())
	step.Host, step.Etcd, step.Install.Arch, step.Bundle = host.Name, &cluster.EtcdService{Version: version}, host.Install.Arch, p.Options.Bundle
	if step.Bundle == "" {
		step.BinarySource = cmp.Or(p.Options.Mirrors.Etcd, script.PublicEtcd)
	}
	return step
}

// presentEtcd takes the newest of an external etcd's members, as that can read the snapshot of any.
func (p planner) presentEtcd(source *cluster.Node, host *cluster.Host) cluster.CopyEtcd {
	if manifest := source.Host.Manifests[cluster.EtcdPod]; manifest != "" && !p.Facts.Config.ExternalEtcd {
		return cluster.CopyEtcd{Manifest: manifest}
	}
	_, newest := p.Facts.EtcdVersions()
	etcd := cluster.CopyEtcd{Release: p.etcdRelease(host, newest)}
	for _, member := range p.Facts.Hosts {
		if member.Etcd != nil && path.IsAbs(member.Etcd.Path) && member.Etcd.Version.Core() == newest && member.Install.Arch == host.Install.Arch {
			etcd.Member = member
		}
	}
	return etcd
}

// Hosts returns the names of those that need a sandbox, but for the host of the copy if it does nothing else.
func (r RehearsalPlan) Hosts() (names []string) {
	for _, hop := range r.Hops {
		names = append(names, cluster.Map(hop.Downloads, func(step cluster.Step) string { return step.Host })...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
