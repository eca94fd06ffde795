package tui

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/kubehop/kubehop/executor"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/memory"
	"github.com/kubehop/kubehop/internal/sim"
)

// BenchmarkKeys takes the wizard through an upgrade of a simulated cluster, and presses the keys of every screen on the way.
// An answer is a key's handling and its frame, after the screen's slowest tick, behind which the key may have to wait.
// The processor's time for it says more than the clock's on a busy machine. It also lists the slowest of each screen. The target is 0.2 s.
func BenchmarkKeys(b *testing.B) {
	memory.Conserve() // as the program does
	for _, workers := range []int{500, 5000} {
		b.Run(fmt.Sprint(workers, "-workers"), func(b *testing.B) {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			for b.Loop() {
				u := newTypist(b, workers)
				u.upgrade()
				u.report()
			}
		})
	}
}

// typist turns the wizard's loop by hand, and notes how long each turn takes.
type typist struct {
	*wizard
	b       *testing.B
	slowest map[turn]turnCost
}

// turn has no key if it is a tick.
type turn struct{ screen, key string }

type turnCost struct{ clock, processor time.Duration }

func newTypist(b *testing.B, workers int) *typist {
	scenario, clock := sim.Scenarios()[0], &sim.InstantClock{}
	simulated, client := scenario.Build(sim.Spec{ControlPlanes: 3, Workers: workers, Clock: clock})
	store := journal.Store{Dir: b.TempDir(), Volatile: true}
	open := func(ctx context.Context, _ string, ask cluster.Asker, emit func(cluster.Event)) (Session, error) {
		return executor.Open(ctx, executor.Config{
			Hosts: client.Hosts(), API: client.API(), Etcd: client.Etcd(), Helm: client.Helm(), Sandboxes: client.Sandboxes(), Clock: clock,
			Store: store, Inventory: simulated.Inventory(), Ask: ask, Emit: emit,
		})
	}
	w := newWizard(b.Context(), Config{Simulated: true, Open: open, Now: clock.Now}, plainTheme())
	w.width, w.height = 120, 40
	return &typist{w, b, map[turn]turnCost{}}
}

func usage(who int) (used syscall.Rusage) {
	_ = syscall.Getrusage(who, &used) // it fails only for an unknown who
	return used
}

func threadTime() time.Duration {
	used := usage(syscall.RUSAGE_THREAD)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func (u *typist) take(key string, msg tea.Msg) {
	at := turn{fmt.Sprintf("%T at stage %d", u.top(), u.top().common().stage), key}
	began, used := time.Now(), threadTime()
	u.Update(msg)
	u.View()
	u.slowest[at] = turnCost{max(u.slowest[at].clock, time.Since(began)), max(u.slowest[at].processor, threadTime()-used)}
}

func (u *typist) waitUntil(holds func() bool) {
	for deadline := time.Now().Add(20 * patience); !holds(); time.Sleep(tickInterval) {
		if u.take("", tickMsg{}); time.Now().After(deadline) {
			u.b.Fatalf("the wizard stays at:\n%s", u.View())
		}
	}
}

func (u *typist) takesKeys() bool { return u.slowCall == nil && !u.top().common().guarded() }

func (u *typist) hit(names ...string) {
	for _, name := range names {
		key := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(name)}
		for special := tea.KeyF20; special <= tea.KeyBackspace; special++ {
			if special != tea.KeyRunes && special.String() == name {
				key = tea.KeyMsg{Type: special}
			}
		}
		u.take(name, key)
		u.waitUntil(u.takesKeys)
	}
}

// explore presses each key that does not lead on or away, and looks into what it opens.
func (u *typist) explore(depth int) {
	here := u.top()
	for _, b := range append(u.available(), bind("?", "keys", nil)) {
		key := b.keys[0]
		if slices.Contains([]string{"enter", "esc", "q", "y", "n"}, key) || u.top() != here { // a run may have gone on
			continue
		}
		u.hit(key)
		switch opened := slices.Index(u.stack, here) + 1; {
		case u.top() == here && key == "/":
			u.hit("9", "esc")
		case opened > 0 && opened < len(u.stack) && !u.stack[opened].common().asked && u.stack[opened].common().stage != stageSummary:
			shown := u.stack[opened]
			if key == "w" {
				u.hit("8", "h", "enter") // the plan is split into sittings
			}
			if depth > 0 {
				u.explore(depth - 1)
			}
			u.remove(shown)
			u.waitUntil(u.takesKeys)
		}
		if u.run != nil && u.run.pausing {
			u.run.pausing = false
			u.session.Pause(false)
		}
	}
}

func (u *typist) reach(at stage) {
	u.waitUntil(func() bool { return u.top().common().stage == at && u.takesKeys() })
}

// upgrade takes the path that the demo takes when it is unattended.
func (u *typist) upgrade() {
	u.reach(stageCluster)
	u.explore(1)
	u.hit("enter")
	u.reach(stageTarget)
	u.explore(1)
	for _, tryKeys := range []bool{true, false} { // the keys change the settings
		u.options = cluster.DefaultOptions()
		u.showPath(sim.Scenarios()[0].Target)
		u.reach(stagePath)
		if path := u.top(); tryKeys {
			u.explore(1)
			u.hit("enter")
			u.remove(path)
		}
	}
	u.hit("enter")
	u.reach(stageFindings)
	u.explore(1)
	u.hit("enter")
	for answer := []string{"y", "e", "s", "enter"}; u.top().common().stage != stageSummary; answer = []string{"y"} {
		u.waitUntil(func() bool { return u.takesKeys() && (u.waiting() != nil || u.run.over) })
		if u.explore(1); u.run.over {
			break
		}
		u.hit(answer...)
		u.waitUntil(func() bool {
			return u.run.rows[len(u.run.rows)/2].hasDone(cluster.StepKubelet) || u.waiting() != nil || u.run.over
		})
		if u.waiting() == nil {
			u.explore(1)
		}
	}
	if summary, err := u.finish(); err != nil || summary == nil || len(summary.Left()) > 0 {
		u.b.Fatalf("the upgrade has not ended: %v\n%s", err, u.View())
	}
}

func (u *typist) report() {
	answers := map[turn]turnCost{}
	for at, cost := range u.slowest {
		if tick := u.slowest[turn{at.screen, ""}]; at.key != "" {
			cost = turnCost{cost.clock + tick.clock, cost.processor + tick.processor}
		}
		answers[at] = cost
	}
	order := slices.SortedFunc(maps.Keys(answers), func(a, b turn) int { return cmp.Compare(answers[b].processor, answers[a].processor) })
	var list strings.Builder
	var clock time.Duration
	listed := map[string]int{}
	for _, at := range order {
		clock = max(clock, answers[at].clock)
		if listed[at.screen]++; listed[at.screen] <= 2 {
			fmt.Fprintf(&list, "\n%4d ms, of which %4d for %q, on %s",
				answers[at].processor.Milliseconds(), u.slowest[at].processor.Milliseconds(), at.key, at.screen)
		}
	}
	u.b.Log(list.String())
	u.b.ReportMetric(clock.Seconds(), "slowest-answer-s")
	u.b.ReportMetric(answers[order[0]].processor.Seconds(), "slowest-answer-cpu-s")
	u.b.ReportMetric(float64(usage(syscall.RUSAGE_SELF).Maxrss)*1024/1e6, "peak-MB")
}
