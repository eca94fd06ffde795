package report

import (
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/approval"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/present"
)

// SavedPlan is the plan that a run was to follow, and how the run went beyond it.
type SavedPlan struct {
	File    string    `json:"file"`
	Digest  string    `json:"digest"`
	Made    time.Time `json:"made"`
	MadeBy  string    `json:"madeBy"`
	Kubehop string    `json:"kubehop"`
	// Added are the flags that the plan does not have, and Arisen the warnings, as ID or ID:SUBJECT.
	Added  []string `json:"added"`
	Arisen []string `json:"arisen"`
	// Left is set if the run went on without the plan.
	Left *LeftPlan `json:"left,omitempty"`
}

type LeftPlan struct {
	Time     time.Time `json:"time"`
	Operator string    `json:"operator"`
}

func savedPlanOf(history journal.History) *SavedPlan {
	bound := history.Approval
	if bound == nil || bound.Plan == nil {
		return nil
	}
	saved := &SavedPlan{
		File: bound.File, Digest: bound.Digest, Made: bound.Plan.Made.UTC(), MadeBy: bound.Plan.MadeBy, Kubehop: bound.Plan.Kubehop,
		Added: approval.Departures(bound.Plan, history.Options), Arisen: append([]string{}, bound.Arisen...),
	}
	if i := slices.IndexFunc(history.Records, func(record journal.Record) bool { return record.Type == journal.LeftPlan }); i >= 0 {
		saved.Left = &LeftPlan{history.Records[i].Time.UTC(), history.Records[i].Operator}
	}
	return saved
}

// approval adds the tickets and the saved plan to the overview.
func (r *Report) approval(facts *present.Table) {
	var tickets []string
	for _, attempt := range r.Attempts {
		if attempt.Ticket != "" && !slices.Contains(tickets, attempt.Ticket) {
			tickets = append(tickets, attempt.Ticket)
		}
	}
	facts.Add("Ticket", strings.Join(tickets, "\n"))
	saved := r.Plan
	if saved == nil {
		return
	}
	facts.Add("Saved plan", saved.File+"\nmade "+stamp(saved.Made)+" by "+saved.MadeBy+", with kubehop "+saved.Kubehop)
	facts.Add("Its digest", saved.Digest)
	facts.Mark(true, "Added to it", strings.Join(saved.Added, " "))
	facts.Add("Found since", cluster.ListUpTo(saved.Arisen, 20))
	if saved.Left != nil {
		facts.Mark(true, "Left the plan", stamp(saved.Left.Time)+", by "+saved.Left.Operator)
	}
}

func (a Attempt) who() string {
	if a.Ticket != "" {
		return "by " + a.Operator + ", under the ticket " + a.Ticket
	}
	return "by " + a.Operator
}
