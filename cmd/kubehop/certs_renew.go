package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/tui"
)

type renewFlags struct{ inPlaceFlags }

func newCertsRenewCommand() *cobra.Command {
	var flags renewFlags
	command := &cobra.Command{
		Use:   "renew",
		Short: "Renew the certificates, also of a cluster that is down because they have expired",
		Long: `Renew the certificates of the control plane, etcd and the kubelets, and restart the components that use them.
It needs only SSH, and takes a backup first. Each certificate keeps its key, its names and its file.
No private key leaves its host, except in the backup.

On a live cluster the control planes go one at a time, and no node is drained. Where certificates have expired, it needs
neither the API nor a quorum of etcd: it starts both again, and the kubelets too.
If it is interrupted, run it again to continue.`,
		Example: `  kubehop certs renew -i inventory.yaml --dry-run
  kubehop certs renew -i inventory.yaml
  kubehop certs renew -i inventory.yaml --yes --ignore host-unreachable:worker7`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return renew(command, &flags) },
	}
	flags.registerInPlace(command, only("yes", "verbose", "ignore", "backup-recipient", "ticket", "config", "confirm", "max-unavailable"),
		"only show the certificates, the steps and the findings", "end an unfinished renewal where it is, so that another run can start")
	reword(command, "config", "a configuration `file`, for its backup recipients")
	reword(command, "max-unavailable",
		"how many workers' running kubelets may restart at once, at least 1 (default "+cluster.DefaultOptions().MaxUnavailable.String()+")")
	return command
}

func (f *renewFlags) check() error {
	if err := f.options.load(); err != nil {
		return err
	}
	if f.abandon && f.dryRun {
		return cluster.InputError("--abandon starts nothing, and takes no --dry-run", "leave one out")
	}
	return f.checkInPlace()
}

func renew(command *cobra.Command, flags *renewFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	options := flags.options.withDefaults()
	switch {
	case flags.abandon:
		return flags.abandonRun(command, func(ctx context.Context, opened session) (cluster.Summary, error) { return opened.AbandonRenewal(ctx) })
	case flags.dryRun:
		return flags.inspect(command, func(ctx context.Context, opened session) error {
			preview, err := opened.PreviewRenewal(ctx, options)
			if err != nil {
				return err
			}
			return flags.showPreview(command, opened, preview, flags.commands)
		})
	case flags.yes:
		return unattended(command, &flags.runFlags, flags.open, func(ctx context.Context, opened session) (cluster.Summary, error) {
			return opened.RenewCertificates(ctx, options)
		})
	}
	if err := flags.checkWizard("kubehop certs renew -i FILE --yes"); err != nil {
		return err
	}
	return wizard(command, &flags.runFlags, flags.open, tui.Config{Renew: true})
}
