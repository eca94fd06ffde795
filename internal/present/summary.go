package present

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// NothingChanged is the summary of a run that had nothing to do, or was declined.
const NothingChanged = "Nothing was changed."

// Results says what became of each hop of a run, and what is left to the operator.
func Results(summary *cluster.Summary) (all Entries) {
	if summary.IsRenewal() {
		return renewalResults(summary)
	}
	if summary.IsPass() {
		return passResults(summary)
	}
	for i, hop := range summary.Route {
		result := Entry{fmt.Sprintf("Hop %d", i+1), hop.String() + ", not finished"}
		if i < len(summary.Done) {
			result.Text = hop.String() + ", in " + Elapsed(summary.Done[i])
		}
		if last := len(summary.Route) - 1; i > len(summary.Done) && i < last {
			all = append(all, Entry{fmt.Sprintf("Hops %d-%d", i+1, last+1), fmt.Sprintf("%s to %s, not begun", hop, summary.Route[last])})
			break
		}
		if summary.Rollback != nil {
			result.Label = "Back to"
		}
		all = append(all, result)
	}
	if summary.Rollback != nil {
		all = append(all, Entry{"Source", summary.Rollback.Dir})
	}
	return append(all, Entries{
		{"Kubelets", strings.Join(cluster.Map(summary.OldKubelets, stillAt), "\n")},
		{"Add-ons", strings.Join(movedAddons(summary.Moved), "\n")},
		{"Chosen", ChosenNodes(summary.Options)},
		{"Skipped", strings.Join(summary.Skipped, ", ")},
		{"Plan", SavedPlan(summary.Approval)},
		{"To do", strings.Join(summary.Todo, "\n")},
		{"Next", strings.Join(route.Condense(summary.Next), ", ")},
	}...)
}

func stillAt(old cluster.KubeletCount) string {
	return "still " + old.Version.String() + " on " + cluster.Count(old.Nodes, "node")
}

// WriteSummary writes how a run ended. Each label begins its line, and each backup's path is whole, so that it can be copied.
func WriteSummary(w io.Writer, summary *cluster.Summary) {
	after := summary.After
	now := after.String()
	if summary.Confirmed && !summary.Closed {
		now = fmt.Sprintf("on the way from %s to %s", after.Kubernetes, summary.Left()[0].Kubernetes)
	} else if after.Distribution != summary.Before.Distribution {
		now = fmt.Sprintf("%s, and %s once you have applied it", after.Kubernetes, after.Distribution)
	}
	if len(summary.OldKubelets) > 0 {
		now += ", on the control plane"
	}
	head := Entries{Cluster(summary.ClusterName, summary.Endpoint), {"Before", summary.Before.String()}, {"Now", now}}
	if summary.IsPass() || summary.IsRenewal() {
		head = Entries{head[0], {"Kubernetes", "stays " + after.String()}}
	}
	if summary.Simulated {
		head[0].Text += ", simulated"
	}
	backups := Backups(summary.Backups, func(dir string) string { return dir })
	var rows [][]string
	for _, entry := range slices.Concat(head, Results(summary), Entries{backups}) {
		for line := range strings.Lines(entry.Text) {
			rows = append(rows, []string{entry.Label, strings.TrimSuffix(line, "\n")})
			entry.Label = ""
		}
	}
	fmt.Fprintln(w)
	WriteTable(w, "", nil, rows)
}

// WriteAbandoned is the summary of `--abandon`.
func WriteAbandoned(w io.Writer, summary *cluster.Summary) {
	verdict := "The rollback is abandoned. etcd's data is untouched, and nothing is lost."
	if summary.IsPass() {
		verdict = PassAbandoned
	} else if summary.IsRenewal() {
		verdict = "The renewal is abandoned. The certificates that it had replaced stay new."
	}
	WriteLines(w, "", "\n"+verdict)
	WriteLines(w, "  ", strings.Join(summary.Todo, "\n"))
}

// RunKind says what a run is: an upgrade, a partial upgrade, a rollback, a maintenance or a renewal.
func RunKind(run *cluster.Run) string {
	switch {
	case run.Rollback != nil:
		return "rollback"
	case run.IsPass():
		return "maintenance"
	case run.IsRenewal():
		return "renewal"
	case run.Options.Partial():
		return "partial upgrade"
	}
	return "upgrade"
}
