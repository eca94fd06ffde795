package present

import (
	"cmp"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The words of `kubehop maintain`. People read "maintenance" where the code says "pass".

const passTitle = "maintenance at "

// PassAbandoned is the summary of `kubehop maintain --abandon`.
const PassAbandoned = "The maintenance is abandoned. What it had done stays done."

// NoNodeNeedsIt is said of a pass that has no steps.
const NoNodeNeedsIt = "Nothing to do: no node needs any of this."

// HopSpan names a hop by its two ends, with a word or an arrow between them.
func HopSpan(hop cluster.Hop, between string) string {
	if hop.IsPass() {
		return passTitle + hop.String()
	}
	return hop.From.String() + " " + between + " " + hop.String()
}

// IsPass reports whether a preview is that of `kubehop maintain`.
func IsPass(preview *cluster.Preview) bool {
	return len(preview.Plans) > 0 && preview.Plans[0].Hop.IsPass()
}

func previewKind(preview *cluster.Preview) string {
	if IsPass(preview) {
		return "maintenance"
	}
	return "upgrade"
}

// PassWork lists what the operator has asked of a pass.
func PassWork(hop cluster.Hop, options cluster.Options) string {
	var work []string
	add := func(asked bool, text string) {
		if asked {
			work = append(work, text)
		}
	}
	add(options.UpgradeRuntime == cluster.RuntimeAsNeeded, "the container runtime as needed")
	add(options.UpgradeRuntime != "" && options.UpgradeRuntime != cluster.RuntimeAsNeeded, "containerd "+options.UpgradeRuntime)
	add(options.CgroupV2, "cgroup v2")
	add(options.Reboot, "a reboot")
	hooks := cluster.Filter(options.Hooks, func(hook cluster.Hook) bool { return hook.At != cluster.OnFailure && hook.Holds(hop) })
	add(len(hooks) > 0, cluster.Count(len(hooks), "hook"))
	add(len(options.Fix) > 0, cluster.Count(len(options.Fix), "repair"))
	return strings.Join(work, ", ")
}

// PassNodes names the nodes that a pass is for.
func PassNodes(hop cluster.Hop) string { return cmp.Or(cluster.ListUpTo(hop.Chosen, 20), "all") }

func passOverview(preview *cluster.Preview) Entries {
	plan := preview.Plans[0]
	estimate := "about " + Roughly(preview.Estimate()) + ", with " + cluster.Count(plan.Drains(), "drain")
	if len(plan.Phases) == 0 {
		estimate = NoNodeNeedsIt
	}
	return Entries{
		{"Kubernetes", "stays " + plan.Hop.String()},
		{"Work", PassWork(plan.Hop, preview.Options)},
		{"Chosen", PassNodes(plan.Hop)},
		{"Estimate", estimate},
	}
}

func (d *Document) waysOutOfPass(preview *cluster.Preview) {
	if len(preview.Plans[0].Phases) == 0 {
		return
	}
	d.Heading(2, "Backups")
	d.Text("Before any node is drained, an etcd snapshot and each node's configuration are copied to " + preview.BackupDir + " and verified. " +
		"A backup holds every Secret of the cluster, and no data of any volume.")
	d.Heading(2, "The way back")
	d.Text("A failure stops the run, and a node that was changed and is not healthy stays cordoned. Fix the cause and resume, " +
		"or end the maintenance where it is. kubehop cannot undo what a hook has done.")
	d.Code("kubehop resume\nkubehop maintain -i INVENTORY --abandon")
}

func passResults(summary *cluster.Summary) Entries {
	hop, result := summary.Route[0], "not finished"
	if len(summary.Done) > 0 {
		result = "done, in " + Elapsed(summary.Done[0])
	}
	return Entries{
		{"Work", PassWork(hop, summary.Options)},
		{"Nodes", PassNodes(hop)},
		{"Result", result},
		{"Skipped", strings.Join(summary.Skipped, ", ")},
		{"To do", strings.Join(summary.Todo, "\n")},
	}
}

// UnfinishedPass says that a pass is unfinished, and how to go on.
func UnfinishedPass(run *cluster.Run) string {
	const orAbandon = ", and `kubehop maintain --abandon` ends it."
	if run.Updated.IsZero() {
		return "The nodes show an unfinished maintenance, of which this machine has no journal. " +
			"`kubehop maintain` with the same flags continues it" + orAbandon
	}
	return "A maintenance is unfinished: " + PassWork(run.Route[0], run.Options) + ". `kubehop resume` continues it" + orAbandon
}
