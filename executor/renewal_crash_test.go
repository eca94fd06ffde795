package executor

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

// renewalCrash is a command that renews certificates, on a cluster in some state.
type renewalCrash struct {
	crashCase
	command func(*world, process) (cluster.Summary, error)
	// live clusters must never be without the API or a quorum.
	live bool
	// isPass is set for a maintenance.
	isPass bool
}

func renewalCrashes() map[string]renewalCrash {
	stacked, external := sim.Spec{ControlPlanes: 3, Workers: 2}, sim.Spec{ControlPlanes: 3, Workers: 1, ExternalEtcd: v("3.5.32")}
	sole := sim.Spec{ControlPlanes: 1, Workers: 1}
	soon, expired := func(w *world) { w.CertificatesEndIn(aDay) }, func(w *world) { w.CertificatesEndIn(-aDay) }
	serversSoon := func(w *world) { w.CertificatesEndIn(aDay, "cp1", "cp2", "cp3") } // a kubelet that rotates is no finding
	restarted := func(w *world) { w.ExpireAndRestart() }
	renewal := func(spec sim.Spec, prepare func(*world), live bool) renewalCrash {
		return renewalCrash{crashCase{spec: spec, prepare: prepare, target: "1.32.3", leastMoments: 20}, (*world).certsRenew, live, false}
	}
	upgrade := func(spec sim.Spec, prepare func(*world), live bool) renewalCrash {
		c := crashCase{spec: spec, prepare: prepare, target: "1.33.4", options: fixingExpiry().options, leastMoments: 60}
		return renewalCrash{c, func(w *world, p process) (cluster.Summary, error) { return w.upgrade(c.target, p) }, live, false}
	}
	pass := renewal(sim.Spec{ControlPlanes: 3}, serversSoon, true)
	pass.options, pass.command, pass.isPass = fixingExpiry().options, (*world).maintain, true
	return map[string]renewalCrash{
		"live":                           renewal(stacked, soon, true),
		"live with external etcd":        renewal(external, soon, true),
		"live with one dead server":      renewal(stacked, func(w *world) { soon(w); w.ExpireAndRestart("cp2") }, true),
		"expired while running":          renewal(stacked, expired, false),
		"dead":                           renewal(stacked, restarted, false),
		"dead with external etcd":        renewal(external, restarted, false),
		"dead with a sole control plane": renewal(sole, restarted, false),
		"dead, and then upgraded":        upgrade(stacked, restarted, false),
		"within a hop":                   upgrade(sim.Spec{ControlPlanes: 3}, serversSoon, true),
		"within a maintenance":           pass,
	}
}

func TestARenewalThatIsKilledAtAnyMomentConverges(t *testing.T) {
	t.Parallel()
	for name, c := range renewalCrashes() {
		c.atEveryMoment(t, name, sim.State{}, c.crashRenewalAndResume)
	}
}

func (c renewalCrash) crashRenewalAndResume(w *world, moment int, journalLost bool, _ sim.State) (crashed bool) {
	w.unchecked = !c.live // on a live cluster, it is a check that asks for the repair
	passed := moments{world: w}
	var last sim.Op
	var reloaded, ending bool
	crashed, err := w.dying(process{options: c.options}, func(op sim.Op) error {
		reloaded = reloaded || op.Step == cluster.StepReload
		ending = ending || reloaded && op.Name == "Tidy" && op.After
		if last = op; passed.next(op) == moment {
			return errDead
		}
		return nil
	}, func(p process) error { _, err := c.command(w, p); return err })
	defer func() {
		if w.Failed() {
			w.Logf("crashed at moment %d: %+v", moment, last)
		}
	}()
	w.must(err)
	if journalLost {
		w.must(os.RemoveAll(w.stateDir))
	}
	w.succeeds(c.command(w, process{options: c.options}))
	if !c.isPass || !journalLost || !ending { // the nodes then show a pass that has ended, and the next one removes its receipts
		w.isAt(c.target)
	}
	w.holdsCertificatesFor(364 * aDay)
	if lost := w.State().APILost; c.live && lost > 0 {
		w.Errorf("the API or etcd's quorum was lost %d times", lost)
	}
	return crashed
}

// A power cut ends a job half-way, and starts the kubelet and the servers with whatever files are there.
func TestARenewalOutlastsAPowerCutInEachOfItsJobs(t *testing.T) {
	t.Parallel()
	for _, step := range []cluster.StepKind{cluster.StepRenew, cluster.StepRevive, cluster.StepReload} {
		for _, seconds := range []time.Duration{0, 2, 5} {
			t.Run(fmt.Sprintf("%s after %d s", step, seconds), func(t *testing.T) {
				inWorld(t, 3, 1, func(w *world) {
					w.ExpireAndRestart()
					w.interruptRenewal("cp2", step)
					time.Sleep(seconds * time.Second)
					w.CutPower("cp2", 20)
					time.Sleep(time.Minute)
					w.succeeds(w.resume(process{}))
					w.isAt("1.32.3")
					w.holdsCertificatesFor(364 * aDay)
				})
			})
		}
	}
}

func TestARollbackThatRenewsIsKilledAtEveryOperation(t *testing.T) {
	t.Parallel()
	untilNoCrash(t, 50, func(moment int) (crashed bool) {
		inPacedWorld(t, 3, 1, briskPace, func(w *world) {
			w.unchecked = true
			w.upgradedLongAgo()
			time.Sleep(aDay)
			crashed = w.rollBackUntil(moment)
			w.rollsBack()
			w.isAt("1.32.3")
			if w.holdsCertificatesFor(100 * aDay); t.Failed() {
				t.Log("killed at moment", moment)
			}
		})
		return crashed
	})
}

func TestRandomFaultsDoNotKeepADeadClusterFromItsUpgrade(t *testing.T) {
	t.Parallel()
	for seed := uint64(0); seed < 14 && !t.Failed(); seed += uint64(min(stride(), 7)) {
		inPacedWorld(t, 3, 2, 0.3, func(w *world) {
			w.ExpireAndRestart()
			faults := randomFaults{world: w, random: rand.New(rand.NewPCG(seed, 2)), left: 15}
			often := func(op sim.Op) error { return cmp.Or(faults.strike(op), faults.strike(op), faults.strike(op)) } // or few would hit the renewal
			for runs := 0; ; runs++ {
				killed, err := w.killedAt("1.33", fixingExpiry(), often)
				if !killed && err == nil {
					break
				}
				if runs > 40 {
					w.Fatalf("with seed %d it never ends: %v", seed, err)
				}
				if seed%2 == 1 && killed {
					w.must(os.RemoveAll(w.stateDir))
				}
				time.Sleep(10 * time.Second)
			}
			time.Sleep(5 * time.Minute) // for a node whose power was cut at the very end
			w.isAt("1.33.4")
			if w.holdsCertificatesFor(364 * aDay); t.Failed() {
				t.Log("seed", seed)
			}
		})
	}
}
