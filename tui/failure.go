package tui

import (
	"context"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (w *wizard) askFailure(q cluster.FailureQuestion, answer reply) screen {
	row := w.run.row(q.Step.Node)
	body := func(width int) []string {
		title := w.bold(w.run.position()+"a step has failed") + w.dim(" · nothing is running")
		return paragraphs([]string{title}, w.explain(q.Problem, width))
	}
	keys := []binding{bind("r", "retry", answer.with(cluster.Retry)), bind("l", "step log", func() { w.showLog("Log of "+row.label(), &row.log) })}
	if len(q.Blocked) > 0 {
		keys = slices.Insert(keys, 1, bind("d", "delete pods", func() { w.offerToDelete(q.Blocked, answer) }))
	}
	if len(q.Replicated) > 0 {
		keys = slices.Insert(keys, 1, bind("e", "evict anyway", func() { w.offerToEvict(q.Replicated, answer) }))
	}
	if q.Waiver != "" {
		keys = slices.Insert(keys, 1, bind("i", "ignore it", func() { w.offerToWaive(q, answer) }))
	}
	if q.Step.Node != "" {
		keys = append(keys, bind("L", "node logs", func() { w.showNodeLogs(q.Step.Node) }))
	}
	if q.CanSkip {
		keys = append(keys, bind("s", "skip the node", func() { w.offerToSkip(q.Step.Node, answer) }))
	}
	if q.Step.Kind == cluster.StepAwaitAddon {
		keys = append(keys, bind("s", "skip the add-on", func() { w.offerToLeave(*q.Step.Move, answer) }))
	}
	keys = append(keys, bind("q", "quit", w.abandon(answer)),
		bind("tab", "commands", func() { w.showCommands(slices.Values([]cluster.Step{q.Step})) }))
	advice := "Retry when the cause is fixed, or quit and run kubehop resume later.\nThe last resort is kubehop rollback."
	if q.Step.Kind == cluster.StepAwaitAddon {
		advice = "Retry to go on waiting, or quit and run kubehop resume once it is upgraded."
	}
	if w.isPass() {
		advice = "Retry when the cause is fixed, or quit and run kubehop resume later.\nkubehop maintain --abandon ends the maintenance where it is."
	}
	if w.isRenewal() {
		advice = "Retry when the cause is fixed, or quit and run kubehop resume later."
	}
	if w.isRollback() {
		advice = "Retry when the cause is fixed, or quit and run kubehop rollback again later."
	}
	return w.newDecision(body, advice, keys...)
}

// abandon returns an action that answers No, and leaves the wizard when the run has ended.
func (w *wizard) abandon(answer reply) func() {
	return func() {
		w.run.abandoned = true
		answer(cluster.Answer{Choice: cluster.No})
	}
}

func (w *wizard) showNodeLogs(node string) {
	session := w.session
	load(w, "Reading the logs of "+node, func(ctx context.Context) ([]string, error) { return session.Logs(ctx, node) }, func(lines []string) {
		w.showText("Kubelet and containers of "+node, strings.Join(lines, "\n"))
	})
}

func (w *wizard) offerToDelete(workloads []string, answer reply) {
	body := func(width int) []string {
		const risk = "Their disruption budgets say that these workloads cannot spare a pod. Deleting one may be an outage, or cost a database its quorum."
		return paragraphs(w.marked(w.warn, "!", risk, width),
			indent("  ", wrap(w.bold, strings.Join(workloads, "\n"), width-2)),
			wrap(w.plain, "For the rest of this run, on any node, a pod of theirs is deleted when its budget blocks a drain. "+
				"It still gets its grace period. Other budgets hold.", width))
	}
	w.push(w.newDecision(body, "Delete the pods of "+cluster.ListUpTo(workloads, 3)+" in spite of the budget?",
		bind("y", "delete them", answer.with(cluster.Delete)), bind("n esc", "back", w.back)))
}

func (w *wizard) offerToSkip(node string, answer reply) {
	later := "kubehop remembers it, and refuses the first hop that would leave its kubelet too far behind."
	if w.isPass() {
		later = "Finish it later with kubehop maintain --nodes " + node + "."
	}
	if w.isRenewal() {
		later = "It stays out of the cluster once its certificates have expired. Renew them later with kubehop certs renew."
	}
	w.push(w.newDecision(
		w.says(node+" is left as it is while the other nodes go on. If it is cordoned, it stays so. "+later),
		"Skip "+node+"?", bind("y", "skip", answer.with(cluster.Skip)), bind("n esc", "back", w.back)))
}
