package executor

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

// firstEviction returns when the first pod was evicted from a node.
func (w *world) firstEviction(node string) time.Time {
	w.Helper()
	for _, event := range w.seen(cluster.PodEvicted) {
		if event.Node == node {
			return event.Time
		}
	}
	w.Fatalf("no pod was evicted from %s", node)
	return time.Time{}
}

func TestNoPodIsEvictedBeforeTheProxiesHaveReconnectedEvenByAResume(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.Deploy("web", 4, 2, 4)
		killed, err := w.killedAt("1.33", process{}, deathAt("worker1", cluster.StepUpgradeNode))
		if !killed {
			t.Fatal(err)
		}
		w.succeeds(w.resume(process{}))
		restarted := w.seen(cluster.StepDone)
		restarted = slices.DeleteFunc(restarted, func(event cluster.Event) bool { return event.Node != "cp1" || event.Step != cluster.StepKubelet })
		if after := w.firstEviction("worker1").Sub(restarted[0].Time); after < reconnectTime {
			t.Errorf("a pod was evicted %s after the API server's restart", after)
		}
	})
}

func TestAResumeCountsAnOutageThatNobodyHasSeen(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.Deploy("web", 4, 2, 4)
		w.kill("1.33", "cp1", cluster.StepKubelet)
		time.Sleep(time.Minute) // the API goes and comes back
		resumed := time.Now()
		w.succeeds(w.resume(process{}))
		if after := w.firstEviction("worker1").Sub(resumed); after < reconnectTime {
			t.Errorf("a pod was evicted %s after the resume", after)
		}
	})
}

func TestResumesThatEachLiveFortySecondsFinishAHop(t *testing.T) {
	inPacedWorld(t, 1, 2, 1, func(w *world) {
		w.Deploy("web", 4, 2, 4)
		w.kill("1.33", "cp1", cluster.StepUpgradeApply)
		for range 40 {
			end := time.Now().Add(40 * time.Second)
			killed, err := w.dying(process{}, func(sim.Op) error {
				if time.Now().After(end) {
					return errDead
				}
				return nil
			}, func(p process) error { _, err := w.resume(p); return err })
			if w.must(err); !killed {
				w.isAt("1.33.4")
				return
			}
		}
		t.Error("the run makes no headway between kills")
	})
}

func TestResumeReattachesToKubeadm(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.kill("1.33", "cp1", cluster.StepUpgradeApply)
		time.Sleep(10 * time.Second) // the API is down by now
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
		if !w.said(cluster.StepStarted, "reattach") || !w.said(cluster.StepOutput, "Reading configuration") || w.node("cp1").KubeadmRuns != 1 {
			t.Errorf("%+v", w.node("cp1"))
		}
	})
}

func TestPowerCutAtEverySecondOfTheOnlyControlPlane(t *testing.T) {
	t.Parallel()
	for step, seconds := range map[cluster.StepKind]int{cluster.StepUpgradeApply: 96, cluster.StepKubelet: 8} {
		for second := 0; second < seconds && !t.Failed(); second += stride() {
			inWorld(t, 1, 2, func(w *world) {
				w.unchecked = second%5 != 0
				w.kill("1.33", "cp1", step)
				time.Sleep(time.Duration(second)*time.Second + time.Millisecond)
				w.CutPower("cp1", 30)
				time.Sleep(time.Minute)
				w.must(os.RemoveAll(w.stateDir))
				w.succeeds(w.upgrade("1.33", process{}))
				w.isAt("1.33.4")
			})
		}
	}
}

func TestARecoveryThatIsRetriedStillHoldsEvictionsBack(t *testing.T) {
	inPacedWorld(t, 1, 2, 1, func(w *world) {
		w.Deploy("web", 4, 2, 4)
		w.kill("1.33", "worker1", cluster.StepKubelet)
		time.Sleep(2 * time.Second)
		w.BreakKubelet("worker1", v("1.32.3")) // so the node boots with no kubelet, which the recovery installs
		w.CutPower("worker1", 30)
		time.Sleep(time.Minute)
		w.FailNext("worker1", cluster.StepKubelet, diskFull)
		var recovered time.Time
		retried := false
		w.succeeds(w.resume(process{
			on: func(_ *Session, event cluster.Event) {
				if event.Type == cluster.HopPlanned && recovered.IsZero() {
					recovered = event.Time
				}
			},
			ask: func(question cluster.Question) cluster.Answer {
				if _, failed := question.(cluster.FailureQuestion); !failed {
					return cluster.Answer{Choice: cluster.Yes}
				}
				retried = recovered.IsZero()
				return cluster.Answer{Choice: cluster.Retry}
			},
		}))
		if !retried {
			t.Fatal("the recovery has not failed")
		}
		if after := w.firstEviction("worker2").Sub(recovered); after < reconnectTime {
			t.Errorf("a pod was evicted %s after the recovery", after)
		}
	})
}
