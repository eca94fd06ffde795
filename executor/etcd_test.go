package executor

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/sim"
)

func withOldEtcd() sim.Spec {
	return sim.Spec{ControlPlanes: 3, Workers: 1, Pace: 1, Version: v("1.33.4"), StackedEtcd: v("3.5.21")}
}

// etcdPatches returns the members that were given a patch, in order.
func (w *world) etcdPatches() []string {
	return cluster.Filter(w.State().Log, func(line string) bool { return strings.HasPrefix(line, "etcd ") })
}

func TestAStackedEtcdIsPatchedMemberByMemberOrElseBlocks(t *testing.T) {
	for name, options := range map[string]cluster.Options{"the flag": {UpgradeEtcd: cluster.EtcdAsNeeded}, "the repair": {Fix: []string{"etcd-minimum"}}} {
		inWorldOf(t, withOldEtcd(), func(w *world) {
			_, err := w.upgrade("1.34", process{})
			w.ends(err, cluster.Refused, "etcd-minimum", "--upgrade-etcd")
			w.succeeds(w.upgrade("1.34", process{options: options}))
			w.isAt("1.34.3")
			if want := []string{"etcd v3.5.32 cp2", "etcd v3.5.32 cp3", "etcd v3.5.32 cp1"}; !slices.Equal(w.etcdPatches(), want) {
				t.Errorf("%s: got %q, want the leader last", name, w.etcdPatches())
			}
		})
	}
}

func TestAStackedEtcdTakesANamedPatchWhereKubernetesIsAtTheTarget(t *testing.T) {
	inWorldOf(t, withOldEtcd(), func(w *world) {
		for range 2 {
			w.succeeds(w.upgrade("1.33.4", process{options: cluster.Options{UpgradeEtcd: "3.5.37"}}))
			if w.isAt("1.33.4"); len(w.etcdPatches()) != 3 || w.node("cp1").KubeadmRuns > 0 {
				t.Errorf("got %q and %+v", w.etcdPatches(), w.node("cp1"))
			}
		}
	})
}

func TestAMemberThatFailsItsPatchStopsTheRunBeforeTheNext(t *testing.T) {
	inWorldOf(t, withOldEtcd(), func(w *world) {
		w.FailNext("cp3", cluster.StepEtcd, "error: etcd v3.5.32 did not serve within five minutes, so its old manifest is back")
		_, err := w.upgrade("1.34", process{options: cluster.Options{UpgradeEtcd: cluster.EtcdAsNeeded}})
		w.ends(err, cluster.Failed, "old manifest is back")
		if len(w.etcdPatches()) != 1 || w.node("cp1").KubeadmRuns > 0 {
			t.Errorf("the run went on: %q", w.etcdPatches())
		}
		w.succeeds(w.resume(process{}))
		w.isAt("1.34.3")
	})
}

func TestTheOutageOfAPatchIsNotedWhileItsCommandRuns(t *testing.T) {
	spec := withOldEtcd()
	spec.ControlPlanes = 1
	inWorldOf(t, spec, func(w *world) {
		w.succeeds(w.upgrade("1.33.4", process{options: cluster.Options{UpgradeEtcd: "3.5.37"}}))
		written, err := os.ReadFile(w.journalPath())
		w.must(err)
		ended := regexp.MustCompile(`"type":"` + string(journal.Ended) + `".*"step":"etcd"`).FindIndex(written)
		if ended == nil || !bytes.Contains(written[:ended[0]], []byte(journal.APIAway)) {
			t.Errorf("no outage precedes the command's end:\n%s", written)
		}
	})
}

func TestAResumeAfterAPatchGivesTheClusterTimeToSettle(t *testing.T) {
	inWorldOf(t, withOldEtcd(), func(w *world) {
		killed, err := w.killedAt("1.34", process{options: cluster.Options{UpgradeEtcd: cluster.EtcdAsNeeded}}, deathAt("cp2", cluster.StepEtcd))
		if !killed {
			t.Fatal(err)
		}
		w.ends(w.resumeFinding(process{}, cluster.Finding{ID: cluster.FindingNotChecked, Severity: cluster.Blocker}), cluster.Failed, cluster.FindingNotChecked)
		if !w.said(cluster.StepWaiting, "the cluster to settle") {
			t.Error("the blocker counted at once")
		}
	})
}

func TestATrialThatFailedWritesItsFilesAnew(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		starts := 0
		failSecond := func(op sim.Op) error {
			if op.Name == "Start" && op.Step == cluster.StepValidateFlags && op.Node == "cp1" && !op.After {
				if starts++; starts == 2 {
					w.FailNext("cp1", cluster.StepValidateFlags, "error: the target rejects a setting: in v1.33.4, etcd says: no")
				}
			}
			return nil
		}
		w.succeeds(w.upgrade("1.33", process{fault: failSecond, ask: operator(cluster.Retry)}))
		if starts != 4 {
			t.Errorf("the trial's two steps were started %d times in all", starts)
		}
	})
}
