package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Plan is a preview for the terminal, in a length that does not grow with the cluster: it leaves out the hops' steps and the nodes.
// A maintenance and a renewal have one hop, and are always given in full.
func Plan(preview *cluster.Preview, script func(cluster.Step) string) *Document {
	if previewsRenewal(preview) || IsPass(preview) {
		return PlanInFull(preview, script)
	}
	d := beginPlan(preview)
	d.besides(preview)
	d.briefSchedule(preview)
	d.briefFindings(preview.Findings)
	d.repairDiffs(preview)
	d.endPlan(preview, "--details adds each hop's steps, the nodes, and every finding in full.")
	return d
}

// PlanInFull is Plan with nothing left out. script returns what root runs for a step, or nothing where that is not to be shown.
func PlanInFull(preview *cluster.Preview, script func(cluster.Step) string) *Document {
	if previewsRenewal(preview) {
		return renewalPlan("Plan for the renewal", preview, script)
	}
	d := beginPlan(preview)
	d.schedule(preview)
	d.findings(preview.Findings)
	d.hosts(preview.Facts)
	d.hops(preview)
	d.commands(preview, script)
	d.endPlan(preview, "")
	return d
}

func beginPlan(preview *cluster.Preview) *Document {
	d := NewDocument("Plan for the " + previewKind(preview) + " of " + cmp.Or(preview.Facts.Config.ClusterName, preview.Facts.ID))
	d.Entries(overview(preview))
	d.route(preview, terminalWidth)
	return d
}

// endPlan repeats the result, as the end is what stays on the screen.
func (d *Document) endPlan(preview *cluster.Preview, hint string) {
	d.booking(preview)
	d.Heading(2, "This plan")
	table := d.Entries(particulars(preview))
	if len(preview.Plans) > 0 {
		table.Add("Result", "about "+Roughly(preview.Estimate())+"; "+verdict(preview))
		d.Text(hint)
	}
}

// ChangeRequest is a preview for somebody who must approve it, and so begins with what they decide on.
func ChangeRequest(preview *cluster.Preview, script func(cluster.Step) string) *Document {
	if previewsRenewal(preview) {
		return renewalPlan("Change request: renewal", preview, script)
	}
	d := NewDocument("Change request: " + previewKind(preview) + " of " + cmp.Or(preview.Facts.Config.ClusterName, preview.Facts.ID))
	if blocked := Blocked(preview.Findings); blocked != "" {
		d.Text("As things stand, " + blocked + ". See the findings.")
	}
	d.Entries(slices.Concat(overview(preview), particulars(preview)))
	d.route(preview, anyWidth)
	d.booking(preview)
	d.findings(preview.Findings)
	d.schedule(preview)
	d.hops(preview)
	d.commands(preview, script)
	if IsPass(preview) {
		d.waysOutOfPass(preview)
	} else if len(preview.Plans) > 0 {
		d.backupsAndRollback(preview)
	}
	d.hosts(preview.Facts)
	return d
}

// Cost gives the time and the drains that a whole route takes.
func Cost(preview *cluster.Preview) string {
	return Roughly(preview.Estimate()) + " · " + cluster.Count(drains(preview), "drain")
}

func drains(preview *cluster.Preview) (count int) {
	for _, plan := range preview.Plans {
		count += plan.Drains()
	}
	return count
}

// DrainsSaved says what --kubelets fewest-drains gains on a route. It is empty without that mode.
func DrainsSaved(preview *cluster.Preview) string {
	saved := 0
	for _, plan := range preview.Plans {
		saved += plan.Deferred + plan.DeferredControlPlanes
	}
	switch {
	case saved > 0:
		return "Moving kubelets only when they must saves " + cluster.Count(saved, "drain") + ".\n" +
			"Upstream's skew policy permits this; its upgrade guide does not describe it."
	case preview.Options.Kubelets == cluster.FewestDrains:
		return "On this path, moving kubelets only when they must saves no drain."
	}
	return ""
}

// overview is what somebody needs first to judge a plan.
func overview(preview *cluster.Preview) Entries {
	facts := preview.Facts
	all := Entries{
		Cluster(facts.Config.ClusterName, facts.Config.Endpoint),
		{"Nodes", fmt.Sprintf("%d, with %s", len(facts.Nodes), cluster.Count(len(facts.ControlPlanes()), "control plane"))},
		{"Ticket", preview.Ticket},
		{"Saved plan", SavedPlan(preview.Approval)},
	}
	add := func(label, text string) { all = append(all, Entry{label, text}) }
	if len(preview.Plans) == 0 {
		oldest, _ := facts.APIServers()
		return append(all, Entry{"Path", "The cluster is at " + oldest.String() + " already: nothing to do."})
	}
	if IsPass(preview) {
		return slices.Concat(all, passOverview(preview), Entries{{"Findings", verdict(preview)}})
	}
	add("Path", RouteSpan(preview.Route()))
	add("Estimate", "about "+Roughly(preview.Estimate())+", with "+cluster.Count(drains(preview), "drain"))
	add("Findings", verdict(preview))
	if unmoved := OutgrownBy(preview).Unmoved(preview.Options); len(unmoved) > 0 {
		add("Also due", strings.Join(unmoved, ", ")+": add --whole-stack")
	}
	if len(preview.Sittings) > 0 {
		add("Sittings", fmt.Sprintf("%d, in a window of %s", len(preview.Sittings), Window(preview.Window)))
	}
	add("Kubelets", DrainsSaved(preview))
	if len(facts.ControlPlanes()) == 1 && slices.ContainsFunc(preview.Route(), cluster.Hop.TouchesNodes) {
		add("API", onlyControlPlaneRestarts)
	}
	add("Upgrades", ChosenNodes(preview.Options))
	if left := preview.Plans[len(preview.Plans)-1].LeftOut; len(left) > 0 {
		add("Afterwards", "This run leaves "+cluster.Count(len(left), "worker")+" behind; a later `kubehop upgrade` picks up the rest.")
	}
	add("Rehearsal", RehearsalLine(preview.Rehearsal))
	return all
}

// particulars say of what, when and with which options a plan was made.
func particulars(preview *cluster.Preview) Entries {
	again := "each hop is checked and planned again"
	if IsPass(preview) {
		again = "the run checks and plans again"
	}
	all := Entries{{"Cluster ID", preview.Facts.ID}, {"Checked at", preview.Facts.Time.UTC().Format(time.DateTime) + " UTC; " + again}}
	if len(preview.Plans) == 0 {
		return all
	}
	return append(all, Entry{"Backups", preview.BackupDir}, Entry{"Options", strings.Join(Flags(preview.Options), " ")})
}

func (d *Document) hops(preview *cluster.Preview) {
	if IsPass(preview) {
		d.Heading(2, "Steps")
	} else if len(preview.Plans) > 0 {
		d.Heading(2, "Hops")
	}
	for i, plan := range preview.Plans {
		about := Entries{{"Estimate", "about " + Roughly(plan.Estimate())}, {"Disrupts", Disruption(plan, preview.Facts)}}
		d.hop(i+1, plan.Hop, append(about, Extras(plan)...))
		d.steps(plan)
	}
}

func (d *Document) backupsAndRollback(preview *cluster.Preview) {
	d.Heading(2, "Backups")
	var backedUp []string
	for _, plan := range preview.Plans {
		if len(nodesWith(plan, cluster.StepBackup)) > 0 {
			backedUp = append(backedUp, plan.Hop.String())
		}
	}
	if len(backedUp) == 0 {
		d.Text("This path takes no backup, so there is no rollback from it.")
		return
	}
	d.Text(fmt.Sprintf("On the way to %s, an etcd snapshot and each node's configuration are copied to %s and verified, before the hop changes anything. "+
		"A backup holds every Secret of the cluster, and no data of any volume.", english.WordSeries(backedUp, "and"), preview.BackupDir))
	if preview.Options.Accepts(cluster.FindingNoBackup, "") {
		d.Text("The finding no-backup is accepted: if a backup fails, the hop goes on with no way back.")
	}
	if preview.Plans[0].Hop.Finishing {
		d.Text("The first hop finishes an earlier one, so its backup is no way back to the old version.")
	}
	d.Heading(2, "The way back")
	d.Text("A failure stops the run. The first remedy is to fix the cause and resume:")
	d.Code("kubehop resume")
	d.Text("Kubernetes has no downgrade. The last remedy returns to the backup from before the latest hop. Once the control plane has changed, " +
		"that restores etcd: every change to cluster objects since the snapshot is lost, volumes are not rolled back, and the API is away meanwhile. " +
		"Each backup also holds a page on restoring it by hand.")
	d.Code("kubehop rollback -i INVENTORY")
}
