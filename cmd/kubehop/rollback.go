package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/tui"
)

type rollbackFlags struct {
	runFlags
	backup          string
	abandon, dryRun bool
}

type rollbackReport struct {
	*cluster.Rollback
	Hop plannedHop `json:"hop"`
}

func newRollbackCommand() *cobra.Command {
	var flags rollbackFlags
	command := &cobra.Command{
		Use:   "rollback",
		Short: "Return to the backup taken before the latest hop",
		Long: `Return the cluster to its state before the latest hop, whether that finished or failed. It works while the API is down.

` + present.RollbackAdvice + `
Every change to cluster objects since the backup is lost, volumes are not rolled back, and workloads and the API go down.
Nothing changes until you have seen what is lost and typed the cluster's name. If it is interrupted, run it
again: it continues, and asks again if more would now be lost. --abandon cancels it, unless it has changed etcd's data.`,
		Example: `  kubehop rollback -i inventory.yaml --dry-run
  kubehop rollback -i inventory.yaml
  kubehop rollback -i inventory.yaml --yes --accept-data-loss
  kubehop rollback -i inventory.yaml --abandon`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return rollback(command, &flags) },
	}
	flags.register(command)
	flags.registerSomeOfRun(command, only(
		"yes", "verbose", "output", "config", "bundle", "fix", "ignore", "drain-timeout",
		"delete-emptydir-data", "delete-unmanaged-pods", "delete-past-budget", "backup-identity", "backup-recipient", "ticket",
	))
	command.Flags().StringVar(&flags.backup, "backup", "", "return to the backup in this `directory` (default: the one from before the latest hop)")
	flags.registerAcceptLoss(command)
	command.Flags().BoolVar(&flags.abandon, "abandon", false, "end a rollback that has not touched etcd's data, so that the upgrade can go on")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only show what would be done and lost")
	return command
}

func (f *clusterFlags) registerAcceptLoss(command *cobra.Command) {
	command.Flags().BoolVar(&f.acceptLoss, "accept-data-loss", false,
		"with --yes: accept that a rollback loses every change to cluster objects since the backup")
}

func rollback(command *cobra.Command, flags *rollbackFlags) error {
	if flags.abandon && (flags.dryRun || flags.acceptLoss || flags.backup != "") {
		return cluster.InputError("--abandon restores nothing, and takes no --dry-run, --backup or --accept-data-loss", "leave those out")
	}
	err := flags.checkInventory()
	if err := cmp.Or(flags.options.load(), err); err != nil {
		return err
	}
	if flags.backup != "" {
		if flags.backup, err = filepath.Abs(flags.backup); err != nil { // a resume from elsewhere must find it
			return err
		}
	}
	return flags.run(command)
}

func (f *rollbackFlags) run(command *cobra.Command) error {
	switch {
	case f.abandon:
		return f.abandonRun(command, abandon)
	case f.dryRun:
		return f.inspect(command, func(ctx context.Context, opened session) error { return f.show(ctx, command, opened) })
	case f.yes:
		return f.unattended(command, f.open)
	}
	if err := f.checkWizard("kubehop rollback -i FILE --yes --accept-data-loss"); err != nil {
		return err
	}
	return wizard(command, &f.runFlags, f.open, tui.Config{Rollback: true, BackupDir: f.backup})
}

// abandonRun needs no wizard, as nothing is lost or disrupted. Without --yes, logins may still ask for a password.
func (f *runFlags) abandonRun(command *cobra.Command, act func(context.Context, session) (cluster.Summary, error)) error {
	if f.yes {
		return unattended(command, f, f.open, act)
	}
	open := func(ctx context.Context, inventoryPath string, _ cluster.Asker, emit func(cluster.Event)) (session, error) {
		return f.open(ctx, inventoryPath, terminalAsker(), emit)
	}
	return unattended(command, f, open, act)
}

func abandon(ctx context.Context, opened session) (cluster.Summary, error) {
	return opened.AbandonRollback(ctx)
}

func (f *rollbackFlags) show(ctx context.Context, command *cobra.Command, opened session) error {
	dir := f.backup
	if run := opened.Unfinished(); run != nil && run.Rollback != nil {
		dir = cmp.Or(dir, run.Rollback.Dir)
		fmt.Fprintln(command.ErrOrStderr(), "warning: a rollback of this cluster is unfinished; `kubehop rollback` continues it")
	}
	preview, err := opened.PreviewRollback(ctx, dir)
	if err != nil {
		return err
	}
	noScript := func(cluster.Step) string { return "" }
	return write(command.OutOrStdout(), f.output, rollbackReport{preview, newPlannedHop(preview.Plan, noScript)}, present.Rollback(preview, f.now()))
}

func (f *rollbackFlags) unattended(command *cobra.Command, open opener) error {
	forPeople := command.OutOrStdout()
	if f.output == jsonFormat {
		forPeople = command.ErrOrStderr()
	}
	return unattended(command, &f.runFlags, open, func(ctx context.Context, opened session) (cluster.Summary, error) {
		if run := opened.Unfinished(); run != nil && run.Rollback != nil {
			if err := run.RefuseOtherBackup(f.backup); err != nil {
				return cluster.Summary{}, err
			}
			return opened.Resume(ctx) // which asks again for what has not been accepted
		}
		preview, err := opened.PreviewRollback(ctx, f.backup)
		if err != nil {
			return cluster.Summary{}, err
		}
		if len(preview.Plan.Phases) > 0 {
			_ = present.Rollback(preview, f.now()).WriteText(forPeople) // checkedOutput reports a failure at the end
		}
		if preview.Restores && !f.acceptLoss {
			return cluster.Summary{}, cluster.RefusalUnchanged(
				"a rollback loses every change to cluster objects since the snapshot, and --yes does not accept that",
				"if the loss is acceptable, add --accept-data-loss")
		}
		return opened.RollBack(ctx, preview)
	})
}
