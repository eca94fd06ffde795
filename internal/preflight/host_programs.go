package preflight

import (
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// kubeadmSpeaksCRI is the first minor whose kubeadm pulls images without crictl.
const kubeadmSpeaksCRI = 31

var programMissing = check{
	id: "program-missing", severity: cluster.Blocker, title: "A node lacks a program that the upgrade runs",
	about: "Every node needs systemd and a few common tools, and a control plane `pgrep`, and `kubectl` for a patch of its etcd. " +
		"Plain binaries are fetched with `curl`. " +
		"kubeadm before 1.31 pulls a control plane's images with `crictl`, or with `docker` on dockershim before 1.24. A worker needs `crictl` " +
		"for those hops only where [its runtime's own tool](packages.md#how-images-are-pulled) cannot pull, and a bundle needs that tool.",
	run: onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		lacking := cluster.Filter(programsFor(in, node), func(program string) bool { return !survey.Has(program) })
		if len(lacking) == 0 {
			return nil
		}
		return []finding{{
			Objects: lacking, Message: "A program that the upgrade runs is not installed",
			Fix: "Install " + strings.Join(lacking, ", ") + " where root finds it.",
		}}
	}),
}

// programsFor returns the programs that the route runs on a node.
func programsFor(in Input, node *cluster.Node) []string {
	programs := []string{"systemctl", "systemd-run", "tar", "gzip", "sha256sum", "awk", "find", "cmp", "flock", "timeout"}
	need := func(when bool, program string) {
		if when && !slices.Contains(programs, program) {
			programs = append(programs, program)
		}
	}
	for _, program := range runtimePrograms(in, node) {
		need(true, program)
	}
	if in.isPass() {
		return programs
	}
	bundled := in.Options.Bundle != ""
	need(!bundled && slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool { return node.Host.TakesBinaries(hop.Kubernetes, in.Options) }), "curl")
	need(node.ControlPlane(), "pgrep")
	patchesEtcd := func(move route.StackedMove) bool { return !move.Patch.IsZero() }
	need(node.ControlPlane() && slices.ContainsFunc(route.StackedMoves(in.Facts, in.Route, in.Options), patchesEtcd), "kubectl")
	need(bundled, imageTool(node.Host))
	oldKubeadm, ownPull := in.Route[0].Kubernetes.Minor() < kubeadmSpeaksCRI, bundled || pullsSingleImages(in, node.Host)
	if node.UsesDockershim() {
		need(true, "docker")
		_, needsCRI := in.firstFrom(24)
		need(needsCRI && node.ControlPlane(), "crictl")
	} else {
		need(oldKubeadm && (node.ControlPlane() || !ownPull), "crictl")
		need(node.Host.Runtime.Kind() == cluster.Docker && !ownPull, "docker")
	}
	return programs
}

// containerTool returns the runtime's own program for running a container.
func containerTool(host *cluster.Host) string {
	return map[cluster.RuntimeKind]string{cluster.Containerd: "ctr", cluster.CRIO: "podman", cluster.Docker: "docker"}[host.Runtime.Kind()]
}

// imageTool returns the program that pulls and imports images without crictl.
func imageTool(host *cluster.Host) string {
	if host.Runtime.Kind() == cluster.CRIO && host.Survey.Has("skopeo") {
		return "skopeo"
	}
	return containerTool(host)
}

// pullsSingleImages reports whether a host can pull one of the cluster's images by name. Otherwise only kubeadm can, and takes them all.
func pullsSingleImages(in Input, host *cluster.Host) bool {
	if host.Survey.Has("crictl") {
		return true
	}
	names := append(cluster.Map(host.Survey.Images, func(image cluster.Image) string { return image.Name }), in.Facts.Config.ImageRepository+"/image")
	bypassed := func(registry string) bool {
		return registry == "*" || slices.ContainsFunc(names, func(name string) bool { return cluster.RegistryOf(name) == registry })
	}
	return host.Survey.Has(imageTool(host)) && !slices.ContainsFunc(strings.Fields(host.Runtime.CRIOnlyRegistries), bypassed)
}
