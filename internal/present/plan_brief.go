package present

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// What a plan says where it is not asked for its details. None of it grows with the number of nodes.

// verdict says in a line whether the run can start.
func verdict(preview *cluster.Preview) string {
	warnings := FindingIDs(preview.Findings, func(f cluster.Finding) bool { return f.Severity == cluster.Warning && !f.Repairing })
	text := "nothing blocks"
	if blockers := FindingIDs(preview.Findings, cluster.Finding.Blocks); len(blockers) > 0 {
		text = "blocked by " + cluster.List(blockers)
	}
	if len(warnings) > 0 {
		text += "; " + cluster.Count(len(warnings), "warning")
	}
	return text
}

// briefFindings gives blockers and warnings with their fixes, and a line to each that only informs.
func (d *Document) briefFindings(findings []cluster.Finding) {
	const mostNames, mostDetailLines = 5, 8
	d.Heading(2, "Findings")
	if len(findings) == 0 {
		d.Text("None.")
	}
	for _, finding := range cluster.Filter(findings, func(f cluster.Finding) bool { return f.Severity != cluster.Info }) {
		finding.Nodes, finding.Objects = firstOf(finding.Nodes, mostNames), firstOf(finding.Objects, mostNames)
		finding.Detail = strings.Join(firstOf(strings.Split(finding.Detail, "\n"), mostDetailLines), "\n")
		d.Finding(finding)
	}
	informing := cluster.Filter(findings, func(f cluster.Finding) bool { return f.Severity == cluster.Info })
	if len(informing) > 0 {
		d.Heading(3, "For information")
	}
	for id, alike := range cluster.Grouped(informing, func(f cluster.Finding) string { return f.ID }) {
		lines := []string{id + ":"}
		for _, finding := range alike {
			text := finding.Message
			if len(finding.Objects) > 0 {
				text += " (" + cluster.List(finding.Objects) + ")"
			}
			lines = append(lines, "- "+strings.ReplaceAll(fill(strings.Fields(text), "", terminalWidth-2), "\n", "\n  "))
		}
		d.Text(strings.Join(lines, "\n"))
	}
}

// briefSchedule has one row for the upgrades of an add-on that are made in the same way.
func (d *Document) briefSchedule(preview *cluster.Preview) {
	if len(preview.Schedule.Moves) == 0 {
		return
	}
	d.Heading(2, "Schedule of add-ons")
	how := func(move cluster.AddonMove) Entry {
		switch {
		case move.By == cluster.AddonMoverOperator:
			return Entry{move.Addon.Key(), "by you: " + move.Why}
		case move.By == cluster.AddonMoverHelm && !move.Rollback:
			return Entry{move.Addon.Key(), "by Helm; no rollback"}
		}
		return Entry{move.Addon.Key(), MoveBy(move)}
	}
	table := d.Table("Add-on", "When", "How")
	for way, moves := range cluster.Grouped(preview.Schedule.Moves, how) {
		whole := moves[len(moves)-1]
		whole.From = moves[0].From
		hops := slices.Compact(cluster.Map(moves, func(move cluster.AddonMove) int { return move.HopNumber }))
		table.Add(whole.Change(), strings.ToLower(hopsLabel(hops)), way.Text)
	}
	d.unmadeMoves(preview)
}

// firstOf keeps some items and counts the rest. It never counts just one.
func firstOf(items []string, kept int) []string {
	if len(items)-1 <= kept {
		return items
	}
	return append(slices.Clone(items[:kept]), fmt.Sprintf("and %d more", len(items)-kept))
}

// besides gives once what the hops do that the route's table has no column for, such as hooks.
func (d *Document) besides(preview *cluster.Preview) {
	type extra struct {
		Entry
		hop int
	}
	var extras []extra
	for i, plan := range preview.Plans {
		for _, entry := range Extras(plan) {
			if entry.Text == "" || slices.Contains([]string{"etcd", "Add-ons", "Runtime", "cgroups", "Rollback", "Kubelets"}, entry.Label) {
				continue
			}
			for _, line := range firstOf(strings.Split(entry.Text, "\n"), 5) {
				extras = append(extras, extra{Entry{entry.Label, line}, i + 1})
			}
		}
	}
	table := d.Table()
	for entry, alike := range cluster.Grouped(extras, func(e extra) Entry { return e.Entry }) {
		table.Add(entry.Label, entry.Text+" ("+strings.ToLower(hopsLabel(cluster.Map(alike, func(e extra) int { return e.hop })))+")")
	}
}

// repairDiffs shows what --fix will change, once for the nodes on which that is the same.
func (d *Document) repairDiffs(preview *cluster.Preview) {
	var steps []cluster.Step
	for _, plan := range preview.Plans {
		for step := range plan.Steps() {
			if step.Repair != nil && step.Repair.Diff != "" {
				steps = append(steps, step)
			}
		}
	}
	if len(steps) > 0 {
		d.Heading(2, "Repairs")
	}
	for repair, alike := range cluster.Grouped(steps, func(step cluster.Step) Entry { return Entry{step.Title, step.Repair.Diff} }) {
		if alike[0].Node != "" {
			repair.Label += ", on " + cluster.List(cluster.Map(alike, func(step cluster.Step) string { return step.Node }))
		}
		d.Heading(3, repair.Label)
		d.Code(repair.Text)
	}
}
