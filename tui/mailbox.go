package tui

import (
	"slices"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
)

// maxQueuedOutput is how many lines of output may wait for a stalled screen before the older half is dropped.
const maxQueuedOutput = 20000

// mailbox carries events, questions and results to the screen's loop, in order. Posting never waits for the terminal.
type mailbox struct {
	mu       sync.Mutex
	messages []message
	outputs  int
	// urgent wakes the loop before its next tick. Events do not, so a flood of them costs no frames.
	urgent chan struct{}
}

// message is an event, or else something to do on the screen's loop.
type message struct {
	event cluster.Event
	do    func()
}

func (l message) isOutput() bool {
	return l.event.Type == cluster.StepOutput || l.event.Type == cluster.StepWaiting || l.event.Type == cluster.PodEvicted
}

func (m *mailbox) emit(event cluster.Event) { m.add(message{event: event}) }

func (m *mailbox) post(do func()) {
	m.add(message{do: do})
	select {
	case m.urgent <- struct{}{}:
	default:
	}
}

func (m *mailbox) add(next message) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.messages = append(m.messages, next)
	if next.isOutput() {
		m.outputs++
	}
	if m.outputs < maxQueuedOutput {
		return
	}
	m.messages = slices.DeleteFunc(m.messages, func(old message) bool {
		drop := old.isOutput() && m.outputs > maxQueuedOutput/2
		if drop {
			m.outputs--
		}
		return drop
	})
}

func (m *mailbox) take() []message {
	m.mu.Lock()
	defer m.mu.Unlock()
	messages := m.messages
	m.messages, m.outputs = nil, 0
	return messages
}

// collect deals with everything that has arrived.
func (w *wizard) collect() {
	for _, message := range w.mail.take() {
		switch {
		case message.do != nil:
			message.do()
		case w.run != nil:
			w.run.see(message.event)
			if message.event.Type == cluster.StepStarted && message.event.Step == cluster.StepAwaitAddon {
				w.ring()
			}
			if message.event.Type == cluster.StepStarted && message.event.Step.Upgrades() {
				w.forgetSteps()
			}
		case w.connecting != nil:
			w.connecting.see(message.event)
		}
	}
}
