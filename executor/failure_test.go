package executor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/sim"
)

const diskFull = " failed to write: No space left on device"

func TestAFailedInstallStopsTheRunAndKeepsTheNodeCordoned(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		w.FailNext("worker2", cluster.StepKubelet, "Unpacking kubelet ...", diskFull)
		_, err := w.upgrade("1.33", process{})
		w.ends(err, cluster.Failed, "worker2: install", "a disk is full", diskFull, "2 of 4 kubelets are at v1.33.4", "left cordoned: worker2", "then resume")
		if w.node("worker3").KubeadmRuns > 0 {
			t.Error("another node was begun after the failure")
		}

		_, err = w.upgrade("1.34", process{})
		w.ends(err, cluster.Refused, "kubehop resume")

		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
		if drains := w.node("worker1").Drains + w.node("worker2").Drains; drains != 2 {
			t.Errorf("%d drains of two nodes", drains)
		}
	})
}

func TestTheStateAfterAFailureWaitsForAnAPIThatIsStarting(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		var failed atomic.Bool
		var refusals atomic.Int32
		w.FailNext("worker1", cluster.StepKubelet, diskFull)
		_, err := w.upgrade("1.33", process{
			on: func(_ *Session, event cluster.Event) { failed.CompareAndSwap(false, event.Type == cluster.StepFailed) },
			fault: func(op sim.Op) error {
				if op.Name == "Objects" && failed.Load() && refusals.Add(1) <= 3 {
					return cluster.ErrLost
				}
				return nil
			},
		})
		w.ends(err, cluster.Failed, "left cordoned: worker1")
	})
}

func TestAFailedHostsCauseIsOneLineOfText(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		_, _ = w.upgrade("1.33", process{fault: func(op sim.Op) error {
			if op == (sim.Op{Name: "Connect", Node: "worker1"}) {
				return &cluster.Problem{Where: "worker1", What: "the login was refused\a", Fix: "check the key"}
			}
			return nil
		}})
		failed := w.seen(cluster.HostFailed)[0]
		if failed.Cause != cluster.Printable("the login was refused\a") || !strings.Contains(failed.Message, "check the key") {
			t.Errorf("the cause is %q, and the message %q", failed.Cause, failed.Message)
		}
	})
}

func TestTheSameCommandGoesOnAfterFailingInAHopThatWasBegunElsewhere(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		w.FailNext("worker1", cluster.StepKubelet, diskFull)
		_, err := w.upgrade("1.34", process{})
		w.ends(err, cluster.Failed, "worker1: install")
		w.must(os.RemoveAll(w.stateDir))

		w.FailNext("worker3", cluster.StepKubelet, diskFull)
		_, err = w.upgrade("1.34", process{})
		w.ends(err, cluster.Failed, "worker3: install", "v1.33.4")

		w.succeeds(w.upgrade("1.34", process{}))
		w.isAt("1.34.3")
	})
}

func TestAResumeRemembersThatTheRunHasChangedSomething(t *testing.T) {
	options := cluster.Options{Settings: settings(t, `hooks: [{name: silence, at: before-hop, run: x}]`)}
	inWorld(t, 1, 1, func(w *world) {
		for range 2 {
			w.FailNext("worker1", cluster.StepValidateFlags, "error: the target rejects a flag")
			_, err := w.upgrade("1.33", process{options: options})
			if w.ends(err, cluster.Failed); strings.Contains(err.Error(), "nothing has changed") {
				t.Error(err)
			}
		}
	})
}

func TestAControlPlaneThatTheInventoryCallsAWorkerCannotBeSkipped(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.kill("1.33", "cp1", cluster.StepUpgradeApply)
		w.Disconnect("cp3", 3600)
		var offered []bool
		_, err := w.resume(process{allWorkers: true, ask: func(question cluster.Question) cluster.Answer {
			if failure, ok := question.(cluster.FailureQuestion); ok {
				offered = append(offered, failure.CanSkip)
			}
			return cluster.Answer{Choice: cluster.No}
		}})
		if w.ends(err, cluster.Failed, "cp3"); !slices.Equal(offered, []bool{false}) {
			t.Errorf("skipping was offered: %v", offered)
		}
	})
}

func TestTheLogOfAResumeBeginsBeforeItsConfirmation(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.kill("1.33", "cp1", cluster.StepUpgradeApply)
		w.succeeds(w.resume(process{}))
		logs, _ := filepath.Glob(filepath.Join(filepath.Dir(w.journalPath()), "logs", "*.log"))
		if len(logs) != 1 {
			t.Fatal(logs)
		}
		if log, err := os.ReadFile(logs[0]); err != nil || !strings.Contains(string(log), "reattach to the running upgrade-apply") {
			t.Errorf("%v\n%s", err, log)
		}
	})
}

func TestOnlyARunThatRenewedAdminConfSaysSo(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		saysSo := func(options cluster.Options) bool {
			return strings.Contains(strings.Join(w.succeeds(w.upgrade("1.33", process{options: options})).Todo, " "), "admin.conf")
		}
		if first, rest := saysSo(cluster.Options{ControlPlaneOnly: true}), saysSo(cluster.Options{}); !first || rest {
			t.Errorf("after the control plane %t, and after the workers %t", first, rest)
		}
	})
}

func TestOnlyFaultsKnownToPassAreRetried(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.FailNext("cp1", cluster.StepUpgradeApply, "[ERROR CreateJob]: Job did not complete in 15s")
		w.succeeds(w.upgrade("1.33", process{}))

		w.FailNext("cp1", cluster.StepUpgradeApply, "error: something unheard of")
		_, err := w.upgrade("1.34", process{})
		w.ends(err, cluster.Failed, "something unheard of", "0 of 1 control planes")
	})
}

func TestRetryInTheWizard(t *testing.T) {
	inWorld(t, 2, 2, func(w *world) {
		w.FailNext("cp2", cluster.StepKubelet, diskFull)
		w.succeeds(w.upgrade("1.33", process{ask: func(question cluster.Question) cluster.Answer {
			failure, failed := question.(cluster.FailureQuestion)
			if !failed {
				return cluster.Answer{Choice: cluster.Yes}
			}
			if failure.CanSkip {
				t.Error("a control plane cannot be skipped")
			}
			return cluster.Answer{Choice: cluster.Retry}
		}}))
		w.isAt("1.33.4")
	})
}

func TestASkippedWorkerBlocksTheHopThatItCannotSitOut(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		w.FailNext("worker1", cluster.StepKubelet, diskFull)
		summary, err := w.upgrade("1.35", process{ask: operator(cluster.Skip)})
		w.ends(err, cluster.Failed, "worker1", "skipped", "1.34")
		w.isAt("1.34.3", "worker1")
		if !slices.Equal(summary.Skipped, []string{"worker1"}) || !strings.Contains(summary.Todo[0], "worker1 was skipped at v1.32.3 and is cordoned") {
			t.Errorf("summary: %+v", summary)
		}

		w.succeeds(w.upgrade("1.35", process{}))
		w.isAt("1.35.2")
	})
}

func TestAWorkerThatStaysDownCanBeSkippedOnResume(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		w.kill("1.33", "worker3", cluster.StepKubelet)
		w.CutPower("worker3", 1e6)
		_, err := w.resume(process{})
		w.ends(err, cluster.Failed, "worker3")
		w.succeeds(w.resume(process{ask: operator(cluster.Skip)}))
		w.isAt("1.33.4", "worker3")
	})
}

func TestADrainThatTimesOutHandsTheNodeBack(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.Deploy("ledger", 4, 3, 3600)
		_, err := w.upgrade("1.33", process{options: cluster.Options{DrainTimeout: 2 * time.Minute}})
		w.ends(err, cluster.Failed, "waited 2m0s for the eviction of shop/ledger", "budget ledger", "left cordoned: none")
		if node := w.node("worker1"); node.Cordoned || node.Kubelet != v("1.32.3") {
			t.Errorf("%+v", node)
		}
	})
}

func TestPodsThatLoseDataNeedConsent(t *testing.T) {
	cache := cluster.Pod{Namespace: "shop", Name: "cache-5d4-x7k", WorkloadName: "shop/cache", EmptyDir: true}
	bare := cluster.Pod{Namespace: "shop", Name: "bare", Unmanaged: true}
	for _, test := range []struct {
		pod     cluster.Pod
		options cluster.Options
		refusal string
	}{
		{cache, cluster.Options{DeleteUnmanagedPods: true}, "--delete-emptydir-data"},
		{bare, cluster.Options{DeleteEmptyDirData: true}, "--delete-unmanaged-pods"},
		{cache, cluster.Options{Ignore: []string{"drain-emptydir:shop/other"}}, "--delete-emptydir-data"},
		{cache, cluster.Options{Ignore: []string{"drain-emptydir:shop/cache"}}, ""},
		{cache, cluster.Options{DeleteEmptyDirData: true}, ""},
		{bare, cluster.Options{DeleteUnmanagedPods: true}, ""},
		{cluster.Pod{Unmanaged: true, Finished: true}, cluster.Options{}, ""},
	} {
		err := (&run{draft: cluster.Run{Options: test.options}}).mayEvict([]cluster.Pod{test.pod})
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestAWorkerThatVanishesIsLeftOut(t *testing.T) {
	inWorld(t, 1, 4, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{on: func(_ *Session, event cluster.Event) {
			if event.Type == cluster.StepDone && event.Step == cluster.StepDrain && event.Node == "worker2" {
				w.Remove("worker2")
			}
		}}))
		w.isAt("1.33.4", "worker2")
		if len(w.seen(cluster.StepFailed)) > 0 || w.said(cluster.StepWaiting, "no route to host") {
			t.Error("the run waited for a node that was gone")
		}
	})
}

func TestNoBackupNoHop(t *testing.T) {
	brokenEtcd := func(op sim.Op) error {
		if op.Name == "Snapshot" {
			return errors.New("etcdserver: permission denied")
		}
		return nil
	}
	inWorld(t, 1, 2, func(w *world) {
		_, err := w.upgrade("1.33", process{fault: brokenEtcd})
		w.ends(err, cluster.Failed, "permission denied", "--ignore no-backup")
		if left, _ := filepath.Glob(filepath.Join(w.stateDir, "clusters/*/backups/*")); w.node("cp1").KubeadmRuns > 0 || len(left) > 0 {
			t.Errorf("the hop went on, or left %v", left)
		}
		w.succeeds(w.resume(process{fault: brokenEtcd, options: cluster.Options{Ignore: []string{"no-backup"}}}))
		w.isAt("1.33.4")
	})
}

func TestAResumeAfterALongPauseTakesAnotherBackup(t *testing.T) {
	for pause, want := range map[time.Duration][]bool{time.Minute: {false}, 2 * time.Hour: {false, true}} {
		inWorld(t, 1, 2, func(w *world) {
			w.kill("1.33", "worker1", cluster.StepKubelet)
			time.Sleep(pause)
			var midHop []bool
			for _, backup := range w.succeeds(w.resume(process{})).Backups {
				midHop = append(midHop, backup.MidHop)
			}
			if !slices.Equal(midHop, want) {
				t.Errorf("after %s: mid-hop backups %v, want %v", pause, midHop, want)
			}
		})
	}
}

func TestStopFinishesTheNodeAndLeavingDoesNot(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		during := func(node string, do func(*Session)) func(*Session, cluster.Event) {
			return func(session *Session, event cluster.Event) {
				if event.Type == cluster.StepOutput && event.Node == node && event.Step == cluster.StepKubelet {
					do(session)
				}
			}
		}
		_, err := w.upgrade("1.33", process{on: during("worker1", (*Session).Stop)})
		w.ends(err, cluster.Stopped, "safe point")
		if node := w.node("worker1"); node.Kubelet != v("1.33.4") || node.Cordoned || w.node("worker2").KubeadmRuns > 0 {
			t.Errorf("%+v", w.State())
		}

		ctx, leave := context.WithCancel(w.Context())
		_, err = w.resume(process{ctx: ctx, on: during("worker2", func(*Session) { leave() })})
		w.ends(err, cluster.Stopped, "goes on there")
		if node := w.node("worker2"); node.Kubelet != v("1.32.3") || !node.OurCordon {
			t.Errorf("%+v", node)
		}
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
	})
}

func TestAnOldJournalYieldsToTheCluster(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.kill("1.34", "worker1", cluster.StepKubelet)
		time.Sleep(2 * cluster.LockLifetime)
		w.succeeds(w.upgrade("1.35", process{stateDir: t.TempDir()}))
		before := w.State()
		w.succeeds(w.resume(process{}))
		w.isAt("1.35.2")
		if w.node("cp1").Tally != before.Nodes[0].Tally {
			t.Error("the old run touched the cluster")
		}
	})
}

func TestAJournalThatCannotBeWrittenStopsTheRun(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		_, err := w.upgrade("1.33", process{fault: when("cp1", cluster.StepUpgradeApply, func() {
			w.must(errors.Join(os.RemoveAll(w.stateDir), os.WriteFile(w.stateDir, nil, 0o600)))
		})})
		w.ends(err, cluster.Failed, "journal cannot be written")
		if w.node("cp1").Drains > 0 {
			t.Error("an action was taken that is in no journal")
		}
		w.must(os.Remove(w.stateDir))
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
	})
}

func TestAKubeletPutBackByHandIsInstalledAgain(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.kill("1.33", "worker2", cluster.StepKubelet)
		time.Sleep(time.Minute)
		w.SetKubelet("worker2", v("1.32.3"))
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
	})
}

func TestWhichBlockersStopAHalfDoneHop(t *testing.T) {
	for _, test := range []struct {
		pause       time.Duration
		destructive bool
		stops       bool
	}{{time.Minute, false, false}, {time.Minute, true, true}, {3 * time.Hour, false, true}} {
		inWorld(t, 1, 2, func(w *world) {
			w.FailNext("worker2", cluster.StepKubelet, diskFull)
			var session *Session
			session, err := w.open(process{ask: func(question cluster.Question) cluster.Answer {
				switch question.(type) {
				case cluster.FindingsQuestion:
					return cluster.Answer{Choice: cluster.No}
				case cluster.FailureQuestion:
					time.Sleep(test.pause)
					session.check = func(preflight.Input) []cluster.Finding {
						return []cluster.Finding{{ID: "new", Severity: cluster.Blocker, Destructive: test.destructive}}
					}
					return cluster.Answer{Choice: cluster.Retry}
				}
				return cluster.Answer{Choice: cluster.Yes}
			}})
			w.must(err)
			defer session.Close()
			if _, err := session.Reach(w.Context(), cluster.Target{Kubernetes: "1.33"}); test.stops {
				w.ends(err, cluster.Failed, "blocker")
			} else {
				w.must(err)
			}
		})
	}
}
