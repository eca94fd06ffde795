package tui

import (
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
