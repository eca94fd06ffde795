package present

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// DownloadLeaves says what stays on the nodes, and how it goes.
const DownloadLeaves = "Programs and packages stay in /var/lib/kubehop until their hop ends, or `kubehop download --remove`.\n" +
	"Images stay in the container runtime, where the kubelet removes unused ones when it needs room."

func releases(versions []cluster.Version) string {
	return strings.Join(cluster.Map(versions, cluster.Version.String), ", ")
}

// DownloadVerdict is the result in a sentence.
func DownloadVerdict(d *cluster.Download) string {
	faults := len(d.Faults())
	switch {
	case faults > 0 && d.Removed:
		return fmt.Sprintf("The downloads could not be removed from %d of %s.", faults, cluster.Count(len(d.Nodes), "host"))
	case faults > 0:
		return fmt.Sprintf("The downloads are not complete on %d of %s.", faults, cluster.Count(len(d.Nodes), "node"))
	case d.Removed && len(d.Hops) == 0:
		return "No host has downloads to remove."
	case d.Removed:
		return "The downloads for " + releases(d.Hops) + " are removed. Their images stay until the kubelet needs the room."
	case len(d.Hops) == 0:
		return "There is nothing to download."
	}
	return fmt.Sprintf("The downloads for %s are verified on %s, after %s.", releases(d.Hops), cluster.Count(len(d.Nodes), "node"),
		time.Duration(d.Seconds)*time.Second)
}

// DownloadFaults has an entry for the nodes that have failed alike.
func DownloadFaults(d *cluster.Download) (all Entries) {
	for text, alike := range cluster.Grouped(d.Faults(), func(node cluster.NodeDownload) string { return node.Fault + "\nfix: " + node.Fix }) {
		all = append(all, Entry{cluster.List(cluster.Map(alike, func(node cluster.NodeDownload) string { return node.Node })), text})
	}
	return all
}

// DownloadAdvice says how the upgrade gets to use the downloads. A saved plan has its releases already.
func DownloadAdvice(preview *cluster.Preview, d *cluster.Download) (all Entries) {
	if len(d.Hops) == 0 {
		return nil
	}
	next := "The upgrade verifies them again, and downloads only what is missing."
	if preview.Approval == nil {
		last := len(d.Hops) - 1
		flags := "--to " + d.Hops[last].String()
		if last > 0 {
			flags += " --via " + strings.Join(cluster.Map(d.Hops[:last], cluster.Version.String), ",")
		}
		next += "\nTo take these releases even if newer patches appear, give it " + flags + ", or save a plan."
	}
	all = Entries{{"Left", DownloadLeaves}, {"Next", next}}
	if ids := FindingIDs(preview.Findings, cluster.Finding.Blocks); len(ids) > 0 {
		all = append(all, Entry{"Blocked", "`kubehop plan` finds the upgrade blocked by " + cluster.List(ids) + "."})
	}
	return all
}

// Download is a result for the terminal. There is no preview after a removal.
func Download(preview *cluster.Preview, result *cluster.Download) *Document {
	d := NewDocument("")
	d.Entries(DownloadFaults(result))
	if preview != nil {
		d.Entries(DownloadAdvice(preview, result))
	}
	d.Text(DownloadVerdict(result))
	return d
}
