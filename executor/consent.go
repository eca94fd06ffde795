package executor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// Consent is to one plan: it does not cover a plan that has grown, and it does not last.

// errNeedsConsent marks a refusal that stays one, however far earlier processes had taken the run.
var errNeedsConsent = errors.New("the operator must consent again")

// confirmation is the operator's yes to a hop. The zero value covers nothing.
type confirmation struct {
	hop          cluster.Release
	given        time.Time
	consequences []string
}

// consequences names each step that disturbs the cluster, and each thing that is lost.
func consequences(plan cluster.HopPlan, findings []cluster.Finding) (all []string) {
	for step := range plan.Steps() {
		if step.Kind.Disrupts() {
			all = append(all, describeStep(step))
		}
	}
	for _, finding := range findings {
		if isLoss(finding) {
			all = append(all, namesIn(finding)...)
		}
	}
	return all
}

// isConfirmed reports whether the operator's yes to this hop still holds. If one has been given and does not, it says why.
func (r *upgrade) isConfirmed(plan cluster.HopPlan, findings []cluster.Finding) bool {
	confirmed := r.confirmed
	if confirmed.hop != plan.Hop.Release {
		return false
	}
	current := r.current()
	reason := "the run has waited for a long time"
	if added := cluster.Without(consequences(plan, findings), confirmed.consequences); len(added) > 0 {
		reason = "the plan has grown by " + cluster.List(added)
	} else if !current.ResumedAt.After(confirmed.given) && !r.isLongAgo(current.Updated) {
		return true
	}
	r.events.note("the hop needs to be confirmed again, as " + reason)
	return false
}

func (s *Session) isLongAgo(then time.Time) bool {
	return s.config.Clock.Now().Sub(then) > journal.LongPause
}

// isLoss reports whether a finding is something that the hop or its repair destroys, with the operator's consent.
func isLoss(finding cluster.Finding) bool {
	return finding.Destructive && finding.Accepted && finding.Severity == cluster.Blocker && !finding.Repairing ||
		finding.Repairing && !finding.RepairIsLossless() ||
		finding.ID == cluster.FindingEmptyDir || finding.ID == cluster.FindingUnmanaged
}

// namesIn returns ID:OBJECT for each object of a finding, or for each node if it has no objects.
func namesIn(finding cluster.Finding) []string {
	subjects := finding.Objects
	if len(subjects) == 0 {
		subjects = finding.Nodes
	}
	return cluster.Map(subjects, func(subject string) string { return finding.ID + ":" + subject })
}

// refuseNewLosses keeps the flags that a resumed run inherits from covering a loss that has turned up since. The wizard
// shows such a loss in its confirmation; an unattended run needs the flag on its own command line.
func (r *run) refuseNewLosses(findings []cluster.Finding) error {
	if r.config.Ask != nil || !r.inJournal || r.current().Approval.Binds() { // a saved plan says which losses are approved
		return nil
	}
	var known, added, flags []string
	for _, finding := range r.journal.ConfirmedFindings() {
		if !finding.Blocks() {
			known = append(known, namesIn(finding)...)
		}
	}
	for _, finding := range findings {
		flag, given := consentTo(finding, r.config.Options)
		if !isLoss(finding) || finding.Blocks() || given {
			continue
		}
		names := cluster.Without(cluster.Without(namesIn(finding), known), r.current().Options.Ignore)
		added = append(added, names...)
		if len(names) > 0 && !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	if len(added) == 0 {
		return nil
	}
	return cluster.Refusal("more would be lost than when this run was confirmed: "+cluster.List(added),
		fmt.Sprintf("look at it with `kubehop plan`; to consent to this too, give %s again", strings.Join(flags, " "))).Wrapping(errNeedsConsent)
}

// consentTo returns the flag that consents to a loss, and whether the options hold it.
func consentTo(finding cluster.Finding, options cluster.Options) (flag string, given bool) {
	if finding.Repairing {
		return "--fix " + finding.ID, slices.Contains(options.Fix, finding.ID)
	}
	given = slices.Contains(options.Ignore, finding.ID) ||
		slices.ContainsFunc(finding.Nodes, func(node string) bool { return options.SinglesOut(finding.ID, node) })
	switch finding.ID {
	case cluster.FindingEmptyDir:
		return "--delete-emptydir-data", given || options.DeleteEmptyDirData
	case cluster.FindingUnmanaged:
		return "--delete-unmanaged-pods", given || options.DeleteUnmanagedPods
	}
	return "--ignore " + finding.ID, given
}
