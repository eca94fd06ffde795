package executor

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/sim"
)

// resumeFinding resumes with checks that find exactly these things.
func (w *world) resumeFinding(p process, findings ...cluster.Finding) error {
	session, err := w.open(p)
	w.must(err)
	defer session.Close()
	session.check = func(preflight.Input) []cluster.Finding { return findings }
	_, err = session.Resume(w.Context())
	return err
}

func TestABlockerDoesNotLapseWhileARunIsRetried(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.kill("1.33", "cp1", cluster.StepUpgradeApply)
		time.Sleep(48 * time.Hour)
		for range 8 {
			w.ends(w.resumeFinding(process{}, cluster.Finding{ID: "swap-on", Severity: cluster.Blocker}), cluster.Failed, "swap-on")
			time.Sleep(10 * time.Minute)
		}
		w.must(w.resumeFinding(process{}))
		w.isAt("1.33.4")
	})
}

func TestRetriesThatGetNowhereDoNotKeepOldChecksFresh(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.kill("1.33", "cp1", cluster.StepUpgradeApply)
		blocker := cluster.Finding{ID: "swap-on", Severity: cluster.Blocker}
		var err error
		for range 6 {
			w.FailNext("worker1", cluster.StepKubelet, diskFull)
			err = w.resumeFinding(process{}, blocker)
			time.Sleep(10 * time.Minute)
		}
		w.ends(err, cluster.Failed, "swap-on")
	})
}

func TestACheckThatDidNotRunStopsAHalfDoneHop(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.kill("1.33", "worker1", cluster.StepKubelet)
		w.ends(w.resumeFinding(process{}, cluster.Finding{ID: "not-checked", Severity: cluster.Blocker}), cluster.Failed, "not-checked")
	})
}

// alarmedEtcd reports an alarm from the moment that it is raised.
type alarmedEtcd struct {
	cluster.Etcd
	raised *atomic.Bool
}

func (e alarmedEtcd) Status(ctx context.Context) cluster.EtcdStatus {
	status := e.Etcd.Status(ctx)
	if e.raised.Load() {
		status.Alarms = []string{"CORRUPT"}
	}
	return status
}

func TestAnAlarmOfEtcdStopsTheRunBeforeTheNextMemberIsDisturbed(t *testing.T) {
	for name, test := range map[string]struct {
		spec      sim.Spec
		node      string
		step      cluster.StepKind
		untouched func(*world) bool
	}{
		"stacked": {sim.Spec{ControlPlanes: 3}, "cp1", cluster.StepUpgradeApply, func(w *world) bool { return w.node("cp2").KubeadmRuns == 0 }},
		"sole":    {sim.Spec{ControlPlanes: 1}, "cp1", cluster.StepUpgradeApply, func(w *world) bool { return w.node("cp1").KubeletRestarts == 0 }},
		"external": {sim.Spec{ControlPlanes: 3, ExternalEtcd: v("3.5.21")}, "cp2", cluster.StepEtcd,
			func(w *world) bool { return w.node("cp1").Etcd == v("3.5.21") }},
		"at the end": {sim.Spec{ControlPlanes: 1}, "worker1", cluster.StepKubelet, func(w *world) bool { return len(w.seen(cluster.HopDone)) == 0 }},
	} {
		t.Run(name, func(t *testing.T) {
			test.spec.Workers, test.spec.Pace = 2, 1
			inWorldOf(t, test.spec, func(w *world) {
				var raised atomic.Bool
				p := process{
					fault: when(test.node, test.step, func() { raised.Store(true) }),
					adapt: func(config *Config) { config.Etcd = alarmedEtcd{config.Etcd, &raised} },
				}
				if !test.spec.ExternalEtcd.IsZero() {
					p.options.UpgradeEtcd = "3.6.15"
				}
				_, err := w.upgrade("1.33", p)
				if w.ends(err, cluster.Failed, "CORRUPT"); !test.untouched(w) {
					t.Errorf("the run went on: %+v", w.State())
				}
				p.options.Ignore = []string{"etcd-alarm"}
				w.succeeds(w.resume(p))
				w.isAt("1.33.4")
			})
		})
	}
}

// countingHops confirms everything, and counts the confirmations of hops.
func countingHops(count *int, also func(cluster.Question)) func(cluster.Question) cluster.Answer {
	return func(question cluster.Question) cluster.Answer {
		also(question)
		switch question.(type) {
		case cluster.HopQuestion:
			*count++
		case cluster.FailureQuestion:
			return cluster.Answer{Choice: cluster.Retry}
		}
		return cluster.Answer{Choice: cluster.Yes}
	}
}

func TestALongWaitForTheOperatorBringsNewChecksANewBackupAndANewQuestion(t *testing.T) {
	for _, wait := range []time.Duration{time.Minute, 48 * time.Hour} {
		for _, where := range []string{"a pause", "a step's confirmation", "a failure"} {
			inWorld(t, 1, 2, func(w *world) {
				var asked int
				var once sync.Once
				p := process{ask: countingHops(&asked, func(question cluster.Question) {
					if _, isHop := question.(cluster.HopQuestion); !isHop {
						once.Do(func() { time.Sleep(wait) })
					}
				})}
				switch where {
				case "a pause":
					p.on = func(session *Session, event cluster.Event) {
						if event.Type == cluster.StepDone && event.Step == cluster.StepBackup {
							once.Do(func() { session.Pause(true); time.AfterFunc(wait, func() { session.Pause(false) }) })
						}
					}
				case "a step's confirmation":
					p.options.Confirm = cluster.ConfirmNode
				case "a failure":
					w.FailNext("worker1", cluster.StepKubelet, diskFull)
				}
				backups := len(w.succeeds(w.upgrade("1.33", p)).Backups)
				want := 1
				if wait > time.Hour {
					want = 2
				}
				if w.isAt("1.33.4"); asked != want || backups != want {
					t.Errorf("%s at %s: %d confirmations and %d backups, want %d of each", wait, where, asked, backups, want)
				}
			})
		}
	}
}

func TestAPlanThatHasGrownSinceItsConfirmationIsConfirmedAgain(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		w.SetKubelet("worker3", v("1.33.4"))
		w.FailNext("worker1", cluster.StepKubelet, diskFull)
		var asked int
		p := process{options: cluster.Options{Ignore: []string{"kubelet-ahead"}}, ask: countingHops(&asked, func(question cluster.Question) {
			if _, failed := question.(cluster.FailureQuestion); failed {
				w.SetKubelet("worker3", v("1.32.3"))
			}
		})}
		w.succeeds(w.upgrade("1.33", p))
		if asked != 2 || w.node("worker3").Kubelet != v("1.33.4") {
			t.Errorf("%d confirmations, and %+v", asked, w.node("worker3"))
		}
	})
}

func TestAnUnattendedResumeDoesNotStretchOldConsentOverNewLosses(t *testing.T) {
	for flag, test := range map[string]struct {
		finding cluster.Finding
		consent cluster.Options
	}{
		"--delete-unmanaged-pods": {
			cluster.Finding{ID: cluster.FindingUnmanaged, Severity: cluster.Warning}, cluster.Options{DeleteUnmanagedPods: true},
		},
		"--ignore manifest-drift": {
			cluster.Finding{ID: "manifest-drift", Severity: cluster.Blocker, Destructive: true, Accepted: true},
			cluster.Options{Ignore: []string{"manifest-drift"}},
		},
		"--fix removed-flag": {
			cluster.Finding{ID: "removed-flag", Severity: cluster.Blocker, Repairing: true, Repair: "remove it", RepairLoses: "what the flag did"},
			cluster.Options{Fix: []string{"removed-flag"}},
		},
	} {
		inWorld(t, 1, 2, func(w *world) {
			old, grown := test.finding, test.finding
			old.Objects, grown.Objects = []string{"shop/old"}, []string{"shop/new", "shop/old"}
			w.FailNext("worker1", cluster.StepKubelet, diskFull)
			session, err := w.open(process{options: test.consent})
			w.must(err)
			session.check = func(preflight.Input) []cluster.Finding { return []cluster.Finding{old} }
			_, err = session.Reach(w.Context(), cluster.Target{Kubernetes: "1.33"})
			w.ends(err, cluster.Failed, "a disk is full")
			w.must(session.Close())

			for range 2 {
				w.ends(w.resumeFinding(process{}, grown), cluster.Refused, "shop/new", flag)
			}
			w.FailNext("worker1", cluster.StepKubelet, diskFull)
			w.ends(w.resumeFinding(process{}, old), cluster.Failed, "a disk is full")
			w.must(w.resumeFinding(process{options: test.consent}, grown))
			w.isAt("1.33.4")
		})
	}
}

func TestAnUnattendedResumeMakesNewRepairsThatLoseNothing(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.FailNext("worker1", cluster.StepKubelet, diskFull)
		_, err := w.upgrade("1.33", process{options: cluster.Options{Fix: []string{"removed-flag"}}})
		w.ends(err, cluster.Failed, "a disk is full")
		w.must(w.resumeFinding(process{}, cluster.Finding{
			ID: "removed-flag", Severity: cluster.Blocker, Objects: []string{"kubelet/logtostderr"},
			Repairing: true, Repair: "remove it", RepairLoses: cluster.LosesNothing,
		}))
		w.isAt("1.33.4")
	})
}
