package executor

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/sim"
)

// silentAPI fails every question for the cluster's objects while it is set.
func silentAPI(silent *atomic.Bool) sim.Fault {
	return func(op sim.Op) error {
		if silent.Load() && (op.Name == "Objects" || op.Name == "Survey") {
			return cluster.Lost(errors.New("i/o timeout"))
		}
		return nil
	}
}

func (w *world) nothingIsDown() {
	w.Helper()
	time.Sleep(time.Minute)
	for _, node := range w.State().Nodes {
		if !node.Ready || node.Restores > 0 {
			w.Errorf("%+v", node)
		}
	}
}

func TestARollbackNeverSwapsConfirmedDrainsForStoppedKubelets(t *testing.T) {
	for _, after := range []string{"the preview", "the lock"} {
		inWorld(t, 1, 3, func(w *world) {
			w.succeeds(w.upgrade("1.33", process{}))
			var silent atomic.Bool
			session, err := w.open(process{fault: silentAPI(&silent), on: func(_ *Session, event cluster.Event) {
				if event.Type == cluster.RunStarted {
					silent.Store(true)
				}
			}})
			w.must(err)
			defer session.Close()
			preview, err := session.PreviewRollback(w.Context(), "")
			w.must(err)
			silent.Store(after == "the preview")
			_, err = session.RollBack(w.Context(), preview)
			w.ends(err, cluster.Refused, "worker1", "without a drain")
			w.isAt("1.33.4")
		})
	}
}

func TestAShortSilenceOfTheAPIDoesNotChangeARollback(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		var silent atomic.Bool
		silent.Store(true)
		session, err := w.open(process{fault: silentAPI(&silent)})
		w.must(err)
		defer session.Close()
		time.AfterFunc(30*time.Second, func() { silent.Store(false) })
		preview, err := session.PreviewRollback(w.Context(), "")
		if w.must(err); preview.Plan.Drains() != 4 {
			t.Errorf("%d drains of 4 nodes", preview.Plan.Drains())
		}
	})
}

var undrained = process{options: cluster.Options{Ignore: []string{cluster.FindingNoDrain}}}

func TestARollbackThatFailsBeforeEtcdIsTouchedStartsAllThatItStopped(t *testing.T) {
	for node, step := range map[string]cluster.StepKind{"worker2": cluster.StepRestoreKubelet, "cp2": cluster.StepRestoreStop} {
		inWorld(t, 3, 3, func(w *world) {
			w.succeeds(w.upgrade("1.33", process{}))
			w.FailNext(node, step, diskFull)
			_, err := w.rollBack(undrained, "")
			w.ends(err, cluster.Failed, node)
			w.nothingIsDown()
			_, err = w.rollBack(undrained, "")
			w.must(err)
			w.isAt("1.32.3")
		})
	}
}

func TestTheFirstStoppedKubeletLeavesARollbackNoSafePoint(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		p := undrained
		p.on = func(session *Session, event cluster.Event) {
			if event.Type == cluster.StepStarted && event.Step == cluster.StepRestoreKubelet {
				session.Stop()
			}
		}
		_, err := w.rollBack(p, "")
		w.ends(err, cluster.Stopped)
		time.Sleep(time.Minute)
		if slices.ContainsFunc(w.State().Nodes, func(node sim.NodeState) bool { return !node.Ready }) {
			t.Errorf("a safe point with kubelets down: %+v", w.State().Nodes)
		}
	})
}

func TestARollbackChecksItsDrainsBeforeItCommits(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.kill("1.33", "worker2", cluster.StepKubelet)
		time.Sleep(time.Minute)
		w.Deploy("ledger", 2, 2, 4)
		_, err := w.rollBack(process{}, "")
		w.ends(err, cluster.Refused, "shop/ledger", "no-drain")
		session, err := w.open(process{})
		w.must(err)
		defer session.Close()
		if run := session.Unfinished(); run == nil || run.Rollback != nil {
			t.Errorf("the unfinished run is %+v", run)
		}
	})
}

// stallRollback leaves a rollback that has put back one kubelet, and has failed at the next.
func (w *world) stallRollback() {
	w.Helper()
	w.FailNext("worker2", cluster.StepRestoreKubelet, diskFull)
	_, err := w.rollBack(process{}, "")
	w.ends(err, cluster.Failed, "worker2")
}

func TestARollbackThatHasRestedNeedsTheLossAcceptedAgain(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		w.stallRollback()
		time.Sleep(30 * 24 * time.Hour)
		for range 5 {
			_, err := w.resume(process{})
			w.ends(err, cluster.Refused, "--accept-data-loss", "--abandon")
			time.Sleep(10 * time.Minute)
		}
		w.nothingIsDown()
		w.rollsBack()
		w.isAt("1.32.3")
	})
}

func TestARestoredMajorityIsStartedWhenAControlPlaneIsLost(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		_, err := w.rollBack(process{fault: when("cp3", cluster.StepRestoreData, func() { w.CutPower("cp3", 3*3600) })}, "")
		w.ends(err, cluster.Failed, "cp3")
		time.Sleep(time.Minute)
		for _, name := range []string{"cp1", "cp2", "worker1"} {
			if node := w.node(name); !node.Ready || node.Kubelet != v("1.32.3") {
				t.Errorf("%+v", node)
			}
		}
		time.Sleep(3 * time.Hour)
		w.succeeds(w.resume(process{}))
		if w.isAt("1.32.3"); w.node("cp1").Restores != 1 {
			t.Error("the majority was restored twice")
		}
	})
}

func TestAResumeStartsARestoredMajorityWithoutTheLostControlPlane(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		w.killRollback("cp3", cluster.StepRestoreData)
		w.CutPower("cp3", 1e6)
		_, err := w.rollBack(process{options: cluster.Options{Ignore: []string{"host-unreachable:cp3"}}}, "")
		w.ends(err, cluster.Failed, "cp3", "member")
		time.Sleep(time.Minute)
		if !w.node("cp1").Ready || !w.node("cp2").Ready {
			t.Errorf("%+v", w.State().Nodes)
		}
	})
}

func TestARollbackSavesThePresentStateFirst(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		noSnapshot := process{fault: func(op sim.Op) error {
			if op.Name == "Snapshot" {
				return errors.New("etcdserver: permission denied")
			}
			return nil
		}}
		_, err := w.rollBack(noSnapshot, "")
		w.ends(err, cluster.Failed, "permission denied", "no-backup")
		w.nothingIsDown()

		summary := w.succeeds(w.resume(process{}))
		if w.isAt("1.32.3"); len(summary.Backups) != 1 || !summary.Backups[0].MidHop {
			t.Errorf("%+v", summary.Backups)
		}
	})
}

func TestARollbackSaysThatWorkloadsGoDown(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		cautions := strings.Join(present.RollbackCautions(w.rollsBack(), time.Now()), " ")
		if !strings.Contains(cautions, "workloads") || !strings.Contains(cautions, "budgets") {
			t.Error(cautions)
		}
	})
}

// editedAPI shows a kubeadm-config that somebody has edited, and records the edits that are asked of it.
type editedAPI struct {
	cluster.API
	text  *string
	edits *int
}

func (a editedAPI) Objects(ctx context.Context) (cluster.Objects, error) {
	objects, err := a.API.Objects(ctx)
	objects.Config.Text += *a.text
	return objects, err
}

func (a editedAPI) EditConfigMap(context.Context, cluster.Repair) error {
	*a.edits++
	return nil
}

func TestUndoingAHopLeavesLaterChangesAlone(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.FailNext("cp1", cluster.StepUpgradeApply, "error: something unheard of")
		_, err := w.upgrade("1.33", process{})
		w.ends(err, cluster.Failed)

		added, edits := "apiServer: {certSANs: [new.example.com]}\n", 0
		preview, err := w.rollBack(process{adapt: func(config *Config) { config.API = editedAPI{config.API, &added, &edits} }}, "")
		w.must(err)
		for step := range preview.Plan.Steps() {
			if step.Kind == cluster.StepRestoreData {
				t.Errorf("every file of %s is put back", step.Node)
			}
		}
		if edits > 0 || !strings.Contains(strings.Join(preview.Notes, " "), cluster.KubeadmConfigKey) {
			t.Errorf("%d edits, and the notes %q", edits, preview.Notes)
		}
	})
}

func TestAHeldWorkerThatMissedTheEndOfARollbackIsStartedByTheNext(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		p := undrained
		p.fault = when("cp1", cluster.StepRestoreStop, func() { w.CutPower("worker2", 3*3600) })
		_, err := w.rollBack(p, "")
		w.ends(err, cluster.Failed, "worker2")
		_, err = w.rollBack(process{options: cluster.Options{Ignore: []string{"host-unreachable:worker2"}}}, "")
		w.must(err)

		time.Sleep(3 * time.Hour)
		_, err = w.abandon()
		w.ends(err, cluster.Refused, "kubehop rollback")
		w.rollsBack()
		time.Sleep(time.Minute)
		w.isAt("1.32.3")
	})
}

func TestAFailedListOfLossesDoesNotSkipTheBackupOfThePresent(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		_, err := w.rollBack(process{fault: func(op sim.Op) error {
			if op.Name == "Changes" {
				return errors.New("etcdserver: too many requests")
			}
			return nil
		}}, "")
		if w.must(err); !strings.Contains(w.latestBackup(), "before-rollback") {
			t.Error("the latest backup is", w.latestBackup())
		}
	})
}

func TestARollbacksJournalYieldsOnceAnotherBastionHasFinishedItAndGoneOn(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		before, elsewhere := w.latestBackup(), process{stateDir: t.TempDir()}
		w.killRollback("cp1", cluster.StepRestoreStart)
		time.Sleep(2 * cluster.LockLifetime)
		_, err := w.rollBack(elsewhere, before)
		w.must(err)
		w.succeeds(w.upgrade("1.33", elsewhere))

		_, err = w.resume(process{})
		w.ends(err, cluster.Refused, "kubehop upgrade")
		w.succeeds(w.upgrade("1.34", process{}))
		w.isAt("1.34.3")
	})
}

func TestWhatIsWrittenBesideOneStoppedControlPlaneIsNotLostUnasked(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		_, err := w.rollBack(process{fault: when("cp3", cluster.StepRestoreStop, func() { w.Disconnect("cp3", 700) })}, "")
		w.ends(err, cluster.Failed, "cp3")
		time.Sleep(3 * time.Minute)
		w.CreateSecret("shop/new")
		_, err = w.resume(process{})
		w.ends(err, cluster.Refused, "shop/new")
		w.rollsBack()
		w.isAt("1.32.3")
	})
}

func TestAControlPlaneThatWasStartedByHandIsStoppedAgainAfterANewConsent(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		w.FailNext("cp1", cluster.StepRestoreData, diskFull)
		_, err := w.rollBack(process{}, "")
		w.ends(err, cluster.Failed, "cp1")
		w.LiftHold("cp1")
		time.Sleep(24 * time.Hour)
		_, err = w.resume(process{})
		w.ends(err, cluster.Refused, "--accept-data-loss")
		w.rollsBack()
		w.isAt("1.32.3")
	})
}

func TestAnAbandonThatWasCutShortWithoutTheBackupCanOnlyBeFinished(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		w.stallRollback()
		w.must(os.Remove(w.journalPath()))
		session, err := w.open(process{fault: func(op sim.Op) error {
			if op.Name == "Tidy" {
				return errors.New("read-only file system")
			}
			return nil
		}})
		w.must(err)
		_, err = session.AbandonRollback(w.Context())
		w.ends(errors.Join(err, session.Close()), cluster.Failed, "read-only")
		_, err = w.resume(process{})
		w.ends(err, cluster.Refused, "--abandon")
		w.succeeds(w.abandon())
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
	})
}
