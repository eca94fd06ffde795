package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/route"
)

func (p planner) kubeadm(node *cluster.Node) []cluster.Step {
	return slices.Concat(p.stagedKubeadm(node), p.restoreAddonEdits(node), p.restartKept(node))
}

// restartKept has a control plane's kubelet that skips this minor take up the files that kubeadm has written, while they can
// still be undone.
func (p planner) restartKept(node *cluster.Node) []cluster.Step {
	if !node.ControlPlane() || p.Hop.IsPass() || !p.runsKubeadm(node) || p.workOn(node).Drains() || node.Kubelet.Minor() >= p.version.Minor() {
		return nil
	}
	return []cluster.Step{p.step(cluster.StepRestartKubelet, node, "restart the old kubelet")}
}

// restoreAddonEdits follows every control plane's kubeadm: the add-ons move with the first before 1.28, and later with the last.
func (p planner) restoreAddonEdits(node *cluster.Node) []cluster.Step {
	saved := p.Facts.Survey != nil && p.Facts.Survey.AddonEdits != "" ||
		slices.ContainsFunc(p.Repairs, func(repair cluster.Repair) bool { return repair.Path == cluster.AddonEditsKey })
	if !saved || p.Hop.IsPass() || !node.ControlPlane() {
		return nil
	}
	step := p.step(cluster.StepRestoreAddonEdits, node, "put back the edits to CoreDNS and kube-proxy")
	step.Last = node == p.controlPlanes[len(p.controlPlanes)-1]
	return []cluster.Step{step}
}

// stagedKubeadm runs the staged kubeadm. The installed one is replaced later, together with the kubelet.
func (p planner) stagedKubeadm(node *cluster.Node) []cluster.Step {
	kind, title := cluster.StepUpgradeNode, "kubeadm upgrade node"
	if node == p.lead {
		kind, title = cluster.StepUpgradeApply, "kubeadm upgrade apply"
	}
	if !p.runsKubeadm(node) {
		return nil
	}
	step := p.fetching(kind, node, title)
	step.Estimate = usualTime(kind, node.ControlPlane())
	if node.ControlPlane() && len(p.Facts.ControlPlanes()) == 1 {
		step.Estimate = soleKubeadmTime
	}
	step.Last = node.ControlPlane() && node == p.controlPlanes[len(p.controlPlanes)-1]
	step.KubeadmFlags, step.CoreDNS = p.kubeadmFlags(node), p.coreDNS()
	if !node.ControlPlane() || len(p.Facts.Hidden) == 0 && (len(p.Facts.LeftoverConfigMaps) == 0 || p.version.Minor() >= route.FirstMinorWithPhases) {
		return []cluster.Step{step}
	}
	// This kubeadm cannot be told to skip an add-on, but leaves out one whose ConfigMap is missing.
	names := cluster.List(p.Facts.LeftoverConfigMaps)
	hide := p.step(cluster.StepHideConfigMaps, node, "hide from kubeadm the ConfigMap "+names)
	hide.ConfigMaps = p.Facts.LeftoverConfigMaps
	hide.Lead, hide.Last = node == p.lead, step.Last
	restore := p.step(cluster.StepRestoreConfigMaps, node, "put back the ConfigMap "+names)
	restore.ConfigMaps = p.Facts.LeftoverConfigMaps
	return []cluster.Step{hide, step, restore}
}

// runsKubeadm keeps a kubeadm that has been started in the plan, so that its step reports how it ended.
func (p planner) runsKubeadm(node *cluster.Node) bool {
	started := func(job cluster.Job) bool { return job.Version == p.version && job.Kind.RunsKubeadm() }
	return p.workOn(node).Kubeadm || slices.ContainsFunc(node.Host.Jobs, started)
}

// kubeadmFlags uses flags only: what `--config` means changes from minor to minor.
func (p planner) kubeadmFlags(node *cluster.Node) (flags []string) {
	if dir := p.patches(node); dir != "" {
		name := "--patches="
		if p.version.Minor() < 22 {
			name = "--experimental-patches="
		}
		flags = append(flags, name+dir)
	}
	// From 1.32 kubeadm installs an add-on that the cluster does without, unless it is told so on every control plane.
	var skipped []string
	if node.ControlPlane() && p.version.Minor() >= route.FirstMinorWithPhases {
		if p.skipsCoreDNS() {
			skipped = append(skipped, "addon/coredns")
		}
		if p.Facts.KubeProxy == nil {
			skipped = append(skipped, "addon/kube-proxy")
		}
	}
	if len(skipped) > 0 {
		flags = append(flags, "--skip-phases="+strings.Join(skipped, ","))
	}
	if p.changesEtcdOnlyInForm(node) {
		flags = append(flags, "--etcd-upgrade=false")
	}
	ignored := p.KubeadmIgnores
	if node == p.lead {
		ignored = slices.Concat(ignored, p.dns.IgnoreChecks)
	}
	// kubeadm also pulls the add-ons that it then skips, which a mirror may lack. What is needed has been staged.
	unstaged := p.config.OwnEtcdImage && !p.config.ExternalEtcd || p.config.OwnDNSImage && !p.skipsCoreDNS()
	// From 1.24 it asks dockershim through crictl, which neither has root's logins nor, from 1.26, speaks its version of the CRI.
	throughShim := p.version.Minor() >= 24 && node.UsesDockershim()
	if node.ControlPlane() && (p.skipsCoreDNS() || p.Facts.KubeProxy == nil || throughShim) && !unstaged {
		ignored = append(slices.Clip(ignored), "ImagePull")
	}
	if len(ignored) > 0 {
		flags = append(flags, "--ignore-preflight-errors="+strings.Join(ignored, ","))
	}
	return flags
}

// changesEtcdOnlyInForm reports whether kubeadm would only add a pod's default values to etcd's manifest, or take them out. The
// kubelet then keeps the pod's hash, and kubeadm waits in vain for a new one. From 1.31 it changes the probes too.
func (p planner) changesEtcdOnlyInForm(node *cluster.Node) bool {
	defaults, _ := route.Defaults(p.version)
	tag := cmp.Or(p.config.EtcdTag, defaults.Etcd)
	if p.version.Minor() < 28 || p.version.Minor() > 30 || tag == "" || cluster.TagOf(node.Pods[cluster.EtcdPod].Image) != tag {
		return false
	}
	writes := kubeadmconfig.WritesAPIDefaults(p.version) && p.patches(node) != ""
	return writes != kubeadmconfig.HasAPIDefaults(node.Host.Manifests[cluster.EtcdPod])
}

// patches returns the node's patch directory, also where only a repair of this hop will create it.
func (p planner) patches(node *cluster.Node) string {
	dir := cmp.Or(node.Host.PatchesDir, cluster.DefaultPatchesDir)
	if slices.ContainsFunc(p.Repairs, func(r cluster.Repair) bool { return r.Node == node.Name && strings.HasPrefix(r.Path, dir+"/") }) {
		return dir
	}
	if survey := node.Host.Survey; p.Options.Patches != "" && survey != nil && len(survey.Patches) == 0 {
		return "" // kubeadm fails on a directory that is not there
	}
	return node.Host.PatchesDir
}

func (p planner) skipsCoreDNS() bool { return p.Facts.CoreDNS == nil || p.dns.Skip }

// coreDNS returns the version that kubeadm brings CoreDNS to, or nothing if it leaves it alone or the tables cannot tell.
func (p planner) coreDNS() cluster.Version {
	if p.skipsCoreDNS() || p.config.OwnDNSImage || p.Facts.Corefile == "" || p.Facts.Config.Version == p.version && p.lead == nil {
		return cluster.Version{}
	}
	defaults, _ := route.Defaults(p.version)
	return cluster.VersionOf(defaults.CoreDNS)
}
