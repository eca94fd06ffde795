package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/sim"
)

func newResumeCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "resume",
		Short: "Continue the unfinished run",
		Long: `Continue the unfinished run at the hop, node and step where it ended. It works while the API is down.
An unfinished maintenance or renewal of certificates is continued too. So is a rollback; with --yes it needs
--accept-data-loss again after a long pause, or if more would be lost.

The run keeps its options, and those given here are added. With --yes, it stops before a loss that you have not
confirmed, and names the flag that allows it. With -i it can also finish a hop whose journal is lost.

A run of a saved plan stays within that plan and its current sitting. You can add consents and time limits, which the
report lists, but no other work.`,
		Example: `  kubehop resume
  kubehop resume -i inventory.yaml --yes --delete-emptydir-data`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return resume(command, &flags) },
	}
	flags.register(command)
	flags.registerRun(command)
	flags.registerAcceptLoss(command)
	flags.follow.registerStopAfter(command)
	command.Flags().BoolVar(&flags.follow.offPlan, "off-plan", false, "go on without the limits of the saved plan; the report records this")
	return command
}

func resume(command *cobra.Command, flags *runFlags) error {
	if err := flags.options.load(); err != nil {
		return err
	}
	if flags.inventory == "" {
		var err error
		if flags.inventory, err = unfinishedInventory(flags); err != nil {
			return err
		} else if flags.inventory == "" {
			fmt.Fprintln(command.ErrOrStderr(), "The state directory holds no unfinished run. If its journal was lost, add -i FILE: the cluster is then asked.")
			return nil
		}
	}
	if flags.yes {
		return unattended(command, flags, flags.open, func(ctx context.Context, opened session) (cluster.Summary, error) { return opened.Resume(ctx) })
	}
	if err := flags.checkWizard("kubehop resume --yes"); err != nil {
		return err
	}
	return realWizard(command, flags, true)
}

// unfinishedInventory returns the inventory of the only unfinished run, or nothing if there is none.
func unfinishedInventory(flags *runFlags) (string, error) {
	store, err := flags.store()
	if err != nil {
		return "", err
	}
	runs, unreadable := store.Unfinished()
	switch {
	case len(unreadable) > 0 || len(runs) == 0:
		return "", errors.Join(unreadable...)
	case len(runs) == 1 && runs[0].Simulated:
		return "", cluster.InputError("the unfinished run is a demo's, and its "+sim.FileName+" is gone", "start another demo in a new directory").At(store.Dir)
	case len(runs) == 1:
		return runs[0].Inventory, nil
	}
	problem := cluster.InputError("several clusters have an unfinished run", "say which with -i")
	for _, run := range runs {
		name := cmp.Or(present.Cluster(run.ClusterName, run.Endpoint).Text, run.Cluster) // a renewal may have begun with no API to ask
		problem.Log = append(problem.Log, name+": kubehop resume -i "+shellescape.Quote(run.Inventory))
	}
	return "", problem
}
