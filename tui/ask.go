package tui

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Ask shows a question and waits for its answer. It is called from the session's goroutines.
func (w *wizard) Ask(ctx context.Context, question cluster.Question) (cluster.Answer, error) {
	if hop, isHop := question.(cluster.HopQuestion); isHop {
		question = wordHop(hop)
	}
	answers := make(chan cluster.Answer, 1)
	var shown screen
	w.mail.post(func() {
		shown = w.screenFor(question, func(answer cluster.Answer) {
			w.remove(shown)
			answers <- answer
		})
		w.showQuestion(shown)
	})
	// A stop settles any question but a login's, which may be needed to reach the safe point.
	stopping := w.work.stopping
	if _, login := question.(cluster.TextQuestion); login {
		stopping = nil
	}
	select {
	case answer := <-answers:
		return answer, nil
	case <-stopping:
	case <-ctx.Done():
	}
	w.mail.post(func() { w.remove(shown) })
	return cluster.Answer{}, cmp.Or(context.Cause(ctx), context.Canceled)
}

// reply answers a question and closes its screen.
type reply func(cluster.Answer)

func (r reply) with(choice cluster.Choice) func() {
	return func() { r(cluster.Answer{Choice: choice}) }
}

func (w *wizard) screenFor(question cluster.Question, answer reply) screen {
	switch q := question.(type) {
	case cluster.TextQuestion:
		return w.askSecret(q, answer)
	case cluster.HostKeyQuestion:
		return w.askHostKeys(q, answer)
	case cluster.FindingsQuestion:
		return w.askFindings(q, answer)
	case hopQuestion:
		return w.askHop(q, answer)
	case cluster.RollbackQuestion:
		return w.askRollback(q, answer)
	case cluster.StepsQuestion:
		return w.askSteps(q, answer)
	case cluster.FailureQuestion:
		return w.askFailure(q, answer)
	}
	return w.newDialog(w.says("This question cannot be shown here. Use --yes."), bind("enter", "stop", answer.with(cluster.No)))
}

// showQuestion shows a question, but does not pull away a log that the operator is reading: it waits underneath.
func (w *wizard) showQuestion(question screen) {
	question.common().asked = true
	at := len(w.stack)
	for at > 0 && w.stack[at-1].common().aside {
		at--
	}
	w.stack = slices.Insert(w.stack, at, question)
	w.ring()
}

// waiting returns the question that is open, if any.
func (w *wizard) waiting() screen {
	for _, s := range w.stack {
		if s.common().asked {
			return s
		}
	}
	return nil
}
