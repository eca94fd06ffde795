package executor

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

func (w *world) abandon() (cluster.Summary, error) {
	session, err := w.open(process{})
	if err != nil {
		return cluster.Summary{}, err
	}
	defer session.Close()
	return session.AbandonRollback(w.Context())
}

func TestAnAbandonedRollbackLetsTheUpgradeGoOn(t *testing.T) {
	hook := settings(t, `hooks: [{name: announce, at: before-hop, run: x}]`)
	for name, test := range map[string]struct {
		finished, journalLost bool
		target                string
		// hops counts the one that only brings the kubelets forward again, if its configuration is known.
		hops int
	}{
		"half-way": {target: "1.34.3", hops: 2}, "finished": {finished: true, target: "1.33.4", hops: 2},
		"from another bastion": {finished: true, journalLost: true, target: "1.33.4", hops: 1},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 1, 3, func(w *world) {
				p := process{options: cluster.Options{Settings: hook}}
				if test.finished {
					w.succeeds(w.upgrade(test.target, p))
				} else if killed, err := w.killedAt(test.target, p, deathAt("worker3", cluster.StepUpgradeNode)); !killed {
					t.Fatal(err)
				}
				w.stallRollback()
				// A rollback that was killed leaves its copy of the snapshot, which holds every Secret.
				raised := filepath.Join(filepath.Dir(w.journalPath()), "backups", "restoring.db")
				w.must(os.WriteFile(raised, nil, 0o600))
				_, err := w.upgrade(test.target, p)
				if w.ends(err, cluster.Refused, "--abandon"); test.journalLost {
					w.must(os.Remove(w.journalPath()))
				}

				summary := w.succeeds(w.abandon())
				if _, err := os.Stat(raised); err == nil {
					t.Error("the copy of the snapshot is still there")
				}
				if todo := strings.Join(summary.Todo, " "); !summary.Abandoned || !strings.Contains(todo, "old kubelet again: worker1") {
					t.Errorf("%+v", summary)
				}
				w.nothingIsDown()
				w.succeeds(w.resume(process{}))
				w.isAt(test.target)
				if ran := len(w.State().Log); ran != test.hops {
					t.Errorf("the hook ran %d times in %d hops", ran, test.hops)
				}
				if !test.journalLost {
					w.rollsBack()
					w.isAt(map[bool]string{true: "1.32.3", false: "1.33.4"}[test.finished])
				}
			})
		})
	}
}

func TestARollbackKilledAtAnyOperationIsAbandonedOrFinished(t *testing.T) {
	t.Parallel()
	abandoned, refused := 0, 0
	for moment, crashed := 1, true; crashed && !t.Failed(); moment += min(stride(), 7) {
		inPacedWorld(t, 3, 1, briskPace, func(w *world) {
			w.unchecked = true
			w.succeeds(w.upgrade("1.33", process{}))
			crashed = w.rollBackUntil(moment)
			summary, err := w.abandon()
			switch {
			case err != nil:
				refused++
				w.ends(err, cluster.Refused, "can no longer be abandoned")
				w.rollsBack()
				w.isAt("1.32.3")
			case summary.Abandoned:
				abandoned++
				w.nothingIsDown()
				w.succeeds(w.upgrade("1.33", process{}))
				w.isAt("1.33.4")
			}
			if t.Failed() {
				t.Log("killed at moment", moment)
			}
		})
	}
	if abandoned == 0 || refused == 0 {
		t.Errorf("%d were abandoned, and %d refused", abandoned, refused)
	}
}

func TestYesAloneNeverCoversANewLoss(t *testing.T) {
	for _, created := range []bool{false, true} {
		inWorld(t, 1, 2, func(w *world) {
			w.succeeds(w.upgrade("1.33", process{}))
			w.CreateSecret("shop/known")
			if w.stallRollback(); created {
				w.CreateSecret("shop/new")
				_, err := w.resume(process{})
				if w.ends(err, cluster.Refused, "shop/new", "--accept-data-loss"); strings.Contains(err.Error(), "shop/known") {
					t.Error(err)
				}
			}
			w.succeeds(w.resume(process{acceptLoss: created}))
			w.isAt("1.32.3")
		})
	}
}

func TestTheWizardAsksAgainAboutWhatWasWrittenDuringTheDrains(t *testing.T) {
	for _, choice := range []cluster.Choice{cluster.Yes, cluster.No} {
		inWorld(t, 1, 2, func(w *world) {
			w.succeeds(w.upgrade("1.33", process{}))
			var reasons []string
			_, err := w.rollBack(process{
				fault: when("worker2", cluster.StepRestoreKubelet, func() { w.CreateSecret("shop/new") }),
				ask: func(question cluster.Question) cluster.Answer {
					reasons = append(reasons, question.(cluster.RollbackQuestion).Reason)
					return cluster.Answer{Choice: choice}
				},
			}, "")
			if !slices.Equal(reasons, []string{"more would now be lost: Secret shop/new"}) {
				t.Errorf("asked about %q", reasons)
			}
			if choice == cluster.Yes {
				w.must(err)
				w.isAt("1.32.3")
			} else {
				w.ends(err, cluster.Stopped)
				w.nothingIsDown()
			}
		})
	}
}

func TestAControlPlaneThatWasHalfStoppedLongAgoNeedsConsentAgain(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		killed, err := w.dying(process{}, func(op sim.Op) error {
			if op.Name == "Start" && op.Step == cluster.StepRestoreStop && op.Node != "cp1" {
				return cluster.ErrLost
			}
			if op.Name == "Follow" && op.Step == cluster.StepRestoreStop {
				return errDead
			}
			return nil
		}, func(p process) error { _, err := w.rollBack(p, ""); return err })
		if !killed {
			t.Fatal(err)
		}
		time.Sleep(30 * 24 * time.Hour)
		_, err = w.resume(process{})
		w.ends(err, cluster.Refused, "--accept-data-loss")
		w.succeeds(w.abandon())
		w.nothingIsDown()
	})
}

func TestARollbackRefusesAnEtcdThatOthersUse(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.ShareEtcd("/staging/")
		w.succeeds(w.upgrade("1.33", process{}))
		_, err := w.rollBack(process{}, "")
		w.ends(err, cluster.Refused, "/staging/", "--ignore etcd-shared")
		w.isAt("1.33.4")
		_, err = w.rollBack(process{options: cluster.Options{Ignore: []string{"etcd-shared:/staging/"}}}, "")
		w.must(err)
		w.isAt("1.32.3")
	})
}
