package present

import (
	"fmt"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// SavedPlan says which plan a run follows. It is empty for a run that has none.
func SavedPlan(bound *cluster.Approval) string {
	switch {
	case bound == nil:
		return ""
	case bound.Left:
		return bound.ShortDigest() + ", which the run has left"
	}
	return bound.ShortDigest() + ", in " + bound.File
}

// PlanOrigin says who made a plan, when, and with what.
func PlanOrigin(plan *cluster.SavedPlan) string {
	return fmt.Sprintf("%s UTC by %s, with kubehop %s", plan.Made.UTC().Format(time.DateTime), plan.MadeBy, plan.Kubehop)
}

// Sittings gives each sitting in a line.
func Sittings(sittings []cluster.Sitting) (all Entries) {
	for i, sitting := range sittings {
		all = append(all, Entry{fmt.Sprintf("Sitting %d", i+1), strings.Join(sitting.Work, "; ") + ", in about " + sittingTime(sitting)})
	}
	return all
}

func sittingTime(sitting cluster.Sitting) string {
	return Roughly(time.Duration(sitting.EstimateSeconds) * time.Second)
}

// Window writes a window's length as people type it.
func Window(length time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(length.String())
}

// booking adds the sittings, and the saved plan with the commands that carry it out.
func (d *Document) booking(preview *cluster.Preview) {
	if saved := preview.Approval; saved != nil {
		d.Heading(2, "The saved plan")
		d.Entries(Entries{{"File", saved.File}, {"Digest", saved.Digest}, {"Made", PlanOrigin(saved.Plan)}})
		d.Text("A run of it is refused if the cluster, the path or the configuration is another,\n" +
			"or if a blocker or warning has appeared that is not listed here.")
		d.Code(preview.Command)
	}
	if len(preview.Sittings) == 0 {
		return
	}
	d.Heading(2, "Sittings")
	d.Text(fmt.Sprintf("With a window of %s, the path takes %s. Each ends in a state that Kubernetes supports.",
		Window(preview.Window), cluster.Count(len(preview.Sittings), "sitting")))
	for i, sitting := range preview.Sittings {
		d.Heading(3, fmt.Sprintf("Sitting %d of %d", i+1, len(preview.Sittings)))
		d.Entries(Entries{
			{"Does", strings.Join(sitting.Work, "\n")},
			{"Estimate", "about " + sittingTime(sitting) + ", with " + cluster.Count(sitting.Drains, "drain")},
			{"Leaves", sitting.State},
		})
		d.Code(sitting.Command)
	}
}
