package executor

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

func TestACommandIsNotCalledSilentAfterThisProcessWasSuspended(t *testing.T) {
	for suspendedAt := range 4 { // only a look that brings no line can seem silent
		inPacedWorld(t, 1, 1, 1, func(w *world) {
			looks := 0
			w.succeeds(w.upgrade("1.33", process{fault: func(op sim.Op) error {
				if op.Name == "Follow" && op.Step == cluster.StepUpgradeApply && op.After {
					if looks++; looks == suspendedAt+1 {
						time.Sleep(2 * jobSilenceLimit)
					}
				}
				return nil
			}}))
		})
	}
}

func TestAWaitRunsOutWhileThisProcessIsSuspendedOnlyIfTheWindowEnds(t *testing.T) {
	suspended := func(w *world, window time.Duration) (cluster.Summary, error) {
		var due atomic.Bool
		return w.upgrade("1.33", process{
			stopBy: time.Now().Add(window),
			on: func(_ *Session, event cluster.Event) {
				if event.Type == cluster.StepStarted && event.Step == cluster.StepNodeHealth && event.Node == "worker1" {
					due.Store(true)
				}
			},
			fault: func(op sim.Op) error {
				if op == (sim.Op{Name: "Node", Node: "worker1"}) && due.Swap(false) {
					time.Sleep(2 * time.Hour)
				}
				return nil
			},
		})
	}
	inWorld(t, 1, 1, func(w *world) { w.succeeds(suspended(w, 3*time.Hour)) })
	inWorld(t, 1, 1, func(w *world) {
		_, err := suspended(w, time.Hour)
		w.ends(err, cluster.Failed, "worker1", "waited 5m0s")
	})
}
