package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// A run keeps about logBudget lines in memory, shared among its nodes. A step that runs or has failed may have more than its share.
const logBudget, minLogLines, minStepLines, maxLogLines = 100000, 20, 100, 5000

// tracker is the state of a run, as its events tell it.
type tracker struct {
	cluster.Run
	began, hopBegan time.Time
	// There is no going back once a hop has started, or in a resumed run.
	changed, resumed bool
	pausing, paused  bool
	// abandoned is set when the operator quits after a failure.
	abandoned bool
	over      bool
	backedUp  bool
	health    *cluster.Health
	warning   string
	probes    map[string]cluster.ProbeState
	// lagging counts the kubelets that the present hop leaves behind, and behind those that the last finished one has left.
	lagging, behind int

	hop   cluster.HopPlan // empty between hops
	steps []*trackedStep  // one for each of its steps, in order
	// whole is the estimate of the hop's fullest plan, as a retry plans only what is left. share is how much of it is done.
	whole time.Duration
	share float64
	phase string // the name of the one that began last
	// rows holds the nodes in the order of their upgrade, after a row for the cluster as a whole.
	rows   []*nodeRow
	byNode map[string]*nodeRow
	pace   cluster.Pace
	// planned is the estimate of the hop's present plan, and later that of the hops after it. Between hops it covers all that are left.
	planned, later time.Duration
	forecast       forecast
}

type trackedStep struct {
	kind         cluster.StepKind
	class        cluster.StepClass
	title, phase string
	estimate     time.Duration
	started      time.Time
	done         bool
}

type nodeRow struct {
	name, role string // empty for the cluster's row
	// leftOut marks a worker that waits for a later run, and keepsKubelet one that this hop does not drain.
	leftOut, keepsKubelet bool
	steps                 []*trackedStep
	current               *trackedStep // nil between steps
	failed, skipped       bool
	// finished and total leave out tidying, which comes long after a node is upgraded.
	finished, total int
	took            time.Duration
	// latest is what the step waits for, or why it failed.
	latest  string
	waiting bool
	log     logBuffer
}

func (r *nodeRow) label() string { return cmp.Or(r.name, "(cluster)") }

func newTracker(run cluster.Run, now time.Time) *tracker {
	t := &tracker{Run: run, began: now, byNode: map[string]*nodeRow{}, pace: cluster.Pace{}, probes: map[string]cluster.ProbeState{}}
	t.row("")
	return t
}

// row returns a node's row. Logs last across hops.
func (t *tracker) row(node string) *nodeRow {
	row := t.byNode[node]
	if row == nil {
		row = &nodeRow{name: node}
		t.byNode[node] = row
		t.rows = append(t.rows, row)
	}
	return row
}

// position counts the present hop, as the start of a title.
func (t *tracker) position() string {
	if t.Rollback != nil {
		return "Going back: "
	}
	if t.IsRenewal() {
		return "Renewal: "
	}
	if t.IsPass() {
		return "Maintenance: "
	}
	return fmt.Sprintf("Hop %d of %d: ", min(len(t.Done)+1, len(t.Route)), len(t.Route))
}

func (t *tracker) plan(plan *cluster.HopPlan) {
	for _, row := range t.rows {
		*row = nodeRow{name: row.name, role: row.role, log: row.log, took: row.took, skipped: slices.Contains(t.Skipped, row.name)}
	}
	t.hop, t.steps, t.phase = *plan, nil, ""
	for _, phase := range plan.Phases {
		for _, task := range phase.Tasks {
			for _, step := range task.Steps {
				next := &trackedStep{kind: step.Kind, class: step.Class(), title: step.Title, phase: phase.Label(), estimate: step.Expected()}
				row := t.row(step.Node)
				if step.Kind != cluster.StepTidy {
					row.total++
				}
				row.learnFrom(step)
				row.steps, t.steps = append(row.steps, next), append(t.steps, next)
			}
		}
	}
	for _, name := range plan.LeftOut {
		t.row(name).leftOut = true
	}
	t.planned, t.forecast = plan.Estimate(), forecast{}
	t.whole, t.lagging = max(t.whole, t.planned), plan.Deferred+plan.DeferredControlPlanes+len(plan.LeftOut)
}

// learnFrom takes from a step what it says about its node. A host whose only steps are etcd's is no node.
func (r *nodeRow) learnFrom(step cluster.Step) {
	r.keepsKubelet = r.keepsKubelet || step.KeepsKubelet && slices.ContainsFunc(r.steps, func(s *trackedStep) bool { return s.kind.RunsKubeadm() })
	switch {
	case r.name == "":
	case step.ControlPlane:
		r.role = "control-plane"
	case (step.Kind.Upgrades() || step.Kind == cluster.StepBeginPass || step.Kind == cluster.StepKubeletHealth) && r.role != "control-plane":
		r.role = "worker"
	case step.Etcd != nil && r.role == "":
		r.role = "etcd"
	}
}

func (t *tracker) see(event cluster.Event) {
	switch event.Type {
	case cluster.RunStarted:
		if event.Run != nil {
			t.Run = *event.Run
			t.Done, t.Skipped = slices.Clone(t.Done), slices.Clone(t.Skipped)
		}
	case cluster.HopPlanned:
		if event.Plan != nil {
			t.plan(event.Plan)
			t.later = event.Later
		}
	case cluster.HopStarted:
		if !t.changed {
			t.began = event.Time
		}
		t.changed, t.hopBegan, t.warning = true, event.Time, ""
		for _, row := range t.rows {
			row.took = 0
		}
	case cluster.HopDone:
		t.Done = append(t.Done, event.Time.Sub(t.hopBegan))
		t.behind, t.later = t.lagging, t.laterHops()
		t.planned, t.forecast = 0, forecast{}
		t.hop, t.phase, t.whole, t.share, t.backedUp = cluster.HopPlan{}, "", 0, 0, false
	case cluster.HealthSeen:
		t.health = event.Health
	case cluster.ProbeSeen:
		t.seeProbe(event)
	case cluster.Paused, cluster.Continued:
		t.paused = event.Type == cluster.Paused
	case cluster.Warned:
		t.warning = event.Message
		t.write(t.byNode[""], event, "! ")
	case cluster.Noted, cluster.Found, cluster.HostFailed:
		t.write(cmp.Or(t.byNode[event.Node], t.byNode[""]), event, "")
	case cluster.HostReached, cluster.RunDone, cluster.RunStopped, cluster.RunFailed:
	default:
		t.seeStep(t.row(event.Node), event)
	}
}

func (t *tracker) seeStep(row *nodeRow, event cluster.Event) {
	if row.failed && event.Step == cluster.StepHook && event.Type != cluster.StepOutput {
		t.write(row, event, "on failure, "+string(event.Type)+": ") // such a hook is in no plan, and the step stays failed
		return
	}
	switch event.Type {
	case cluster.StepStarted:
		step := row.next(event)
		step.started, t.phase, t.changed = event.Time, step.phase, true
		row.current, row.failed, row.latest, row.waiting = step, false, "", false
		row.log.add(heading+event.Time.Format(time.TimeOnly)+" "+event.Hop+": "+step.title, t.logLimit())
	case cluster.StepWaiting:
		if event.Message != "" {
			t.write(row, event, "… waiting for ")
		}
		row.latest, row.waiting = event.Message, event.Message != ""
	case cluster.StepOutput:
		row.log.add(event.Message, t.logLimit())
	case cluster.PodEvicted:
		t.write(row, event, "→ evicted ")
	case cluster.StepDone, cluster.StepSkipped:
		step := row.next(event)
		if event.Type == cluster.StepDone && !step.started.IsZero() {
			row.took += event.Time.Sub(step.started)
		}
		if event.Learned > 0 {
			t.pace[step.class] = event.Learned
		}
		step.done = true
		row.log.trim(t.logShare())
		t.backedUp = t.backedUp || step.kind == cluster.StepBackup
		row.current, row.failed, row.latest, row.waiting = nil, false, "", false
		if step.kind != cluster.StepTidy {
			row.finished++
		}
	case cluster.StepFailed:
		row.current, row.failed, row.latest = row.next(event), true, event.Message
		t.write(row, event, "✗ ")
	case cluster.NodeSkipped:
		row.current, row.failed, row.skipped, row.latest = nil, false, true, ""
		t.Skipped = append(t.Skipped, row.name)
		for _, step := range row.steps {
			step.done = true
		}
	}
}

// next returns the step that an event is about. One that is in no plan, such as the recovery from an interruption, is added.
func (r *nodeRow) next(event cluster.Event) *trackedStep {
	for _, step := range r.steps {
		if step.kind == event.Step && !step.done {
			return step
		}
	}
	step := &trackedStep{kind: event.Step, title: event.Message}
	r.steps, r.total = append(r.steps, step), r.total+1
	return step
}

// hasDone reports whether a step of the kind is finished in this hop.
func (r *nodeRow) hasDone(kind cluster.StepKind) bool {
	return slices.ContainsFunc(r.steps, func(step *trackedStep) bool { return step.done && step.kind == kind })
}

func (t *tracker) write(row *nodeRow, event cluster.Event, mark string) {
	for line := range strings.Lines(mark + event.Message) {
		row.log.add(strings.TrimSuffix(line, "\n"), t.logLimit())
	}
}

func (t *tracker) logShare() int { return max(minLogLines, min(logBudget/len(t.rows), maxLogLines)) }
func (t *tracker) logLimit() int { return max(minStepLines, t.logShare()) }
