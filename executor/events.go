package executor

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// events stamps each event, makes its text safe, and hands it to the screen and the run's log.
type events struct {
	clock   cluster.Clock
	deliver func(cluster.Event)

	mu  sync.Mutex
	hop cluster.Version
	log *os.File
}

func (e *events) emit(event cluster.Event) {
	event.Node, event.Message, event.Cause = cluster.Printable(event.Node), cluster.Printable(event.Message), cluster.Printable(event.Cause)
	e.mu.Lock()
	defer e.mu.Unlock()
	event.Time, event.Hop = e.clock.Now(), e.hop.String()
	if e.log != nil {
		// A full disk is reported by the journal, which matters more.
		if _, err := fmt.Fprintln(e.log, event.Time.Format(time.RFC3339), event.Hop, event.Type, event.Node, event.Step, event.Message); err == nil {
			event.Log = e.log.Name()
		}
	}
	e.deliver(event)
}

func (e *events) note(message string) { e.emit(cluster.Event{Type: cluster.Noted, Message: message}) }
func (e *events) warn(message string) { e.emit(cluster.Event{Type: cluster.Warned, Message: message}) }

func (e *events) about(step cluster.Step, eventType cluster.EventType, message string) {
	e.emit(cluster.Event{Type: eventType, Node: step.Node, Step: step.Kind, Message: message})
}

func (e *events) enterHop(version cluster.Version) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.hop = version
}

func (e *events) openLog(store journal.Store, current *cluster.Run) {
	e.closeLog()
	log, err := store.Log(current.Cluster, current.ID)
	if err != nil {
		e.emit(cluster.Event{Type: cluster.Warned, Message: "the run has no log file: " + err.Error()})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.log = log
}

func (e *events) closeLog() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.log != nil {
		e.log.Close()
		e.log = nil
	}
}
