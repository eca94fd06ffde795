package journal

import (
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

type Type string

const (
	RunStarted  Type = "run-started" // Run
	RunResumed  Type = "run-resumed" // Operator, Options
	OptionsSet  Type = "options-set" // Options
	Confirmed   Type = "confirmed"   // Operator and Findings for a hop; Node and Step for less
	Planned     Type = "planned"     // Plan, Checked and Selected
	StepStarted Type = "step-started"
	StepDone    Type = "step-done"
	StepFailed  Type = "step-failed" // Message
	// Ended is one attempt at a command: the command in Message, Took, and Exit unless it was interrupted.
	Ended     Type = "command-ended"
	Deleting  Type = "deleting"  // Node, and in Message a pod that is deleted past its budget
	RunEnded  Type = "run-ended" // one process's end: Exit is its exit code, Message its error, and Todo what it leaves to the operator
	Draining  Type = "draining"  // Node, Before
	Evicting  Type = "evicting"  // Node, and the pod in Message
	BackedUp  Type = "backed-up" // Backup
	Skipped   Type = "skipped"   // Node
	APIAway   Type = "api-away"  // an API server that was restarted did not answer
	TookOver  Type = "took-over" // a process has seen the end of all commands that earlier ones had started
	Renewing  Type = "renewing"  // Node, Renewing
	HopDone   Type = "hop-done"
	RunClosed Type = "run-closed"
	Abandoned Type = "abandoned" // a rollback, a maintenance or a renewal
	// ReleaseChanged is one try at a Helm release, which Message names: Chart.
	ReleaseChanged Type = "release-changed"
	// The types of the gates.
	StandingSet Type = "standing"    // Standing
	GatePassed  Type = "gate-passed" // Took, and in Message what it waited for or has proven
	Probed      Type = "probed"      // Probe, when it changes and when its watch ends
	// The types that only a rollback has.
	Agreed    Type = "agreed"    // Terms
	Releasing Type = "releasing" // what was stopped is started again, with etcd's data as it was
)

type Record struct {
	Time       time.Time           `json:"time"`
	Type       Type                `json:"type"`
	Node       string              `json:"node,omitempty"`
	Step       cluster.StepKind    `json:"step,omitempty"`
	Name       string              `json:"name,omitempty"` // of the step
	Message    string              `json:"message,omitempty"`
	Took       time.Duration       `json:"took,omitempty"`
	Exit       *int                `json:"exit,omitempty"`
	Operator   string              `json:"operator,omitempty"`
	Unattended bool                `json:"unattended,omitempty"`
	Run        *cluster.Run        `json:"run,omitempty"`
	Options    *cluster.Options    `json:"options,omitempty"`
	Plan       *cluster.HopPlan    `json:"plan,omitempty"`
	Findings   []cluster.Finding   `json:"findings,omitempty"`
	Before     *Baseline           `json:"before,omitempty"`
	Backup     *cluster.Backup     `json:"backup,omitempty"`
	Terms      *cluster.Terms      `json:"terms,omitempty"`
	Standing   *Standing           `json:"standing,omitempty"`
	Probe      *cluster.ProbeState `json:"probe,omitempty"`
	// Class comes with Took at the end of a step whose time later estimates may go by.
	Class *cluster.StepClass `json:"class,omitempty"`
	// Written is what a repair is about to write.
	Written *cluster.Written `json:"written,omitempty"`
	// Move is the add-on's upgrade that a step is part of.
	Move  *cluster.AddonMove   `json:"move,omitempty"`
	Chart *cluster.ChartResult `json:"chart,omitempty"`
	// Renewing holds the certificates that a job is about to replace.
	Renewing []cluster.RenewedFile `json:"renewing,omitempty"`
	Todo     []string              `json:"todo,omitempty"`
	// SavedPlan comes with the start of a run that follows one, and Ticket with a resume.
	SavedPlan *cluster.SavedPlan `json:"savedPlan,omitempty"`
	Ticket    string             `json:"ticket,omitempty"`
	StopAfter cluster.StopPoint  `json:"stopAfter,omitzero"`
	Names     []string           `json:"names,omitempty"`
	// Checked says that no check blocked the plan, not even one that a half-done hop goes on past.
	Checked bool `json:"checked,omitempty"`
	// Selected holds the nodes that each label selector of the hooks chose for the plan.
	Selected map[string][]string `json:"selected,omitempty"`
}

// Baseline is a node's pods before its drain. What was broken then is not waited for afterwards.
type Baseline struct {
	Workloads []Evicted `json:"workloads,omitempty"`
	// Unready names the DaemonSets and static pods that were not ready.
	Unready []string `json:"unready,omitempty"`
	// Longhorn is set if the node holds replicas of Longhorn's volumes.
	Longhorn bool `json:"longhorn,omitempty"`
}

// Evicted is a workload that loses a pod to the drain, and how many replicas it lacked before.
type Evicted struct {
	cluster.Workload
	Missing int `json:"missing"`
}
