package executor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

func inWaves(size int) cluster.Options {
	return cluster.Options{MaxUnavailable: cluster.Quota{Value: size}}
}

// together returns each pair of nodes that were drained at the same time.
func (w *world) together() map[[2]string]bool {
	pairs, drained := map[[2]string]bool{}, map[string]bool{}
	for _, event := range w.events {
		switch {
		case event.Type == cluster.StepStarted && event.Step == cluster.StepDrain:
			for other := range drained {
				pairs[[2]string{min(other, event.Node), max(other, event.Node)}] = true
			}
			drained[event.Node] = true
		case event.Type == cluster.StepDone && event.Step == cluster.StepUncordon:
			delete(drained, event.Node)
		}
	}
	return pairs
}

func TestSteeringMovesEachPodAboutOnce(t *testing.T) {
	inWorld(t, 1, 12, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{options: inWaves(3)}))
		w.isAt("1.33.4")
		const pods, onCanary = 24, 2
		if state := w.State(); state.Evictions != pods+onCanary || state.MostCordoned != 3 {
			t.Errorf("%d evictions of %d pods, with %d nodes at once", state.Evictions, pods, state.MostCordoned)
		}
	})
}

func TestWavesKeepToOneZoneAndToEachGroupsLimit(t *testing.T) {
	inWorld(t, 1, 9, func(w *world) {
		zones := map[string]string{}
		for i := 1; i <= 9; i++ {
			name := fmt.Sprint("worker", i)
			zones[name] = fmt.Sprint("zone", i%2)
			w.Label(name, "topology.kubernetes.io/zone", zones[name])
		}
		w.Label("worker5", "pool", "gpu")
		options := inWaves(9)
		options.Settings = settings(t, "groups: [{name: gpu, nodes: [pool=gpu, worker7], maxUnavailable: 1}]")
		w.succeeds(w.upgrade("1.33", process{options: options}))
		w.isAt("1.33.4")
		pairs := w.together()
		for pair := range pairs {
			if zones[pair[0]] != zones[pair[1]] || pair == [2]string{"worker5", "worker7"} {
				t.Errorf("%v were drained together", pair)
			}
		}
		if len(pairs) == 0 {
			t.Error("no two nodes were drained together")
		}
	})
}

func TestNodesThatShareATightBudgetGoOneByOne(t *testing.T) {
	inWorld(t, 1, 6, func(w *world) {
		w.Deploy("ledger", 6, 5, 4)
		w.succeeds(w.upgrade("1.33", process{options: inWaves(6)}))
		if pairs := w.together(); len(pairs) > 0 {
			t.Errorf("drained together: %v", pairs)
		}
	})
}

func TestAStopLiftsTheSteering(t *testing.T) {
	inWorld(t, 1, 4, func(w *world) {
		tainted := 0
		_, err := w.upgrade("1.33", process{on: func(session *Session, event cluster.Event) {
			if event.Type == cluster.StepDone && event.Step == cluster.StepTaint {
				if tainted++; tainted == 3 {
					session.Stop()
				}
			}
		}})
		w.ends(err, cluster.Stopped)
		for _, node := range w.State().Nodes {
			if node.Tainted {
				t.Errorf("%s is still tainted", node.Name)
			}
		}
	})
}

func TestABlockedDrainSaysHowLongAndDeletesOnlyWhenTold(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.Deploy("ledger", 1, 1, 4)
		w.unchecked = true
		_, err := w.upgrade("1.33", process{options: cluster.Options{DrainTimeout: 2 * time.Minute}})
		w.ends(err, cluster.Failed, "shop/ledger-", "The disruption budget ledger", "--delete-past-budget shop/ledger")
		if !w.said(cluster.StepWaiting, "(blocked for 1m30s)") || w.said(cluster.PodEvicted, "ledger") {
			t.Errorf("waiting: %v", w.seen(cluster.StepWaiting))
		}
		w.succeeds(w.resume(process{ask: operator(cluster.Delete)}))
		w.isAt("1.33.4")
		if deleted := cluster.Filter(w.seen(cluster.PodEvicted), func(e cluster.Event) bool { return e.PastBudget }); len(deleted) == 0 ||
			!w.said(cluster.PodEvicted, "deleted past its budget") {
			t.Error("the deletion was not announced")
		}
	})
}

func TestFewestDrainsMovesAKubeletOnlyWhenSkewRequires(t *testing.T) {
	inWorldOf(t, sim.Spec{ControlPlanes: 1, Workers: 3, Pace: 1, Version: v("1.30.3")}, func(w *world) {
		options := cluster.Options{Kubelets: cluster.FewestDrains}
		session, err := w.open(process{})
		w.must(err)
		preview, err := session.Preview(w.Context(), cluster.Target{Kubernetes: "1.35"}, cluster.DefaultOptions().With(options))
		w.must(err)
		var drains []int
		for _, plan := range preview.Plans {
			drains = append(drains, plan.Drains())
		}
		if fmt.Sprint(drains) != "[0 0 4 0 4]" {
			t.Errorf("the hops drain %v nodes", drains)
		}
		w.succeeds(w.upgrade("1.35", process{options: options}))
		w.isAt("1.35.2")
		if worker := w.node("worker2"); worker.Drains != 2 || worker.KubeadmRuns != 5 {
			t.Errorf("%+v", worker.Tally)
		}
	})
}

func TestAnOldKubeletThatWouldNotRestartStopsTheRunAtTheCanary(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		for _, worker := range []string{"worker1", "worker2", "worker3"} {
			w.FailNext(worker, cluster.StepRestartKubelet, "error: the old kubelet does not start")
		}
		_, err := w.upgrade("1.34", process{options: cluster.Options{Kubelets: cluster.FewestDrains}})
		w.ends(err, cluster.Failed, "does not start")
		if runs := w.node("worker1").KubeadmRuns + w.node("worker2").KubeadmRuns + w.node("worker3").KubeadmRuns; runs != 1 {
			t.Errorf("kubeadm ran on %d workers", runs)
		}
	})
}

func TestTheNextHopIsStagedAheadAndTidiedIfDeclined(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.34", process{}))
		for _, event := range w.seen(cluster.StepStarted) {
			if event.Step == cluster.StepStage && event.Hop == "v1.34.3" {
				t.Errorf("%s staged the second hop within that hop", event.Node)
			}
		}
	})
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.34", process{ask: func(question cluster.Question) cluster.Answer {
			if hop, ok := question.(cluster.HopQuestion); ok && hop.First {
				return cluster.Answer{Choice: cluster.Yes}
			}
			return cluster.Answer{Choice: cluster.No}
		}}))
		w.isAt("1.33.4")
	})
}

func (w *world) kubelets() string {
	var versions []string
	for _, node := range w.State().Nodes {
		versions = append(versions, node.Kubelet.Series())
	}
	return strings.Join(versions, " ")
}

func TestAnUpgradeAcrossThreeWindows(t *testing.T) {
	inWorld(t, 1, 3, func(w *world) {
		w.Label("worker2", "pool", "gpu")
		summary := w.succeeds(w.upgrade("1.34", process{options: cluster.Options{ControlPlaneOnly: true}}))
		if partial := w.State().Partial; w.kubelets() != "1.33 1.32 1.32 1.32" || partial == nil || partial.Left != 3 || w.node("worker1").KubeadmRuns != 0 {
			t.Fatalf("kubelets %s, record %+v", w.kubelets(), partial)
		}
		if !w.said(cluster.Noted, "v1.34.3 must wait") || !strings.Contains(strings.Join(summary.Todo, " "), "3 nodes are left") {
			t.Errorf("to do: %q", summary.Todo)
		}
		_, err := w.upgrade("1.34", process{options: cluster.Options{ControlPlaneOnly: true}})
		w.ends(err, cluster.Refused, "must wait until the workers")
		_, err = w.upgrade("1.34", process{options: cluster.Options{Nodes: []string{"pool=cpu"}}})
		w.ends(err, cluster.BadInput, "pool=cpu chooses no node")

		elsewhere := t.TempDir()
		w.succeeds(w.upgrade("1.34", process{options: cluster.Options{Nodes: []string{"pool=gpu", "worker3"}}, stateDir: elsewhere}))
		if w.kubelets() != "1.33 1.32 1.33 1.33" {
			t.Fatalf("kubelets %s", w.kubelets())
		}
		w.succeeds(w.upgrade("1.34", process{}))
		if w.isAt("1.34.3"); w.State().Partial != nil {
			t.Error("the record of the partial run is still there")
		}
	})
}

func TestWithFewestDrainsTheControlPlaneAloneGoesAsFarAsSkewAllows(t *testing.T) {
	inWorldOf(t, sim.Spec{ControlPlanes: 1, Workers: 2, Pace: 1, Version: v("1.30.3")}, func(w *world) {
		w.succeeds(w.upgrade("1.35", process{options: cluster.Options{ControlPlaneOnly: true, Kubelets: cluster.FewestDrains}}))
		if w.kubelets() != "1.33 1.30 1.30" || w.node("worker1").Managed != v("1.33.4") {
			t.Fatalf("kubelets %s", w.kubelets())
		}
		w.succeeds(w.upgrade("1.35", process{}))
		if w.isAt("1.35.2"); w.said(cluster.Noted, "without the changes that the kubeadms in between make") {
			t.Error("the workers are said to have missed a kubeadm")
		}
	})
}

func TestStopByStartsNothingThatWouldOutlastTheWindow(t *testing.T) {
	inWorld(t, 1, 12, func(w *world) {
		_, err := w.upgrade("1.33", process{stopBy: time.Now().Add(time.Minute)})
		if w.ends(err, cluster.Stopped, "the control plane's hop to v1.33.4 is expected to take"); len(w.seen(cluster.StepStarted)) > 0 {
			t.Error("a step began")
		}
		stopBy := time.Now().Add(6 * time.Minute)
		_, err = w.upgrade("1.33", process{stopBy: stopBy})
		w.ends(err, cluster.Stopped, "the window ends", "left cordoned: none")
		if left := time.Until(stopBy); left < 0 || left > 2*time.Minute || w.State().Partial == nil {
			t.Errorf("it ended with %s left, and the record %+v", left, w.State().Partial)
		}
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
	})
}

func TestNoPodIsEvictedJustAfterTheOnlyAPIServerWasAway(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.succeeds(w.upgrade("1.33", process{}))
		for _, event := range w.seen(cluster.StepDone) {
			if calm := w.seen(cluster.PodEvicted)[0].Time.Sub(event.Time); event.Node == "cp1" && event.Step == cluster.StepKubelet && calm < reconnectTime {
				t.Errorf("the first eviction came %s after the restart", calm)
			}
		}
	})
}

// Each number of workers puts the two pods on other nodes, before and after the canary's drain.
func TestAWaveNeverTakesTheLastReplicaOfAWorkloadWithNoBudget(t *testing.T) {
	for workers := 4; workers <= 9; workers++ {
		inWorldOf(t, sim.Spec{ControlPlanes: 1, Workers: workers, Pace: 1}, func(w *world) {
			for i := range workers {
				w.Deploy(fmt.Sprint("dns", i), 2, 0, 20)
			}
			w.unchecked = true
			w.succeeds(w.upgrade("1.33", process{options: inWaves(workers)}))
			w.isAt("1.33.4")
		})
	}
}

func TestAResumeThatLeavesWorkersOutEndsBeforeTheyMissAMinor(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		w.kill("1.35", "cp1", cluster.StepUpgradeApply)
		_, err := w.resume(process{options: cluster.Options{Nodes: []string{"pool=cpu"}}})
		w.ends(err, cluster.BadInput, "chooses no node")
		summary := w.succeeds(w.resume(process{options: cluster.Options{ControlPlaneOnly: true}}))
		if w.kubelets() != "1.33 1.32 1.32" || !summary.Closed || !w.said(cluster.Noted, "v1.34.3 must wait") {
			t.Errorf("kubelets %s", w.kubelets())
		}
		w.succeeds(w.upgrade("1.35", process{}))
		w.isAt("1.35.2")
	})
}

func TestTheWindowNeverEndsBetweenTwoAPIServers(t *testing.T) {
	inWorld(t, 3, 1, func(w *world) {
		slow := when("cp1", cluster.StepUpgradeApply, func() { time.Sleep(10 * time.Minute) })
		_, err := w.upgrade("1.33", process{stopBy: time.Now().Add(14 * time.Minute), fault: slow})
		w.ends(err, cluster.Stopped, "3 of 3 control planes")
	})
}

func TestNodesThatStandDrainedAfterACrashComeBackTogether(t *testing.T) {
	inWorld(t, 1, 12, func(w *world) {
		killed, _ := w.killedAt("1.33", process{options: inWaves(3)}, func(sim.Op) error {
			if w.State().MostCordoned == 3 {
				return errDead
			}
			return nil
		})
		w.events = nil
		w.succeeds(w.resume(process{}))
		w.isAt("1.33.4")
		phases := w.seen(cluster.HopPlanned)[0].Plan.Phases
		if canary := phases[slices.IndexFunc(phases, func(phase cluster.Phase) bool { return phase.Name == "canary" })]; !killed || canary.Parallel != 3 {
			t.Errorf("%d nodes go first", canary.Parallel)
		}
	})
}
