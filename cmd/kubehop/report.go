package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/report"
)

func newReportCommand() *cobra.Command {
	var flags clusterFlags
	var output format
	var list bool
	command := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Write the audit report of a run",
		Long: `Write the audit report of a run, the latest by default: who ran it, what they accepted, and what was done.

RUN is a run's ID or its beginning, with a cluster's ID or name and a slash before it where that is needed.
It reads only the state directory, and works on a run that is unfinished or in progress.`,
		Example: `  kubehop report
  kubehop report --list
  kubehop report 20260314-220512 -o html > upgrade.html`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if list && (len(args) > 0 || output == markdownFormat || output == htmlFormat) {
				return badUsage("--list takes no RUN, and writes only text or json", "run `kubehop report --list`")
			}
			store, err := flags.store()
			if err != nil {
				return err
			}
			runs, err := allRuns(store, command.ErrOrStderr())
			if err != nil {
				return err
			}
			if list {
				return listRuns(command.OutOrStdout(), output, runs)
			}
			if len(runs) == 0 {
				return badUsage(store.Dir+" holds no run", "if it was made with --state-dir, or as another user, add --state-dir DIR")
			}
			chosen, err := chooseRun(runs, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return writeReport(command.OutOrStdout(), output, report.New(chosen))
		},
	}
	command.Flags().StringVar(&flags.stateDir, "state-dir", "", "the `directory` that holds the journals (default $XDG_STATE_HOME/kubehop)")
	command.Flags().BoolVar(&list, "list", false, "list the runs")
	output.register(command, markdownFormat, htmlFormat)
	return command
}

func writeReport(w io.Writer, output format, told *report.Report) error {
	switch output {
	case jsonFormat:
		return writeJSON(w, told)
	case markdownFormat:
		return told.Document().WriteMarkdown(w)
	case htmlFormat:
		return told.Document().WriteHTML(w)
	}
	return told.Document().WriteText(w)
}

// allRuns returns every cluster's runs, the latest last. One cluster's damaged journal does not hide the others.
func allRuns(store journal.Store, warnings io.Writer) (runs []journal.History, err error) {
	for _, id := range store.Clusters() {
		more, unreadable := store.Histories(id)
		runs, err = append(runs, more...), errors.Join(err, unreadable)
	}
	if len(runs) == 0 {
		return nil, err
	} else if err != nil {
		fmt.Fprintln(warnings, "warning: some runs are left out:", cluster.Printable(err.Error()))
	}
	slices.SortStableFunc(runs, func(a, b journal.History) int { return a.Updated.Compare(b.Updated) })
	return runs, nil
}

func chooseRun(runs []journal.History, typed string) (journal.History, error) {
	if typed == "" {
		return runs[len(runs)-1], nil
	}
	cut := strings.LastIndexByte(typed, '/')
	where, id := typed[:max(0, cut)], typed[cut+1:]
	matching := slices.DeleteFunc(slices.Clone(runs), func(run journal.History) bool {
		return !strings.HasPrefix(run.ID, id) || !strings.HasPrefix(run.Cluster, where) && run.ClusterName != where
	})
	if len(matching) == 1 {
		return matching[0], nil
	}
	problem := &cluster.Problem{Outcome: cluster.BadInput, What: fmt.Sprintf("several runs match %q", typed), Fix: "name one of these, as RUN or CLUSTER-ID/RUN"}
	if len(matching) == 0 {
		problem.What, matching = fmt.Sprintf("there is no run %q", typed), runs
	}
	var table strings.Builder
	writeRuns(&table, matching)
	problem.Log = strings.Split(strings.TrimRight(table.String(), "\n"), "\n")
	return journal.History{}, problem
}

type runList struct {
	Runs []report.Summary `json:"runs"`
}

func listRuns(w io.Writer, output format, runs []journal.History) error {
	if output != jsonFormat {
		writeRuns(w, runs)
		return nil
	}
	var list runList
	for _, run := range runs {
		list.Runs = append(list.Runs, report.Summarize(run))
	}
	list.Runs = orEmpty(list.Runs)
	return writeJSON(w, list)
}

func writeRuns(w io.Writer, runs []journal.History) {
	var rows [][]string
	for _, run := range runs {
		s := report.Summarize(run)
		rows = append(rows, []string{
			s.Run, s.Cluster.Name, s.Cluster.ID, fmt.Sprintf("%s %s -> %s", s.Kind, s.Before, s.Target), string(s.Status), s.Updated.Format(time.DateTime), s.Operator,
		})
	}
	writeTable(w, "", []string{"RUN", "CLUSTER", "CLUSTER-ID", "WHAT", "STATUS", "LAST RECORD (UTC)", "BY"}, rows)
}
