package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// What the wizard and the plain text both say.

// FewestDrainsNote goes wherever the drains that fewest-drains saves are counted.
const FewestDrainsNote = "Upstream's skew policy permits this; its upgrade guide does not describe it."

// Drains counts the drains on the whole route, and those that fewest-drains saves.
func (p *Preview) Drains() (made, saved int) {
	for _, plan := range p.Plans {
		made, saved = made+plan.Drains(), saved+plan.Deferred
	}
	return made, saved
}

// Choice names the nodes that a partial run upgrades. It is empty for a run that takes them all.
func (o Options) Choice() string {
	switch {
	case o.ControlPlaneOnly:
		return "the control plane only"
	case o.Partial():
		return "the control plane and " + List(o.Nodes)
	}
	return ""
}

func (p PartialRun) String() string {
	left := Count(p.Left, "node")
	target := cmp.Or(strings.TrimSpace(p.Target.Kubernetes+" "+p.Target.Distribution), p.Version.String())
	return fmt.Sprintf("A run to %s left %s behind %s on purpose (%s, %s).", target, left, p.Version, p.Operator, p.Time.Local().Format("2006-01-02 15:04"))
}

// RollbackAdvice comes before anything else that is said of a rollback.
const RollbackAdvice = "After a failure, try `kubehop resume` first. A rollback is the last resort."

// Cautions are what the operator must know before a rollback. One that does not restore etcd has none.
func (r *Rollback) Cautions(now time.Time) []string {
	if !r.Restores {
		return nil
	}
	taken := r.Backup.Taken
	saved := "The present state is backed up first."
	if r.LossesFault != "" {
		saved = "The present state is backed up only if etcd answers; otherwise its data stays on the hosts."
	}
	return []string{
		fmt.Sprintf("etcd returns to the snapshot of %s (%s).", taken.Local().Format(time.DateTime), humanize.RelTime(taken, now, "ago", "from now")),
		"Every change to cluster objects since then is lost. " + saved,
		"Expect an outage of all workloads: every pod made since then, as by a drain, is replaced at once, whatever the budgets say.",
		"Volumes are not rolled back: their data stays as it is now, but the records of their attachments and replicas go back.",
		"The API will be away while etcd is restored.",
	}
}

// Verdict introduces the list of losses, or says why there is none.
func (r *Rollback) Verdict() string {
	switch {
	case !r.Restores:
		return "The hop has changed nothing that needs etcd restored. Only what it did is undone, and nothing is lost."
	case r.LossesFault != "":
		return "The objects that have changed cannot be listed: " + r.LossesFault
	case len(r.Losses) == 0:
		return "No volume, storage object, Secret or namespace has changed since the snapshot."
	}
	return fmt.Sprintf("Among the changes that are lost, those to storage, Secrets and namespaces (%d):", len(r.Losses))
}

// OtherVerdict counts the other losses by kind. It is empty if there are none.
func (r *Rollback) OtherVerdict() string {
	counts := map[string]int{}
	for _, loss := range r.OtherLosses {
		counts[loss.Kind]++
	}
	if len(counts) == 0 {
		return ""
	}
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		kinds = append(kinds, fmt.Sprintf("%s (%d)", kind, counts[kind]))
	}
	return "Changes to other objects that are lost: " + strings.Join(kinds, ", ") + "."
}

// Roughly writes an estimate.
func Roughly(d time.Duration) string {
	minutes := max(1, int(d.Round(time.Minute).Minutes()))
	if minutes < 60 {
		return fmt.Sprintf("%d min", minutes)
	}
	return fmt.Sprintf("%d h %02d min", minutes/60, minutes%60)
}

// Consents says what the options let a rollback's drains do.
func (r *Rollback) Consents() []string {
	if r.Plan.Drains() == 0 {
		return nil
	}
	return r.Options.Consents()
}
