package executor

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

func TestTwoHopsThenNothingToDo(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		summary := w.succeeds(w.upgrade("1.34", process{}))
		w.isAt("1.34.3")
		if summary.After.Kubernetes != v("1.34.3") || len(summary.Done) != 2 || !summary.Closed || summary.Next[0].Kubernetes != v("1.35.2") {
			t.Errorf("summary: %+v", summary)
		}
		for i, hop := range []string{"before-v1.33.4", "before-v1.34.3"} {
			info, err := os.Stat(filepath.Join(summary.Backups[i].Dir, "etcd.db"))
			if err != nil || info.Mode().Perm() != 0o600 || !strings.HasSuffix(summary.Backups[i].Dir, hop) {
				t.Errorf("backup %+v: %v %v", summary.Backups[i], info, err)
			}
		}

		before := w.State()
		w.succeeds(w.upgrade("1.34", process{}))
		if !reflect.DeepEqual(w.State(), before) || !w.said(cluster.RunDone, "nothing to do") {
			t.Error("a second run changed something")
		}
	})
}

func TestAHopFollowsTheRunbook(t *testing.T) {
	inWorld(t, 2, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		var order []string
		for _, event := range w.seen(cluster.StepStarted) {
			if event.Step.Upgrades() || event.Step == cluster.StepBackup || event.Step == cluster.StepDrain || event.Step == cluster.StepVerify {
				order = append(order, event.Node+":"+string(event.Step))
			}
		}
		want := ":backup cp1:upgrade-apply cp2:upgrade-node cp1:drain cp1:kubelet cp2:drain cp2:kubelet " +
			"worker1:upgrade-node worker1:drain worker1:kubelet worker2:upgrade-node worker2:drain worker2:kubelet :verify"
		if got := strings.Join(order, " "); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

func TestDecliningAHopLeavesThePreviousOne(t *testing.T) {
	decline := func(version string) process {
		return process{ask: func(question cluster.Question) cluster.Answer {
			if question.(cluster.HopQuestion).Plan.Hop.Kubernetes == v(version) {
				return cluster.Answer{Choice: cluster.No}
			}
			return cluster.Answer{Choice: cluster.Yes}
		}}
	}
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.34", decline("1.33.4")))
		w.isAt("1.32.3")
		if w.journalPath() != "" {
			t.Error("a run that was never confirmed left a journal")
		}
		if summary := w.succeeds(w.upgrade("1.34", decline("1.34.3"))); len(summary.Left()) != 1 || !summary.Closed {
			t.Errorf("summary: %+v", summary)
		}
		w.isAt("1.33.4")
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
	})
}

func TestRefusalsChangeNothing(t *testing.T) {
	for name, test := range map[string]struct {
		target  string
		prepare func(*world)
		says    string
	}{
		"a downgrade":                   {"1.31.4", func(*world) {}, "downgrade"},
		"a release that does not exist": {"1.33.99", func(*world) {}, "v1.33.4"},
		"an unreachable host":           {"1.33", func(w *world) { w.Disconnect("worker1", 3600) }, "worker1"},
		"a budget that is never met":    {"1.33", func(w *world) { w.Deploy("db", 1, 1, 1) }, "drain-budget"},
		"a missing image": {"1.33", func(w *world) {
			w.FailNext("worker2", cluster.StepStage, "error: failed to pull image registry.k8s.io/kube-proxy:v1.33.4")
		}, "kube-proxy:v1.33.4"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 3, 2, func(w *world) {
				test.prepare(w)
				summary, err := w.upgrade(test.target, process{})
				w.ends(err, cluster.Refused, test.says, "fix:")
				w.isAt("1.32.3")
				if summary.ID != "" && !summary.Closed {
					t.Error("a refused run is offered for resuming")
				}
			})
		})
	}
}

func TestWorkersGoInWavesAfterOneCanary(t *testing.T) {
	inWorld(t, 1, 12, func(w *world) {
		var cordoned, widest, besideCanary int
		w.succeeds(w.upgrade("1.33", process{
			options: cluster.Options{MaxUnavailable: cluster.Quota{Value: 25, Percent: true}},
			on: func(_ *Session, event cluster.Event) {
				if event.Type == cluster.StepStarted && event.Step == cluster.StepDrain {
					cordoned++
					widest = max(widest, cordoned)
				} else if event.Type == cluster.StepDone && event.Step == cluster.StepUncordon {
					if cordoned--; event.Node == "worker01" {
						besideCanary = widest - 1
					}
				}
			},
		}))
		w.isAt("1.33.4")
		if widest != 3 || besideCanary != 0 {
			t.Errorf("%d workers at once, and %d beside the canary", widest, besideCanary)
		}
	})
}

func TestMixedKubelets(t *testing.T) {
	t.Run("a lagging one is brought up first", func(t *testing.T) {
		inWorld(t, 1, 2, func(w *world) {
			w.SetKubelet("worker2", v("1.29.4"))
			summary := w.succeeds(w.upgrade("1.33", process{}))
			w.isAt("1.33.4")
			if !summary.Route[0].Finishing || w.node("worker2").Drains != 2 || w.node("worker1").Drains != 1 || w.node("cp1").KubeadmRuns != 1 {
				t.Errorf("route %v, state %+v", summary.Route, w.State())
			}
		})
	})
	t.Run("one that is ahead waits cordoned for the control plane", func(t *testing.T) {
		inWorld(t, 1, 2, func(w *world) {
			w.SetKubelet("worker1", v("1.33.4"))
			w.succeeds(w.upgrade("1.33", process{fault: when("cp1", cluster.StepUpgradeApply, func() {
				if !w.node("worker1").Cordoned {
					t.Error("it takes new pods while it is ahead")
				}
			})}))
			w.isAt("1.33.4")
			if ahead := w.node("worker1"); ahead.KubeadmRuns != 1 || ahead.KubeletRestarts != 0 || !w.said(cluster.Found, "kubelet-ahead") {
				t.Errorf("%+v", ahead)
			}
		})
	})
}

func TestAControlPlaneWaitsWhileAnotherIsDown(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{on: func(_ *Session, event cluster.Event) {
			if event.Type == cluster.StepDone && event.Step == cluster.StepControlPlaneHealth && event.Node == "cp1" {
				w.CutPower("cp3", 120)
			}
		}}))
		w.isAt("1.33.4")
		if !w.said(cluster.StepWaiting, "etcd member cp3") {
			t.Error("it did not say what it waited for")
		}
	})
}

func TestConfirmingEachStep(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		var asked []string
		_, err := w.upgrade("1.33", process{options: cluster.Options{Confirm: cluster.ConfirmStep}, ask: func(question cluster.Question) cluster.Answer {
			if steps, ok := question.(cluster.StepsQuestion); ok {
				if asked = append(asked, steps.Node+":"+string(steps.Steps[0].Kind)); slices.Contains(asked, "worker1:kubelet") {
					return cluster.Answer{Choice: cluster.No}
				}
			}
			return cluster.Answer{Choice: cluster.Yes}
		}})
		w.ends(err, cluster.Stopped, "left cordoned: none")
		if got := strings.Join(asked, " "); got != "cp1:upgrade-apply cp1:drain cp1:kubelet worker1:upgrade-node worker1:drain worker1:kubelet" {
			t.Error(got)
		}
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
	})
}

func TestPauseHoldsBetweenNodes(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		var held sim.State
		w.succeeds(w.upgrade("1.33", process{on: func(session *Session, event cluster.Event) {
			switch {
			case event.Type == cluster.StepStarted && event.Node == "worker1" && event.Step == cluster.StepDrain:
				session.Pause(true)
			case event.Type == cluster.Paused:
				time.AfterFunc(10*time.Minute, func() { held = w.State(); session.Pause(false) })
			}
		}}))
		if first, second := held.Nodes[1], held.Nodes[2]; first.Kubelet != v("1.33.4") || first.Cordoned || second.KubeadmRuns > 0 {
			t.Errorf("while paused: %+v", held)
		}
		w.isAt("1.33.4")
	})
}

func TestAHopConfirmedLateIsCheckedAgain(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		_, err := w.upgrade("1.33", process{ask: func(question cluster.Question) cluster.Answer {
			if _, blocked := question.(cluster.FindingsQuestion); blocked {
				return cluster.Answer{Choice: cluster.No}
			}
			w.Deploy("db", 1, 1, 1)
			time.Sleep(time.Hour)
			return cluster.Answer{Choice: cluster.Yes}
		}})
		w.ends(err, cluster.Refused, "drain-budget")
		w.isAt("1.32.3")
	})
}
