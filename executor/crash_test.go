package executor

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

var everyMoment = flag.Bool("every-moment", false, "crash at every moment, not at a sample of them")

// stride is the distance between the moments that are tried. All of them take minutes, which CI spends. The race
// detector is ten times slower and looks for other faults, so it gets a thinner sample.
func stride() int {
	if *everyMoment {
		return 1
	}
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 41
	}
	return 7
}

// briskPace keeps every state of a real hop, with few polls in each.
const briskPace = 0.03

// moments counts the places to crash at: before and after every operation. Neighbours between which nothing happened
// in the cluster or the journal leave the very same wreck, and count once.
type moments struct {
	*world
	count   int
	path    string
	changes int
	written int64
}

func (m *moments) next(op sim.Op) int {
	changing := strings.Fields("Start Cordon Uncordon Evict Tidy Claim Release Snapshot Archive Taint Hide RunHere")
	acted := op.After && slices.Contains(changing, op.Name)
	if m.path == "" && op.Name == "State" { // no step begins before the journal exists
		m.path = m.journalPath()
	}
	var written int64
	if info, err := os.Stat(m.path); err == nil {
		written = info.Size()
	}
	if changes := m.Changes(); acted || written != m.written || changes != m.changes {
		m.count, m.changes, m.written = m.count+1, changes, written
	}
	return m.count
}

// crashCase is an upgrade that is killed at every moment.
type crashCase struct {
	spec    sim.Spec
	target  string
	options cluster.Options
	prepare func(*world)
	// sideBySide is set where a control plane is drained beside the workers.
	sideBySide bool
	// leastMoments guards against a count that has stopped seeing them.
	leastMoments int
}

func crashCases(t *testing.T) map[string]crashCase {
	waves := cluster.Quota{Value: 2}
	return map[string]crashCase{
		"every hop in waves": {
			spec: sim.Spec{ControlPlanes: 3, Workers: 4}, target: "1.34.3", options: cluster.Options{MaxUnavailable: waves},
			sideBySide: true, leastMoments: 300,
		},
		"replicas on control planes and workers, side by side": {
			spec: sim.Spec{ControlPlanes: 3, Workers: 3}, target: "1.33.4", prepare: (*world).spreadOverBothRoles, sideBySide: true, leastMoments: 150,
		},
		"fewest drains in waves": {
			spec: sim.Spec{ControlPlanes: 1, Workers: 4}, target: "1.34.3", options: cluster.Options{MaxUnavailable: waves, Kubelets: cluster.FewestDrains},
			leastMoments: 200,
		},
		"the switch to cgroup v2": {
			spec: sim.Spec{ControlPlanes: 3, Workers: 1}, target: "1.33.4", options: cluster.Options{CgroupV2: true},
			prepare: func(w *world) { w.UseCgroupV1("cp2", "worker1") }, leastMoments: 150,
		},
		"a stacked etcd that needs a patch": {
			spec: sim.Spec{ControlPlanes: 3, Version: v("1.33.4"), StackedEtcd: v("3.5.21")}, target: "1.34.3",
			options: cluster.Options{UpgradeEtcd: cluster.EtcdAsNeeded}, leastMoments: 150,
		},
		"external etcd, no kube-proxy, hooks and reboots": {
			spec: sim.Spec{ControlPlanes: 3, Version: v("1.30.3"), ExternalEtcd: v("3.4.16")}, target: "1.31.4",
			options: cluster.Options{UpgradeEtcd: cluster.EtcdAsNeeded, Reboot: true, Settings: settings(t, "hooks: [{name: patch, at: drained, run: x}]")},
			prepare: (*world).removeKubeProxy, leastMoments: 150,
		},
	}
}

func (c crashCase) inWorld(t *testing.T, scenario func(*world)) {
	c.spec.Pace = briskPace
	inWorldOf(t, c.spec, func(w *world) {
		if c.prepare != nil {
			c.prepare(w)
		}
		scenario(w)
	})
}

func TestCrashAtEveryOperation(t *testing.T) {
	t.Parallel()
	for name, c := range crashCases(t) {
		var undisturbed sim.State
		c.inWorld(t, func(w *world) {
			w.succeeds(w.upgrade(c.target, process{options: c.options}))
			w.isAt(c.target)
			undisturbed = w.State()
		})
		c.atEveryMoment(t, name, undisturbed, c.crashAndResume)
	}
}

// atEveryMoment crashes a run at one moment after another, with and without its journal, until a run ends before its moment.
func (c crashCase) atEveryMoment(t *testing.T, name string, undisturbed sim.State, crash func(*world, int, bool, sim.State) bool) {
	for _, journalLost := range []bool{false, true} {
		t.Run(fmt.Sprintf("%s, journal lost %t", name, journalLost), func(t *testing.T) {
			t.Parallel()
			untilNoCrash(t, c.leastMoments, func(moment int) (crashed bool) {
				c.inWorld(t, func(w *world) { crashed = crash(w, moment, journalLost, undisturbed) })
				return crashed
			})
		})
	}
}

// untilNoCrash tries one moment after another. A run that ends before leastMoments fails the test, as it has not done the work under test.
func untilNoCrash(t *testing.T, leastMoments int, crashAt func(moment int) (crashed bool)) {
	t.Helper()
	moment := 1
	for crashed := true; crashed && !t.Failed(); moment += stride() {
		crashed = crashAt(moment)
	}
	if t.Log(moment, "moments"); moment < leastMoments {
		t.Error("the run has more moments than that")
	}
}

func (c crashCase) crashAndResume(w *world, moment int, journalLost bool, undisturbed sim.State) (crashed bool) {
	w.unchecked = true
	passed := moments{world: w}
	var last sim.Op
	crashed, err := w.killedAt(c.target, process{options: c.options}, func(op sim.Op) error {
		if last = op; passed.next(op) == moment {
			return errDead
		}
		return nil
	})
	w.must(err)
	defer func() {
		if w.Failed() {
			w.Logf("crashed at moment %d: %+v", moment, last)
		}
	}()
	w.unchecked = moment%13 != 0 // a sample shows that no check blocks a resume; the random faults run them all
	if journalLost {
		w.must(os.RemoveAll(w.stateDir))
	}
	w.succeeds(w.upgrade(c.target, process{options: c.options}))
	w.isAt(c.target)
	for i, node := range w.State().Nodes { // the tallies too: no drain, restart, reboot or kubeadm was repeated
		if got, want := fmt.Sprintf("%+v", node), fmt.Sprintf("%+v", undisturbed.Nodes[i]); got != want {
			w.Errorf("got %s\nwant %s", got, want)
		}
	}
	state := w.State()
	most := c.options.MaxUnavailable.Of(1)
	if of := state.MostCordonedOf; of.Workers > most || of.ControlPlanes > 1 || !c.sideBySide && state.MostCordoned > most {
		w.Errorf("%d nodes were cordoned at once: %+v", state.MostCordoned, of)
	}
	return crashed
}

func TestRandomFaultsBreakNoRule(t *testing.T) {
	t.Parallel()
	for seed := uint64(0); seed < 24 && !t.Failed(); seed += uint64(min(stride(), 11)) {
		inPacedWorld(t, 3, 5, 0.3, func(w *world) {
			defer func() {
				if w.Failed() {
					w.Log("seed", seed)
				}
			}()
			w.Cordon("worker2")
			faults := randomFaults{world: w, random: rand.New(rand.NewPCG(seed, 1)), left: 25}
			options := cluster.Options{MaxUnavailable: cluster.Quota{Value: 1 + int(seed%3)}}
			if seed%4 > 1 {
				options.Kubelets = cluster.FewestDrains
			}
			for runs := 0; ; runs++ {
				killed, err := w.killedAt("1.34", process{options: options}, faults.strike)
				if !killed && err == nil {
					break
				}
				if runs > 60 {
					w.Fatalf("the upgrade never ends: %v", err)
				}
				if seed%2 == 1 && killed {
					w.must(os.RemoveAll(w.stateDir))
				}
				time.Sleep(time.Duration(seed%4) * 5 * time.Second)
			}
			time.Sleep(time.Minute) // for a node whose power was cut at the very end
			w.isAt("1.34.3")
			if !w.node("worker2").Cordoned {
				w.Error("the operator's cordon was lifted")
			}
		})
	}
}

// randomFaults strikes a limited number of times, so that the upgrade can end.
type randomFaults struct {
	*world
	mu     sync.Mutex
	random *rand.Rand
	left   int
}

func (f *randomFaults) strike(op sim.Op) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	odds := 150
	if op.Step.Upgrades() {
		odds = 25
	}
	if f.left == 0 || f.random.IntN(odds) > 0 {
		return nil
	}
	f.left--
	switch kind := f.random.IntN(6); {
	case kind == 0:
		return errDead
	case kind == 1 && op.Name == "Follow" && op.Step.Upgrades(): // a node that is being changed anyway
		f.CutPower(op.Node, float64(10+f.random.IntN(200)))
	case kind == 2 && op.Node != "":
		f.Disconnect(op.Node, float64(1+f.random.IntN(100)))
	case kind == 3 && op.Name == "Start" && !op.After && op.Step != cluster.StepRecover:
		f.FailNext(op.Node, op.Step, "error: something unheard of")
	default:
		return cluster.Lost(errors.New("connection reset"))
	}
	return nil
}
