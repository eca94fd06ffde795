package cluster

import "time"

// EventType says what happened. The names are stable: `-o json` prints them.
type EventType string

const (
	HostReached EventType = "host-reached" // Node is the inventory's name
	HostFailed  EventType = "host-failed"  // likewise; Message says why
	RunStarted  EventType = "run-started"  // carries Run; also on a resume
	HopPlanned  EventType = "hop-planned"  // carries Plan, before the confirmation
	Found       EventType = "finding"      // a warning or an accepted blocker of the hop about to start
	HopStarted  EventType = "hop-started"
	StepStarted EventType = "step-started" // again after a retry
	StepWaiting EventType = "step-waiting" // Message says for what
	StepOutput  EventType = "output"       // one line of a node's command
	StepDone    EventType = "step-done"
	StepSkipped EventType = "step-skipped" // it was already done
	StepFailed  EventType = "step-failed"
	PodEvicted  EventType = "pod-evicted"
	NodeSkipped EventType = "node-skipped"
	HealthSeen  EventType = "health" // carries Health, whenever it changes
	ProbeSeen   EventType = "probe"  // carries Probe, when it first passes and whenever it begins or ceases to fail
	Noted       EventType = "note"
	Warned      EventType = "warning"
	Paused      EventType = "paused" // nothing runs any more
	Continued   EventType = "continued"
	HopDone     EventType = "hop-done"
	RunDone     EventType = "run-done"
	RunStopped  EventType = "run-stopped"
	RunFailed   EventType = "run-failed"
)

// EndingOf returns the event with which err ends a run.
func EndingOf(err error) Event {
	switch {
	case err == nil:
		return Event{Type: RunDone, Message: "done"}
	case OutcomeOf(err) == Stopped:
		return Event{Type: RunStopped, Message: Printable(err.Error())}
	}
	return Event{Type: RunFailed, Message: Printable(err.Error())}
}

// Event is one thing that happened during a run. Its text is Printable.
type Event struct {
	Time    time.Time   `json:"time"`
	Type    EventType   `json:"type"`
	Hop     string      `json:"hop,omitempty"` // the Kubernetes version that the hop reaches
	Node    string      `json:"node,omitempty"`
	Step    StepKind    `json:"step,omitempty"`
	Message string      `json:"message,omitempty"`
	Probe   *ProbeState `json:"probe,omitempty"`

	Run    *Run     `json:"-"`
	Plan   *HopPlan `json:"-"`
	Health *Health  `json:"-"`
	// Lost comes with an evicted pod that does not come back whole, and says so.
	Lost string `json:"-"`
	// PastBudget marks an evicted pod that was deleted, as its budget did not let it go.
	PastBudget bool `json:"-"`
	// Cause comes with a host that has failed. It is the message without the host's name and the fix.
	Cause string `json:"-"`
	// Log is the file that holds the event, if one does.
	Log string `json:"-"`
	// Later comes with Plan, if anybody can be asked: the estimate of the hops after it.
	Later time.Duration `json:"-"`
	// Learned comes with a step that is done: what its like are now expected to take, or zero if that is not known.
	Learned time.Duration `json:"-"`
}

type Health struct {
	APIServersUp, APIServers int
	EtcdUp, EtcdMembers      int
}
