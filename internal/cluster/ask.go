package cluster

import "context"

// Asker puts questions to the operator. Callers ask one at a time.
type Asker interface {
	Ask(ctx context.Context, question Question) (Answer, error)
}

// Question is one of the types in this file.
type Question interface{ question() }

type Choice string

// The choices. Each question says which it takes.
const (
	Yes   Choice = "yes"
	No    Choice = "no"
	Retry Choice = "retry"
	Skip  Choice = "skip"
	// Delete is a Retry that deletes the pods which a disruption budget would not let go.
	Delete Choice = "delete"
)

type Answer struct {
	Choice Choice
	Text   string   // for a TextQuestion
	Ignore []string // for a Retry: findings to accept, as ID or ID:OBJECT
	Fix    []string // for a FindingsQuestion: findings to repair, by ID
	// Recipients are, for a FindingsQuestion, public keys to encrypt the backups to.
	Recipients []string
}

// TextQuestion asks for a password, a passphrase or a one-time code: Yes with Text, or No.
type TextQuestion struct {
	Prompt string
	Echo   bool
}

// HostKeyQuestion shows every unknown host key for one decision: Yes or No.
type HostKeyQuestion struct{ Keys []HostKey }

// HostKey is a key that known_hosts does not have.
type HostKey struct{ Host, Address, Type, Fingerprint string }

// FindingsQuestion is asked when the checks just before a hop find a blocker.
// Retry checks again, with the Answer's Ignore and Fix added to the options. No ends the run.
type FindingsQuestion struct {
	Hop      Hop
	Findings []Finding
}

// HopQuestion asks before each hop: Yes, or No to end the run at the previous one.
type HopQuestion struct {
	Facts     *Facts
	Plan      HopPlan
	Findings  []Finding
	BackupDir string
	Options   Options // in force, for the consents that they give
	// Skipped names the workers that are left out, and Unapplied a distribution version that is still the operator's to apply.
	Skipped   []string
	Unapplied string
	// Sitting says where this sitting ends, if it has an end.
	Sitting string
	// First marks the first confirmation that this process asks for.
	First bool
}

// StepsQuestion asks before a node's steps or a single step, under --confirm node and step: Yes, or No to stop.
type StepsQuestion struct {
	Hop     Hop
	Node    string // empty for a step of the whole cluster
	Steps   []Step
	Options Options // in force, for the consents that they give
}

// FailureQuestion is asked when a step has failed and nothing runs any more: Retry, No to quit, or Skip if it is offered.
type FailureQuestion struct {
	Step    Step
	Problem *Problem
	CanSkip bool
	// Blocked names the workloads, as NAMESPACE/NAME, whose budgets held a drain up. With any, Delete is offered too.
	Blocked []string
	// Replicated names the workloads, as NAMESPACE/NAME, whose replicas a drain could not evict one at a time.
	Replicated []string
	// Waiver is set for a gate. It is the entry of Answer.Ignore with which a Retry goes on without what that waits for.
	Waiver string
}

// RollbackQuestion is asked when a rollback is no longer the one that was confirmed: Yes, or No to stop.
type RollbackQuestion struct {
	Rollback *Rollback
	// Reason says what has changed.
	Reason string
}

func (RollbackQuestion) question() {}
func (TextQuestion) question()     {}
func (HostKeyQuestion) question()  {}
func (FindingsQuestion) question() {}
func (HopQuestion) question()      {}
func (StepsQuestion) question()    {}
func (FailureQuestion) question()  {}
