package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (w *wizard) askHop(q cluster.HopQuestion, answer reply) screen {
	name, hop := q.Facts.Config.ClusterName, q.Plan.Hop
	position, about := w.run.position(), w.hopFacets(q)
	body := func(width int) []string {
		title := w.bold(position+hop.From.String()+" → "+hop.String()) + w.dim(" · about "+roughly(q.Plan.Estimate()))
		return paragraphs(append([]string{title}, w.routeLines(w.run.Route, len(w.run.Done), false, width)...), w.facets(width, about...))
	}
	commands := bind("tab", "commands", func() { w.showPlans(q.Plan) })
	if !q.First {
		return w.newDecision(body, "Go on to "+hop.String()+"?",
			bind("y", "go on", answer.with(cluster.Yes)), bind("n", "stop at "+hop.From.String(), answer.with(cluster.No)), commands)
	}

	words := `"yes"`
	if name != "" {
		words = fmt.Sprintf(`the cluster's name, "%s", or "yes"`, name)
	}
	d := w.newDecision(body, "To start, type "+words+".")
	d.input = newField("")
	start := func() {
		if typed := strings.TrimSpace(d.input.text()); strings.EqualFold(typed, "yes") || typed == name && name != "" {
			answer(cluster.Answer{Choice: cluster.Yes})
			return
		}
		d.input, w.notice = newField(""), "Not started. Type "+words+"."
	}
	leave := "back"
	if w.run.resumed {
		leave = "stop here"
	}
	d.keys = []binding{bind("enter", "start", start), commands, bind("esc", leave, answer.with(cluster.No))}
	return d
}

func (w *wizard) hopFacets(q cluster.HopQuestion) []facet {
	var phases, repairs, accepted []string
	for _, phase := range q.Plan.Phases {
		phases = append(phases, phase.Name)
	}
	for step := range q.Plan.Steps() {
		if step.Repair != nil && !slices.Contains(repairs, step.Repair.Summary) {
			repairs = append(repairs, step.Repair.Summary)
		}
	}
	var warned []string
	for _, f := range q.Findings {
		if f.Accepted && !slices.Contains(accepted, f.ID) {
			accepted = append(accepted, f.ID)
		} else if !f.Accepted && !f.Repairing && f.Severity == cluster.Warning {
			warned = append(warned, f.ID)
		}
	}
	backup := "None is taken."
	if len(nodesWith(q.Plan, cluster.StepBackup)) > 0 {
		backup = "etcd and the nodes' configuration, to " + q.BackupDir + "\nIt holds every Secret of the cluster."
	}
	var first, skipped string
	if q.Unapplied != "" {
		first = "Apply the distribution's own changes for " + q.Unapplied + ": kubehop has not."
	}
	if len(q.Skipped) > 0 {
		skipped = cluster.List(q.Skipped) + ", which will fall further behind."
	}
	return []facet{
		clusterFacet(q.Facts.Config.ClusterName, q.Facts.Config.Endpoint),
		{"Do first", first},
		{"Skipped", skipped},
		{"Steps", strings.Join(phases, " › ")},
		{"Repairs", strings.Join(repairs, "\n")},
		{"Disrupts", disruption(q.Plan, len(q.Facts.ControlPlanes()))},
		{"Backup", backup},
		{"Accepted", cluster.ListUpTo(accepted, 6)},
		{"Warnings", cluster.ListUpTo(slices.Compact(warned), 6)},
	}
}

func clusterFacet(name, endpoint string) facet {
	if endpoint != "" {
		name += " at " + endpoint
	}
	return facet{"Cluster", name}
}

// disruption says what the cluster's users will notice.
func disruption(plan cluster.HopPlan, controlPlanes int) string {
	var effects []string
	if restarts := nodesWith(plan, cluster.StepUpgradeApply, cluster.StepControlPlaneHealth); len(restarts) > 0 && controlPlanes == 1 {
		effects = append(effects, "The only control plane restarts: the API is away for minutes.")
	} else if len(restarts) > 0 {
		effects = append(effects, "Control planes restart one at a time, while the others serve.")
	}
	drains, together := nodesWith(plan, cluster.StepDrain), 1
	for _, phase := range plan.Phases {
		if len(nodesWith(cluster.HopPlan{Phases: []cluster.Phase{phase}}, cluster.StepDrain)) > 0 {
			together = max(together, min(phase.Parallel, len(phase.Tasks)))
		}
	}
	if len(drains) > 0 {
		effects = append(effects, fmt.Sprintf("Pods are evicted from %s, %d at a time.", count(len(drains), "node"), together))
	}
	return cmp.Or(strings.Join(effects, "\n"), "No node is drained, and no control plane restarts.")
}

func (w *wizard) askSteps(q cluster.StepsQuestion, answer reply) screen {
	var titles []string
	for _, step := range q.Steps {
		titles = append(titles, step.Title)
	}
	where, backup := cmp.Or(q.Node, "the cluster"), ""
	if w.run.backedUp {
		backup = "Taken before this hop."
	}
	plan := cluster.HopPlan{Phases: []cluster.Phase{{Tasks: []cluster.Task{{Steps: q.Steps}}}}}
	about := []facet{clusterFacet(w.identity()), {"Node", q.Node}, {"Steps", strings.Join(titles, "\n")},
		{"Disrupts", stepsDisruption(q.Steps)}, {"Backup", backup}}
	body := func(width int) []string {
		return paragraphs(w.overview(width), w.facets(width, about...))
	}
	return w.newDecision(body, fmt.Sprintf("Run %s on %s, for about %s?", count(len(q.Steps), "step"), where, roughly(plan.Estimate())),
		bind("y", "run", answer.with(cluster.Yes)), bind("n", "stop, to resume later", answer.with(cluster.No)),
		bind("tab", "commands", func() { w.showCommands(q.Steps) }))
}

func stepsDisruption(steps []cluster.Step) string {
	var effects []string
	for _, step := range steps {
		switch {
		case step.Kind == cluster.StepUpgradeApply, step.Kind == cluster.StepUpgradeNode && step.ControlPlane:
			effects = append(effects, "Its control plane restarts.")
		case step.Kind == cluster.StepCordon:
			effects = append(effects, "It takes no new pods.")
		case step.Kind == cluster.StepDrain:
			effects = append(effects, "It is cordoned, and its pods are evicted.")
		case step.Kind == cluster.StepKubelet:
			effects = append(effects, "Its kubelet restarts.")
		}
	}
	return strings.Join(effects, " ")
}
