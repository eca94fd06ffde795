package cluster

import "context"

// Asker puts questions to the operator. Callers ask one at a time.
type Asker interface {
	Ask(ctx context.Context, question Question) (Answer, error)
}

// Question is one of the types in this file.
type Question interface{ question() }

// Choice is what the operator decided.
type Choice string

// The choices. Each question says which it takes.
const (
	Yes   Choice = "yes"
	No    Choice = "no"
	Retry Choice = "retry"
	Skip  Choice = "skip"
)

// Answer is the reply to a Question.
type Answer struct {
	Choice Choice
	Text   string   // for a TextQuestion
	Ignore []string // for a FindingsQuestion: findings to accept, as ID or ID:OBJECT
	Fix    []string // for a FindingsQuestion: findings to repair, by ID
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

func (TextQuestion) question()    {}
func (HostKeyQuestion) question() {}
