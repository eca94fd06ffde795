package plan

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/retired"
)

// kubeletGroups sorts the nodes by their kubelet configuration. The first of each group is tried for all of it, so the source
// and the host of the copy lead theirs: they download each release anyway. The source's group comes first.
func kubeletGroups(planners []planner, source *cluster.Node, host *cluster.Host) (groups [][]*cluster.Node, unsurveyed []string) {
	rank := func(node *cluster.Node) int {
		switch {
		case node == source:
			return 0
		case node.Host == host:
			return 1
		case !node.ControlPlane() && node.Ready:
			return 2
		}
		return 3
	}
	var nodes []*cluster.Node
	for _, node := range planners[0].Facts.Nodes {
		if node.Host != nil && node.Host.Survey != nil {
			nodes = append(nodes, node)
		} else if slices.ContainsFunc(planners, func(p planner) bool { return p.workOn(node).Kubelet }) {
			unsurveyed = append(unsurveyed, node.Name)
		}
	}
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int { return rank(a) - rank(b) })
	for _, group := range cluster.Grouped(nodes, func(node *cluster.Node) string { return kubeletKey(planners, node) }) {
		groups = append(groups, group)
	}
	return groups, unsurveyed
}

// kubeletKey holds all that decides whether the route's kubelets start on a node, but for the values that only name that node.
func kubeletKey(planners []planner, node *cluster.Node) string {
	host := node.Host
	parts := []string{host.Install.Arch, fmt.Sprint(host.Cgroup)}
	for _, flag := range kubeadmconfig.ParseFlags(host.KubeletArgs) {
		if slices.Contains([]string{"hostname-override", "node-ip", "provider-id", "address"}, flag.Name) {
			flag.Value = ""
		}
		parts = append(parts, flag.String())
	}
	settings, err := kubeadmconfig.ParseKubelet(host.Survey.KubeletConfig.Text, nil)
	if err != nil {
		parts = append(parts, host.Survey.KubeletConfig.Text)
	}
	for _, name := range cluster.Without(slices.Sorted(maps.Keys(settings)), []string{"address", "healthzBindAddress", "providerID"}) {
		parts = append(parts, name, settings[name])
	}
	for _, p := range planners {
		work := p.workOn(node)
		parts = append(parts, fmt.Sprint(work.Kubelet, work.Kubeadm, work.Cgroup, work.ToContainerd))
		for _, patch := range p.patchesAfterRepairs(node) {
			if kubeadmconfig.PatchTarget(patch.Path) == kubeadmconfig.KubeletTarget {
				parts = append(parts, path.Base(patch.Path), patch.Text)
			}
		}
	}
	return fmt.Sprintf("%q", parts)
}

// nodeTrial returns the hop's trial on the first of the nodes, with what the hops so far will have done to that node.
func (p planner) nodeTrial(passed []planner, group []*cluster.Node) (trial cluster.NodeTrial, tried bool) {
	node := group[0]
	steps := p.tryPrograms(node)
	if len(steps) == 0 {
		return trial, false
	}
	trial = cluster.NodeTrial{
		Files: p.withoutNewKey(steps[0], node.Host), Start: p.withoutNewKey(steps[1], node.Host),
		Repaired: p.repairedFiles(node, passed[0].Hop.From.Kubernetes), Patches: p.patchesAfterRepairs(node),
		Nodes: cluster.Map(group, func(node *cluster.Node) string { return node.Name }),
	}
	for _, earlier := range passed {
		if earlier.workOn(node).Cgroup && p.version.Minor() >= cluster.FirstMinorWithoutCgroupV1 {
			trial.Start.BeforeCgroupV2 = true
		}
		if move := earlier.dockerMove(node); move != nil {
			trial.Start.Docker, move.Earlier = move, earlier.version != p.version
		}
	}
	return trial, true
}

// writtenFiles returns the files that the repairs up to this hop write on a node.
func (p planner) writtenFiles(node *cluster.Node) (files []cluster.File) {
	for _, repair := range p.Repairs {
		if repair.Kind == cluster.WriteFile && repair.Node == node.Name {
			files = append(files, cluster.File{Path: repair.Path, Text: repair.After})
		}
	}
	return files
}

// withFile returns the files with this one in place of any that has its path.
func withFile(files []cluster.File, file cluster.File) []cluster.File {
	return append(cluster.Filter(files, func(other cluster.File) bool { return other.Path != file.Path }), file)
}

func (p planner) patchesAfterRepairs(node *cluster.Node) []cluster.File {
	dir := p.patches(node)
	if dir == "" {
		return nil
	}
	patches := node.Host.Survey.Patches
	for _, file := range p.writtenFiles(node) {
		if path.Dir(file.Path) == path.Clean(dir) {
			patches = withFile(patches, file)
		}
	}
	return patches
}

// repairedFiles adds to the repairs what each kubeadm since the start of the route will have taken out of its file of flags.
func (p planner) repairedFiles(node *cluster.Node, start cluster.Version) []cluster.File {
	files := p.writtenFiles(node)
	known := slices.Concat(files, node.Host.Survey.KubeletFlagFiles)
	i := slices.IndexFunc(known, func(file cluster.File) bool { return file.Path == cluster.KubeadmFlagsFile })
	if i < 0 {
		return files
	}
	cleaned := kubeadmconfig.RewriteFlagFile(known[i].Text, func(flag kubeadmconfig.Flag) (kubeadmconfig.Flag, bool) {
		return flag, !slices.ContainsFunc(retired.In(retired.Kubelet, flag), func(setting retired.Setting) bool {
			return start.Minor() < setting.CleanedBy && setting.CleanedBy <= p.version.Minor()
		})
	})
	if cleaned == known[i].Text {
		return files
	}
	return withFile(files, cluster.File{Path: cluster.KubeadmFlagsFile, Text: cleaned})
}
