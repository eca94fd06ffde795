package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// The minors from which Kubernetes asks more of a node, and what it asks. The checks and Demands both read them.
const (
	firstMinorWithSystemdDriver = 22
	firstMinorWithoutDockershim = 24
	firstMinorWithCRIV1         = 26
	// lastLegacyMinor is the last that apt.kubernetes.io and yum.kubernetes.io had, and that their mirrors have.
	lastLegacyMinor             = 28
	firstMinorWithKernelCheck   = 33
	firstMinorWithRuntimeConfig = 38

	oldestKernelMajor, oldestKernelMinor = 4, 19
)

var (
	containerdWithCRIV1   = cluster.VersionOf("1.6.0")
	crioWithCRIV1         = cluster.VersionOf("1.20.0")
	crioWithRuntimeConfig = cluster.VersionOf("1.28.0")
)

// Demands returns what each hop asks of a stock cluster, for a route that has no cluster to check.
func Demands(hops []cluster.Hop) [][]cluster.Demand {
	all := make([][]cluster.Demand, len(hops))
	for i, hop := range hops {
		if hop.Kubernetes.Minor() > hop.From.Kubernetes.Minor() {
			all[i] = slices.Concat(ofMachines(hop), ofRuntimes(hop), ofEtcd(hop), ofSources(hops[0].From.Kubernetes, hop), ofClients(hop))
		}
	}
	return all
}

func ofMachines(hop cluster.Hop) []cluster.Demand {
	switch hop.Kubernetes.Minor() {
	case firstMinorWithSystemdDriver:
		return []cluster.Demand{{
			Brief: "a named cgroup driver", Finding: cgroupDriver.id,
			Text: "Where the kubelet's ConfigMap names no cgroup driver, kubeadm now writes systemd. --fix " + cgroupDriver.id + " keeps cgroupfs.",
		}}
	case firstMinorWithKernelCheck:
		kernel := fmt.Sprintf("%d.%d", oldestKernelMajor, oldestKernelMinor)
		return []cluster.Demand{{Brief: "kernel " + kernel, Finding: kernelTooOld.id, Text: "kubeadm refuses a kernel older than " + kernel + "."}}
	case cluster.FirstMinorWithoutCgroupV1:
		return []cluster.Demand{{
			Brief: "cgroup v2", Finding: cgroupV1.id,
			Text: "The kubelet does not start on cgroup v1, unless it is told to. --cgroup-v2 switches each node, with one reboot.",
		}}
	}
	return nil
}

func ofRuntimes(hop cluster.Hop) []cluster.Demand {
	const remedy = " --upgrade-runtime moves it."
	switch hop.Kubernetes.Minor() {
	case firstMinorWithoutDockershim:
		return []cluster.Demand{{
			Brief: "no dockershim", Finding: dockershim.id,
			Text: "The kubelet cannot run Docker through dockershim. --fix " + dockershim.id + " moves each node to containerd.",
		}}
	case firstMinorWithCRIV1:
		return []cluster.Demand{{
			Brief: "containerd " + containerdWithCRIV1.Series(), Finding: runtimeTooOld.id,
			Text: fmt.Sprintf("The kubelet needs containerd %s or CRI-O %s, or later.", containerdWithCRIV1.Series(), crioWithCRIV1.Series()) + remedy,
		}}
	case firstMinorWithRuntimeConfig:
		return []cluster.Demand{{
			Brief: "containerd 2", Finding: containerdOne.id,
			Text: "The kubelet is announced to refuse containerd 1.x, and CRI-O before " + crioWithRuntimeConfig.Series() + "." + remedy,
		}}
	}
	known := route.ContainerdReleases()
	ended := cluster.Filter(known, func(containerd cluster.Version) bool {
		return route.ContainerdServes(containerd, hop.From.Kubernetes) && !route.ContainerdServes(containerd, hop.Kubernetes)
	})
	oldest := slices.IndexFunc(known, func(containerd cluster.Version) bool { return route.ContainerdServes(containerd, hop.Kubernetes) })
	if len(ended) == 0 || oldest < 0 {
		return nil
	}
	return []cluster.Demand{{
		Brief: "containerd " + known[oldest].Series() + " advised",
		Text: fmt.Sprintf("containerd's own table does not pair %s with Kubernetes %s.",
			english.WordSeries(cluster.Map(ended, cluster.Version.Series), "or"), hop.Kubernetes.Series()) + remedy,
	}}
}

func ofEtcd(hop cluster.Hop) (demands []cluster.Demand) {
	before, after := route.EtcdFor(hop.From.Kubernetes), route.EtcdFor(hop.Kubernetes)
	if patch, lacks := route.EtcdPatchBefore(hop.Kubernetes); lacks {
		name := strings.TrimPrefix(patch.String(), "v")
		demands = append(demands, cluster.Demand{
			Brief: "etcd " + name, Finding: etcdMinimum.id,
			Text: fmt.Sprintf("Every member of etcd must run %s or later before it moves to %s. --upgrade-etcd takes it there.", name, after.Series()),
		})
	}
	if route.EtcdHasV2(before) && !route.EtcdHasV2(after) {
		demands = append(demands, cluster.Demand{
			Brief: "no etcd v2 keys", Finding: etcdV2.id,
			Text: "etcd " + after.Series() + " does not start while it holds keys of its v2 API, as old versions of Flannel and Calico wrote.",
		})
	}
	return demands
}

// ofSources names the move of the package source at the first hop that has packages, where the start is old enough to need one.
func ofSources(start cluster.Version, hop cluster.Hop) []cluster.Demand {
	switch minor := hop.Kubernetes.Minor(); {
	case minor < cluster.FirstPackagedMinor && minor == start.Minor()+1:
		return []cluster.Demand{{
			Brief: "plain binaries", Finding: binariesInstead.id,
			Text: fmt.Sprintf("No public repository has packages below 1.%d. Until then kubehop installs plain binaries.", cluster.FirstPackagedMinor),
		}}
	case start.Minor() <= lastLegacyMinor && minor == max(start.Minor()+1, cluster.FirstPackagedMinor):
		return []cluster.Demand{{
			Brief: "pkgs.k8s.io", Finding: legacyRepository.id,
			Text: "apt.kubernetes.io and yum.kubernetes.io have closed. kubehop moves each node's package source to pkgs.k8s.io.",
		}}
	}
	return nil
}

// ofClients leaves out alpha versions, which a stock cluster does not serve.
func ofClients(hop cluster.Hop) []cluster.Demand {
	removed := cluster.Filter(cluster.RemovedAPIs(), func(api cluster.RemovedAPI) bool {
		return api.RemovedIn == hop.Kubernetes.Minor() && !api.UnreadableAfterwards()
	})
	if len(removed) == 0 {
		return nil
	}
	var names []string
	for version, apis := range cluster.Grouped(removed, func(api cluster.RemovedAPI) string { return api.GroupVersion }) {
		names = append(names, version+" ("+strings.Join(cluster.Map(apis, func(api cluster.RemovedAPI) string { return api.Kind }), ", ")+")")
	}
	return []cluster.Demand{{
		Brief: "API migration", Finding: removedAPICalled.id, Text: "No client or manifest may use these any more: " + strings.Join(names, ", ") + ".",
	}}
}
