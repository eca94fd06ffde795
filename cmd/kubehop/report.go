package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/report"
)

func newReportCommand() *cobra.Command {
	var flags clusterFlags
	var list bool
	command := &cobra.Command{
		Use:   "report [RUN]",
		Short: "Write the audit report of a run",
		Long: `Write the audit report of a run, the latest by default: who ran it, what they accepted, and what was done.

RUN is a run's ID, or the start of one. If several clusters have such a run, write CLUSTER/RUN, with the cluster's name or ID.
It reads only the state directory, and works on a run that is unfinished or in progress.`,
		Example: `  kubehop report
  kubehop report --list
  kubehop report 20260314-220512 -o html > upgrade.html`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if list && (len(args) > 0 || flags.output == markdownFormat || flags.output == htmlFormat) {
				return cluster.InputError("--list takes no RUN, and writes only text or json", "run `kubehop report --list`")
			}
			store, err := flags.store()
			if err != nil {
				return err
			}
			runs, unreadable := allRuns(store)
			if list {
				return listRuns(command, flags.output, runs, unreadable)
			}
			// The latest run, or the one that is asked for, may be among those that cannot be read.
			chosen, err := chooseRun(runs, strings.Join(args, ""))
			switch {
			case len(unreadable) > 0 && (err != nil || len(args) == 0):
				return errors.Join(unreadable...)
			case len(runs) == 0:
				return cluster.InputError(store.Dir+" holds no run", "if it was made with --state-dir, or as another user, add --state-dir DIR")
			case err != nil:
				return err
			}
			audit := report.New(chosen)
			return write(command.OutOrStdout(), flags.output, audit, audit.Document())
		},
	}
	command.Flags().StringVar(&flags.stateDir, "state-dir", "", "the `directory` that holds the journals (default $XDG_STATE_HOME/kubehop)")
	command.Flags().BoolVar(&list, "list", false, "list the runs")
	flags.output.register(command, markdownFormat, htmlFormat)
	return command
}

// allRuns returns every cluster's runs, the latest last. One cluster's damaged journal does not hide the others.
func allRuns(store journal.Store) (runs []journal.History, unreadable []error) {
	ids, err := store.ClusterIDs()
	if err != nil {
		return nil, []error{err}
	}
	for _, id := range ids {
		more, err := store.Histories(id)
		runs = append(runs, more...)
		if err != nil {
			unreadable = append(unreadable, err)
		}
	}
	slices.SortStableFunc(runs, func(a, b journal.History) int { return a.Updated.Compare(b.Updated) })
	return runs, unreadable
}

func chooseRun(runs []journal.History, typed string) (journal.History, error) {
	if typed == "" && len(runs) > 0 {
		return runs[len(runs)-1], nil
	}
	cut := strings.LastIndexByte(typed, '/')
	where, id := typed[:max(0, cut)], typed[cut+1:]
	matching := cluster.Filter(runs, func(run journal.History) bool {
		return strings.HasPrefix(run.ID, id) && (strings.HasPrefix(run.Cluster, where) || run.ClusterName == where)
	})
	if len(matching) == 1 {
		return matching[0], nil
	}
	what := fmt.Sprintf("several runs match %q", typed)
	if len(matching) == 0 {
		what, matching = fmt.Sprintf("there is no run %q", typed), runs
	}
	var table strings.Builder
	report.WriteList(&table, cluster.Map(matching, report.Summarize))
	lines := strings.Split(strings.TrimRight(table.String(), "\n"), "\n")
	return journal.History{}, &cluster.Problem{Outcome: cluster.BadInput, What: what, Log: lines, Fix: "name one of these, as RUN or CLUSTER-ID/RUN"}
}

type runList struct {
	Runs []report.Summary `json:"runs"`
}

// listRuns lists what could be read. A damaged journal is only a warning beside other runs: it has no more to give,
// whereas another user or another try may read what was refused.
func listRuns(command *cobra.Command, output format, runs []journal.History, unreadable []error) error {
	err := errors.Join(unreadable...)
	if err != nil && len(runs) == 0 {
		return err
	}
	summaries := cluster.Map(runs, report.Summarize)
	if output != jsonFormat {
		report.WriteList(command.OutOrStdout(), summaries)
	} else if err := writeJSON(command.OutOrStdout(), runList{orEmpty(summaries)}); err != nil {
		return err
	}
	if err == nil || slices.ContainsFunc(unreadable, func(err error) bool { return !errors.Is(err, journal.ErrDamaged) }) {
		return err
	}
	fmt.Fprintln(command.ErrOrStderr(), "warning: some runs are left out:", cluster.Printable(err.Error()))
	return nil
}
