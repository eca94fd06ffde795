package present

import (
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// briefRun feeds a Brief, with a clock of its own.
type briefRun struct {
	*testing.T
	Brief
	now time.Time
	log string
}

func newBriefRun(t *testing.T) *briefRun {
	return &briefRun{T: t, now: time.Unix(1e9, 0), log: "/run.log"}
}

func (r *briefRun) prints(eventType cluster.EventType, node string, step cluster.StepKind, message, want string) {
	r.Helper()
	r.shows(cluster.Event{Type: eventType, Node: node, Step: step, Message: message}, want)
}

func (r *briefRun) shows(event cluster.Event, want string) {
	r.Helper()
	event.Time, event.Log = r.now, r.log
	if got := strings.Join(r.Lines(event), "\n"); got != want {
		r.Errorf("%s %q: got %q, want %q", event.Type, event.Message, got, want)
	}
}

func (r *briefRun) after(passed time.Duration, want string) {
	r.Helper()
	r.now = r.now.Add(passed)
	if got := strings.Join(r.Due(r.now), "\n"); got != want {
		r.Errorf("after %s: got %q, want %q", passed, got, want)
	}
}

func TestBriefLinesAreTheStepsThatDisturbANode(t *testing.T) {
	r := newBriefRun(t)
	r.prints(cluster.StepStarted, "w1", cluster.StepStage, "download", "nodes: download")
	r.prints(cluster.StepStarted, "w2", cluster.StepStage, "download", "")
	r.prints(cluster.StepOutput, "w2", cluster.StepStage, "Get:1", "")
	r.prints(cluster.StepSkipped, "w1", cluster.StepUpgradeNode, "kubeadm upgrade node", "")
	r.prints(cluster.StepStarted, "w1", cluster.StepDrain, "drain", "w1: drain")
	r.prints(cluster.PodEvicted, "w1", cluster.StepDrain, "shop/web", "")
	r.shows(cluster.Event{Type: cluster.PodEvicted, Node: "w1", Message: "shop/db", PastBudget: true}, "w1:   evicted shop/db")
	r.shows(cluster.Event{Type: cluster.PodEvicted, Node: "w1", Message: "shop/job", Lost: "it is gone"}, "w1:   evicted shop/job; it is gone")
	r.prints(cluster.Warned, "w1", cluster.StepKubelet, "trying again", "warning: w1: trying again")
	r.prints(cluster.StepStarted, "w1", cluster.StepNodeHealth, "wait for the node", "")
	r.prints(cluster.StepFailed, "w1", cluster.StepNodeHealth, "it is not Ready", "w1: wait for the node\nw1: FAILED: it is not Ready")
	r.prints(cluster.HopStarted, "", "", "v1.32.3 to v1.33.4", "== hop v1.32.3 to v1.33.4")
	r.after(time.Hour, "")
	r.prints(cluster.StepStarted, "w2", cluster.StepStage, "download", "nodes: download")
}

func TestWhatNoLogHoldsIsPrinted(t *testing.T) {
	r := newBriefRun(t)
	r.log = ""
	r.prints(cluster.StepStarted, "w1", cluster.StepStage, "download", "w1: download")
	r.prints(cluster.StepOutput, "w1", cluster.StepStage, "Get:1", "w1 | Get:1")
	r.prints(cluster.StepWaiting, "w1", cluster.StepStage, "an answer", "w1:   waiting for an answer")
	r.after(2*time.Minute, "")
}

func TestOnlyALongWaitHasALine(t *testing.T) {
	r := newBriefRun(t)
	r.prints(cluster.StepStarted, "w1", cluster.StepSettle, "wait for workloads", "")
	r.prints(cluster.StepWaiting, "w1", cluster.StepSettle, "a", "")
	r.after(20*time.Second, "")
	r.prints(cluster.StepWaiting, "w1", cluster.StepSettle, "", "")
	r.prints(cluster.StepWaiting, "w1", cluster.StepSettle, "b", "")
	r.after(20*time.Second, "")
	r.prints(cluster.StepWaiting, "w1", cluster.StepSettle, "c", "")
	r.after(10*time.Second, "w1: wait for workloads\nw1:   waiting for c")
	r.prints(cluster.StepWaiting, "w1", cluster.StepSettle, "d", "")
	r.after(59*time.Second, "")
	r.after(time.Second, "w1:   waiting for d")
	r.after(4*time.Minute, "")
	r.after(time.Minute, "w1:   waiting for d")
	r.prints(cluster.StepWaiting, "w1", cluster.StepSettle, "", "")
	r.after(5*time.Minute, "w1: wait for workloads (running for "+Elapsed(11*time.Minute+50*time.Second)+")")
	r.prints(cluster.StepDone, "w1", cluster.StepSettle, "wait for workloads", "")
	r.after(time.Hour, "")
}

func TestHealthHasALineWhenTheClusterGoesAwayOrComesBack(t *testing.T) {
	var brief Brief
	for i, c := range []struct{ api, etcd, lines int }{{3, 3, 0}, {2, 2, 0}, {2, 1, 1}, {0, 1, 0}, {0, 3, 0}, {1, 3, 1}} {
		health := &cluster.Health{APIServersUp: c.api, APIServers: 3, EtcdUp: c.etcd, EtcdMembers: 3}
		if lines := brief.Lines(cluster.Event{Type: cluster.HealthSeen, Health: health, Message: "health", Log: "/run.log"}); len(lines) != c.lines {
			t.Errorf("change %d: %q", i, lines)
		}
	}
}
