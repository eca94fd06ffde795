package executor

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

// stride is the distance between the moments that are tried: normally all of them. The race detector is ten times
// slower and looks for other faults, so it gets a sample.
func stride() int {
	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 17
	}
	return 1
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
	acted := op.After && slices.Contains([]string{"Start", "Cordon", "Uncordon", "Evict", "Tidy", "Claim", "Release", "Snapshot", "Archive"}, op.Name)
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

func TestCrashAtEveryOperation(t *testing.T) {
	t.Parallel()
	var undisturbed sim.State
	inPacedWorld(t, 3, 3, briskPace, func(w *world) {
		w.succeeds(w.upgrade("1.34", process{}))
		w.isAt("1.34.3")
		undisturbed = w.State()
	})
	for _, journalLost := range []bool{false, true} {
		t.Run(fmt.Sprintf("journal lost %t", journalLost), func(t *testing.T) {
			t.Parallel()
			moment := 1
			for crashed := true; crashed && !t.Failed(); moment += stride() {
				inPacedWorld(t, 3, 3, briskPace, func(w *world) { crashed = crashAndResume(w, moment, journalLost, undisturbed) })
			}
			if t.Log(moment, "moments"); moment < 300 {
				t.Error("two hops of six nodes have more moments than that")
			}
		})
	}
}

func crashAndResume(w *world, moment int, journalLost bool, undisturbed sim.State) (crashed bool) {
	w.unchecked = true
	passed := moments{world: w}
	var last sim.Op
	crashed, err := w.killedAt("1.34", process{}, func(op sim.Op) error {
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
	w.succeeds(w.upgrade("1.34", process{}))
	w.isAt("1.34.3")
	for i, node := range w.State().Nodes { // the tallies too: no drain, restart or kubeadm was repeated
		if got, want := fmt.Sprintf("%+v", node), fmt.Sprintf("%+v", undisturbed.Nodes[i]); got != want {
			w.Errorf("got %s\nwant %s", got, want)
		}
	}
	return crashed
}

func TestRandomFaultsBreakNoRule(t *testing.T) {
	t.Parallel()
	for seed := uint64(0); seed < 24 && !t.Failed(); seed += uint64(stride()) {
		inPacedWorld(t, 3, 5, 0.3, func(w *world) {
			defer func() {
				if w.Failed() {
					w.Log("seed", seed)
				}
			}()
			w.Cordon("worker2")
			faults := randomFaults{world: w, random: rand.New(rand.NewPCG(seed, 1)), left: 25}
			options := cluster.Options{MaxUnavailable: cluster.Quota{Value: 1 + int(seed%3)}}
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
	case kind == 3 && op.Name == "Start" && !op.After && op.Step != cluster.StepMend:
		f.FailNext(op.Node, op.Step, "error: something unheard of")
	default:
		return cluster.Lost(errors.New("connection reset"))
	}
	return nil
}
