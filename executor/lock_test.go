package executor

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

func TestASecondRunIsToldWhoHoldsTheLock(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{fault: when("cp3", cluster.StepUpgradeNode, func() { // long after the first claim
			for _, stateDir := range []string{w.stateDir, t.TempDir()} {
				_, err := w.upgrade("1.34", process{stateDir: stateDir})
				w.ends(err, cluster.Locked, "ops on bastion, since 2000-01-01")
			}
		})}))
		w.isAt("1.33.4")
	})
}

func TestTheLockOfADeadRunExpires(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		w.kill("1.33", "cp2", cluster.StepUpgradeNode)
		elsewhere := process{stateDir: t.TempDir()}
		_, err := w.upgrade("1.33", elsewhere)
		w.ends(err, cluster.Locked)
		time.Sleep(cluster.LockLifetime)
		w.succeeds(w.upgrade("1.33", elsewhere))
		w.isAt("1.33.4")
	})
}

func TestNoLockWithoutAMajority(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		w.Disconnect("cp2", 3600)
		w.Disconnect("cp3", 3600)
		_, err := w.resume(process{})
		w.ends(err, cluster.Refused, "majority")
	})
}

func TestARunThatHasLostTheLockStops(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		var cutOff, rivalBegan atomic.Bool
		var startedSince atomic.Int32
		rival := make(chan error)
		begin := when("cp1", cluster.StepUpgradeApply, func() {
			cutOff.Store(true)
			time.AfterFunc(cluster.LockLifetime+time.Minute, func() {
				_, err := w.upgrade("1.33", process{stateDir: t.TempDir(), fault: when("cp2", cluster.StepUpgradeNode, func() {
					rivalBegan.Store(true)
					cutOff.Store(false)
				})})
				rival <- err
			})
		})
		_, err := w.upgrade("1.33", process{fault: func(op sim.Op) error {
			if cutOff.Load() {
				return cluster.Lost(errors.New("the bastion's network is down"))
			}
			if rivalBegan.Load() && (op.Name == "Start" || op.Name == "Cordon") {
				startedSince.Add(1)
			}
			return begin(op)
		}})
		w.ends(err, cluster.Locked, "another run")
		w.must(<-rival)
		w.isAt("1.33.4")
		if startedSince.Load() > 0 {
			t.Error("it acted without the lock")
		}
	})
}
