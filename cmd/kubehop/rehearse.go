package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/rehearse"
)

// rehearsalFlags say where a rehearsal runs.
type rehearsalFlags struct{ request cluster.RehearsalRequest }

func (f *rehearsalFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.request.On, "on", "",
		"put the copy, with every Secret and the cluster's keys, into the memory of this `host` of the inventory (default: the control plane with most room)")
	flags.Var(parsedValue[int64]{&f.request.Memory, "size", parseMemory}, "memory",
		"cap the rehearsal's memory at this `size`, such as 4GiB (default: by the size of etcd's data)")
}

func parseMemory(text string) (int64, error) {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes < rehearse.LeastMemory || bytes > math.MaxInt64/2 {
		return 0, errors.New("write a size of at least " + humanize.IBytes(rehearse.LeastMemory) + ", such as 4GiB")
	}
	return int64(bytes), nil
}

// rehearse tells standard error what it is doing.
func (f *rehearsalFlags) rehearse(ctx context.Context, command *cobra.Command, opened session, preview *cluster.Preview) (*cluster.Rehearsal, error) {
	request := f.request
	request.Progress = func(hop cluster.Version, doing string) {
		fmt.Fprintf(command.ErrOrStderr(), "%-9s %s\n", cmp.Or(hop.String(), "now"), doing)
	}
	return opened.Rehearse(ctx, preview, request)
}

func newRehearseCommand() *cobra.Command {
	var flags clusterFlags
	var where rehearsalFlags
	command := &cobra.Command{
		Use:   "rehearse",
		Short: "Run each hop's real programs on a copy of the cluster's data",
		Long: `Restore a fresh snapshot of etcd beside the cluster, and walk the whole path on it. At each hop, that hop's kubeadm
writes the manifests, and its etcd and API server start on the data and read every object. The controller manager, the
scheduler, kube-proxy and each distinct kubelet must accept their settings. Repairs, add-ons and charts are applied to the copy.

The copy is in memory only, has no network, and runs under caps on memory and disk traffic. Nothing in the cluster changes, and
only downloads stay on the hosts. Give it the flags that the upgrade will get.
It exits 3 if it finds a blocker, or if no host has room for the copy.`,
		Example: `  kubehop rehearse -i inventory.yaml --to 1.37
  kubehop rehearse -i inventory.yaml --to latest --whole-stack --fix removed-flag
  kubehop rehearse -i inventory.yaml --to 1.37 --on worker7 -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := cmp.Or(flags.to.check(), flags.options.load()); err != nil {
				return err
			}
			if err := flags.checkInventory(); err != nil {
				return err
			}
			if !flags.to.given() {
				return cluster.InputError("rehearse needs --to", "name the version to reach, such as --to 1.37 or --to latest")
			}
			return flags.inspect(command, func(ctx context.Context, opened session) error {
				return flags.showRehearsal(ctx, command, opened, &where)
			})
		},
	}
	flags.register(command)
	flags.to.register(command)
	flags.options.register(command)
	flags.output.register(command, markdownFormat)
	where.register(command)
	return command
}

// showRehearsal rehearses the path to the flags' target, prints the result, and fails if that has a blocker.
func (f *clusterFlags) showRehearsal(ctx context.Context, command *cobra.Command, opened session, where *rehearsalFlags) error {
	preview, err := opened.Preview(ctx, f.to.target, f.options.withDefaults())
	if err != nil {
		return err
	}
	result, err := where.rehearse(ctx, command, opened, preview)
	if err != nil {
		return err
	}
	return cmp.Or(write(command.OutOrStdout(), f.output, result, present.Rehearsal(preview, result)), blockersError(result.Findings))
}
