package executor

import (
	"os"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

var movesRuntime = process{options: cluster.Options{UpgradeRuntime: cluster.RuntimeAsNeeded}}

// oldRuntimeSpec is a cluster at 1.34.3 whose containerd 1.6 came from the archive, and must move with 1.35.
func oldRuntimeSpec(controlPlanes, workers int) sim.Spec {
	return sim.Spec{
		ControlPlanes: controlPlanes, Workers: workers, Pace: 1, Version: v("1.34.3"), StackedEtcd: v("3.6.11"),
		Offers: cluster.Map([]string{"1.36.4", "1.37.4", "1.38.0"}, v), Runtime: sim.Runtime{Version: v("1.6.20"), Origin: cluster.OriginArchive},
	}
}

func (w *world) runs(name, runtime string, drains, restarts int) {
	w.Helper()
	if node := w.node(name); node.Runtime != v(runtime) || node.Drains != drains || node.RuntimeRestarts != restarts || !node.Ready {
		w.Errorf("want containerd %s after %d drains and %d restarts: %+v", runtime, drains, restarts, node)
	}
}

func TestRuntimesMoveWithinTheKubeletsDrains(t *testing.T) {
	for mode, drains := range map[cluster.Kubelets]int{cluster.EveryHop: 4, cluster.FewestDrains: 2} {
		spec := oldRuntimeSpec(3, 2)
		spec.Pace, spec.Runtime.Origin, spec.Runtime.Packages = briskPace, cluster.OriginDistribution, []cluster.Version{v("1.7.24")}
		inWorldOf(t, spec, func(w *world) {
			options := cluster.Options{WholeStack: true, Kubelets: mode}
			_, err := w.upgrade("1.38", process{options: options})
			w.ends(err, cluster.Refused, "--fix runtime-unavailable")
			options.Fix = []string{cluster.FindingRuntimeUnavailable}
			w.succeeds(w.upgrade("1.38", process{options: options}))
			w.isAt("1.38.0")
			w.runs("cp2", "2.3.9", drains, 2)
			w.runs("worker2", "2.3.9", drains, 2)
		})
	}
}

func TestAWorkerThatIsLeftOutGetsItsRuntimeInALaterRun(t *testing.T) {
	inWorldOf(t, oldRuntimeSpec(1, 2), func(w *world) {
		partial := movesRuntime
		partial.options.Nodes = []string{"worker1"}
		w.succeeds(w.upgrade("1.35", partial))
		w.runs("worker1", "1.7.36", 1, 1)
		w.runs("worker2", "1.6.20", 0, 0)
		w.succeeds(w.upgrade("1.35", movesRuntime))
		w.isAt("1.35.2")
		w.runs("worker2", "1.7.36", 1, 1)
	})
}

func TestARuntimeThatFailsIsPutBackAndItsNodeStaysCordoned(t *testing.T) {
	for fault, says := range map[sim.RuntimeFault]string{sim.RuntimeExits: "containerd 1.7.36 exits", sim.RuntimeStartsNoPods: "failed to start shim"} {
		for _, name := range []string{"cp1", "worker1"} {
			inWorldOf(t, oldRuntimeSpec(1, 2), func(w *world) {
				w.BreakRuntime(name, v("1.7.36"), fault)
				_, err := w.upgrade("1.35", movesRuntime)
				w.ends(err, cluster.Failed, "the runtime from before it is back", says, "left cordoned: "+name)
				w.runs(name, "1.6.20", 1, 2)
				w.runs("worker2", "1.6.20", 0, 0)
				if node := w.node(name); node.Kubelet != v("1.34.3") || !node.OurCordon {
					w.Errorf("the node went on: %+v", node)
				}
				w.succeeds(w.resume(process{options: cluster.Options{UpgradeRuntime: "1.7.35"}}))
				w.isAt("1.35.2")
				w.runs(name, "1.7.35", 1, 3)
			})
		}
	}
}

func TestOnlyTheStepThatFailsIsPutBack(t *testing.T) {
	inWorldOf(t, oldRuntimeSpec(1, 2), func(w *world) {
		w.BreakRuntime("worker1", v("2.3.9"), sim.RuntimeStartsNoPods)
		_, err := w.upgrade("1.35", process{options: cluster.Options{UpgradeRuntime: "2.3"}})
		w.ends(err, cluster.Failed, "containerd 2.3.9 does not work here", "left cordoned: worker1")
		w.runs("worker1", "1.7.36", 1, 3)
	})
}

func TestANodeThatStartsNoPodsAlreadyKeepsItsRuntime(t *testing.T) {
	inWorldOf(t, oldRuntimeSpec(1, 2), func(w *world) {
		w.BreakRuntime("worker1", v("1.6.20"), sim.RuntimeStartsNoPods)
		_, err := w.upgrade("1.35", movesRuntime)
		w.ends(err, cluster.Failed, "even with its present runtime", "--ignore runtime-proof:worker1", "left cordoned: none")
		w.runs("worker1", "1.6.20", 1, 0)
		w.succeeds(w.resume(process{options: cluster.Options{Ignore: []string{"runtime-proof:worker1"}}}))
		w.runs("worker1", "1.7.36", 2, 1)
	})
}

func TestAFailedPutBackIsSaidAndTriedAgainWithoutTheAPI(t *testing.T) {
	inWorldOf(t, oldRuntimeSpec(1, 1), func(w *world) {
		w.BreakRuntime("cp1", v("1.7.36"), sim.RuntimeExits)
		w.FailNext("cp1", cluster.StepRuntimeBack, "error: the disk is read-only")
		_, err := w.upgrade("1.35", movesRuntime)
		w.ends(err, cluster.Failed, "could NOT be put back", "the disk is read-only", "the API does not answer")
		w.succeeds(w.resume(process{options: cluster.Options{UpgradeRuntime: "1.7.35"}}))
		w.isAt("1.35.2")
	})
}

func TestAResumeDoesNotTakeAnInstalledRuntimeForAProvenOne(t *testing.T) {
	for _, journalLost := range []bool{false, true} {
		inWorldOf(t, oldRuntimeSpec(1, 2), func(w *world) {
			w.BreakRuntime("worker1", v("1.7.36"), sim.RuntimeStartsNoPods)
			killed, err := w.killedAt("1.35", movesRuntime, deathAt("worker1", cluster.StepRuntime))
			if !killed {
				w.Fatal(err)
			}
			time.Sleep(5 * time.Minute)
			if journalLost {
				w.must(os.RemoveAll(w.stateDir))
			}
			_, err = w.upgrade("1.35", movesRuntime)
			w.ends(err, cluster.Failed, "the runtime from before it is back", "left cordoned: worker1")
			w.runs("worker1", "1.6.20", 1, 2)
		})
	}
}

func TestAPowerCutDuringTheInstallOfARuntime(t *testing.T) {
	for _, name := range []string{"cp1", "worker1"} {
		for _, fault := range []sim.RuntimeFault{sim.RuntimeWorks, sim.RuntimeExits} {
			inWorldOf(t, oldRuntimeSpec(1, 2), func(w *world) {
				w.BreakRuntime(name, v("1.7.36"), fault)
				if killed, err := w.killedAt("1.35", movesRuntime, deathAt(name, cluster.StepRuntime)); !killed {
					w.Fatal(err)
				}
				time.Sleep(5 * time.Second)
				w.CutPower(name, 30)
				time.Sleep(time.Minute)
				w.succeeds(w.resume(process{options: cluster.Options{UpgradeRuntime: "1.7.35"}}))
				w.isAt("1.35.2")
				w.runs(name, "1.7.35", 1, 3)
			})
		}
	}
}

func TestAControlPlanesRuntimeWaitsForTheOthers(t *testing.T) {
	inWorldOf(t, oldRuntimeSpec(3, 0), func(w *world) {
		p := movesRuntime
		p.fault = func(op sim.Op) error {
			if op.Name == "StartProof" && op.Node == "cp1" && w.node("cp1").Cordoned { // after its drain, and before its first change
				w.Break("cp2", cluster.EtcdPod)
			}
			return nil
		}
		_, err := w.upgrade("1.35", p)
		w.ends(err, cluster.Failed, "cp2")
		w.runs("cp1", "1.6.20", 1, 0)
	})
}

func TestCrashAtEveryOperationOfTwoRuntimeSteps(t *testing.T) {
	t.Parallel()
	c := crashCase{
		spec: oldRuntimeSpec(1, 2), target: "1.35.2", options: cluster.Options{UpgradeRuntime: "2.3", MaxUnavailable: cluster.Quota{Value: 1}},
		leastMoments: 100,
	}
	var undisturbed sim.State
	c.inWorld(t, func(w *world) {
		w.succeeds(w.upgrade(c.target, process{options: c.options}))
		w.runs("worker2", "2.3.9", 1, 2)
		undisturbed = w.State()
	})
	c.atEveryMoment(t, "two runtime steps", undisturbed, c.crashAndResume)
}
