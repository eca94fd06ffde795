package main

import (
	"fmt"
	"io"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// eventLines writes events for people: all of them, or those of note.
type eventLines struct {
	to      io.Writer
	verbose bool
	brief   present.Brief
	// log is the file that was last named.
	log string
	// last is the latest event's time, on the run's clock, and arrived is when it was written, on this machine's.
	last, arrived time.Time
}

func (l *eventLines) write(event cluster.Event) {
	if event.Type == timePassed {
		now := l.last.Add(time.Since(l.arrived))
		l.print(now, l.brief.Due(now)...)
		return
	}
	l.last, l.arrived = event.Time, time.Now()
	if event.Log != "" && event.Log != l.log {
		l.log = event.Log
		l.print(event.Time, "the full log is in "+cluster.Printable(l.log))
	}
	if !l.verbose {
		l.print(event.Time, l.brief.Lines(event)...)
	} else if line := present.EventLine(event); line != "" {
		l.print(event.Time, line)
	}
}

func (l *eventLines) print(at time.Time, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(l.to, "%s %s\n", at.Format(time.TimeOnly), line)
	}
}
