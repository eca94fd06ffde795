package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAWaitGetsItsLineWhileNoEventArrives(t *testing.T) {
	for output, want := range map[format]int{textFormat: 3, jsonFormat: 1} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			printer := newEventPrinter(&out, output, false)
			stop := printer.tick(5 * time.Second)
			printer.print(cluster.Event{Time: time.Now(), Type: cluster.StepWaiting, Node: "w1", Message: "an answer", Log: "/run.log"})
			time.Sleep(6 * time.Minute)
			stop()
			printer.flush(t.Context())
			if strings.Count(out.String(), "\n") != want || !strings.Contains(out.String(), "an answer") {
				t.Errorf("%s: want %d lines:\n%s", output, want, &out)
			}
		})
	}
}
