package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// backlogLimit is how far a reader may fall behind before the nodes' own output is dropped. The run's log keeps it.
const backlogLimit = 50_000

// eventPrinter writes events from a goroutine of its own, so that a stalled reader never stalls the upgrade.
type eventPrinter struct {
	write func(cluster.Event)

	mu      sync.Mutex
	backlog []cluster.Event
	idle    chan struct{} // closed when the backlog has been written
	ended   bool          // a run has said that it failed or was stopped
}

func newEventPrinter(w io.Writer, output format) *eventPrinter {
	printer := &eventPrinter{idle: make(chan struct{})}
	close(printer.idle)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	printer.write = func(event cluster.Event) {
		if output == jsonFormat {
			_ = encoder.Encode(event) // no reason to stop; checkedOutput reports it at the end
		} else if line := plainLine(event); line != "" {
			fmt.Fprintf(w, "%s %s\n", event.Time.Format(time.TimeOnly), line)
		}
	}
	return printer
}

func (p *eventPrinter) print(event cluster.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.backlog) >= backlogLimit && event.Type == cluster.StepOutput {
		return
	}
	p.backlog = append(p.backlog, event)
	p.ended = p.ended || event.Type == cluster.RunFailed || event.Type == cluster.RunStopped
	select {
	case <-p.idle:
		p.idle = make(chan struct{})
		go p.drain()
	default:
	}
}

// endWith makes a failure the last event, also one that came before any run or between two.
func (p *eventPrinter) endWith(err error) {
	p.mu.Lock()
	ended := p.ended
	p.mu.Unlock()
	if err == nil || ended {
		return
	}
	ending := cluster.EndingOf(err)
	ending.Time = time.Now()
	p.print(ending)
}

func (p *eventPrinter) drain() {
	for {
		p.mu.Lock()
		batch := p.backlog
		p.backlog = nil
		if len(batch) == 0 {
			close(p.idle)
			p.mu.Unlock()
			return
		}
		p.mu.Unlock()
		for _, event := range batch {
			p.write(event)
		}
	}
}

// flush waits for the reader, but only briefly once the operator wants to leave.
func (p *eventPrinter) flush(ctx context.Context) {
	p.mu.Lock()
	idle := p.idle
	p.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
		select {
		case <-idle:
		case <-time.After(time.Second):
		}
	}
}

// plainLine words an event for a person. The run's ending is left to the summary and the error.
func plainLine(event cluster.Event) string {
	who := "cluster"
	if event.Node != "" {
		who = event.Node
	}
	switch event.Type {
	case cluster.RunStarted:
		if event.Run != nil && event.Run.Rollback != nil {
			return "rollback: " + event.Message
		}
		return "path: " + event.Message
	case cluster.HopStarted:
		return "== hop " + event.Message
	case cluster.HopDone:
		return "== " + event.Message
	case cluster.StepStarted:
		return who + ": " + event.Message
	case cluster.StepSkipped:
		return who + ": " + event.Message + " (already done)"
	case cluster.StepOutput:
		return who + " | " + event.Message
	case cluster.StepWaiting:
		if event.Message != "" {
			return who + ":   waiting for " + event.Message
		}
	case cluster.PodEvicted:
		return who + ":   evicted " + event.Message
	case cluster.StepFailed:
		return who + ": FAILED: " + event.Message
	case cluster.NodeSkipped:
		return who + ": " + event.Message
	case cluster.Found, cluster.Warned:
		return "warning: " + event.Message
	case cluster.Noted, cluster.HealthSeen:
		return event.Message
	case cluster.RunDone:
		return event.Message
	}
	return ""
}
