package present

import (
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The words for a renewal that is about to run, is running, or has ended.

// RenewedRow is a file that some hosts get anew.
type RenewedRow struct{ Path, Until, Hosts string }

// RenewedRows has one row for the hosts on which the same file is renewed until the same day.
func RenewedRows(plan cluster.HopPlan) (rows []RenewedRow) {
	var all []RenewedRow
	for step := range plan.Steps() {
		if step.Kind == cluster.StepRenew {
			for _, file := range step.Renewing.Files {
				all = append(all, RenewedRow{cluster.Printable(file.Path), file.NotAfter.UTC().Format(time.DateOnly), step.Node})
			}
		}
	}
	for row, alike := range cluster.Grouped(all, func(row RenewedRow) RenewedRow { return RenewedRow{Path: row.Path, Until: row.Until} }) {
		if row.Hosts = cluster.Count(len(alike), "host"); len(alike) <= 3 {
			row.Hosts = cluster.List(cluster.Map(alike, func(one RenewedRow) string { return one.Hosts }))
		}
		rows = append(rows, row)
	}
	return rows
}

// RenewedCount says how much a plan renews. A resumed one may have only restarts left.
func RenewedCount(plan cluster.HopPlan) string {
	files := plan.RenewedFiles()
	if len(files) == 0 {
		return "No more files: all have been replaced, and only the restarts are left."
	}
	hosts := nodesWith(plan, cluster.StepRenew)
	return cluster.Count(len(files), "certificate") + " on " + cluster.Count(len(hosts), "host") + ". Each keeps its key."
}

// StoppedBy names what cannot work with these certificates of one host.
func StoppedBy(expired []cluster.HostCertificate) string {
	var stopped []string
	add := func(name string, programs ...cluster.Component) {
		if slices.ContainsFunc(expired, func(c cluster.HostCertificate) bool { return c.UsedByAny(programs...) }) {
			stopped = append(stopped, name)
		}
	}
	add("etcd", cluster.EtcdPod)
	add("control plane", cluster.VersionedComponents()...)
	add("kubelet", cluster.UserKubelet)
	return strings.Join(stopped, ", ")
}

func renewalResults(summary *cluster.Summary) Entries {
	result := "not finished"
	if len(summary.Done) > 0 {
		result = "done, in " + Elapsed(summary.Done[0])
	}
	return Entries{{"Renewal", result}, {"Skipped", strings.Join(summary.Skipped, ", ")}, {"To do", strings.Join(summary.Todo, "\n")}}
}

// UnfinishedRenewal says that a renewal is unfinished, and how to go on.
const UnfinishedRenewal = "A renewal of the certificates is unfinished. `kubehop resume` continues it, and `kubehop certs renew --abandon` ends it."
