package present

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/kubehop/kubehop/internal/cluster"
)

// RollbackAdvice comes before anything else that is said of a rollback.
const RollbackAdvice = "After a failure, try `kubehop resume` first. A rollback is the last resort."

// Rollback says what a rollback would do and lose.
func Rollback(r *cluster.Rollback, now time.Time) *Document {
	if len(r.Plan.Phases) == 0 {
		return NewDocument(NothingToUndo(r))
	}
	d := NewDocument(RollbackTitle(r))
	d.Text(RollbackAdvice)
	d.Entries(Entries{{"Backup", r.Backup.Dir}, {"Estimate", "about " + Roughly(r.Plan.Estimate())}})
	if cautions := RollbackCautions(r, now); len(cautions) > 0 {
		d.Text("! " + strings.Join(cautions, "\n! "))
	}
	intro, listed, others := Losses(r)
	d.Text(intro)
	d.Entries(listed)
	d.Text(others)
	d.steps(r.Plan)
	return d
}

// RollbackTitle names the cluster, the release that it gives up and the one that it returns to.
func RollbackTitle(r *cluster.Rollback) string {
	return fmt.Sprintf("Rollback of %s: %s → %s", r.ClusterName, r.Plan.Hop.From, r.Plan.Hop.Release)
}

// NothingToUndo is all that is said of a rollback with no steps.
func NothingToUndo(r *cluster.Rollback) string {
	return "There is nothing to undo in " + r.ClusterName + "."
}

// RollbackCautions are what the operator must know before a rollback, in a sentence or two each.
func RollbackCautions(r *cluster.Rollback, now time.Time) (cautions []string) {
	if r.Restores {
		taken := r.Backup.Taken
		saved := "The present state is backed up first."
		if r.LossesFault != "" {
			saved = "The present state is backed up only if etcd answers; otherwise its data stays on the hosts."
		}
		cautions = []string{
			fmt.Sprintf("etcd returns to the snapshot of %s (%s).", taken.Local().Format(time.DateTime), humanize.RelTime(taken, now, "ago", "from now")),
			"Every change to cluster objects since then is lost. " + saved,
			"Expect an outage of all workloads: " +
				"every pod created since then, also by a drain, is replaced at once. Disruption budgets do not apply.",
			"Volumes are not rolled back: their data stays as it is now, but the records of their attachments and replicas go back.",
			"The API will be away while etcd is restored.",
		}
	}
	cautions = append(cautions, r.Notes...)
	if drains := r.Plan.Drains(); drains > 0 {
		cautions = append(cautions, "Pods are evicted from "+cluster.Count(drains, "node")+", one at a time, to put the old kubelet back.")
		cautions = append(cautions, Consents(r.Options)...)
	}
	return cautions
}

// Losses says what a rollback loses: a sentence that introduces the listed objects or says why there are none, those
// objects, and a sentence that counts the others by kind, if there are any.
func Losses(r *cluster.Rollback) (intro string, listed Entries, others string) {
	switch {
	case !r.Restores:
		intro = "The hop has changed nothing that needs etcd restored. Only what it did is undone, and nothing is lost."
	case r.LossesFault != "":
		intro = "The objects that have changed cannot be listed: " + r.LossesFault
	case len(r.Losses) == 0:
		intro = "No volume, storage object, Secret or namespace has changed since the snapshot."
	default:
		intro = fmt.Sprintf("These changes to storage, Secrets and namespaces are lost (%d):", len(r.Losses))
	}
	listed = cluster.Map(r.Losses, func(loss cluster.Loss) Entry { return Entry{loss.Change, loss.Kind + " " + loss.Name} })
	counts := map[string]int{}
	for _, loss := range r.OtherLosses {
		counts[loss.Kind]++
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, counts[kind]))
	}
	if len(kinds) > 0 {
		others = "Changes to other objects that are lost: " + strings.Join(kinds, ", ") + "."
	}
	return intro, listed, others
}
