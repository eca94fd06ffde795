package tui

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/lipgloss"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestGoingBackWorksUntilSomethingHasChanged(t *testing.T) {
	o := inRun(t, newFakeSession(3))
	o.fake.end <- nil
	o.sees("[Findings]").keys("esc").sees("[Path]").keys("enter", "enter").sees("[Upgrade]")
	o.fake.playUpTo("cp1", cluster.StepUpgradeApply, time.Minute)
	o.sees("upgrade the control plane").keys("esc").sees("[Upgrade]")
}

func TestARefusedRunCanBeTriedAgain(t *testing.T) {
	o := inRun(t, newFakeSession(3))
	o.fake.end <- &cluster.Problem{Outcome: cluster.Locked, What: "another run holds the lock"}
	o.sees("holds the lock").keys("r").sees("[Upgrade]")
	o.fake.end <- &cluster.Problem{Outcome: cluster.Locked, What: "another run holds the lock"}
	if summary, err := o.sees("holds the lock").keys("q").finish(); summary != nil || cluster.OutcomeOf(err) != cluster.Locked {
		t.Errorf("got %v, %v", summary, err)
	}
}

func TestARunThatBreaksOffCanBeResumedInPlace(t *testing.T) {
	o := draining(t, 3, "worker1")
	o.fake.end <- &cluster.Problem{What: "the journal cannot be written"}
	o.sees("the journal cannot be written").keys("r")
	o.fake.end <- nil
	if summary, err := o.sees("[Summary]").keys("enter").finish(); summary == nil || err != nil {
		t.Errorf("got %v, %v", summary, err)
	}
}

func TestAResumeThatNeverBeginsKeepsTheSummaryOfWhatWasDone(t *testing.T) {
	o := draining(t, 3, "worker1")
	o.fake.end <- &cluster.Problem{What: "the lock was lost"}
	o.sees("the lock was lost")
	o.fake.refusal = &cluster.Problem{Outcome: cluster.Locked, What: "another run holds the lock"}
	if summary, err := o.keys("r").sees("holds the lock").keys("q").finish(); summary == nil || cluster.OutcomeOf(err) != cluster.Locked {
		t.Errorf("got %v, %v", summary, err)
	}
}

func TestAPauseEndsWithItsRun(t *testing.T) {
	o := inRun(t, newFakeSession(3)).keys("p")
	if !o.fake.paused.Load() {
		t.Fatal("the session was not asked to pause")
	}
	o.fake.end <- nil
	if o.sees("[Findings]").keys("enter").sees("[Upgrade]"); o.fake.paused.Load() {
		t.Error("the next run begins paused")
	}
}

func TestAPinCanBeTakenAway(t *testing.T) {
	o := atCluster(t, newFakeSession(1)).keys("enter").sees("[Target]").keys("enter").sees("[Path]")
	o.keys("v", "1.33.", "enter").sees("is not a version").keys("4", "enter").until("the pin", func() bool { return len(o.target.Via) == 1 })
	o.sees("[Path]").keys("v").keys(slices.Repeat([]string{"backspace"}, 6)...).keys("enter").until("no pin", func() bool { return len(o.target.Via) == 0 })
}

func TestPauseAndGoOn(t *testing.T) {
	o := draining(t, 3, "worker1").keys("p").sees("Pausing")
	if !o.fake.paused.Load() {
		t.Fatal("the session was not asked to pause")
	}
	o.fake.emit(cluster.Event{Type: cluster.Paused})
	if o.sees("Paused").keys("p"); o.fake.paused.Load() {
		t.Error("the session was not asked to go on")
	}
}

func TestTheFirstInterruptStopsGentlyAndTheSecondLeaves(t *testing.T) {
	o := draining(t, 3, "worker1").keys("ctrl+c").sees("Stopping at the next safe point")
	if !o.fake.stopped.Load() || o.work.ctx.Err() != nil {
		t.Fatal("the first ctrl+c must stop the run and nothing more")
	}
	await(t, o.keys("ctrl+c").work.ctx.Done())
	if summary, err := o.finish(); summary == nil || cluster.OutcomeOf(err) != cluster.Stopped || !o.fake.closed.Load() {
		t.Errorf("got %v, %v", summary, err)
	}
}

func TestAHangupLeavesWhileTheScreenIsStalled(t *testing.T) {
	o, signals := draining(t, 3, "worker1"), make(chan os.Signal, 1)
	signals <- syscall.SIGHUP
	o.work.handleSignals(signals)
	if _, err := o.finish(); cluster.OutcomeOf(err) != cluster.Stopped {
		t.Errorf("got %v", err)
	}
}

func TestAFloodBehindAStalledScreenIsBoundedAndLosesNoStep(t *testing.T) {
	o := draining(t, 3, "worker1")
	o.fake.emit(cluster.Event{Type: cluster.StepFailed, Node: "worker2", Step: cluster.StepCordon})
	for i := range 5 * maxQueuedOutput {
		o.fake.emit(cluster.Event{Type: cluster.StepOutput, Node: "worker1", Message: fmt.Sprint("line ", i)})
	}
	if waiting := len(o.mail.messages); waiting > maxQueuedOutput+1 {
		t.Errorf("%d messages wait", waiting)
	}
	o.sees("failed to cordon").keys("up", "enter").sees(fmt.Sprint("line ", 5*maxQueuedOutput-1))
	if kept := len(o.run.byNode["worker1"].log.lines); kept > maxLogLines*5/4 {
		t.Errorf("%d lines are kept", kept)
	}
}

func TestALogStaysWhereItWasScrolledTo(t *testing.T) {
	o := draining(t, 3, "worker1")
	say := func(from, to int) {
		for i := from; i < to; i++ {
			o.fake.emit(cluster.Event{Type: cluster.StepOutput, Node: "worker1", Message: fmt.Sprintf("line %03d", i)})
		}
	}
	say(0, 100)
	o.sees("line 099").keys("enter", "/", "LINE 01", "enter").sees("▸ line 010").keys("right").sees("▸ line 011").keys("left", "left").sees("▸ line 019")
	say(100, 200)
	o.sees("of 204").sees("▸ line 019").keys(".").sees("line 199")
}

func TestAmongAThousandNodesTheFailedAndActiveComeFirst(t *testing.T) {
	o := draining(t, 997, "worker600")
	o.fake.emit(cluster.Event{Type: cluster.StepFailed, Node: "worker900", Step: cluster.StepCordon})
	view := o.sees("▸ ✗ worker900").View()
	if at := strings.Index(view, "worker600"); at < strings.Index(view, "worker900") || at > strings.Index(view, "worker601") {
		t.Errorf("the order is wrong:\n%s", view)
	}
	o.keys("/", "worker77", "enter").sees("of 11").seesNo("worker600").keys("down", "enter").sees("no output yet")
}

func TestAnUpgradedNodeIsDoneBeforeItIsTidied(t *testing.T) {
	o := inRun(t, newFakeSession(1))
	steps := []cluster.Step{{Kind: cluster.StepKubelet, Node: "worker1"}, {Kind: cluster.StepTidy, Node: "worker1"}}
	o.fake.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &cluster.HopPlan{Phases: []cluster.Phase{{Tasks: []cluster.Task{{Steps: steps}}}}}})
	o.fake.emit(cluster.Event{Type: cluster.StepDone, Node: "worker1", Step: cluster.StepKubelet})
	o.sees("✓ worker1").sees("1/1")
}

func TestTheBarDoesNotMoveBackWhenARetryPlansOnlyTheRest(t *testing.T) {
	o := draining(t, 3, "worker1").sees("30%")
	rest := o.fake.plan(o.fake.route[0])
	rest.Phases = rest.Phases[2:]
	o.fake.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &rest})
	o.sees("checking the cluster").sees("30%")
}

func TestTheBarStartsEmptyWhereABudgetKeepsDrainsApart(t *testing.T) {
	phase := cluster.Phase{Parallel: 2, Limits: map[string]int64{"shop/web": 1}}
	for _, node := range []string{"worker1", "worker2"} {
		drain := cluster.Step{Kind: cluster.StepDrain, Node: node, Estimate: 10 * time.Minute}
		phase.Tasks = append(phase.Tasks, cluster.Task{Node: node, Steps: []cluster.Step{drain}, Takes: phase.Limits})
	}
	run := newTracker(cluster.Run{Route: []cluster.Hop{{}}}, noon())
	run.see(cluster.Event{Type: cluster.HopPlanned, Plan: &cluster.HopPlan{Phases: []cluster.Phase{phase}}})
	if share, left := run.progress(noon()); share != 0 || left != 20*time.Minute {
		t.Errorf("before any step, %.2f is done and %s is left", share, left)
	}
}

func TestTimeLeftIsLearnedFromTheStepsSoFar(t *testing.T) {
	// Every kind of step has been seen by worker2's drain, and each was planned at a minute.
	// 7 steps are left in this hop, the running one nearly over, and 28 in the next.
	for each, want := range map[time.Duration]string{time.Minute: "about 34 min left", 2 * time.Minute: "about 1 h 08 min left"} {
		o := inRun(t, newFakeSession(3))
		o.fake.playUpTo("worker2", cluster.StepDrain, each)
		o.sees(want)
	}
}

func TestEscapesFromNodesNeverReachTheScreen(t *testing.T) {
	const hostile = "a\x1b]0;title\a\x1b[2J\r\bb"
	fake := newFakeSession(1)
	fake.facts.Config.ClusterName, fake.facts.Nodes[0].Name = hostile, hostile
	fake.findings = []cluster.Finding{{ID: hostile, Message: hostile, Fix: hostile}}
	o := atCluster(t, fake)
	views := o.View() + o.toFindings().View() + o.keys("enter").View()
	fake.playUpTo(hostile, cluster.StepDrain, time.Minute)
	fake.emit(cluster.Event{Type: cluster.StepOutput, Node: hostile, Message: hostile})
	views += o.sees("Log of ab").View() + o.keys("enter").View()
	if strings.ContainsAny(views, "\x1b\a\r\b") {
		t.Errorf("a control character got through: %q", views)
	}
}

func TestALongRouteKeepsThePresentHopInSight(t *testing.T) {
	var route []cluster.Hop
	for minor := 19; minor < 34; minor++ {
		route = append(route, hopBetween(release(fmt.Sprintf("1.%d.10", minor)), release(fmt.Sprintf("1.%d.10", minor+1)), ""))
	}
	const want = "… ━━ ● v1.26.10 ━━ ◐ v1.27.10 ── ○ v1.28.10 ── … ── ○ v1.34.10"
	if got := plainTheme().routeLines(route, 7, true, 70)[0]; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// BenchmarkFrame draws the progress of 1,000 nodes in colour, with 100 new lines of output. The target is 16 ms.
func BenchmarkFrame(b *testing.B) {
	o := inRun(b, newFakeSession(997))
	o.fake.playUpTo("worker600", cluster.StepDrain, time.Minute)
	b.Setenv("CLICOLOR_FORCE", "1")
	o.theme = newTheme(lipgloss.NewRenderer(&strings.Builder{}), true)
	o.viewAt(200, 60)
	for b.Loop() {
		for range 100 {
			o.fake.emit(cluster.Event{Type: cluster.StepOutput, Node: "worker600", Message: "[upgrade] a line of kubeadm's output"})
		}
		o.Update(tickMsg{})
		o.View()
	}
}
