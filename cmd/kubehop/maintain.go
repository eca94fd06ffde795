package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/tui"
)

type maintainFlags struct{ inPlaceFlags }

func newMaintainCommand() *cobra.Command {
	var flags maintainFlags
	command := &cobra.Command{
		Use:   "maintain",
		Short: "Drain the nodes in turn for a new runtime, cgroup v2, a reboot or hooks",
		Long: `Take the nodes through one drain each, with no change of Kubernetes: to upgrade the container runtime, switch to cgroup v2,
reboot, run the hooks of --config, or any mix of these. It checks the cluster and takes a backup first. One worker goes first,
then the control planes one at a time, then the other workers in waves.

If it is interrupted, run it again with the same flags: it continues, and repeats no reboot or hook. After a maintenance
has finished, the same command starts a new one, which reboots the nodes and runs the hooks again.`,
		Example: `  kubehop maintain -i inventory.yaml --upgrade-runtime=2.3 --dry-run
  kubehop maintain -i inventory.yaml --cgroup-v2
  kubehop maintain -i inventory.yaml --config os-patches.yaml --reboot --nodes pool=batch --yes
  kubehop maintain -i inventory.yaml --abandon`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return maintain(command, &flags) },
	}
	flags.registerInPlace(command, allBut("upgrade-etcd", "upgrade-addons", "addon-wait", "addon-timeout", "whole-stack", "kubelets", "force-conflicts"),
		"only show the steps and the findings", "end an unfinished maintenance where it is; a node whose work is unfinished stays cordoned")
	reword(command, "nodes", "take only these nodes, which may be control planes: `names` or a label selector; may be repeated")
	reword(command, "control-plane-only", "take only the control planes")
	reword(command, "reboot", "reboot each node while it is drained")
	reword(command, "upgrade-runtime", "upgrade the container runtime: to this `version` of containerd, or else as the kubelet needs")
	return command
}

func (f *maintainFlags) check() error {
	if err := f.options.load(); err != nil {
		return err
	}
	if err := preflight.ValidateForPass(f.options.given); err != nil {
		return err
	}
	switch work := passWork(f.options.given); {
	case f.abandon && (f.dryRun || work != "" || f.options.given.Partial()):
		return cluster.InputError("--abandon starts nothing, and takes no --dry-run, no work and no nodes", "leave those out")
	case work == "" && !f.abandon && (f.yes || f.dryRun):
		return noWorkAsked()
	}
	return f.checkInPlace()
}

func passWork(given cluster.Options) string {
	return present.PassWork(cluster.PassAt(cluster.Version{}, "any"), cluster.DefaultOptions().With(given))
}

func noWorkAsked() error {
	return cluster.InputError("maintain has been given no work",
		"add --upgrade-runtime=VERSION, --cgroup-v2, --reboot, or --config with hooks that name no version")
}

func maintain(command *cobra.Command, flags *maintainFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	switch {
	case flags.abandon:
		return flags.abandonRun(command, func(ctx context.Context, opened session) (cluster.Summary, error) { return opened.AbandonPass(ctx) })
	case flags.dryRun:
		return flags.inspect(command, func(ctx context.Context, opened session) error {
			preview, err := opened.PreviewPass(ctx, flags.options.withDefaults())
			if err != nil {
				return err
			}
			if run := opened.Unfinished(); run != nil {
				defer fmt.Fprintln(command.ErrOrStderr(), "warning: "+present.UnfinishedPass(run))
			}
			return flags.showPreview(command, opened, preview, flags.commands)
		})
	case flags.yes:
		return unattended(command, &flags.runFlags, flags.open, makePass)
	}
	if err := flags.checkWizard("kubehop maintain -i FILE --yes"); err != nil {
		return err
	}
	return wizard(command, &flags.runFlags, flags.open, tui.Config{Maintain: true})
}

func makePass(ctx context.Context, opened session) (cluster.Summary, error) { return opened.Pass(ctx) }
