package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/executor"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/sim"
	"github.com/kubehop/kubehop/inventory"
	"github.com/kubehop/kubehop/tui"
)

// toFindings takes the proposed target.
func (e *emulatedTerminal) toFindings() *emulatedTerminal {
	e.t.Helper()
	e.sees("[Cluster]").types(keyEnter).sees("[Target]").types(keyEnter)
	return e.sees("[Path]").types(keyEnter).sees("[Findings]")
}

func (e *emulatedTerminal) confirmsFirstHop() *emulatedTerminal {
	e.t.Helper()
	return e.types(keyEnter).sees("enter start").types("yes" + keyEnter)
}

func TestJourneyThroughTwoHops(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 80, 24, "demo --instant")
	term.sees("SIMULATION", "Kubernetes v1.31.4", "worker3").types(keyTab).sees("the running pod's image").types(keyTab).sees("KERNEL")
	term.types("?").sees("KEYS ON THIS SCREEN").types(keyEsc).sees("KERNEL").toFindings()

	term.types(keyEnter).sees("enter start", "Pods are evicted from 6 nodes")
	term.types("\x1b[200~yes\x1b[201~").sees("Pasted text is ignored").types(keyEnter).sees("Not started")
	term.types(keyTab).sees("Commands, run as root").types("/upgrade apply"+keyEnter).sees("▸", "n next").types("q").sees("enter start")
	term.types(keyEsc).sees("[Findings]").types(keyEsc).sees("[Path]").types(keyEnter).sees("[Findings]")

	term.types(keyEnter).sees("enter start").types("demo"+keyEnter).sees("Hop 2 of 2", "y go on", "API")
	term.resize(60, 18).sees("kubehop", "more line", "y go on").resize(100, 30).sees("It holds every Secret", "Summary")
	term.types("y").sees("[Summary]", "went from v1.31.4 to v1.33.13")
	term.until("the bell", func(string) bool { return term.bells.Load() >= 3 })
	term.types(keyEnter).exits(0).sees("Before", "v1.31.4", "Now", "v1.33.13")
}

func TestJourneyRetriesAFailedNodeAndStopsAfterOneHop(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 80, 24, "demo --instant --scenario failed-node", "NO_COLOR=1", "LANG=C")
	term.toFindings().confirmsFirstHop().sees("No space left on device", "r retry")
	if screen := term.screen(); strings.ContainsFunc(screen, func(r rune) bool { return r > unicode.MaxASCII }) {
		t.Errorf("not ASCII:\n%s", screen)
	}
	term.types("l").sees("Log of worker3", "Unpacking kubelet").types("q").sees("r retry")
	term.types("n").sees("Kubelet and containers of worker3").types("q").sees("r retry")
	term.types("r").sees("y go on").types("n").sees("[Summary]", "Not done", "v1.33.13").types("q").exits(0)
}

func TestJourneySkipsAWorkerWhileAskedForEachNode(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 120, 40, "demo --instant --scenario failed-node --control-planes 1 --workers 2 --to 1.32")
	term.sees("[Cluster]").types(keyEnter).sees("1 hop to").types("a").sees("Ask before each node").types(keyEnter).sees("[Findings]").confirmsFirstHop()
	for _, step := range []string{"Its control plane restarts", "its pods are evicted", "on worker1", "on worker2"} {
		term.sees(step, "y run").types("y")
	}
	term.sees("s skip the node").types("s").sees("y skip").types("y")
	term.sees("[Summary]", "worker2 was skipped").types(keyEnter).exits(0)
}

func TestJourneyMeetsABlocker(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 80, 24, "demo --instant --scenario blocker")
	term.toFindings().sees("1 blocker", "billing-db").types(keyEnter).sees("## Fix").types("q").sees("a accept")
	term.types("c").sees("on the clipboard").types("a").sees("y accept").types("y").sees("Nothing blocks", "accepted").types("u").sees("1 blocker")
	term.types("q").exits(3).sees("nothing was changed", "patch pdb billing-db")
}

func TestJourneyFollowsADistribution(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 100, 30, "demo --instant --scenario distribution --to-distribution 1.30.0")
	term.sees("KFD v1.29.3").types(keyEnter).sees("[Path]", "2 hops", "Distribution").types(keyEnter).sees("[Findings]").confirmsFirstHop()
	term.sees("y go on").types("y").sees("[Summary]", "Apply the distribution's own changes").types(keyEnter).exits(0)
}

func TestJourneyPausesReadsALogAndStops(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 100, 30, "demo")
	term.toFindings().confirmsFirstHop().sees("min left", "p pause").types("p").sees("Paused. Nothing is running")
	term.types("/cp1"+keyEnter).sees("1-1 of 1").types(keyEnter).sees("Log of cp1", "following").types("q").sees("p go on")
	term.types("p").sees("p pause").types(keyCtrlC).exits(130).sees("stopped at a safe point")
}

func TestJourneyEndsOnASignal(t *testing.T) {
	t.Parallel()
	for signal, want := range map[syscall.Signal]string{syscall.SIGHUP: "left at once", syscall.SIGTERM: "stopped at a safe point"} {
		term := startOnTerminal(t, 100, 30, "demo --instant").toFindings().confirmsFirstHop().sees("y go on")
		if err := term.process.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		term.exits(130).sees(want, "v1.32.13")
	}
}

func TestJourneyPicksAFileThatIsNoInventory(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 100, 30, "")
	term.sees("Which cluster").types(keyEnter).sees("Choose an inventory").types("t").sees("Path of the inventory")
	term.types("missing.ini"+keyEnter).sees("missing.ini", "r connect again", "✗").types("q").exits(2)
}

func TestJourneyFromDiscoveryThroughAFailureToAResume(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 100, 30, "two-nights")
	logIn := func() {
		term.sees("SHA256:abc", "y trust").types("y").sees("Password for root").types("open sesame" + keyEnter)
	}
	term.sees("Which cluster").types("G" + keyEnter).sees("[USER@]HOST").types("root@cp1" + keyEnter).sees("Found 5 hosts").types(keyEnter)
	logIn()
	term.toFindings().confirmsFirstHop().sees("r retry").types("q").sees("resume: kubehop resume -i kubehop.yaml", "exit code 1")

	term.types(keyEnter).sees("Resume the upgrade of demo").types(keyEnter)
	logIn()
	term.sees("unfinished upgrade", "worker2", "y resume").types("y").sees("enter start").types("demo" + keyEnter)
	term.sees("y go on").types("y").sees("[Summary]").types(keyEnter).exits(0)
	term.sees("exit code 0; 5 nodes are ready at v1.33.13, after 10 drains")
}

// twoNights shows the wizard twice on one simulated cluster with a failing node, and then says what is true of it.
// The demo cannot serve here, as its cluster ends with its process.
func twoNights() int {
	scenarios := sim.Scenarios()
	clock, store := &sim.InstantClock{}, journal.Store{Dir: "state", Volatile: true}
	simulated, client := scenarios[slices.IndexFunc(scenarios, func(s sim.Scenario) bool { return s.Name == "failed-node" })].
		Build(sim.Spec{ControlPlanes: 3, Workers: 2, Clock: clock})
	flags := &runFlags{}
	open := func(ctx context.Context, path string, ask cluster.Asker, emit func(cluster.Event)) (session, error) {
		loaded, err := loadInventory(path)
		trust, _ := ask.Ask(ctx, cluster.HostKeyQuestion{Keys: []cluster.HostKey{{Host: "cp1", Fingerprint: "SHA256:abc"}}})
		password, _ := ask.Ask(ctx, cluster.TextQuestion{Prompt: "Password for root"})
		if err != nil || trust.Choice != cluster.Yes || password.Text != "open sesame" {
			return session{}, errors.Join(err, errors.New("the login was refused"))
		}
		config := flags.executorConfig(loaded, ask, emit)
		config.Hosts, config.API, config.Etcd, config.Clock, config.Store, config.InventoryPath = client.Hosts(), client.API(), client.Etcd(), clock, store, path
		opened, err := executor.Open(ctx, config)
		return session{opened, func() error { return nil }}, err
	}
	night := func() error {
		command := &cobra.Command{}
		command.SetContext(context.Background())
		unfinished, _ := store.Unfinished()
		return wizard(command, flags, open, tui.Config{Now: clock.Now, Unfinished: unfinished,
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
	ready, drains := 0, 0
	for _, node := range simulated.State().Nodes {
		if drains += node.Drains; node.Ready && !node.Cordoned && node.Kubelet.String() == "v1.33.13" {
			ready++
		}
	}
	fmt.Printf("exit code 0; %d nodes are ready at v1.33.13, after %d drains\n", ready, drains)
	return 0
}
