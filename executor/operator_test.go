package executor

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

func TestAHookForOneHopsDrainsReachesEveryWorker(t *testing.T) {
	for _, moment := range []string{"before-drain", "drained", "after-node"} {
		options := cluster.Options{
			Kubelets: cluster.FewestDrains, Settings: settings(t, `hooks: [{name: patch, at: `+moment+`, kubernetes: "1.33", run: x}]`),
		}
		inWorld(t, 1, 1, func(w *world) {
			w.succeeds(w.upgrade("1.34", process{options: options}))
			w.logged("hook patch cp1, hook patch worker1")
		})
	}
}

func TestWorkersThatAreLeftOutAreNotTakenPastTheirHook(t *testing.T) {
	options := cluster.Options{
		Kubelets: cluster.FewestDrains, Settings: settings(t, `hooks: [{name: patch, at: drained, kubernetes: "1.33", run: x}]`),
	}
	partial := options
	partial.ControlPlaneOnly = true
	inWorld(t, 1, 1, func(w *world) {
		w.succeeds(w.upgrade("1.34", process{options: partial}))
		_, err := w.upgrade("1.34", process{options: partial})
		w.ends(err, cluster.Refused, "must wait")
		w.succeeds(w.upgrade("1.34", process{options: options}))
		w.isAt("1.34.3")
		w.logged("hook patch cp1, hook patch worker1")
	})
}

func TestAWorkerThatWasLeftOutOfAPatchStillGetsItsHook(t *testing.T) {
	options := cluster.Options{Settings: settings(t, `hooks: [{name: patch, at: drained, kubernetes: 1.32.3, run: x}]`)}
	partial := options
	partial.ControlPlaneOnly = true
	inWorldOf(t, sim.Spec{ControlPlanes: 1, Workers: 1, Version: v("1.32.1")}, func(w *world) {
		w.succeeds(w.upgrade("1.32.3", process{options: partial}))
		w.succeeds(w.upgrade("1.33", process{options: options}))
		w.logged("hook patch cp1, hook patch worker1")
	})
}

func TestAPinThatAnUnfinishedRunDoesNotPassIsRefused(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.kill("1.34", "worker1", cluster.StepKubelet)
		session, err := w.open(process{})
		w.must(err)
		defer session.Close()
		_, err = session.Reach(w.Context(), cluster.Target{Kubernetes: "1.34", Via: []string{"1.33.1"}})
		w.ends(err, cluster.Refused, "--via 1.33.1")
	})
}
