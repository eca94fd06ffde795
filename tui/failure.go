package tui

import (
	"context"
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
	if q.Step.Node != "" {
		keys = append(keys, bind("n", "node logs", func() { w.showNodeLogs(q.Step.Node) }))
	}
	if q.CanSkip {
		keys = append(keys, bind("s", "skip the node", func() { w.offerToSkip(q.Step.Node, answer) }))
	}
	keys = append(keys, bind("q", "quit", w.abandon(answer)),
		bind("tab", "commands", func() { w.showCommands([]cluster.Step{q.Step}) }))
	return w.newDecision(body, "Retry when the cause is mended, or quit and run kubehop resume later.", keys...)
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

func (w *wizard) offerToSkip(node string, answer reply) {
	w.push(w.newDecision(
		w.says(node+" is left as it is, cordoned if it is now, while the other nodes go on. kubehop remembers it, and refuses the first hop that would leave its kubelet too far behind."),
		"Skip "+node+"?", bind("y", "skip", answer.with(cluster.Skip)), bind("n esc", "back", w.back)))
}
