package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/internal/sim"
)

// runKilled runs a command on a stored demo, and sends it SIGKILL once it has printed some lines. It reports whether it ended by itself.
func runKilled(t *testing.T, dir string, lines int, args string) (ended bool) {
	t.Helper()
	command := exec.Command("kubehop", append(strings.Fields(args), "--yes", "--verbose", "--state-dir", dir)...)
	var output, complaints bytes.Buffer
	command.Stderr = &complaints
	pipe, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for scanner := bufio.NewScanner(pipe); scanner.Scan(); lines-- {
		output.WriteString(scanner.Text() + "\n")
		if lines == 0 {
			_ = command.Process.Kill() // it may have ended
		}
	}
	if err := command.Wait(); err != nil && command.ProcessState.Exited() {
		t.Fatalf("%s: %v\n%s%s", args, err, &output, &complaints)
	}
	return command.ProcessState.Exited()
}

const neverKilled = -1

func storedCluster(t *testing.T, dir string) *sim.Cluster {
	t.Helper()
	_, _, client, err := sim.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return client.Cluster()
}

func wantWholeNodes(t *testing.T, simulated *sim.Cluster, version cluster.Version) {
	t.Helper()
	state := simulated.State()
	for _, node := range state.Nodes {
		if node.Kubelet != version || !node.Ready || node.Cordoned {
			t.Errorf("want it ready at %s: %+v", version, node)
		}
	}
	if state.Config != version || len(state.Violations) > 0 {
		t.Errorf("the cluster is at %s, and broke these rules: %q", state.Config, state.Violations)
	}
}

func TestYearsBehindReachesTheNewestReleaseThroughManyKills(t *testing.T) {
	t.Parallel()
	dir, kills := t.TempDir(), 0
	for args := "demo --scenario years-behind --whole-stack --instant --workers 2"; !runKilled(t, dir, 90+kills*7%50, args); args = "resume" {
		if kills++; kills > 200 {
			t.Fatal("the run gets no further")
		}
	}
	if kills == 0 {
		t.Error("it was never killed")
	}
	simulated, newest := storedCluster(t, dir), sim.LastPatch(sim.KnownMinors().Last)
	wantWholeNodes(t, simulated, newest)
	for _, node := range simulated.State().Nodes {
		if !route.ContainerdServes(node.Runtime, newest) || simulated.CgroupVersion(node.Name) != 2 || node.Reboots != 1 {
			t.Errorf("cgroup v%d: %+v", simulated.CgroupVersion(node.Name), node)
		}
	}
	for _, host := range simulated.Certificates() {
		if time.Until(host.HeldEnd) < 180*24*time.Hour {
			t.Errorf("not renewed: %+v", host)
		}
	}
	moved := strings.Join(simulated.State().Log, "\n")
	wantWords(t, moved, "Calico v3.33", "Longhorn v1.7", "Longhorn v1.13", "etcd v3.5", "etcd v3.6")
}

func TestARollbackOfTheDemoSurvivesKills(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runKilled(t, dir, neverKilled, "demo --instant --to 1.32")
	for lines := 40; !runKilled(t, dir, lines, "rollback --accept-data-loss"); lines += 5 {
		if lines > 2000 {
			t.Fatal("the rollback gets no further")
		}
	}
	wantWholeNodes(t, storedCluster(t, dir), cluster.VersionOf("1.31.4"))
}

// The file is that of a demo that was killed in its first hop. It never changes: a new format gets a directory of its own.
func TestAStoredDemoOpens(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "demo")
	if err := os.CopyFS(dir, os.DirFS("testdata/stored/simulation-1")); err != nil {
		t.Fatal(err)
	}
	simulated := storedCluster(t, dir)
	state := simulated.State()
	if len(state.Nodes) != 2 || state.Nodes[0].KubeadmRuns != 1 || simulated.CgroupVersion("worker1") != 1 || len(simulated.Installed()) != 2 {
		t.Errorf("got %+v", state)
	}
}

func TestJourneyShowsARollbackBeforeAnyOutage(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 120, 40, "demo --instant --scenario rollback")
	term.Sees("SIMULATION", "[Preview]", "created-after-the-backup", "enter roll back")
	term.Types("demo"+keyEnter).Sees("[Summary]", "went back from v1.32.13 to v1.31.4")
	term.Types(keyEnter).Exits(0).Sees("That was a simulation", "kubehop demo --state-dir")
}

func TestJourneyResumesAStoredDemoInTheWizard(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := exec.Command("kubehop", "demo", "--instant", "--scenario", "failed-node", "--to", "1.32", "--state-dir", dir).Run(); err == nil {
		t.Fatal("the hop did not fail")
	}
	term := startOnTerminal(t, 80, 24, "resume --state-dir "+dir)
	term.Sees("SIMULATION", "y resume").Types("y").Sees("enter start").Types("demo" + keyEnter).Sees("[Summary]").Types(keyEnter).Exits(0)
	wantWholeNodes(t, storedCluster(t, dir), cluster.VersionOf("1.32.13"))
}

func TestADemoAndARealClusterShareNoStateDirectory(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "state")
	if err := os.CopyFS(dir, os.DirFS(format1+"state")); err != nil { // its runs are not marked as simulated
		t.Fatal(err)
	}
	refused := func(want string, args ...string) {
		t.Helper()
		command := exec.Command("kubehop", args...)
		if output, err := command.CombinedOutput(); command.ProcessState.ExitCode() != int(cluster.BadInput) || !bytes.Contains(output, []byte(want)) {
			t.Errorf("%s: %v\n%s", args, err, output)
		}
	}
	refused("of real clusters", "demo", "--instant", "--state-dir", dir)
	refused("of real clusters", "demo", "--instant", "--state-dir", filepath.Join(dir, "clusters", "demo"))
	if made, _ := filepath.Glob(dir + "/clusters/demo"); isDemos(journal.Store{Dir: dir}) || len(made) > 0 {
		t.Fatal("the demo has written there")
	}
	if err := os.CopyFS(dir, os.DirFS("testdata/stored/simulation-1")); err != nil {
		t.Fatal(err)
	}
	refused("a real cluster's journal", "demo", "--instant", "--state-dir", dir)
	refused("a real cluster's journal", "resume", "--yes", "--state-dir", dir)
}

func TestJourneyTakesYearsBehindToTheNewestRelease(t *testing.T) {
	t.Parallel()
	dir, minors := t.TempDir(), sim.KnownMinors()
	term := startOnTerminal(t, 80, 24, "demo --instant --scenario years-behind --whole-stack --control-planes 1 --workers 2 --state-dir "+dir)
	term.Sees("SIMULATION", "v1.26.15")
	second := exec.Command("kubehop", "resume", "--yes", "--state-dir", dir)
	if output, err := second.CombinedOutput(); second.ProcessState.ExitCode() != int(cluster.Locked) {
		t.Errorf("beside the wizard, a resume gives %v\n%s", err, output)
	}
	if output, err := exec.Command("kubehop", "status", "--state-dir", dir).CombinedOutput(); err != nil {
		t.Errorf("beside the wizard, status gives %v\n%s", err, output)
	}
	term.Then(toFindings).Sees("Nothing blocks").Types(keyEnter).Sees("enter start").Types("demo" + keyEnter)
	for minor := 28; minor <= minors.Last; minor++ {
		term.Sees("Go on to "+sim.LastPatch(minor).String(), "y go on").Types("y")
	}
	term.Sees("[Summary]").Types(keyEnter).Exits(0).Sees("kubehop report --state-dir")
	wantWholeNodes(t, storedCluster(t, dir), sim.LastPatch(minors.Last))
}
