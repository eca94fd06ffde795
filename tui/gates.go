package tui

import "github.com/kubehop/kubehop/internal/cluster"

// offerToWaive asks before a run goes on without what a gate has waited for.
func (w *wizard) offerToWaive(q cluster.FailureQuestion, answer reply) {
	risk := "The probe is still shown, but the run no longer waits for it, even if the application is down."
	switch q.Step.Kind {
	case cluster.StepStorage:
		risk = "Drains no longer wait for it to recover. The next drain may take another replica of its data offline, even the last one."
	case cluster.StepNetwork:
		risk = "No hop checks any more that a new pod resolves a name and reaches a Service."
	}
	body := func(width int) []string {
		return paragraphs(w.marked(w.warn, "!", risk, width), wrap(w.plain, "This holds for the rest of the run, as --ignore "+q.Waiver+" does.", width))
	}
	goOn := func() { answer(cluster.Answer{Choice: cluster.Retry, Ignore: []string{q.Waiver}}) }
	w.push(w.newDecision(body, "Go on without it?", bind("y", "go on", goOn), bind("n esc", "back", w.back)))
}
