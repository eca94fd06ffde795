package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
)

// writePlan ends with the findings, as they are what stays on the screen.
func writePlan(w io.Writer, preview *cluster.Preview, script func(cluster.Step) string) {
	oldest, _ := preview.Facts.APIServers()
	fmt.Fprintf(w, "Cluster %s %s, at %s\n\n", preview.Facts.Config.ClusterName, preview.Facts.Config.Endpoint, oldest)
	header, rows := preflight.HostTable(preview.Facts)
	writeTable(w, "", header, rows)
	for i, plan := range preview.Plans {
		fmt.Fprintln(w)
		writeHop(w, i+1, plan.Hop)
		writeSteps(w, plan)
		writeWorkers(w, plan)
		writeScripts(w, plan, script)
	}
	writeFindings(w, preview.Findings)
	if len(preview.Plans) == 0 {
		fmt.Fprintln(w, "\nThe cluster is there already: nothing to do.")
		return
	}
	drains, saved := preview.Drains()
	fmt.Fprintf(w, "\nAbout %s in all, with %s. Backups go to %s.\n", cluster.Roughly(preview.Estimate()), english.Plural(drains, "drain", ""), preview.BackupDir)
	if saved > 0 {
		fmt.Fprintf(w, "--kubelets fewest-drains saves %s. %s\n", english.Plural(saved, "drain", ""), cluster.FewestDrainsNote)
	} else if preview.Options.Kubelets == cluster.FewestDrains {
		fmt.Fprintln(w, "--kubelets fewest-drains saves no drain on this path.")
	}
	if left := preview.Plans[len(preview.Plans)-1].LeftOut; len(left) > 0 {
		fmt.Fprintf(w, "This run leaves %s behind; a later `kubehop upgrade` picks up the rest.\n", english.Plural(len(left), "worker", ""))
	}
}

// writeWorkers says which workers a hop does not drain.
func writeWorkers(w io.Writer, plan cluster.HopPlan) {
	if plan.Deferred > 0 {
		fmt.Fprintf(w, "  The kubelet stays as it is on %s, with no drain.\n", english.Plural(plan.Deferred, "worker", ""))
	}
	if len(plan.LeftOut) > 0 {
		writeIndented(w, "  ", "Left out, for a later run: "+cluster.ListUpTo(plan.LeftOut, 20))
	}
}

// writeSteps names together the nodes whose steps in a phase are the same.
func writeSteps(w io.Writer, plan cluster.HopPlan) {
	var rows [][]string
	for _, phase := range plan.Phases {
		name := phase.Name
		if len(phase.Tasks) > 1 && phase.Parallel < len(phase.Tasks) {
			name += fmt.Sprintf(", %d at a time", phase.Parallel)
		}
		var nodes []string
		for i, task := range phase.Tasks {
			if nodes = append(nodes, task.Node); i == len(phase.Tasks)-1 || titles(phase.Tasks[i+1]) != titles(task) {
				rows, name, nodes = append(rows, []string{name, cluster.List(nodes), titles(task)}), "", nil
			}
		}
	}
	if ahead := plan.Ahead; len(ahead.Tasks) > 0 {
		rows = append(rows, []string{"meanwhile", english.Plural(len(ahead.Tasks), "node", ""), fmt.Sprintf("%s, %d at a time", ahead.Name, ahead.Parallel)})
	}
	if len(rows) > 0 {
		fmt.Fprintf(w, "  Steps, about %s:\n", cluster.Roughly(plan.Estimate()))
		writeTable(w, "    ", nil, rows)
	}
	for step := range plan.Steps() {
		if step.Repair != nil && step.Repair.Diff != "" {
			writeIndented(w, "  ", "Repair: "+step.Title)
			writeIndented(w, "    ", step.Repair.Diff)
		}
	}
}

func titles(task cluster.Task) string {
	var all []string
	for _, step := range task.Steps {
		all = append(all, step.Title)
	}
	return strings.Join(all, "; ")
}

// sharedScript is a script, its first step's title, and every host on which it runs.
type sharedScript struct {
	text, title string
	hosts       []string
}

func scriptsOf(plan cluster.HopPlan, script func(cluster.Step) string) (scripts []sharedScript) {
	for text, same := range cluster.Grouped(slices.Collect(plan.Steps()), script) {
		if text == "" {
			continue
		}
		shared := sharedScript{text: text, title: same[0].Title}
		for _, step := range same {
			shared.hosts = append(shared.hosts, step.Host)
		}
		scripts = append(scripts, shared)
	}
	return scripts
}

// writeScripts prints each script once, under all the hosts that run it.
func writeScripts(w io.Writer, plan cluster.HopPlan, script func(cluster.Step) string) {
	for _, shared := range scriptsOf(plan, script) {
		writeIndented(w, "  ", fmt.Sprintf("\nAs root on %s, to %s:", strings.Join(shared.hosts, ", "), shared.title))
		writeIndented(w, "    ", strings.ReplaceAll(shared.text, "\t", "    "))
	}
}

func writeFindings(w io.Writer, findings []cluster.Finding) {
	if len(findings) == 0 {
		fmt.Fprintln(w, "\nNo findings.")
	}
	for _, finding := range findings {
		fmt.Fprintf(w, "\n%s %s\n", strings.ToUpper(string(finding.Severity)), finding.Heading())
		writeIndented(w, "  ", finding.Message)
		labelled := func(label, text string) {
			if text != "" {
				writeIndented(w, "  ", fmt.Sprintf("%-8s %s", label, strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n         ")))
			}
		}
		labelled("Nodes:", strings.Join(finding.Nodes, ", "))
		labelled("Objects:", strings.Join(finding.Objects, "\n"))
		labelled("", finding.Detail)
		labelled("Fix:", finding.Fix)
		if finding.Repair != "" && !finding.Repairing {
			labelled("Or:", "--fix "+finding.ID+": "+finding.Repair)
		}
	}
}
