package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// hopQuestion has the words that take a look at every step, which is too slow for the screen's loop in a large cluster.
type hopQuestion struct {
	cluster.HopQuestion
	takes      time.Duration
	disruption string
	work       present.Entries
}

func wordHop(q cluster.HopQuestion) hopQuestion {
	return hopQuestion{q, q.Plan.Estimate(), present.Disruption(q.Plan, q.Facts), append(present.Extras(q.Plan), present.Phases(q.Plan))}
}

func (w *wizard) askHop(q hopQuestion, answer reply) screen {
	name, hop := q.Facts.Config.ClusterName, q.Plan.Hop
	position, about := w.run.hopTitle(hop), w.describeHopQuestion(q)
	title := w.bold(position) + w.dim(" · about "+present.Roughly(q.takes))
	body := func(width int) []string {
		return paragraphs(append([]string{title}, w.runLines(&w.run.Run, false, width)...), w.drawEntries(width, about...))
	}
	commands := bind("tab", "commands", func() { w.showPlans(q.Plan) })
	if !q.First && hop.IsPass() {
		return w.newDecision(body, "Go on with the maintenance?",
			bind("y", "go on", answer.with(cluster.Yes)), bind("n", "stop here", answer.with(cluster.No)), commands)
	}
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

func (w *wizard) describeHopQuestion(q hopQuestion) present.Entries {
	warnings := listed("Warnings", present.OpenWarnings(q.Findings, q.Plan.Hop.Kubernetes))
	if q.Plan.Hop.Renews {
		return w.describeRenewalQuestion(q.HopQuestion, warnings)
	}
	var first, skipped string
	if q.Unapplied != "" {
		first = "Apply the distribution's own changes for " + q.Unapplied + ": kubehop has not."
	}
	if q.Plan.Hop.IsPass() {
		skipped = cluster.List(q.Skipped)
	} else if len(q.Skipped) > 0 {
		skipped = cluster.List(q.Skipped) + ", which will fall further behind."
	}
	return slices.Concat(present.Entries{
		present.Cluster(q.Facts.Config.ClusterName, q.Facts.Config.Endpoint),
	}, w.describeApproval(q.HopQuestion), present.Entries{
		w.rehearsalEntry(q.HopQuestion),
		entry("Do first", first),
		entry("Skipped", skipped),
		listed("Disrupts", strings.Split(q.disruption, "\n")),
		consentsEntry(q.Options, q.Findings),
		entry("Window", w.window(q.takes)),
		warnings,
		present.HopBackup(q.Plan, q.Options, q.BackupDir),
	}, q.work)
}

// consentsEntry says what the operator has allowed, by a flag, an answer or a repair that gives something up.
func consentsEntry(options cluster.Options, findings []cluster.Finding) present.Entry {
	consents := slices.Concat(present.Consents(options), present.RepairLosses(findings))
	if len(consents) == 0 {
		return entry("Consents", present.NoConsent)
	}
	return listed("Consents", consents)
}

func (w *wizard) askSteps(q cluster.StepsQuestion, answer reply) screen {
	where, backup := cmp.Or(q.Node, "the cluster"), ""
	if w.run.backedUp {
		backup = "Taken before this hop."
		if w.isPass() || w.isRenewal() {
			backup = "Taken before this " + w.procedure() + "."
		}
	}
	plan := cluster.HopPlan{Phases: []cluster.Phase{{Tasks: []cluster.Task{{Steps: q.Steps}}}}}
	place := entry("Node", q.Node)
	if q.Steps[0].Etcd != nil {
		place.Label = "Host" // which need not be a node
	}
	about := present.Entries{present.Cluster(w.identity()), place, entry("Steps", strings.Join(present.Titles(q.Steps), "\n")),
		entry("Disrupts", present.StepsDisruption(q.Steps)), entry("Consents", strings.Join(present.Consents(q.Options), "\n")), entry("Backup", backup)}
	body := func(width int) []string {
		return paragraphs(w.overview(width), w.drawEntries(width, about...))
	}
	return w.newDecision(body, fmt.Sprintf("Run %s on %s, for about %s?", cluster.Count(len(q.Steps), "step"), where, present.Roughly(plan.Estimate())),
		bind("y", "run", answer.with(cluster.Yes)), bind("n", "stop, to resume later", answer.with(cluster.No)),
		bind("tab", "commands", func() { w.showCommands(slices.Values(q.Steps)) }))
}
