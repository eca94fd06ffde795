package executor

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

// A control plane comes back by itself once it has its files, and would evict the pods of workers that are still silent.
func TestARenewalThatDiesAfterTheControlPlanesFilesHasBroughtTheWorkersBack(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.ExpireAndRestart()
		w.interruptRenewal("cp1", cluster.StepRenew)
		time.Sleep(10 * time.Minute)
		if slices.ContainsFunc(w.State().Nodes, func(node sim.NodeState) bool { return !node.Ready }) {
			t.Errorf("%+v", w.State().Nodes)
		}
	})
}

func TestAWorkerThatCannotBeRenewedHoldsTheControlPlaneUpOnlyUntilItIsLeftOut(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		w.ExpireAndRestart()
		w.FailNext("worker1", cluster.StepRenew, "cp: error writing: No space left on device")
		_, err := w.certsRenew(process{})
		w.ends(err, cluster.Failed, "worker1", "--ignore not-ready:worker1")
		w.FailNext("worker1", cluster.StepRenew, "cp: error writing: No space left on device")
		summary := w.succeeds(w.resume(process{options: cluster.Options{Ignore: []string{"not-ready:worker1"}}}))
		w.isRenewed("worker1")
		if !strings.Contains(todoOf(summary), "left out: worker1") {
			t.Errorf("to do: %q", summary.Todo)
		}
	})
}

func TestAnUpgradeThatIsCertainToBeRefusedRenewsNothing(t *testing.T) {
	for says, c := range map[string]struct {
		prepare func(*world)
		target  string
	}{
		"would be a downgrade":     {func(*world) {}, "1.31"},
		"v1.33.77 is not on offer": {func(*world) {}, "1.33.77"},
		"1.53 is not on offer":     {func(*world) {}, "1.53"},
		"another target":           {func(w *world) { w.kill("1.33", "cp2", cluster.StepUpgradeNode) }, "1.34"},
		"maintenance": {func(w *world) {
			p := process{options: cluster.Options{Reboot: true}}
			_, _ = w.dying(p, deathAt("worker1", cluster.StepReboot), func(p process) error { _, err := w.maintain(p); return err })
		}, "1.33"},
	} {
		t.Run(says, func(t *testing.T) {
			inWorld(t, 3, 1, func(w *world) {
				c.prepare(w)
				time.Sleep(time.Hour)
				w.ExpireAndRestart()
				_, err := w.upgrade(c.target, fixingExpiry())
				w.ends(err, cluster.Refused, says)
				w.wantNothingRenewed()
			})
		})
	}
}

func TestARenewalSaysWhenEtcdCannotSpareAMember(t *testing.T) {
	for planes, want := range map[int]bool{2: true, 3: false} {
		inWorld(t, planes, 1, func(w *world) {
			w.CertificatesEndIn(twentyDays)
			if w.succeeds(w.certsRenew(process{})); w.said(cluster.Noted, "the API is away") != want {
				t.Errorf("with %d control planes, want the note: %t", planes, want)
			}
		})
	}
}
