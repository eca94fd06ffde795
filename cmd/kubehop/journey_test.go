package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/termtest"
	"github.com/kubehop/kubehop/inventory"
	"github.com/kubehop/kubehop/tui"
)

// toFindings takes the proposed target.
func toFindings(e *termtest.Terminal) *termtest.Terminal {
	e.Sees("[Cluster]").Types(keyEnter).Sees("[Target]").Types(keyEnter)
	return e.Sees("[Path]").Types(keyEnter).Sees("[Findings]")
}

func confirmFirstHop(e *termtest.Terminal) *termtest.Terminal {
	return e.Types(keyEnter).Sees("enter start").Types("yes" + keyEnter)
}

func TestJourneyThroughTwoHops(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 80, 24, "demo --instant")
	term.Sees("SIMULATION", "Kubernetes v1.31.4", "worker3").Types(keyRight).Sees("the running pod's image").Types(keyRight).Sees("KERNEL")
	term.Types("?").Sees("KEYS ON THIS SCREEN").Types(keyEsc).Sees("KERNEL").Then(toFindings)

	term.Types(keyEnter).Sees("enter start", "Pods are evicted from 6 nodes")
	term.Types("\x1b[200~yes\x1b[201~").Sees("Pasted text is ignored").Types(keyEnter).Sees("Not started")
	term.Types(keyTab).Sees("Commands, run as root").Types("/upgrade apply"+keyEnter).Sees("▸", "→ next match").
		Types(keyEsc).Sees("esc close").Types(keyEsc).Sees("enter start")
	term.Types(keyEsc).Sees("[Findings]").Types(keyEsc).Sees("[Path]").Types(keyEnter).Sees("[Findings]")

	term.Types(keyEnter).Sees("enter start").Types("demo"+keyEnter).Sees("Hop 2 of 2", "y go on", "API")
	term.Resize(60, 18).Sees("kubehop", "more line", "y go on").Resize(100, 30).Sees("It holds every Secret", "Summary")
	term.Types("y").Sees("[Summary]", "went from v1.31.4 to v1.33.13")
	term.Until("the bell", func(string) bool { return term.Bells.Load() >= 3 })
	term.Types(keyEnter).Exits(0).Sees("Before", "v1.31.4", "Now", "v1.33.13")
}

func TestJourneyRetriesAFailedNodeAndStopsAfterOneHop(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 80, 24, "demo --instant --scenario failed-node", "NO_COLOR=1", "LANG=C")
	term.Then(toFindings).Then(confirmFirstHop).Sees("No space left on device", "r retry")
	if screen := term.Screen(); strings.ContainsFunc(screen, func(r rune) bool { return r > unicode.MaxASCII }) {
		t.Errorf("not ASCII:\n%s", screen)
	}
	term.Types("l").Sees("Log of worker3", "Unpacking kubelet").Types(keyEsc).Sees("r retry")
	term.Types("L").Sees("Kubelet and containers of worker3").Types(keyEsc).Sees("r retry")
	term.Types("r").Sees("y go on").Types("n").Sees("[Summary]", "v1.33.13, not finished").Types("q").Exits(0)
}

func TestJourneySkipsAWorkerWhileAskedForEachNode(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 120, 40, "demo --instant --scenario failed-node --control-planes 1 --workers 2 --to 1.32")
	term.Sees("[Cluster]").Types(keyEnter).Sees("1 hop from").Types("P").Sees("Ask before each node").Types(keyEnter).Sees("[Findings]").Then(confirmFirstHop)
	for _, step := range []string{"Its control plane restarts", "its pods are evicted", "on worker1", "on worker2"} {
		term.Sees(step, "y run").Types("y")
	}
	term.Sees("s skip the node").Types("s").Sees("y skip").Types("y")
	term.Sees("[Summary]", "worker2 was skipped").Types(keyEnter).Exits(0)
}

func TestJourneyChoosesFewerDrainsOnThePathScreen(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 80, 24, "demo --instant --scenario external-etcd --to 1.33")
	term.Sees("[Cluster]").Types(keyEnter).Sees("[Path]", "12 drains").Types("+").Sees("Drain 2 workers")
	term.Types("m").Sees("6 drains", "saves 6 drains").Types("E").Sees("etcd moves as needed").Types(keyEnter).Sees("Nothing blocks")
	term.Types(keyEnter).Sees("enter start", "stay as they are on 3 control planes and 3 workers", "moves to v3.5.37").Types("yes" + keyEnter)
	term.Sees("y go on", "evicted from 6 nodes, 2 at a time").Types("y").Sees("[Summary]", "demo went from v1.31.4 to v1.33.13").Types(keyEnter).Exits(0)
}

func TestJourneyDeletesAPodPastItsBudget(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 80, 24, "demo --instant --scenario blocker --ignore drain-budget --drain-timeout 1m --to 1.32")
	term.Sees("[Cluster]").Types(keyEnter).Sees("[Path]").Types(keyEnter).Sees("[Findings]").Then(confirmFirstHop)
	term.Sees("d delete pods").Types("d").Sees("Delete the pods of shop/billing-db", "y delete them").Types("y").Sees("[Summary]").Types(keyEnter).Exits(0)
}

func TestJourneyMeetsABlocker(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 80, 24, "demo --instant --scenario blocker")
	term.Then(toFindings).Sees("1 blocker", "billing-db").Types("o").Sees("## Fix").Types(keyEsc).Sees("a accept")
	term.Types("c").Sees("on the clipboard").Types("a").Sees("y accept").Types("y").Sees("in spite of 1 blocker", "accepted")
	term.Types("/drain-budget"+keyEnter).Sees("u undo").Types("u").Sees("must be settled", "a accept")
	term.Types("q").Exits(3).Sees("nothing was changed", "patch pdb billing-db")
}

func TestJourneyFollowsADistribution(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 100, 30, "demo --instant --scenario distribution --to-distribution 1.30.0")
	term.Sees("KFD v1.29.3").Types(keyEnter).Sees("[Path]", "2 hops", "v1.30.6 (1.30.0)").Types(keyEnter).Sees("[Findings]").Then(confirmFirstHop)
	term.Sees("y go on", "Do first", "1.29.4").Types("y").Sees("[Summary]", "Apply the distribution's own changes").Types(keyEnter).Exits(0)
}

func TestJourneyPausesReadsALogAndStops(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 100, 30, "demo")
	term.Then(toFindings).Then(confirmFirstHop).Sees("min left", "p pause", "Log of cp1").Types("p").Sees("Paused. Nothing is running")
	term.Types("/cp1"+keyEnter).Sees("1-1 of 1").Types(keyEnter).Sees("Log of cp1", "following").Types(keyEsc).Sees("p end the pause")
	term.Types("p").Sees("p pause").Types(keyCtrlC).Exits(130).Sees("stopped at a safe point")
}

func TestJourneyEndsOnASignal(t *testing.T) {
	t.Parallel()
	// Under nohup the program would inherit an ignored SIGHUP, and rightly go on. One that is caught here is reset for it.
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	for sent, want := range map[syscall.Signal]string{syscall.SIGHUP: "left at once", syscall.SIGTERM: "stopped at a safe point"} {
		term := startOnTerminal(t, 100, 30, "demo --instant").Then(toFindings).Then(confirmFirstHop).Sees("y go on")
		term.Receives(sent).Exits(130).Sees(want, "v1.32.13")
	}
}

func TestJourneyPicksAFileThatIsNoInventory(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 100, 30, "")
	term.Sees("Which cluster").Types(keyEnter).Sees("Choose an inventory").Types("t").Sees("Path of the inventory")
	term.Types("missing.ini"+keyEnter).Sees("missing.ini", "r connect again", "✗").Types("q").Exits(2)
}

func TestJourneyFromDiscoveryThroughAFailureToAResume(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 100, 30, "two-nights")
	logIn := func() {
		term.Sees("SHA256:abc", "y trust").Types("y").Sees("Password for root").Types("open sesame" + keyEnter)
	}
	term.Sees("Which cluster").Types("G" + keyEnter).Sees("[USER@]HOST").Types("root@cp1" + keyEnter).Sees("Found 5 hosts").Types(keyEnter)
	logIn()
	term.Then(toFindings).Then(confirmFirstHop).Sees("r retry").Types("q").Sees("resume: kubehop resume -i kubehop.yaml", "exit code 1")

	term.Types(keyEnter).Sees("Resume the upgrade of demo").Types(keyEnter)
	logIn()
	term.Sees("unfinished upgrade", "worker2", "y resume").Types("y").Sees("enter start").Types("demo" + keyEnter)
	term.Sees("y go on").Types("y").Sees("[Summary]").Types(keyEnter).Exits(0)
	term.Sees("exit code 0; 5 nodes are ready at v1.33.13, after 4 drains of workers")
}

// twoNights shows the wizard twice on one simulated cluster with a failing node, and then says what is true of it.
// The demo cannot serve here, as its cluster ends with its process.
func twoNights() int {
	flags, store := &runFlags{}, journal.Store{Dir: "state"}
	simulated, connect := simulate("failed-node", store.Dir, &flags.clusterFlags)
	open := func(ctx context.Context, path string, ask cluster.Asker, emit func(cluster.Event)) (session, error) {
		_, err := loadInventory(path)
		trust, _ := ask.Ask(ctx, cluster.HostKeyQuestion{Keys: []cluster.HostKey{{Host: "cp1", Fingerprint: "SHA256:abc"}}})
		password, _ := ask.Ask(ctx, cluster.TextQuestion{Prompt: "Password for root"})
		if err != nil || trust.Choice != cluster.Yes || password.Text != "open sesame" {
			return session{}, errors.Join(err, errors.New("the login was refused"))
		}
		return connect(ctx, path, ask, emit)
	}
	night := func() error {
		command := &cobra.Command{}
		command.SetContext(context.Background())
		unfinished, _ := store.Unfinished()
		return wizard(command, flags, open, tui.Config{Unfinished: unfinished,
			Discover: func(context.Context, string, cluster.Asker) (*inventory.Inventory, error) {
				return simulated.Inventory(), nil
			}})
	}

	err := night()
	fmt.Printf("%v\nexit code %d\n", err, cluster.OutcomeOf(err))
	_, _ = os.Stdin.Read(make([]byte, 1))
	if err := night(); err != nil {
		fmt.Println(err)
		return 1
	}
	ready, workerDrains, planeDrains := 0, 0, 0
	for _, node := range simulated.State().Nodes {
		if node.Ready && !node.Cordoned && node.Kubelet.String() == "v1.33.13" {
			ready++
		}
		if strings.HasPrefix(node.Name, "cp") {
			planeDrains += node.Drains
		} else {
			workerDrains += node.Drains
		}
	}
	// The worker may fail while a control plane is being drained. That one goes back into service, and is drained again later.
	if planeDrains != 6 && planeDrains != 7 {
		fmt.Printf("%d drains of control planes\n", planeDrains)
		return 1
	}
	fmt.Printf("exit code 0; %d nodes are ready at v1.33.13, after %d drains of workers\n", ready, workerDrains)
	return 0
}
