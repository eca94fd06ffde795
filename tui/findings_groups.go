package tui

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// task is what a finding asks of the operator. The screen lists its groups in this order.
type task int

const (
	taskRepair task = iota
	taskWiden
	taskDecide
	taskFix
	taskRead
	taskSettled
	taskNone
)

func (t task) heading() string {
	return [...]string{
		taskRepair:  "Let kubehop repair these: nothing is lost",
		taskWiden:   "Let kubehop upgrade more: that resolves these",
		taskDecide:  "Decide: to go on, you must give something up",
		taskFix:     "Fix these yourself, or accept the risk",
		taskRead:    "Read these warnings: they stop nothing",
		taskSettled: "Settled: to be repaired, or accepted",
		taskNone:    "For information",
	}[t]
}

// consentFindings are those for which accepting is the consent to a loss.
var consentFindings = []string{cluster.FindingEmptyDir, cluster.FindingUnmanaged, cluster.FindingReplicas, cluster.FindingUnencryptedBackup}

// agenda is the findings, sorted by what the operator must do about them.
type agenda struct {
	findings []cluster.Finding
	tasks    []task // one for each finding
	// lossless holds the IDs that one key repairs, and remedies the flags that another turns on.
	lossless []string
	remedies []cluster.Remedy
}

// agendaOf leaves the remedies out unless the options can still change.
func agendaOf(findings []cluster.Finding, canWiden bool) agenda {
	a := agenda{findings: slices.Clone(findings), lossless: cluster.LosslessRepairs(findings)}
	taskOf := func(f cluster.Finding) task {
		switch {
		case f.Accepted || f.Repairing:
			return taskSettled
		case f.Severity == cluster.Info:
			return taskNone
		case f.Repair != "" && slices.Contains(a.lossless, f.ID):
			return taskRepair
		case f.Remedy != "" && canWiden:
			return taskWiden
		case f.Severity == cluster.Warning:
			return taskRead
		case f.Repair != "" || slices.Contains(consentFindings, f.ID):
			return taskDecide
		}
		return taskFix
	}
	slices.SortStableFunc(a.findings, func(f, g cluster.Finding) int { return int(taskOf(f) - taskOf(g)) })
	a.tasks = cluster.Map(a.findings, taskOf)
	for _, f := range a.findings {
		if canWiden && f.IsOpen() && f.Remedy != "" && !slices.Contains(a.remedies, f.Remedy) {
			a.remedies = append(a.remedies, f.Remedy)
		}
	}
	return a
}

func (a agenda) count(wanted task) int {
	return len(cluster.Filter(a.tasks, func(t task) bool { return t == wanted }))
}
