package report

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/present"
)

func Summarize(history journal.History) Summary {
	summary := Summary{
		Run: history.ID, Kind: string(history.Kind()), Status: statusOf(history), Operator: history.Operator, Simulated: history.Simulated,
		Cluster: Cluster{history.Cluster, history.ClusterName, history.Endpoint},
		Started: history.Started.UTC(), Updated: history.Updated.UTC(),
		Before: history.Route[0].From, After: history.Route[0].From, Target: history.Route[len(history.Route)-1].Release,
	}
	if done := len(history.Done); done > 0 {
		summary.After = history.Route[done-1].Release
	}
	return summary
}

func statusOf(history journal.History) Status {
	switch last := history.Records[len(history.Records)-1]; {
	case len(history.Left()) == 0:
		return Done
	case last.Type == journal.RunEnded && last.Exit != nil:
		return statusOfExit(*last.Exit, false)
	case history.Live:
		return Running
	}
	return Killed
}

func statusOfExit(exit int, arrived bool) Status {
	switch outcome := cluster.Outcome(exit); {
	case exit == 0 && arrived:
		return Done
	case exit == 0, outcome == cluster.Stopped: // 0 before the last hop is a hop that was declined
		return Stopped
	case outcome == cluster.Refused:
		return Refused
	}
	return Failed
}

// New makes the report of a run. Beyond the journal it reads only the manifests of the run's backups.
func New(history journal.History) *Report {
	report := &Report{
		Format: formatName, Version: formatVersion, Summary: Summarize(history),
		Resumable: !history.Closed && history.Next == "" && statusOf(history) != Running, FollowedBy: history.Next,
		Inventory: history.Inventory, Log: history.Log, Options: present.Flags(history.Options),
		Gates: []Gate{}, Probes: []Probe{},
		Nodes: []Node{}, Addons: []Addon{}, Releases: []Release{}, Confirmations: []Confirmation{}, Steps: []Step{}, Commands: []Command{},
		Evictions: []Eviction{}, Failures: []Failure{}, Skipped: []Skip{}, Backups: append([]Backup{}, cluster.Map(history.Backups, withFiles)...),
	}
	for i, hop := range history.Route {
		entry := Hop{From: hop.From, To: hop.Release, Status: NotStarted, Moves: append([]cluster.Move{}, hop.Moves...), Notes: []string{}}
		switch {
		case i < len(history.Done):
			entry.Status, entry.Seconds = Done, seconds(history.Done[i])
		case i == len(history.Done) && history.Confirmed && report.Status == Running:
			entry.Status = Running
		case i == len(history.Done) && history.Confirmed:
			entry.Status = Unfinished
		}
		report.Hops = append(report.Hops, entry)
	}
	report.Rehearsal = history.Rehearsal
	report.Ticket, report.Plan = history.Ticket, savedPlanOf(history)
	if history.Rollback != nil {
		report.Rollback = &Rollback{RestoresEtcd: history.Restores}
		if history.Rollback.Dir != "" {
			report.Rollback.Backup = new(withFiles(*history.Rollback))
		}
	}
	replay(report, history)
	return report
}

func withFiles(taken cluster.Backup) Backup {
	taken.Taken = taken.Taken.UTC()
	entry := Backup{Backup: taken, Files: []cluster.SavedFile{}}
	_, absent := os.Lstat(taken.Dir)
	saved, err := backup.Open(taken.Dir)
	switch problem, explained := errors.AsType[*cluster.Problem](err); {
	case errors.Is(absent, fs.ErrNotExist):
		entry.Fault = "it is no longer there"
	case explained:
		entry.Fault = "its manifest cannot be read: " + problem.What
	case err != nil:
		entry.Fault = "its manifest cannot be read: " + err.Error()
	case saved.Snapshot.SHA256 != taken.SHA256:
		entry.Fault = "its manifest names another snapshot than the journal does"
	default:
		entry.Files = slices.SortedFunc(slices.Values(saved.Files()), func(a, b cluster.SavedFile) int { return cmp.Compare(a.Name, b.Name) })
	}
	return entry
}

func withoutOutput(message string) string {
	return cluster.MaskLogins(strings.ReplaceAll(cluster.WithoutLog(message), "\n  ", "\n"))
}

func masked(f cluster.Finding) cluster.Finding {
	f.Message, f.Detail = cluster.MaskLogins(f.Message), cluster.MaskLogins(f.Detail)
	f.Fix, f.Repair = cluster.MaskLogins(f.Fix), cluster.MaskLogins(f.Repair)
	f.Nodes, f.Objects = append([]string{}, f.Nodes...), cluster.Map(f.Objects, cluster.MaskLogins)
	return f
}
