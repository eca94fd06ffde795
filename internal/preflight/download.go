package preflight

import (
	"github.com/kubehop/kubehop/internal/cluster"
)

// DownloadRoom is the check of the disks for `kubehop download`, which puts the files of every hop on a node at once.
// Coming near the kubelet's threshold blocks too, without lowDisk: it would evict pods outside any window, and remove the new images.
func DownloadRoom(in Input, lowDisk bool) []cluster.Finding {
	room := diskSpace
	room.run = onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		if len(survey.Disks) == 0 {
			return []finding{notChecked("df gave no answer")}
		}
		hops := int64(len(cluster.Filter(in.Route, func(hop cluster.Hop) bool {
			return hop.TouchesNodes() && in.work.At(hop, node).Any() && !isStaged(node, hop)
		})))
		if hops == 0 {
			return nil
		}
		images, staging := imageBytes(in, node), int64(programBytes)
		if in.Options.Bundle != "" {
			staging += programBytes + images
		}
		needs := map[cluster.DiskUse]int64{cluster.DiskStaging: hops*staging + runtimeBytes(in, node, in.Route), cluster.DiskImages: hops * images}
		return cluster.Map(overflowing(node, needs, in.Route[len(in.Route)-1].Kubernetes), func(f finding) finding {
			if !lowDisk {
				f.Severity = cluster.Blocker
			}
			return f
		})
	})
	return findings(in.prepared(), room)
}
