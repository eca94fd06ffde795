package journal

import (
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Type says what a record tells.
type Type string

// The types of record.
const (
	RunStarted  Type = "run-started" // Run
	RunResumed  Type = "run-resumed" // Operator, Options
	OptionsSet  Type = "options-set" // Options
	Confirmed   Type = "confirmed"   // Operator and Findings for a hop; Node and Step for less
	Planned     Type = "planned"     // Plan
	StepStarted Type = "step-started"
	StepDone    Type = "step-done"
	StepFailed  Type = "step-failed" // Message
	// Ended is one attempt at a command: the command in Message, Took, and Exit unless it was interrupted.
	Ended     Type = "command-ended"
	Deleting  Type = "deleting"  // Node, and in Message a pod that is deleted past its budget
	RunEnded  Type = "run-ended" // one process's end: Exit is its exit code, and Message its error
	Draining  Type = "draining"  // Node, Before
	Evicting  Type = "evicting"  // Node, and the pod in Message
	BackedUp  Type = "backed-up" // Backup
	Skipped   Type = "skipped"   // Node
	APIAway   Type = "api-away"  // an API server that was restarted did not answer
	HopDone   Type = "hop-done"
	RunClosed Type = "run-closed"
)

// Record is one line of a journal.
type Record struct {
	Time       time.Time         `json:"time"`
	Type       Type              `json:"type"`
	Node       string            `json:"node,omitempty"`
	Step       cluster.StepKind  `json:"step,omitempty"`
	Name       string            `json:"name,omitempty"` // of the step
	Message    string            `json:"message,omitempty"`
	Took       time.Duration     `json:"took,omitempty"`
	Exit       *int              `json:"exit,omitempty"`
	Operator   string            `json:"operator,omitempty"`
	Unattended bool              `json:"unattended,omitempty"`
	Run        *cluster.Run      `json:"run,omitempty"`
	Options    *cluster.Options  `json:"options,omitempty"`
	Plan       *cluster.HopPlan  `json:"plan,omitempty"`
	Findings   []cluster.Finding `json:"findings,omitempty"`
	Before     *Baseline         `json:"before,omitempty"`
	Backup     *cluster.Backup   `json:"backup,omitempty"`
}

// Baseline is a node's pods before its drain. What was broken then is not waited for afterwards.
type Baseline struct {
	Workloads []Evicted `json:"workloads,omitempty"`
	// Unready names the DaemonSets and static pods that were not ready.
	Unready []string `json:"unready,omitempty"`
}

// Evicted is a workload that loses a pod to the drain, and how many replicas it lacked before.
type Evicted struct {
	cluster.Workload
	Missing int `json:"missing"`
}

// LongPause is the silence after which a run no longer trusts its backup or its checks.
const LongPause = 30 * time.Minute

// state is the latest run, as its records add up.
type state struct {
	run               *cluster.Run
	hopStarted        time.Time
	apiAway           time.Time
	movesControlPlane bool
	nodes             map[string]string // by host
	quorum            map[string]bool   // by host
	begun             []cluster.StepKind
	baselines         map[string]Baseline
	done              map[stepOfNode]bool
}

type stepOfNode struct {
	node string
	step cluster.StepKind
	name string
}

func (s *state) apply(record Record) {
	if record.Type == RunStarted && record.Run != nil {
		*s = state{run: new(*record.Run), nodes: map[string]string{}, quorum: map[string]bool{}}
		s.beginHop()
	}
	run := s.run
	if run == nil {
		return
	}
	if !run.Updated.IsZero() && record.Time.Sub(run.Updated) > LongPause {
		run.Woken = record.Time
	}
	run.Updated = record.Time

	switch {
	case record.Options != nil:
		run.Options = *record.Options
	case record.Plan != nil:
		for step := range record.Plan.Steps() {
			s.nodes[step.Host] = step.Node
			s.quorum[step.Host] = s.quorum[step.Host] || step.Quorum || step.ControlPlane
			s.movesControlPlane = s.movesControlPlane || step.ControlPlane && step.Kind.RunsKubeadm()
		}
	case record.Before != nil:
		s.baselines[record.Node] = *record.Before
	case record.Backup != nil:
		run.Backups = append(slices.Clip(run.Backups), *record.Backup)
		run.Applied = run.Applied && record.Backup.MidHop
	case record.Type == Confirmed && !run.Confirmed:
		run.Confirmed, s.hopStarted = true, record.Time
	case record.Type == StepStarted:
		run.LastStep, run.Applied = record.Message, run.Applied || record.Step == cluster.StepAddon
		if !slices.Contains(s.begun, record.Step) {
			s.begun = append(slices.Clip(s.begun), record.Step)
		}
	case record.Type == StepDone:
		s.done[stepOfNode{record.Node, record.Step, record.Name}] = true
	case record.Type == APIAway:
		s.apiAway = record.Time
	case record.Type == Skipped:
		run.Skipped = append(slices.Clip(run.Skipped), record.Node)
	case record.Type == HopDone && len(run.Left()) > 0:
		var took time.Duration
		if run.Confirmed {
			took = record.Time.Sub(s.hopStarted)
		}
		run.Done = append(slices.Clip(run.Done), took)
		run.Closed = len(run.Left()) == 0
		s.beginHop()
	case record.Type == RunClosed:
		run.Closed = true
	}
}

func (s *state) beginHop() {
	s.run.Confirmed, s.run.LastStep = false, ""
	s.baselines, s.done = map[string]Baseline{}, map[stepOfNode]bool{}
}
