package executor

import (
	"errors"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

// spreadOverBothRoles adds workloads without a budget, as CoreDNS is, with a replica on a control plane and one on a worker.
func (w *world) spreadOverBothRoles() {
	w.AddWorkload(sim.Workload{Name: "dns", Replicas: 2, StartSeconds: 20, On: []string{"cp1", "worker1"}, OnControlPlanes: true})
	w.AddWorkload(sim.Workload{Name: "metrics", Replicas: 2, StartSeconds: 20, On: []string{"cp2", "worker2"}, OnControlPlanes: true})
}

// placeOf returns where the first such event is among all so far.
func (w *world) placeOf(eventType cluster.EventType, node string, step cluster.StepKind) int {
	w.Helper()
	i := slices.IndexFunc(w.events, func(e cluster.Event) bool { return e.Type == eventType && e.Node == node && e.Step == step })
	if i < 0 {
		w.Fatalf("no %s of %s on %q", eventType, step, node)
	}
	return i
}

func (w *world) drainedSideBySide() bool {
	for pair := range w.together() {
		if pair[0][:2] == "cp" {
			return true
		}
	}
	return false
}

func TestTheBackupRunsBesideDownloadsOrTrialsAndEndsBeforeAnyChange(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		slow := func(op sim.Op) error {
			if op.Name == "Snapshot" && !op.After {
				time.Sleep(2 * time.Minute)
			}
			return nil
		}
		w.succeeds(w.upgrade("1.34", process{fault: slow}))
		all := w.events
		for hop, beside := range map[string]cluster.StepKind{"v1.33.4": cluster.StepStage, "v1.34.3": cluster.StepValidateFlags} {
			w.events = cluster.Filter(all, func(e cluster.Event) bool { return e.Hop == hop })
			began, ended := w.placeOf(cluster.StepStarted, "", cluster.StepBackup), w.placeOf(cluster.StepDone, "", cluster.StepBackup)
			if other := w.placeOf(cluster.StepDone, "cp1", beside); other < began || other > ended {
				t.Errorf("%s: the backup did not run beside %s", hop, beside)
			}
			if w.placeOf(cluster.StepStarted, "cp1", cluster.StepUpgradeApply) < ended {
				t.Errorf("%s: kubeadm did not wait for the backup", hop)
			}
		}
	})
}

func TestABackupIsTakenAgainAfterSlowDownloads(t *testing.T) {
	for away, want := range map[float64]int{60: 1, 420: 2} {
		inWorld(t, 1, 1, func(w *world) {
			fault := when("worker1", cluster.StepStage, func() { time.Sleep(time.Duration(away) * time.Second) })
			backups := w.succeeds(w.upgrade("1.33", process{fault: fault})).Backups
			changed := w.events[w.placeOf(cluster.StepStarted, "cp1", cluster.StepUpgradeApply)].Time
			if len(backups) != want || changed.Sub(backups[len(backups)-1].Taken) > backupLead {
				t.Errorf("after %v s: %+v", away, backups)
			}
		})
	}
}

func TestWorkersHaveTheirTurnsBesideTheControlPlanesAndSaveTime(t *testing.T) {
	var took [2]time.Duration
	for i, options := range []cluster.Options{{}, {Confirm: cluster.ConfirmNode}} {
		inWorld(t, 3, 3, func(w *world) {
			w.spreadOverBothRoles()
			began := time.Now()
			w.succeeds(w.upgrade("1.33", process{options: options}))
			took[i] = time.Since(began)
			w.isAt("1.33.4")
			if most := w.State().MostCordonedOf; w.drainedSideBySide() != (i == 0) || most != (sim.ByRole{ControlPlanes: 1, Workers: 1}) {
				t.Errorf("with %q, drained together: %v", options.Confirm, w.together())
			}
		})
	}
	if t.Log(took); took[0] >= took[1] {
		t.Error("no time was saved")
	}
}

func TestWorkersWaitForTheControlPlanesWhereTheyMust(t *testing.T) {
	for name, c := range map[string]struct {
		controlPlanes int
		options       cluster.Options
		prepare       func(*world)
	}{
		"one control plane":  {controlPlanes: 1},
		"two control planes": {controlPlanes: 2},
		"reboots":            {controlPlanes: 3, options: cluster.Options{Reboot: true}},
		"a hook":             {controlPlanes: 3, options: cluster.Options{Settings: settings(t, "hooks: [{name: patch, at: drained, run: x}]")}},
		"a group of both": {controlPlanes: 3, options: cluster.Options{
			Settings: settings(t, "groups: [{name: rack, nodes: [cp2, worker2], maxUnavailable: 1}]"),
		}},
		"a budget with room for one": {controlPlanes: 3, prepare: func(w *world) {
			w.AddWorkload(sim.Workload{Name: "dns", Replicas: 2, MinAvailable: 1, On: []string{"cp1", "worker1"}, OnControlPlanes: true})
		}},
		"a pod that needs a worker": {controlPlanes: 3, prepare: func(w *world) {
			w.AddWorkload(sim.Workload{Name: "stray", Replicas: 2, On: []string{"cp1", "worker1"}})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inPacedWorld(t, c.controlPlanes, 2, briskPace, func(w *world) {
				if w.unchecked = true; c.prepare != nil {
					c.prepare(w)
				}
				w.succeeds(w.upgrade("1.33", process{options: c.options}))
				if w.drainedSideBySide() {
					t.Errorf("drained together: %v", w.together())
				}
			})
		})
	}
}

func TestAFailureOnEitherSideStopsBoth(t *testing.T) {
	for _, failing := range []string{"cp1", "worker1"} {
		inWorld(t, 3, 3, func(w *world) {
			w.FailNext(failing, cluster.StepKubelet, "error: something unheard of")
			_, err := w.upgrade("1.33", process{})
			w.ends(err, cluster.Failed, failing, "left cordoned: "+failing)
			for _, name := range []string{"cp3", "worker2", "worker3"} {
				if node := w.node(name); node.Drains > 0 || node.Tainted {
					t.Errorf("after %s had failed: %+v", failing, node)
				}
			}
			session, err := w.open(process{})
			w.must(err)
			if last := session.LastRun().LastStep; last != failing+": install and restart the kubelet" {
				t.Errorf("the last step is %q", last)
			}
			session.Close()
			w.succeeds(w.resume(process{}))
			w.isAt("1.33.4")
		})
	}
}

// The replicas leave one at a time, for longer than a control plane waits. The simulator sees any eviction during a restart.
func TestALongDrainGivesWayToRestartsAndKeepsItsTime(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		on := slices.Concat(slices.Repeat([]string{"worker1"}, 8), slices.Repeat([]string{"worker2"}, 8))
		w.AddWorkload(sim.Workload{Name: "queue", Replicas: len(on), StartSeconds: 25, On: on})
		w.succeeds(w.upgrade("1.33", process{options: cluster.Options{DrainTimeout: 40 * time.Second}}))
		w.isAt("1.33.4")
		if !w.said(cluster.StepWaiting, "the control plane on cp1 to be back") {
			t.Error("no drain was held back")
		}
	})
}

func TestADrainThatWaitsForAControlPlaneEndsWithItsFailure(t *testing.T) {
	inWorld(t, 3, 2, func(w *world) {
		on := slices.Concat(slices.Repeat([]string{"worker1"}, 8), slices.Repeat([]string{"worker2"}, 8))
		w.AddWorkload(sim.Workload{Name: "queue", Replicas: len(on), StartSeconds: 25, On: on})
		_, err := w.upgrade("1.33", process{fault: func(op sim.Op) error {
			if op.Name == "Follow" && op.Node == "cp1" && op.Step == cluster.StepKubelet {
				time.Sleep(time.Minute)
				return errors.New("something unheard of")
			}
			return nil
		}})
		w.ends(err, cluster.Failed, "unheard of", "left cordoned: cp1\n")
		if !w.said(cluster.StepWaiting, "the control plane on cp1 to be back") {
			t.Error("no drain was held back")
		}
	})
}

func TestASittingThatIsFullStillFinishesTheControlPlanes(t *testing.T) {
	inWorld(t, 3, 3, func(w *world) {
		point, err := cluster.ParseStopPoint("1.33,workers=1")
		w.must(err)
		w.succeeds(w.upgrade("1.33", process{adapt: func(config *Config) { config.StopAfter = point }}))
		moved := cluster.Filter(w.State().Nodes, func(node sim.NodeState) bool { return node.Drains > 0 && node.Kubelet == v("1.33.4") && !node.Cordoned })
		if names := cluster.Map(moved, func(node sim.NodeState) string { return node.Name }); !slices.Equal(names, []string{"cp1", "cp2", "cp3", "worker1"}) {
			t.Errorf("moved: %v", names)
		}
	})
}

func TestThePlanKeepsTurnsApartForWhatTheFactsShow(t *testing.T) {
	for name, change := range map[string]func(*cluster.Facts){
		"":                            func(*cluster.Facts) {},
		"a floating address":          func(f *cluster.Facts) { f.Nodes[1].Host.HoldsEndpoint = true },
		"a schedulable control plane": func(f *cluster.Facts) { f.Survey.Nodes[2].Spec.Taints = nil },
		"etcd on a worker":            func(f *cluster.Facts) { f.Workers()[0].Host.ListedRoles = []cluster.Role{cluster.RoleEtcd} },
		"no room on the other control planes": func(f *cluster.Facts) {
			f.Survey.Nodes[1].Status.Allocatable = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("1")}
			f.Survey.Nodes[2].Status.Allocatable = nil
		},
	} {
		inWorld(t, 3, 3, func(w *world) {
			w.spreadOverBothRoles()
			session, err := w.open(process{})
			w.must(err)
			defer session.Close()
			preview, err := session.Preview(w.Context(), cluster.Target{Kubernetes: "1.33"}, cluster.DefaultOptions())
			w.must(err)
			change(preview.Facts)
			if got := session.Replan(preview, preview.Route(), preview.Options).Plans[0].DrainsBesideControlPlanes(); got != (name == "") {
				t.Errorf("%q: side by side is %t", name, got)
			}
		})
	}
}

func TestTheEndOfTheWindowLeavesNeitherSideHalfDone(t *testing.T) {
	var stoppedBetween int
	for window := 30 * time.Second; window < 7*time.Minute; window += time.Minute {
		inWorld(t, 3, 3, func(w *world) {
			w.unchecked = true
			point, err := cluster.ParseStopPoint("1.33,workers=1")
			w.must(err)
			p := process{adapt: func(config *Config) { config.StopAfter = point }}
			p.fault = when("cp1", cluster.StepKubelet, func() { time.Sleep(2 * time.Minute) })
			p.on = func(s *Session, event cluster.Event) {
				if event.Type == cluster.StepDone && event.Step == cluster.StepControlPlaneHealth && event.Node == "cp3" {
					s.config.StopBy = event.Time.Add(window) // any earlier, the hop would not begin
				}
			}
			_, err = w.upgrade("1.33", p)
			state := w.State()
			if finished := w.node("cp3").Kubelet == v("1.33.4") && w.node("worker1").Drains > 0; (err == nil) != finished {
				t.Errorf("after %s the sitting is finished: %t, but: %v", window, finished, err)
			}
			if slices.ContainsFunc(state.Nodes, func(node sim.NodeState) bool { return node.Cordoned || node.Tainted }) || len(state.Violations) > 0 {
				t.Errorf("after %s: %+v", window, state)
			}
			if err != nil && w.node("worker1").Drains > 0 {
				w.ends(err, cluster.Stopped, "the window ends")
				stoppedBetween++
			}
		})
	}
	if stoppedBetween == 0 {
		t.Error("no window ended between two control planes")
	}
}
