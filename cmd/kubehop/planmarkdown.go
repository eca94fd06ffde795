package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/report"
)

// changeRequest is the plan for somebody who must approve it, and so begins with what they decide on.
func changeRequest(preview *cluster.Preview, script func(cluster.Step) string) *report.Document {
	facts := preview.Facts
	d := report.NewDocument("Change request: upgrade of " + cmp.Or(facts.Config.ClusterName, facts.ID))
	requestOverview(d, preview)
	if d.Heading(2, "Findings"); len(preview.Findings) == 0 {
		d.Text("None.")
	}
	for _, finding := range preview.Findings {
		d.Finding(finding)
	}
	for i, plan := range preview.Plans {
		requestHop(d, i+1, plan)
		for _, shared := range scriptsOf(plan, script) {
			d.Heading(3, fmt.Sprintf("As root on %s, to %s", cluster.List(shared.hosts), shared.title))
			d.Code(shared.text)
		}
	}
	if len(preview.Plans) > 0 {
		requestWayBack(d, preview)
	}
	d.Heading(2, "Nodes")
	header, rows := preflight.HostTable(facts)
	table := d.Table(header...)
	for _, row := range rows {
		table.Add(row...)
	}
	return d
}

func requestOverview(d *report.Document, preview *cluster.Preview) {
	facts := preview.Facts
	if blocked, ok := errors.AsType[*cluster.Problem](blockersError(preview.Findings)); ok {
		d.Text("As things stand, " + blocked.What + ". See the findings.")
	}
	oldest, _ := facts.APIServers()
	path := []string{oldest.String()}
	for _, plan := range preview.Plans {
		path = append(path, plan.Hop.String())
	}
	table := d.Table()
	table.Add("Cluster", strings.TrimSpace(facts.Config.ClusterName+" "+facts.Config.Endpoint)+", ID "+facts.ID)
	table.Add("Nodes", fmt.Sprintf("%d, with %s", len(facts.Nodes), english.Plural(len(facts.ControlPlanes()), "control plane", "")))
	table.Add("Checked at", facts.Time.UTC().Format(time.DateTime)+" UTC; each hop is checked and planned again just before it")
	if len(preview.Plans) == 0 {
		d.Text("The cluster is at " + path[0] + " already: nothing to do.")
		return
	}
	path[0] = preview.Plans[0].Hop.From.String()
	table.Add("Path", strings.Join(path, " → "))
	table.Add("Estimate", "about "+cluster.Roughly(preview.Estimate()))
	drains, saved := preview.Drains()
	table.Add("Drains", fmt.Sprint(drains))
	if saved > 0 {
		table.Add("Drains saved", fmt.Sprintf("%d, by --kubelets fewest-drains. %s", saved, cluster.FewestDrainsNote))
	}
	if len(facts.ControlPlanes()) == 1 && slices.ContainsFunc(preview.Route(), cluster.Hop.TouchesNodes) {
		table.Add("API", "With one control plane, the API is away for some minutes at each hop.")
	}
	table.Add("Upgrades", preview.Options.Choice())
	table.Add("Options", strings.Join(report.Flags(preview.Options), " "))
}

func requestHop(d *report.Document, number int, plan cluster.HopPlan) {
	hop := plan.Hop
	d.Heading(2, fmt.Sprintf("Hop %d: %s to %s", number, hop.From, hop.Release))
	about := d.Table()
	about.Add("Why", hop.Reason)
	about.Add("Estimate", "about "+cluster.Roughly(plan.Estimate()))
	about.Add("Source", hop.Source)
	about.Add("End of life", hop.EndOfLife)
	about.Add("Notes", strings.Join(hop.Notes, "\n"))
	about.Add("Left for a later run", cluster.ListUpTo(plan.LeftOut, 20))
	if plan.Deferred > 0 {
		about.Add("Kubelet kept", "on "+english.Plural(plan.Deferred, "worker", "")+", with no drain")
	}
	moves := d.Table("Component", "From", "To")
	for _, move := range hop.Moves {
		moves.Add(move.Component, cmp.Or(move.From, "?"), cmp.Or(move.To, "whatever the target kubeadm installs"))
	}
	steps := d.Table("Phase", "At a time", "Nodes", "Steps")
	for _, phase := range append(slices.Clone(plan.Phases), plan.Ahead) {
		for text, same := range cluster.Grouped(phase.Tasks, titles) {
			var nodes []string
			for _, task := range same {
				nodes = append(nodes, task.Node)
			}
			steps.Add(phase.Name, fmt.Sprint(phase.Parallel), cluster.List(nodes), text)
		}
	}
	for step := range plan.Steps() {
		if step.Repair != nil && step.Repair.Diff != "" {
			d.Heading(3, strings.TrimSpace("Repair: "+step.Title+" "+step.Node))
			d.Code(step.Repair.Diff)
		}
	}
}

func requestWayBack(d *report.Document, preview *cluster.Preview) {
	d.Heading(2, "Backups")
	var backed []string
	for _, plan := range preview.Plans {
		for step := range plan.Steps() {
			if step.Kind == cluster.StepBackup {
				backed = append(backed, plan.Hop.String())
			}
		}
	}
	if len(backed) == 0 {
		d.Text("This path takes no backup, so there is no rollback from it.")
		return
	}
	d.Text(fmt.Sprintf("On the way to %s, an etcd snapshot and each node's configuration are copied to %s and verified, before the hop changes anything. "+
		"A backup holds every Secret of the cluster, and no data of any volume.", english.WordSeries(backed, "and"), preview.BackupDir))
	if preview.Options.Accepts(cluster.FindingNoBackup, "") {
		d.Text("The finding no-backup is accepted: if a backup fails, the hop goes on with no way back.")
	}
	if preview.Plans[0].Hop.Finishing {
		d.Text("The first hop finishes an earlier one, so its backup is no way back to the old version.")
	}
	d.Heading(2, "The way back")
	d.Text("A failure stops the run. The first remedy is to mend the cause and resume:")
	d.Code("kubehop resume")
	d.Text("Kubernetes has no downgrade. The last remedy returns to the backup from before the latest hop. Once the control plane has changed, " +
		"that restores etcd: every change to cluster objects since the snapshot is lost, volumes are not rolled back, and the API is away meanwhile. " +
		"Each backup also holds a page on restoring it by hand.")
	d.Code("kubehop rollback -i INVENTORY")
}
