package executor

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

func inWorldThatHides(t *testing.T, scenario func(*world)) {
	inWorldOf(t, sim.Spec{ControlPlanes: 1, Workers: 2, Pace: 1, Version: v("1.30.3")}, func(w *world) {
		w.removeKubeProxy()
		scenario(w)
	})
}

func afterHiding(op sim.Op) error {
	if op.Name == "Hide" && op.After {
		return errDead
	}
	return nil
}

func TestAHiddenConfigMapComesBackHoweverTheNextProcessEnds(t *testing.T) {
	for name, next := range map[string]func(*world){
		"the hop is declined": func(w *world) { w.succeeds(w.resume(process{ask: declineAll})) },
		"a worker is down": func(w *world) {
			w.CutPower("worker2", 1e6)
			_, err := w.resume(process{})
			w.ends(err, cluster.Failed, "worker2")
		},
		"the journal is lost": func(w *world) {
			w.must(os.RemoveAll(w.stateDir))
			w.succeeds(w.resume(process{}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorldThatHides(t, func(w *world) {
				if killed, err := w.killedAt("1.31", process{}, afterHiding); !killed || !w.State().Hidden {
					t.Fatal("nothing is hidden:", err)
				}
				if next(w); w.State().Hidden {
					t.Error("the ConfigMap is still hidden")
				}
			})
		})
	}
}

func TestAHiddenConfigMapComesBackOnceKubeadmHasEndedThoughAWorkerIsDown(t *testing.T) {
	inWorldThatHides(t, func(w *world) {
		w.kill("1.31", "cp1", cluster.StepUpgradeApply)
		w.CutPower("worker2", 1e6)
		began := time.Now()
		var back time.Duration
		_, err := w.resume(process{fault: func(op sim.Op) error {
			if op.Name == "Hide" && back == 0 {
				back = time.Since(began)
			}
			return nil
		}})
		if w.ends(err, cluster.Failed, "worker2"); w.State().Hidden || !w.State().KubeProxy.IsZero() || back > 5*time.Minute {
			t.Errorf("put back after %s: %+v", back, w.State())
		}
	})
}

func TestLeavingAtOncePutsAHiddenConfigMapBackOrSaysThatItCannot(t *testing.T) {
	for step, stillHidden := range map[cluster.StepKind]bool{cluster.StepHideConfigMaps: false, cluster.StepUpgradeApply: true} {
		inWorldThatHides(t, func(w *world) {
			ctx, leave := context.WithCancel(w.Context())
			defer leave()
			_, err := w.upgrade("1.31", process{ctx: ctx, on: func(_ *Session, event cluster.Event) {
				if event.Step == step && (event.Type == cluster.StepDone || event.Type == cluster.StepOutput) {
					leave()
				}
			}})
			if w.ends(err, cluster.Stopped); stillHidden {
				w.ends(err, cluster.Stopped, "kube-proxy", "hidden")
			}
			if w.State().Hidden != stillHidden {
				t.Errorf("leaving in %s: hidden is %t", step, !stillHidden)
			}
		})
	}
}

func TestARunIsNotClosedWhileAConfigMapIsHidden(t *testing.T) {
	inWorldThatHides(t, func(w *world) {
		if killed, err := w.killedAt("1.31", process{}, afterHiding); !killed {
			t.Fatal(err)
		}
		summary, err := w.resume(process{ask: declineAll, fault: func(op sim.Op) error {
			if op.Name == "Hide" {
				return errors.New("admission webhook denied the request")
			}
			return nil
		}})
		if w.ends(err, cluster.Failed, "kube-proxy", "denied"); summary.Closed {
			t.Error("the run is closed")
		}
	})
}
