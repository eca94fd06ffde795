package preflight

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/kubehop/kubehop/internal/cluster"
)

// evictionShare is the free part of the images' file system below which a kubelet evicts pods, by default.
const evictionShare = 0.15

// programBytes is what one hop stages.
const mebibyte, programBytes = 1 << 20, 400 << 20

var diskSpace = check{
	id: "disk-space", severity: cluster.Blocker, title: "A file system is short of space for a hop",
	severities: blockerOrWarning,
	about: "Each hop downloads about 400 MiB under `/var/lib/kubehop`, installs programs and pulls images, and on a control plane " +
		"kubeadm copies etcd's data to `/etc/kubernetes/tmp`. The images and the copies stay, so they are counted for every hop. " +
		"The downloads of two hops are kept at a time; with a bundle, those of one. Leaving less than 15% free where the images lie is a " +
		"warning, as a kubelet then evicts pods by default. A step of the container runtime takes about 500 MiB more.",
	run: onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
		if len(survey.Disks) == 0 {
			return []finding{notChecked("df gave no answer")}
		}
		for i, hop := range in.Route {
			short := overflowing(node, diskNeeds(in, node, i+1), hop.Kubernetes)
			if slices.ContainsFunc(short, func(f finding) bool { return f.Severity == cluster.Blocker }) {
				return short
			}
			if found == nil {
				found = short
			}
		}
		return found
	}),
}

// diskNeeds returns the bytes that the route's first hops add at their fullest moment.
func diskNeeds(in Input, node *cluster.Node, hops int) map[cluster.DiskUse]int64 {
	if in.isPass() { // it pulls no image and runs no kubeadm
		return map[cluster.DiskUse]int64{cluster.DiskStaging: runtimeBytes(in, node, in.Route), cluster.DiskPrograms: 150 * mebibyte}
	}
	images := imageBytes(in, node)
	staged := int64(len(cluster.Filter(in.Route[:hops], func(hop cluster.Hop) bool { return isStaged(node, hop) })))
	staging := programBytes * max(0, int64(min(hops, 2))-staged)
	if in.Options.Bundle != "" && staged < int64(hops) {
		staging = 2*programBytes + images // as delivered, and as staged
	}
	return map[cluster.DiskUse]int64{
		cluster.DiskStaging: staging + runtimeBytes(in, node, in.Route[:hops]), cluster.DiskPrograms: 150 * mebibyte,
		cluster.DiskImages: images * (int64(hops) - staged), cluster.DiskEtcdCopy: node.Host.Survey.EtcdBytes * int64(hops),
	}
}

// imageBytes is what one hop's images take on a node.
func imageBytes(in Input, node *cluster.Node) int64 {
	if node.ControlPlane() || in.Options.Bundle == "" && !pullsSingleImages(in, node.Host) {
		return 700 * mebibyte
	}
	return 150 * mebibyte
}

func isStaged(node *cluster.Node, hop cluster.Hop) bool {
	return node.Host.Job(hop.Kubernetes, cluster.StepStage) == cluster.JobSucceeded || node.Host.HasDownloaded(hop.Kubernetes)
}

// overflowing adds up the needs on each file system, and reports those that are too full.
func overflowing(node *cluster.Node, needs map[cluster.DiskUse]int64, hop cluster.Version) (found []finding) {
	survey, fix := node.Host.Survey, "Make room. `crictl rmi --prune` removes unused images."
	if node.ControlPlane() {
		fix = "Make room. Earlier upgrades leave backups in /etc/kubernetes/tmp, and `crictl rmi --prune` removes unused images."
	}
	need, uses, disks := map[string]int64{}, map[string][]string{}, map[string]cluster.Disk{}
	for _, use := range slices.Sorted(maps.Keys(survey.Disks)) {
		disk := survey.Disks[use]
		need[disk.Mount], disks[disk.Mount] = need[disk.Mount]+needs[use], disk
		if needs[use] > 0 {
			uses[disk.Mount] = append(uses[disk.Mount], string(use))
		}
	}
	for _, mount := range slices.Sorted(maps.Keys(need)) {
		disk := disks[mount]
		f := finding{
			Severity: cluster.Blocker, Hop: hop, Objects: []string{mount}, Message: "There is too little free space for the hops up to " + hop.String(),
			Detail: fmt.Sprintf("%s has %s free and needs about %s, for %s", mount,
				formatBytes(disk.Free), formatBytes(need[mount]), cmp.Or(strings.Join(uses[mount], ", "), "this path")),
			Fix: fix,
		}
		switch left := disk.Free - need[mount]; {
		case left < 0:
		case mount == survey.Disks[cluster.DiskImages].Mount && float64(left) < evictionShare*float64(disk.Size):
			f.Severity, f.Message = cluster.Warning, "The hops up to "+hop.String()+" leave so little free space that the kubelet may evict pods"
		default:
			continue
		}
		found = append(found, f)
	}
	return found
}

func formatBytes(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }
