package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
	"github.com/kubehop/kubehop/tui"
)

// failedHop is a simulated cluster whose hop has failed at the last worker, and an operator who runs commands on it.
type failedHop struct {
	*sim.Cluster
	open    opener
	flags   rollbackFlags
	failure error
}

func failAHop(stateDir string) *failedHop {
	hop := &failedHop{}
	hop.flags.inventory = "hosts.ini"
	hop.Cluster, hop.open = simulate("failed-node", stateDir, &hop.flags.clusterFlags)
	_, _, hop.failure = hop.run(func(command *cobra.Command) error {
		return unattended(command, &hop.flags.runFlags, hop.open, func(ctx context.Context, opened session) (cluster.Summary, error) {
			return opened.Reach(ctx, cluster.Target{Kubernetes: "1.32"})
		})
	})
	return hop
}

func (*failedHop) run(do func(*cobra.Command) error) (stdout, stderr string, err error) {
	var out, diagnostics lockedText
	command := &cobra.Command{}
	command.SetContext(context.Background())
	command.SetOut(&out)
	command.SetErr(&diagnostics)
	err = do(command)
	return out.text.String(), diagnostics.text.String(), err
}

// lockedText takes writes from several goroutines, as a file does.
type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (h *failedHop) rollBack() (stdout, stderr string, err error) {
	return h.run(func(command *cobra.Command) error { return h.flags.unattended(command, h.open) })
}

func (h *failedHop) kubelets() (versions string) {
	for _, node := range h.State().Nodes {
		versions += " " + node.Kubelet.String()
	}
	return versions
}

func TestAnUnattendedRollbackNeedsTheLossAccepted(t *testing.T) {
	hop := failAHop(t.TempDir())
	if want := "resume: kubehop resume -i hosts.ini\n  last resort: kubehop rollback -i hosts.ini"; !strings.HasSuffix(fmt.Sprint(hop.failure), want) {
		t.Errorf("the failure ends otherwise than %q: %v", want, hop.failure)
	}
	before := hop.kubelets()
	out, _, err := hop.rollBack()
	wantWords(t, out, "try `kubehop resume` first", "Rollback of demo: v1.32.13 -> v1.31.4", "the snapshot of 2",
		"Every change to cluster objects since then is lost",
		"Volumes are not rolled back", "The API will be away", "stop the control plane and etcd")
	if cluster.OutcomeOf(err) != cluster.Refused || hop.kubelets() != before {
		t.Fatalf("without --accept-data-loss: %v, with the kubelets at%s", err, hop.kubelets())
	}

	hop.flags.acceptLoss = true
	if out, _, err = hop.rollBack(); err != nil || hop.kubelets() != strings.Repeat(" v1.31.4", 5) {
		t.Fatalf("%v, with the kubelets at%s", err, hop.kubelets())
	}
	wantWords(t, out, "Back to v1.31.4, in", "Now v1.31.4")

	hop.flags.acceptLoss = false
	if out, _, err = hop.rollBack(); err != nil {
		t.Fatal(err)
	}
	wantWords(t, out, "nothing to undo")
}

func TestARollbackThatFailsGoesOnWithoutASecondAcceptance(t *testing.T) {
	hop := failAHop(t.TempDir())
	hop.FailNext("cp2", cluster.StepRestoreData, "No space left on device")
	hop.flags.acceptLoss, hop.flags.output = true, jsonFormat
	out, diagnostics, err := hop.rollBack()
	if cluster.OutcomeOf(err) != cluster.Failed || !strings.HasSuffix(fmt.Sprint(err), "resume: kubehop rollback -i hosts.ini") {
		t.Fatalf("got %v", err)
	}
	wantWords(t, diagnostics, "Volumes are not rolled back")
	for line := range strings.Lines(out) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("no JSON: %s", line)
		}
	}

	hop.flags.acceptLoss, hop.flags.backup = false, "/elsewhere"
	if _, _, err := hop.rollBack(); cluster.OutcomeOf(err) != cluster.Refused {
		t.Errorf("another backup in mid-rollback gives %v", err)
	}
	hop.flags.backup = ""
	if _, _, err := hop.rollBack(); err != nil || hop.kubelets() != strings.Repeat(" v1.31.4", 5) {
		t.Errorf("%v, with the kubelets at%s", err, hop.kubelets())
	}
}

func TestADryRunGivesThePreviewAsJSONAndChangesNothing(t *testing.T) {
	hop := failAHop(t.TempDir())
	before := hop.kubelets()
	hop.flags.output = jsonFormat
	out, _, err := hop.run(func(command *cobra.Command) error {
		opened, err := hop.open(t.Context(), "", nil, func(cluster.Event) {})
		if err != nil {
			return err
		}
		defer opened.Close()
		return hop.flags.show(t.Context(), command, opened)
	})
	if err != nil || !json.Valid([]byte(out)) || hop.kubelets() != before {
		t.Fatalf("%v, with the kubelets at%s: %s", err, hop.kubelets(), out)
	}
	wantWords(t, out, `"restores": true`, `"taken": "`, `"losses": [`, `"step": "restore-data"`)
}

func TestJourneyRollsBackAFailedHop(t *testing.T) {
	t.Parallel()
	term := startOnTerminal(t, 80, 24, "going-back")
	term.Sees("[Preview]", "last resort", "since then is lost", "enter roll back").Types("yes" + keyEnter).Sees("Not started").Types("demo" + keyEnter)
	term.Sees("Going back: a step has failed", "r retry").Types("r").Sees("[Summary]", "went back from v1.32.13 to v1.31.4").Types(keyEnter).Exits(0)
	term.Sees("Back to", "kubelets:"+strings.Repeat(" v1.31.4", 5))
}

// goingBack shows the rollback's wizard on a cluster whose hop has failed. One of its own steps fails once.
func goingBack() int {
	hop, command := failAHop("state"), &cobra.Command{}
	hop.FailNext("cp2", cluster.StepRestoreData, "No space left on device")
	command.SetContext(context.Background())
	if err := wizard(command, &hop.flags.runFlags, hop.open, tui.Config{Rollback: true}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return int(cluster.OutcomeOf(err))
	}
	fmt.Println("kubelets:" + hop.kubelets())
	return 0
}
