package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

type downloadFlags struct{ trustKeys, lowDisk, remove bool }

func newDownloadCommand() *cobra.Command {
	var flags clusterFlags
	var own downloadFlags
	command := &cobra.Command{
		Use:   "download",
		Short: "Put every hop's programs and images on the nodes, before the window",
		Long: `Download and verify on every node what the hops will need: programs or packages, images, and any new etcd or container
runtime. With --bundle they come from that file. Nothing is installed or restarted, so it can run days before the upgrade, or
between two sittings. The upgrade verifies them again, and downloads only what is missing.

Programs and packages stay in /var/lib/kubehop until their hop ends, or --remove. Images stay in the container runtime, where the
kubelet removes unused ones when it needs room.

Give it the flags or the --plan that the upgrade will get. It takes the cluster's lock, and running it again is safe. It exits 3
if a node has no room, and 1 if one is not complete.`,
		Example: `  kubehop download -i inventory.ini --to 1.36
  kubehop download --plan plan.json
  kubehop download -i inventory.ini --to 1.36 --bundle path.bundle
  kubehop download -i inventory.ini --remove`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := own.check(command, &flags); err != nil {
				return err
			}
			return flags.inspect(command, func(ctx context.Context, opened session) error { return flags.download(ctx, command, opened, own) })
		},
	}
	flags.register(command)
	flags.to.register(command)
	flags.options.register(command)
	flags.output.register(command)
	flags.follow.registerPlan(command, "download for the plan that plan --out has saved in this `file`")
	command.Flags().BoolVar(&own.trustKeys, "trust-keys", false, "let a node trust its package repository's new key, if it cannot download without")
	command.Flags().BoolVar(&own.lowDisk, "allow-low-disk", false, "go on even if less than 15% stays free where a node's images lie")
	command.Flags().BoolVar(&own.remove, "remove", false, "remove the downloaded programs and packages from every host")
	return command
}

func (own downloadFlags) check(command *cobra.Command, f *clusterFlags) error {
	if own.remove && (f.to.given() || own.trustKeys || command.Flags().Changed("plan")) {
		return cluster.InputError("--remove removes the downloads of every release", "leave out --to, --plan and --trust-keys")
	}
	if err := f.loadPlan(command); err != nil {
		return err
	}
	if err := cmp.Or(f.findPlanFiles(), f.to.check(), f.options.load()); err != nil {
		return err
	}
	if err := f.checkInventory(); err != nil {
		return err
	}
	if !own.remove && !f.to.given() && f.follow.approval == nil {
		return cluster.InputError("download needs --to or --plan", "name the version to reach, such as --to 1.36 or --to latest")
	}
	return nil
}

// download prints its progress to standard error and the result to standard output, and fails if a node is not complete.
func (f *clusterFlags) download(ctx context.Context, command *cobra.Command, opened session, own downloadFlags) (err error) {
	var preview *cluster.Preview
	var result *cluster.Download
	switch {
	case own.remove:
		result, err = opened.RemoveDownloads(ctx)
	case f.follow.approval != nil:
		preview, err = opened.PreviewSaved(ctx)
	default:
		preview, err = opened.Preview(ctx, f.to.target, f.options.withDefaults())
	}
	if err == nil && !own.remove {
		progress := func(node cluster.NodeDownload, ended, all int) {
			fmt.Fprintf(command.ErrOrStderr(), "%d/%d %s: %s\n", ended, all, cluster.Printable(node.Node), cmp.Or(node.Fault, "verified"))
		}
		if hops := cluster.Map(preview.Route(), cluster.Hop.String); len(hops) > 0 {
			fmt.Fprintln(command.ErrOrStderr(), "downloading for", strings.Join(hops, ", "))
		}
		result, err = opened.Download(ctx, preview, cluster.DownloadRequest{TrustKeys: own.trustKeys, LowDisk: own.lowDisk, Progress: progress})
	}
	if err != nil {
		return err
	}
	if err := write(command.OutOrStdout(), f.output, result, present.Download(preview, result)); err != nil || len(result.Faults()) == 0 {
		return err
	}
	nodes := cluster.Map(result.Faults(), func(node cluster.NodeDownload) string { return node.Node })
	return &cluster.Problem{Outcome: cluster.Failed, What: "not complete on " + cluster.List(nodes), Fix: "follow each fix, and run this again"}
}
