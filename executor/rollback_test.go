package executor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/sim"
)

// rollBack is `kubehop rollback --yes --accept-data-loss`.
func (w *world) rollBack(p process, backupDir string) (*cluster.Rollback, error) {
	p.acceptLoss = true
	session, err := w.open(p)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if current := session.Unfinished(); current != nil && current.Rollback != nil {
		_, err := session.Resume(w.contextOf(p))
		return nil, err
	}
	preview, err := session.PreviewRollback(w.contextOf(p), backupDir)
	if err == nil {
		_, err = session.RollBack(w.contextOf(p), preview)
	}
	return preview, err
}

func (w *world) rollsBack() *cluster.Rollback {
	w.Helper()
	preview, err := w.rollBack(process{}, "")
	w.must(err)
	return preview
}

func (w *world) latestBackup() string {
	dirs, _ := filepath.Glob(filepath.Join(w.stateDir, "clusters", "*", "backups", "2*"))
	return dirs[len(dirs)-1]
}

func TestAFinishedHopIsRolledBackAndCanBeMadeAgain(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		w.succeeds(w.upgrade("1.34", process{}))
		w.rollsBack()
		if w.isAt("1.33.4"); w.node("worker1").Drains != 3 || w.node("worker1").Managed != v("1.33.4") {
			t.Errorf("%+v", w.node("worker1"))
		}
		if again := w.rollsBack(); len(again.Plan.Phases) > 0 {
			t.Error("the same command again would go back further")
		}
		w.succeeds(w.upgrade("1.34", process{}))
		w.isAt("1.34.3")
	})
}

func TestARollbackNeedsNoAPI(t *testing.T) {
	inWorldOf(t, sim.Spec{ControlPlanes: 3, Workers: 2, Pace: 1, ExternalEtcd: v("3.5.21")}, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{options: cluster.Options{UpgradeEtcd: "3.6.15"}}))
		w.Break("cp1", cluster.EtcdPod)
		w.Break("cp2", cluster.EtcdPod)
		preview := w.rollsBack()
		if w.isAt("1.32.3"); preview.LossesFault == "" || w.node("worker1").Drains != 1 || w.node("cp3").Etcd != v("3.5.21") {
			t.Errorf("%+v, %+v", preview.LossesFault, w.node("cp3"))
		}
	})
}

func TestARollbackHasNoSafePointWhileTheControlPlaneIsDown(t *testing.T) {
	for name, p := range map[string]process{
		"an interrupt":      {on: stopAtOnce},
		"the window's end":  {stopBy: time.Unix(1, 0)},
		"a declined step":   {options: cluster.Options{Confirm: cluster.ConfirmStep}, ask: declineAll},
		"a pause, and stop": {on: pauseThenStop},
	} {
		inWorld(t, 3, 2, func(w *world) {
			w.succeeds(w.upgrade("1.33", process{}))
			killed, err := w.dying(process{}, deathAt("cp1", cluster.StepRestoreStop), func(p process) error { _, err := w.rollBack(p, ""); return err })
			if !killed {
				t.Fatal(err)
			}
			if _, err := w.resume(p); err != nil {
				w.ends(err, cluster.Stopped)
			}
			started := slices.DeleteFunc(w.seen(cluster.StepDone), func(event cluster.Event) bool { return event.Step != cluster.StepRestoreStart })
			if len(started) != 5 {
				t.Errorf("after %s, %d of 5 nodes were started again", name, len(started))
			}
			w.rollsBack()
			w.isAt("1.32.3")
		})
	}
}

func declineAll(cluster.Question) cluster.Answer { return cluster.Answer{Choice: cluster.No} }

func stopAtOnce(session *Session, event cluster.Event) {
	if event.Type == cluster.RunStarted {
		session.Stop()
	}
}

func pauseThenStop(session *Session, event cluster.Event) {
	switch event.Type {
	case cluster.RunStarted:
		session.Pause(true)
	case cluster.Paused:
		session.Stop()
	}
}

func TestAHopThatChangedNothingIsOnlyUndone(t *testing.T) {
	for _, step := range []cluster.StepKind{cluster.StepStage, cluster.StepUpgradeApply} {
		inWorld(t, 1, 1, func(w *world) {
			w.FailNext("cp1", cluster.StepUpgradeApply, "error: something unheard of")
			w.kill("1.33", "cp1", step)
			preview := w.rollsBack()
			if w.isAt("1.32.3"); preview.Restores || w.node("cp1").KubeletRestarts+w.node("cp1").Restores != 0 {
				t.Errorf("after %s: %+v", step, w.node("cp1"))
			}
			if summary := w.succeeds(w.resume(process{})); summary.ID != "" {
				t.Error("the upgrade can still be resumed")
			}
		})
	}
}

func TestABadBackupIsRefusedAndTheUpgradeStaysResumable(t *testing.T) {
	edit := func(name, old, replacement string) func(*world) {
		return func(w *world) {
			path := filepath.Join(w.latestBackup(), name)
			text, err := os.ReadFile(path)
			w.must(errors.Join(err, os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600)))
		}
	}
	for says, spoil := range map[string]func(*world){
		"etcd.db has":              func(w *world) { w.must(os.Truncate(filepath.Join(w.latestBackup(), "etcd.db"), 10)) },
		"does not match":           edit("etcd.db", "simulated", "stimulate"),
		"another cluster's":        edit("manifest.json", `"cluster": "`, `"cluster": "f`),
		"in the middle of a hop":   edit("manifest.json", `"midHop": false`, `"midHop": true`),
		"reads up to 2":            edit("manifest.json", `"version": 1`, `"version": 3`),
		"joined since the backup":  edit("manifest.json", `"peerURL": "https://sim-1`, `"peerURL": "https://sim-9`),
		"failed to pull the image": func(w *world) { w.FailNext("cp2", cluster.StepRestorePrepare, "error: failed to pull the image") },
	} {
		inWorld(t, 3, 1, func(w *world) {
			w.kill("1.33", "cp2", cluster.StepUpgradeNode)
			spoil(w)
			_, err := w.rollBack(process{}, w.latestBackup())
			w.ends(err, cluster.Refused, says)
			w.succeeds(w.resume(process{}))
			w.isAt("1.33.4")
		})
	}
}

func TestARollbackKilledAtEveryOperation(t *testing.T) {
	t.Parallel()
	untilNoCrash(t, 50, func(moment int) (crashed bool) {
		inPacedWorld(t, 3, 2, briskPace, func(w *world) {
			w.unchecked = true
			w.kill("1.33", "worker2", cluster.StepKubelet)
			crashed = w.rollBackUntil(moment)
			if session, err := w.open(process{}); err == nil && session.rollingBack() != nil {
				_, err = w.upgrade("1.33", process{})
				w.ends(err, cluster.Refused, "a rollback of this cluster is unfinished")
			}
			w.rollsBack()
			if w.isAt("1.32.3"); w.node("cp2").Restores != 1 || t.Failed() {
				t.Errorf("killed at moment %d: %+v", moment, w.node("cp2"))
			}
		})
		return crashed
	})
}

func (w *world) rollBackUntil(moment int) bool {
	passed := moments{world: w}
	killed, err := w.dying(process{}, func(op sim.Op) error {
		if passed.next(op) == moment {
			return errDead
		}
		return nil
	}, func(p process) error { _, err := w.rollBack(p, ""); return err })
	w.must(err)
	return killed
}

func (w *world) killRollback(node string, step cluster.StepKind) {
	w.Helper()
	killed, err := w.dying(process{}, deathAt(node, step), func(p process) error { _, err := w.rollBack(p, ""); return err })
	if !killed {
		w.Fatalf("%s never began on %s: %v", step, node, err)
	}
}

// The simulator takes members that two rollbacks have prepared for a violation.
func TestARollbackUsesNothingThatAnotherPrepared(t *testing.T) {
	for name, interrupt := range map[string]func(*world){
		"refused": func(w *world) {
			w.FailNext("cp2", cluster.StepRestorePrepare, "error: failed to pull the image")
			_, err := w.rollBack(process{}, "")
			w.ends(err, cluster.Refused, "nothing has changed")
		},
		"journal lost": func(w *world) {
			w.killRollback("cp2", cluster.StepRestoreData)
			w.must(os.Remove(w.journalPath()))
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 3, 1, func(w *world) {
				w.kill("1.33", "cp2", cluster.StepUpgradeNode)
				interrupt(w)
				w.rollsBack()
				w.isAt("1.32.3")
			})
		})
	}
}

func TestARefusedRollbackLeavesNoFiles(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		w.FailNext("cp2", cluster.StepRestorePrepare, "error: failed to pull the image")
		_, err := w.rollBack(process{}, "")
		w.ends(err, cluster.Refused, "nothing has changed")
		w.isAt("1.33.4")
	})
}

func TestAWorkerThatDiesDoesNotKeepTheControlPlaneDown(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		_, err := w.rollBack(process{fault: when("cp1", cluster.StepRestoreStop, func() { w.CutPower("worker2", 1e6) })}, "")
		if w.ends(err, cluster.Failed, "worker2"); !w.node("cp1").Ready {
			t.Error("the control plane is down")
		}
		_, err = w.rollBack(process{}, "")
		w.ends(err, cluster.Failed, "--ignore host-unreachable:HOST")
		_, err = w.rollBack(process{options: cluster.Options{Ignore: []string{"host-unreachable:worker2"}}}, "")
		w.must(err)
		w.isAt("1.32.3", "worker2")
	})
}

func TestANewerKubeletOutsideTheInventoryIsRefused(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		_, err := w.rollBack(process{without: "worker2"}, "")
		w.ends(err, cluster.Refused, "worker2", "not in the inventory")
		w.isAt("1.33.4")
	})
}

func TestAFailedKubeadmThatLeftTheAPIDownNeedsARestore(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.FailNext("cp1", cluster.StepUpgradeApply, "error: something unheard of")
		_, err := w.upgrade("1.33", process{})
		w.ends(err, cluster.Failed)
		w.Break("cp1", cluster.EtcdPod)
		if !w.rollsBack().Restores {
			t.Error("etcd was left as it is")
		}
		w.isAt("1.32.3")
	})
}

func TestABackupAfterEtcdHasMovedIsMidHop(t *testing.T) {
	inWorldOf(t, sim.Spec{ControlPlanes: 3, Workers: 1, Pace: 1, ExternalEtcd: v("3.5.21")}, func(w *world) {
		p := process{options: cluster.Options{UpgradeEtcd: "3.6.15"}}
		w.FailNext("cp2", cluster.StepEtcd, "error: something unheard of")
		_, err := w.upgrade("1.33", p)
		w.ends(err, cluster.Failed)
		time.Sleep(2 * journal.LongPause)
		if backups := w.succeeds(w.resume(p)).Backups; len(backups) != 2 || backups[0].MidHop || !backups[1].MidHop {
			t.Errorf("%+v", backups)
		}
	})
}

func TestAnEarlierRunsBackupUndoesNothing(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		w.rollsBack()
		w.kill("1.33", "cp1", cluster.StepStage)
		if preview := w.rollsBack(); preview.Backup.Dir != "" {
			t.Error("went back to", preview.Backup.Dir)
		}
		w.isAt("1.32.3")
	})
}

func TestARollbackWaitsForEachKubeletToSpeak(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		_, err := w.rollBack(process{fault: when("worker1", cluster.StepRestoreStart, func() { w.Silence("worker1") })}, "")
		w.ends(err, cluster.Failed, "worker1", "the kubelet to reach the API")
	})
}
