package tui

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

func (o *operator) stillAsked(after string) *operator {
	o.t.Helper()
	if o.waiting() == nil {
		o.t.Fatalf("%s answered the question", after)
	}
	return o
}

func (o *operator) answered(answers <-chan cluster.Answer, want cluster.Choice) cluster.Answer {
	o.t.Helper()
	answer := await(o.t, answers)
	if answer.Choice != want {
		o.t.Fatalf("the answer is %q, want %q", answer.Choice, want)
	}
	return answer
}

func TestTheFirstHopNeedsTheNameTypedOnPurpose(t *testing.T) {
	for _, word := range []string{"shop", "yes"} {
		o := inRun(t, newFakeSession(3))
		answers := o.isAsked(o.hopQuestion(0))
		o.keys("yes", "enter").stillAsked("typing ahead")
		o.sees("To start").keys("enter").stillAsked("enter alone")
		o.keys("y", "enter").stillAsked("y")
		o.keys("other", "enter").stillAsked("another name")
		o.pastes("yes").keys("enter").stillAsked("a paste")
		o.keys("tab").sees("kubeadm upgrade apply v1.33.4").keys("esc").sees("To start").keys(word, "enter").answered(answers, cluster.Yes)
	}
}

func TestALaterHopIgnoresHeldPastedAndBurstKeys(t *testing.T) {
	o := inRun(t, newFakeSession(3))
	answers := o.isAsked(o.hopQuestion(1))
	for range 4 * guardTicks {
		o.keys("y").Update(tickMsg{})
	}
	o.stillAsked("a held key").sees("Go on to v1.34.3?")
	o.pastes("y").stillAsked("a paste").keys("why", "enter", "esc").stillAsked("a stray word")
	o.keys("n").answered(answers, cluster.No)
}

func TestAQuestionWaitsBehindALogThatIsBeingSearched(t *testing.T) {
	o := draining(t, 3, "worker1").keys("enter", "/")
	answers := o.isAsked(failureQuestion())
	o.sees("A decision is waiting").keys("r", "enter", "esc", "esc", "r").stillAsked("keys meant for the log")
	o.sees("the disk is full").keys("L").sees("kubelet on worker1").keys("esc").sees("retry").keys("s").sees("Skip worker1?").
		keys("y").answered(answers, cluster.Skip)
	o.sees("Log of worker1")
}

func TestOnlyAWorkerCanBeSkipped(t *testing.T) {
	o, question := inRun(t, newFakeSession(3)), failureQuestion()
	question.CanSkip = false
	answers := o.isAsked(question)
	o.sees("retry").keys("s").seesNo("kip").keys("r").answered(answers, cluster.Retry)
}

func TestAPasswordMayBePastedAndIsNeverShown(t *testing.T) {
	o := atCluster(t, newFakeSession(1))
	answers := o.isAsked(cluster.TextQuestion{Prompt: "Password"})
	o.keys("q", "?", "end").pastes(" hunter2 \n").seesNo("hunter2").keys("enter")
	if got := o.answered(answers, cluster.Yes).Text; got != "q?end hunter2 " {
		t.Errorf("the password arrived as %q", got)
	}
}

func TestAWithdrawnQuestionLeavesTheScreen(t *testing.T) {
	o := atCluster(t, newFakeSession(1))
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = o.Ask(ctx, cluster.TextQuestion{Prompt: "One-time code"}) }()
	o.sees("One-time code")
	cancel()
	o.sees("nodes ready")
}

func TestAStopSettlesTheQuestionOnScreen(t *testing.T) {
	o, ended := inRun(t, newFakeSession(1)), make(chan error)
	go func() { _, err := o.Ask(t.Context(), o.hopQuestion(1)); ended <- err }()
	o.sees("Go on to").keys("ctrl+c")
	if err := await(t, ended); !errors.Is(err, context.Canceled) {
		t.Errorf("the question ended with %v", err)
	}
}

func TestChoicesOnTheWayReachTheRun(t *testing.T) {
	o := withFindings(t)
	o.keys("o").sees("## Fix").keys("esc")
	if o.run != nil {
		t.Fatal("enter went past a blocker")
	}
	o.keys("a").sees("Accept this risk").keys("y").sees("1 blocker").keys("down", "down", "u").sees("2 blockers").keys("g")
	o.keys("f").sees("Add this repair").sees("remove OldGate").seesNo("kubectl").keys("y").sees("to repair")
	o.keys("a").sees("lost for good").sees("shop/cache-1").keys("y").sees("accepted").sees("in spite of 1 blocker")
	o.keys("esc", "P").sees("Ask before each node").keys("enter", "enter")

	got := await(t, o.fake.started).Options
	if !slices.Equal(got.Ignore, []string{cluster.FindingEmptyDir}) || !slices.Equal(got.Fix, []string{"removed-feature-gate"}) ||
		got.Confirm != cluster.ConfirmNode {
		t.Errorf("the run got the options %+v", got)
	}
}

func TestABlockedLaterHopOffersAShorterPath(t *testing.T) {
	o := withFindings(t).keys("down", "a").sees("lost for good").keys("y").sees("1 blocker").keys("S").sees("1 hop to v1.33.4").
		keys("enter").sees("in spite of 1 blocker").keys("enter")
	if plans := await(t, o.fake.started).Plans; len(plans) != 1 {
		t.Errorf("the run has %d hops", len(plans))
	}
}

func TestQuittingAtABlockerIsARefusal(t *testing.T) {
	if summary, err := withFindings(t).keys("q").finish(); summary != nil || cluster.OutcomeOf(err) != cluster.Refused {
		t.Errorf("got %v, %v", summary, err)
	}
}

func TestABlockerInMidRunCanBeAccepted(t *testing.T) {
	o := inRun(t, newFakeSession(3))
	answers := o.isAsked(cluster.FindingsQuestion{Hop: o.fake.route[1], Findings: sampleFindings()})
	o.sees("2 blockers").keys("a").sees("Accept this risk").keys("y")
	if got := o.answered(answers, cluster.Retry).Ignore; !slices.Equal(got,
		[]string{"removed-feature-gate:cp1", "removed-feature-gate:cp2", "removed-feature-gate:cp3"}) {
		t.Errorf("accepted %v", got)
	}
}

func TestABadTargetFromTheFlagsLeadsToTheList(t *testing.T) {
	o := sitDown(t, newFakeSession(1), Config{Inventory: "hosts.ini", Target: cluster.Target{Kubernetes: "1.99.0"}})
	o.sees("[Cluster]").keys("enter").sees("1.99.0 is not on offer").keys("esc", "enter").sees("[Target]")
	o.keys("G").sees("cannot migrate CoreDNS").keys("enter").sees("is not allowed").keys("esc", "t", "1.33.4", "enter").sees("1 hop from v1.32.3 to v1.33.4")
}

func TestAMistypedVersionCanBeCorrected(t *testing.T) {
	o := atCluster(t, newFakeSession(1)).keys("enter").sees("[Target]").keys("t", "1.33.", "enter").sees(`"1.33." is not a version`).seesNo("--to")
	o.keys("4", "enter").sees("1 hop from v1.32.3 to v1.33.4")
}

func TestTheInventorysVersionIsProposed(t *testing.T) {
	for wish, want := range map[string]string{"1.33": "▸ v1.33.4", "v1.33.2": "▸ v1.33.2", "1.32.3": "▸ v1.34.3", "1.35.0": "▸ v1.34.3"} {
		fake := newFakeSession(1)
		fake.facts.InventoryVersions.Kubernetes = wish
		atCluster(t, fake).keys("enter").sees(want)
	}
}

func TestDiscoveryNeverOverwritesAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("kubehop.yaml", []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	o := sitDown(t, newFakeSession(1), Config{Discover: discoverTwoHosts})
	o.keys("G", "enter", "root@cp1", "enter").sees("Found 2 hosts").keys("enter").sees("exists already").keys(".2", "enter").sees("[Cluster]")
	if kept, _ := os.ReadFile("kubehop.yaml"); string(kept) != "mine" {
		t.Errorf("the file now holds %q", kept)
	}
	if saved, err := inventory.Load("kubehop.yaml.2"); err != nil || len(saved.Hosts) != 2 {
		t.Errorf("saved %+v, %v", saved, err)
	}
}

func TestGoingBackFromTheClusterClosesTheSession(t *testing.T) {
	inDirectoryWithInventory(t)
	o := sitDown(t, newFakeSession(1), Config{})
	o.keys("G", "enter").sees("Choose an inventory").keys("enter").sees("[Cluster]")
	if !strings.HasSuffix(o.connecting.path, "/hosts.ini") {
		t.Errorf("opened %s", o.connecting.path)
	}
	if o.keys("esc", "esc", "esc").sees("Which cluster"); !o.fake.closed.Load() {
		t.Error("the session is still open")
	}
}

func TestWarningsAboutTheInventoryAreShown(t *testing.T) {
	sitDown(t, nil, Config{Inventory: "hosts.ini", Open: func(_ context.Context, _ string, _ cluster.Asker, emit func(cluster.Event)) (Session, error) {
		emit(cluster.Event{Type: cluster.Warned, Message: "hosts.ini:4: db1 has no role"})
		return newFakeSession(1), nil
	}}).sees("[Cluster]").sees("db1 has no role")
}

func TestASlowConnectionCanBeCancelled(t *testing.T) {
	o := sitDown(t, nil, Config{Inventory: "hosts.ini", Open: func(ctx context.Context, _ string, _ cluster.Asker, _ func(cluster.Event)) (Session, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}})
	o.keys("esc").sees("Cancelled").sees("connect again")
}
