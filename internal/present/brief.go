package present

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	// longWait is how long a step waits before its line says for what. Most waits of a healthy cluster are shorter.
	longWait = 30 * time.Second
	// waitInterval is the least time between two lines about one wait.
	waitInterval = time.Minute
	// longSilence is the most that a running step says nothing, so that a person or a CI system sees that the run lives.
	longSilence = 5 * time.Minute
)

// Brief chooses the lines of an unattended run: the steps that disturb a node, long waits, and whatever goes wrong.
// It leaves out only what the run's log holds. The zero value is ready for use.
type Brief struct {
	running map[runningStep]*stepProgress
	// announced holds the titles of the hop's steps that get one line for all nodes.
	announced map[string]bool
	away      bool // the API or etcd's quorum was away when health was last seen
	looked    time.Time
}

type runningStep struct {
	node string
	kind cluster.StepKind
}

type stepProgress struct {
	title string
	// titled is set once a line has named the step for this node.
	titled bool
	// said is when the step began, or last had a line.
	began, said time.Time

	wait, saidWait string
	waitsSince     time.Time
}

// Lines returns what to print for an event, after what has become due by its time.
func (b *Brief) Lines(event cluster.Event) []string {
	if b.running == nil {
		b.running, b.announced = map[runningStep]*stepProgress{}, map[string]bool{}
	}
	lines := b.Due(event.Time)
	key := runningStep{event.Node, event.Step}
	step := b.running[key]
	line, noteworthy := EventLine(event), true
	switch event.Type {
	case cluster.HopStarted, cluster.HopDone, cluster.RunDone, cluster.RunFailed, cluster.RunStopped:
		clear(b.running)
		clear(b.announced)
	case cluster.StepStarted:
		noteworthy = isOfNote(event.Step)
		b.running[key] = &stepProgress{title: event.Message, titled: noteworthy || event.Log == "", began: event.Time, said: event.Time}
		if prepares(event.Step) && event.Log != "" && !b.announced[event.Message] {
			b.announced[event.Message], noteworthy = true, true
			line = "nodes: " + event.Message
		}
	case cluster.StepWaiting:
		noteworthy = false
		b.seeWait(key, event)
	case cluster.StepFailed:
		if step != nil && !step.titled {
			lines = append(lines, key.who()+": "+step.title)
		}
		delete(b.running, key)
	case cluster.StepDone, cluster.NodeSkipped:
		delete(b.running, key)
	case cluster.StepSkipped, cluster.StepOutput:
		noteworthy = false
	case cluster.PodEvicted:
		noteworthy = event.Lost != "" || event.PastBudget
	case cluster.HealthSeen:
		noteworthy = b.seeHealth(event.Health)
	}
	if line != "" && (noteworthy || event.Log == "") {
		lines = append(lines, line)
	}
	return lines
}

func isOfNote(kind cluster.StepKind) bool {
	return kind.Disrupts() || slices.Contains([]cluster.StepKind{
		cluster.StepBackup, cluster.StepUncordon, cluster.StepVerify, cluster.StepSoak, cluster.StepAwaitAddon, cluster.StepRecover, cluster.StepCgroupBack,
	}, kind)
}

// prepares reports whether a kind of step runs on many nodes at once, and disturbs none.
func prepares(kind cluster.StepKind) bool {
	return kind.Description().RefusesHop || kind == cluster.StepDeliver || kind == cluster.StepRestorePrepare
}

func (k runningStep) who() string { return cmp.Or(k.node, "cluster") }

func (b *Brief) seeWait(key runningStep, event cluster.Event) {
	step := b.running[key]
	if step == nil { // a wait between steps, as for a host to answer again
		step = &stepProgress{began: event.Time, said: event.Time}
		b.running[key] = step
	}
	if step.wait == "" {
		step.waitsSince = event.Time
	}
	step.wait = event.Message
	if event.Log == "" { // it is printed at once
		step.saidWait, step.said = step.wait, event.Time
	}
	if step.wait == "" && step.title == "" {
		delete(b.running, key)
	}
}

// seeHealth reports whether the cluster has just lost or regained its API or etcd's quorum. One server of several restarts in every hop.
func (b *Brief) seeHealth(health *cluster.Health) (changed bool) {
	away := health != nil && (health.APIServersUp == 0 || health.EtcdUp*2 <= health.EtcdMembers)
	changed, b.away = away != b.away, away
	return changed
}

// Due returns the lines of the steps that have waited or been silent for long. It must also be called while no event arrives.
func (b *Brief) Due(now time.Time) (lines []string) {
	if now.Sub(b.looked).Abs() < time.Second { // thousands of nodes send many events a second
		return nil
	}
	b.looked = now
	byNode := func(x, y runningStep) int { return cmp.Or(cmp.Compare(x.node, y.node), cmp.Compare(x.kind, y.kind)) }
	for _, key := range slices.SortedFunc(maps.Keys(b.running), byNode) {
		step := b.running[key]
		if !step.isDue(now) {
			continue
		}
		if step.wait == "" {
			lines = append(lines, fmt.Sprintf("%s: %s (running for %s)", key.who(), step.title, Elapsed(now.Sub(step.began))))
		} else {
			if !step.titled && step.title != "" {
				lines = append(lines, key.who()+": "+step.title)
			}
			lines = append(lines, key.who()+":   waiting for "+step.wait)
		}
		step.titled, step.said, step.saidWait = true, now, step.wait
	}
	return lines
}

func (s *stepProgress) isDue(now time.Time) bool {
	silent := now.Sub(s.said)
	if s.wait == "" || s.wait == s.saidWait {
		return silent >= longSilence
	}
	return silent >= longSilence || now.Sub(s.waitsSince) >= longWait && (s.saidWait == "" || silent >= waitInterval)
}
