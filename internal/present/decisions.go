package present

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
)

// NoConsent stands where Consents has nothing to say.
const NoConsent = "None: you have allowed no loss of data, and accepted no blocker."

// Point says in a short sentence what a finding is about: its message if that has at most width bytes, or else its check's title.
func Point(f cluster.Finding, width int) string {
	if len(f.Message) <= width {
		return f.Message
	}
	return cmp.Or(preflight.Title(f.ID), f.Message)
}

// Subject names the first object of a finding, or else its first node, and counts the others.
func Subject(f cluster.Finding) string {
	switch {
	case len(f.Objects) > 0:
		return cluster.ListUpTo(f.Objects, 1)
	case len(f.Nodes) > 3:
		return cluster.ListUpTo(f.Nodes, 1)
	}
	return strings.Join(f.Nodes, ", ")
}

// OpenWarnings gives a line for each kind of warning that is neither accepted nor repaired, and concerns the hop or an earlier one.
func OpenWarnings(findings []cluster.Finding, hop cluster.Version) (lines []string) {
	open := cluster.Filter(findings, func(f cluster.Finding) bool { return f.IsOpen() && f.Severity == cluster.Warning && !hop.Less(f.Hop) })
	for _, alike := range cluster.Grouped(open, func(f cluster.Finding) string { return f.ID }) {
		lines = append(lines, Gist(alike[0]))
	}
	return lines
}

// Gist is a finding in one short sentence, with what it is about.
func Gist(f cluster.Finding) string {
	point := cmp.Or(preflight.Title(f.ID), f.Message)
	if subject := Subject(f); subject != "" {
		return point + ": " + subject + "."
	}
	return point + "."
}

// RepairLosses says what the chosen repairs give up, in a sentence each.
func RepairLosses(findings []cluster.Finding) (sentences []string) {
	for _, f := range findings {
		sentence := f.RepairLoses + " (--fix " + f.ID + ")"
		if f.Repairing && f.RepairLoses != "" && !f.RepairIsLossless() && !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	return sentences
}

// RemedyPart names what a remedy upgrades.
func RemedyPart(remedy cluster.Remedy) string {
	return map[cluster.Remedy]string{
		cluster.RemedyEtcd: "etcd", cluster.RemedyRuntime: "the runtime", cluster.RemedyCgroups: "cgroups", cluster.RemedyAddons: "add-ons",
	}[remedy]
}

// RemedyEffect says what a remedy adds to a run, and what the cluster's users notice of that.
func RemedyEffect(remedy cluster.Remedy) string {
	return map[cluster.Remedy]string{
		cluster.RemedyEtcd:    "etcd is upgraded as the hops need. Its members restart one at a time.",
		cluster.RemedyRuntime: "Each node's container runtime is upgraded as the hops need, while the node is drained.",
		cluster.RemedyCgroups: "Each node that has cgroup v1 reboots once into cgroup v2, while it is drained. A rollback does not switch it back.",
		cluster.RemedyAddons:  "Helm upgrades the known add-ons as the hops need, which replaces their pods. For the others, the run waits for you.",
	}[remedy]
}

// permissions word the findings that are accepted before they occur, or to turn something off. Their titles would mislead.
var permissions = map[string]string{
	cluster.FindingNoBackup:          "If its backup fails, a hop goes on with no way back",
	cluster.FindingNotReady:          "The run does not wait for what fails to become ready",
	cluster.FindingNoDrain:           "A rollback may stop a kubelet without a drain",
	cluster.FindingNotChecked:        "The run goes on without checks that could not run",
	cluster.FindingUnencryptedBackup: "Backups hold the cluster's Secrets unencrypted",
	cluster.FindingAddonMove:         "Add-ons are left at their present version",
}

// acceptedRisks gives a sentence for each finding in entries of --ignore, with the objects to which they are limited.
func acceptedRisks(entries []string) (sentences []string) {
	for id, same := range cluster.Grouped(entries, func(entry string) string { return strings.Split(entry, ":")[0] }) {
		scope := id
		if !slices.Contains(same, id) {
			scope += ": " + cluster.List(cluster.Map(same, func(entry string) string { return strings.TrimPrefix(entry, id+":") }))
		}
		risk := cmp.Or(permissions[id], "Accepted: "+cmp.Or(preflight.Title(id), "a finding"))
		sentences = append(sentences, cluster.Printable(risk+" ("+scope+")."))
	}
	return sentences
}
