package executor

import (
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// oldKubeletIsBack wants a node that works at 1.32.3, and is still cordoned.
func (w *world) oldKubeletIsBack(name string) {
	w.Helper()
	if node := w.node(name); node.Kubelet != v("1.32.3") || node.Installed != v("1.32.3") || !node.Ready || !node.OurCordon {
		w.Errorf("want the old kubelet on a cordoned node: %+v", node)
	}
}

func TestAKubeletThatDoesNotStartIsPutBackAndInstalledAgainByAResume(t *testing.T) {
	for _, name := range []string{"cp1", "worker1"} {
		inWorld(t, 1, 2, func(w *world) {
			w.BreakKubelet(name, v("1.33.4"))
			_, err := w.upgrade("1.33", process{})
			w.ends(err, cluster.Failed, "the old one is back", "failed to validate kubelet configuration", "left cordoned: "+name)
			w.oldKubeletIsBack(name)

			w.BreakKubelet(name, cluster.Version{})
			w.succeeds(w.resume(process{}))
			w.isAt("1.33.4")
		})
	}
}

func TestAPowerCutDuringTheTrialOfABrokenKubeletBringsTheOldOneBack(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.BreakKubelet("cp1", v("1.33.4"))
		w.kill("1.33", "cp1", cluster.StepKubelet)
		time.Sleep(3 * time.Second)
		w.CutPower("cp1", 30)
		time.Sleep(time.Minute)
		w.oldKubeletIsBack("cp1")
	})
}

func TestAResumeMendsTheOnlyControlPlaneWhoseKubeletDiedAfterItsInstall(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.kill("1.33", "cp1", cluster.StepKubelet)
		time.Sleep(time.Minute)
		w.BreakKubelet("cp1", v("1.33.4"))
		_, err := w.resume(process{})
		w.ends(err, cluster.Failed, "the old one is back")
		w.oldKubeletIsBack("cp1")
	})
}
