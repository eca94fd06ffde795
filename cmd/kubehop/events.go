package main

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// backlogLimit is how far a reader may fall behind before the nodes' own output is dropped. The run's log keeps it.
const backlogLimit = 50_000

// timePassed is the printer's own event, which no run sends and no reader sees.
const timePassed cluster.EventType = "time-passed"

// eventPrinter writes events from a goroutine of its own, so that a stalled reader never stalls the upgrade.
type eventPrinter struct {
	write func(cluster.Event)

	mu      sync.Mutex
	backlog []cluster.Event
	idle    chan struct{} // closed when the backlog has been written
	ended   bool          // a run has said that it failed or was stopped
	log     string
}

func newEventPrinter(w io.Writer, output format, verbose bool) *eventPrinter {
	printer := &eventPrinter{idle: make(chan struct{}), write: (&eventLines{to: w, verbose: verbose}).write}
	close(printer.idle)
	if output == jsonFormat {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		printer.write = func(event cluster.Event) {
			if event.Type != timePassed {
				_ = encoder.Encode(event) // no reason to stop; checkedOutput reports it at the end
			}
		}
	}
	return printer
}

// tick lets a long wait get its line although the run sends no event, until stop is called.
func (p *eventPrinter) tick(interval time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var ticker sync.WaitGroup
	ticker.Go(func() {
		for (cluster.WallClock{}).Sleep(ctx, interval) == nil {
			p.print(cluster.Event{Type: timePassed})
		}
	})
	return func() { cancel(); ticker.Wait() }
}

// logPath returns the file that holds the latest run's events, if there is one.
func (p *eventPrinter) logPath() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log
}

func (p *eventPrinter) print(event cluster.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.backlog) >= backlogLimit && event.Type == cluster.StepOutput {
		return
	}
	p.backlog = append(p.backlog, event)
	p.log = cmp.Or(event.Log, p.log)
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
