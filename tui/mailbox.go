package tui

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
)

// maxChatter is how many lines of output may wait for a stalled screen before the older half is dropped.
const maxChatter = 20000

// mailbox carries events, questions and results to the screen's loop, in order. Posting never waits for the terminal.
type mailbox struct {
	mu      sync.Mutex
	letters []letter
	chatter int
	// urgent wakes the loop before its next tick. Events do not, so a flood of them costs no frames.
	urgent chan struct{}
}

// letter is an event, or else something to do on the screen's loop.
type letter struct {
	event cluster.Event
	do    func()
}

func (l letter) isChatter() bool {
	return l.event.Type == cluster.StepOutput || l.event.Type == cluster.StepWaiting || l.event.Type == cluster.PodEvicted
}

func (m *mailbox) emit(event cluster.Event) { m.add(letter{event: event}) }

func (m *mailbox) post(do func()) {
	m.add(letter{do: do})
	select {
	case m.urgent <- struct{}{}:
	default:
	}
}

func (m *mailbox) add(next letter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.letters = append(m.letters, next)
	if next.isChatter() {
		m.chatter++
	}
	if m.chatter < maxChatter {
		return
	}
	m.letters = slices.DeleteFunc(m.letters, func(old letter) bool {
		drop := old.isChatter() && m.chatter > maxChatter/2
		if drop {
			m.chatter--
		}
		return drop
	})
}

func (m *mailbox) take() []letter {
	m.mu.Lock()
	defer m.mu.Unlock()
	letters := m.letters
	m.letters, m.chatter = nil, 0
	return letters
}

// collect deals with everything that has arrived.
func (w *wizard) collect() {
	for _, letter := range w.mail.take() {
		switch {
		case letter.do != nil:
			letter.do()
		case w.run != nil:
			w.run.see(letter.event)
		case w.connecting != nil:
			w.connecting.see(letter.event)
		}
	}
}

// Ask shows a question and waits for its answer. It is called from the session's goroutines.
func (w *wizard) Ask(ctx context.Context, question cluster.Question) (cluster.Answer, error) {
	answers := make(chan cluster.Answer, 1)
	var shown screen
	w.mail.post(func() {
		shown = w.screenFor(question, func(answer cluster.Answer) {
			w.remove(shown)
			answers <- answer
		})
		w.present(shown)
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
	case cluster.HopQuestion:
		return w.askHop(q, answer)
	case cluster.StepsQuestion:
		return w.askSteps(q, answer)
	case cluster.FailureQuestion:
		return w.askFailure(q, answer)
	}
	return w.newDialog(w.says("This question cannot be shown here. Use --yes."), bind("enter", "stop", answer.with(cluster.No)))
}

// present shows a question, but does not pull away a log that the operator is reading: it waits underneath.
func (w *wizard) present(question screen) {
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
