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
		title := w.bold(position+hop.From.String()+" → "+hop.String()) + w.dim(" · about "+cluster.Roughly(q.Plan.Estimate()))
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
	var warned []string
	for _, f := range q.Findings {
		if !f.Accepted && !f.Repairing && f.Severity == cluster.Warning {
			warned = append(warned, f.ID)
		}
	}
	backup := "None is taken."
	if len(nodesWith(q.Plan, cluster.StepBackup)) > 0 {
		secrets := "It holds every Secret of the cluster."
		if len(q.Options.Recipients()) > 0 {
			secrets = "It is encrypted: a rollback needs a recipient's private key."
		}
		backup = "etcd and the nodes' configuration, to " + q.BackupDir + "\n" + secrets
	}
	var first, skipped string
	if q.Unapplied != "" {
		first = "Apply the distribution's own changes for " + q.Unapplied + ": kubehop has not."
	}
	if len(q.Skipped) > 0 {
		skipped = cluster.List(q.Skipped) + ", which will fall further behind."
	}
	return slices.Concat([]facet{
		clusterFacet(q.Facts.Config.ClusterName, q.Facts.Config.Endpoint),
		{"Do first", first},
		{"Skipped", skipped},
		{"Disrupts", disruption(q.Plan, q.Facts)},
		consentsFacet(q.Options),
		{"Window", w.window(q.Plan.Estimate())},
	}, extras(q.Plan), []facet{
		{"Backup", backup},
		{"Warnings", cluster.ListUpTo(slices.Compact(warned), 6)},
		stepsFacet(q.Plan),
	})
}

func consentsFacet(options cluster.Options) facet {
	return facet{"Consents", strings.Join(options.Consents(), "\n")}
}

func stepsFacet(plan cluster.HopPlan) facet {
	var phases []string
	for _, phase := range plan.Phases {
		phases = append(phases, phase.Name)
	}
	return facet{"Steps", strings.Join(phases, " › ")}
}

func clusterFacet(name, endpoint string) facet {
	if endpoint != "" {
		name += " at " + endpoint
	}
	return facet{"Cluster", name}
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
	place := facet{"Node", q.Node}
	if q.Steps[0].Etcd != nil {
		place.label = "Host" // which need not be a node
	}
	about := []facet{clusterFacet(w.identity()), place, {"Steps", strings.Join(titles, "\n")},
		{"Disrupts", stepsDisruption(q.Steps)}, consentsFacet(q.Options), {"Backup", backup}}
	body := func(width int) []string {
		return paragraphs(w.overview(width), w.facets(width, about...))
	}
	return w.newDecision(body, fmt.Sprintf("Run %s on %s, for about %s?", cluster.Count(len(q.Steps), "step"), where, cluster.Roughly(plan.Estimate())),
		bind("y", "run", answer.with(cluster.Yes)), bind("n", "stop, to resume later", answer.with(cluster.No)),
		bind("tab", "commands", func() { w.showCommands(q.Steps) }))
}
