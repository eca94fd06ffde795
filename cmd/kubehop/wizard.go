package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/inventory"
	"github.com/kubehop/kubehop/tui"
)

// realWizard shows the wizard of an upgrade, with the start screen if there is no inventory.
func realWizard(command *cobra.Command, flags *runFlags, resume bool) error {
	store, err := flags.store()
	if err != nil {
		return err
	}
	unfinished, errs := store.Unfinished()
	damaged := func(err error) bool { return errors.Is(err, journal.ErrDamaged) } // reported when its cluster is opened
	if err := errors.Join(slices.DeleteFunc(errs, damaged)...); err != nil && flags.inventory == "" {
		return err
	}
	return wizard(command, flags, flags.open, tui.Config{
		Resume: resume, Unfinished: unfinished,
		Discover: func(ctx context.Context, login string, ask cluster.Asker) (*inventory.Inventory, error) {
			return discover(ctx, &flags.ssh, login, ask)
		},
	})
}

// wizard runs the wizard, and then prints its summary where it stays in the scrollback.
func wizard(command *cobra.Command, flags *runFlags, open opener, config tui.Config) error {
	signals, release := interrupts()
	defer release()
	config.Inventory, config.Target, config.Options, config.Interrupts = flags.inventory, flags.to.target, flags.options.withDefaults(), signals
	config.StopBy, config.Approval, config.Ticket = flags.stopBy, flags.follow.approval, flags.ticket
	if s := flags.simulation; s != nil {
		s.runAt(wizardSpeed)
		config.Simulated, config.Now, config.UpgradeCommand = true, s.clock.Now, flags.upgradeCommand(command)
	}
	config.Open = func(ctx context.Context, inventoryPath string, ask cluster.Asker, emit func(cluster.Event)) (tui.Session, error) {
		return open(ctx, inventoryPath, ask, emit)
	}
	summary, err := tui.Run(command.Context(), config)
	return conclude(command.OutOrStdout(), command, summary, err)
}
