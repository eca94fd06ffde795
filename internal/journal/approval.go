package journal

import "slices"

// The records of saved plans and of sittings.
const (
	// Arisen holds in Names the warnings that the plan lacks, and that the run has gone on with.
	Arisen   Type = "arisen"
	LeftPlan Type = "left-plan" // Operator
	// SittingBegun holds in StopAfter where the run is to stop, also after a resume.
	SittingBegun Type = "sitting-begun"
	SittingEnded Type = "sitting-ended"
)

// followApproval applies what a record says of the run's ticket, its saved plan and its sitting.
func (s *state) followApproval(record Record) {
	run := s.run
	if run.Ticket == "" {
		run.Ticket = record.Ticket
	}
	switch record.Type {
	case SittingBegun:
		run.StopAfter = record.StopAfter
	case SittingEnded:
		run.StopAfter, run.BetweenSittings = record.StopAfter, true
	case Confirmed:
		run.BetweenSittings = false
	}
	if run.Approval == nil || record.SavedPlan == nil && record.Type != Arisen && record.Type != LeftPlan {
		return
	}
	approval := *run.Approval // copies of the run share the old one
	if record.SavedPlan != nil {
		approval.Plan = record.SavedPlan
	}
	approval.Arisen, approval.Left = slices.Concat(approval.Arisen, record.Names), approval.Left || record.Type == LeftPlan
	run.Approval = &approval
}
