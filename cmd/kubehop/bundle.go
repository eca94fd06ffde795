package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/config"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/route"
)

type bundleFlags struct {
	pathFlags
	file, runc, plan                     string
	archs, etcd, containerd, addonImages []string
}

type bundleReport struct {
	File string `json:"file"`
	Size int64  `json:"size"`
	*bundle.Manifest
}

func newBundleCommand() *cobra.Command {
	var flags bundleFlags
	command := &cobra.Command{
		Use:   "bundle",
		Short: "Collect a path's binaries and images for nodes without internet",
		Long:  "Download the programs and images of every hop into one file, which `kubehop upgrade --bundle` delivers over SSH. It needs no cluster.",
		Example: `  kubehop bundle --from 1.35.3 --to 1.37 --file upgrade.zip
  kubehop bundle --from 1.26.15 --to 1.37 --arch amd64,arm64 --etcd 3.5.37 --file upgrade.zip
  kubehop bundle --from 1.35.3 --to 1.37 --plan plan.json --file upgrade.zip
  kubehop bundle --containerd 1.7,2.3 --file runtime.zip`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx, release := untilInterrupted(command.Context())
			defer release()
			request, err := flags.contents(ctx, command.ErrOrStderr())
			var manifest *bundle.Manifest
			if err == nil {
				manifest, err = bundle.Write(ctx, flags.file, request)
			}
			if err != nil && ctx.Err() != nil {
				return &cluster.Problem{Outcome: cluster.Stopped, What: "stopped", State: "no bundle was written"}
			} else if err != nil {
				return err
			}
			return showBundle(command.OutOrStdout(), flags.file, manifest, flags.output)
		},
	}
	command.Flags().StringVar(&flags.from, "from", "", "the cluster's Kubernetes `version`, such as 1.35.3")
	command.Flags().StringVar(&flags.file, "file", "", "the `file` to write")
	command.Flags().StringSliceVar(&flags.archs, "arch", []string{"amd64"}, "the nodes' `architectures`: amd64, arm64 or both")
	command.Flags().StringSliceVar(&flags.etcd, "etcd", nil, "`versions` of etcd to add for --upgrade-etcd, such as 3.5.37")
	command.Flags().StringSliceVar(&flags.containerd, "containerd", nil, "`versions` of containerd to add for --upgrade-runtime, such as 1.7,2.3.9")
	command.Flags().StringVar(&flags.runc, "runc", "", "the `version` of runc that goes with --containerd (default "+route.Runc.String()+")")
	command.Flags().StringVar(&flags.plan, "plan", "", "add the charts and images of the schedule in this `file`, which kubehop plan -o json has printed")
	command.Flags().StringSliceVar(&flags.addonImages, "addon-image", nil, "`images` to add that no chart names, such as those that an operator starts")
	command.Flags().StringVar(&flags.configPath, "config", "", "a configuration `file` with mirrors, and add-ons whose charts are added")
	flags.to.register(command)
	flags.output.register(command)
	return command
}

// contents reads the flags and finds the path.
func (f *bundleFlags) contents(ctx context.Context, diagnostics io.Writer) (request bundle.Request, err error) {
	request.Progress = func(line string) { present.WriteLines(diagnostics, "", line) }
	request.Archs = slices.Compact(slices.Sorted(slices.Values(f.archs)))
	switch {
	case f.file == "":
		return request, cluster.InputError("no file was given", "add --file, such as --file upgrade.zip")
	case len(f.archs) == 0 || slices.ContainsFunc(f.archs, func(arch string) bool { return arch != "amd64" && arch != "arm64" }):
		return request, cluster.InputError(fmt.Sprintf("--arch: %q is not a list of supported architectures", f.archs), "write amd64, arm64 or amd64,arm64")
	}
	for _, text := range f.etcd {
		version := cluster.VersionOf(text)
		if version.Major() != 3 {
			return request, cluster.InputError(fmt.Sprintf("--etcd: %q is not a release of etcd", text), "write it in full, as 3.5.32")
		}
		if !slices.Contains(request.Etcd, version) {
			request.Etcd = append(request.Etcd, version)
		}
	}
	if err := f.addRuntimes(&request); err != nil {
		return request, err
	}
	settings, err := config.Load(f.configPath)
	if err != nil {
		return request, err
	}
	request.Mirrors = settings.Mirrors
	if len(request.Containerd) > 0 && f.from == "" && f.to.fromDistribution == "" && !f.to.given() && f.plan == "" && len(f.addonImages) == 0 {
		return request, nil // for `kubehop maintain`
	}
	path, err := f.request(ctx, diagnostics)
	if err != nil {
		return request, err
	}
	hops, err := route.Between(path)
	if err != nil {
		return request, err
	}
	for _, hop := range hops {
		if hop.TouchesNodes() {
			request.Versions = append(request.Versions, hop.Kubernetes)
		}
	}
	if err := f.addCharts(ctx, &request, path.From.Kubernetes, hops, settings); err != nil {
		return request, err
	}
	if len(request.Versions)+len(request.Etcd)+len(request.Containerd)+len(request.Charts) == 0 {
		return request, cluster.InputError("there is nothing to collect, as the path stays at "+path.From.Kubernetes.String(),
			"choose a later target; for a cluster that is in the middle of a hop, give its oldest kubelet's version as --from")
	}
	return request, nil
}

func showBundle(w io.Writer, file string, manifest *bundle.Manifest, output format) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	d := present.NewDocument(fmt.Sprintf("Wrote %s, %s:", file, present.Size(info.Size())))
	table := d.Table()
	for _, release := range manifest.Releases {
		contents := "kubeadm, kubelet, kubectl and " + cluster.Count(len(release.Images), "image")
		if len(release.AddonImages) > 0 {
			contents += ", and " + cluster.Count(len(release.AddonImages), "image") + " of add-ons"
		}
		table.Add("Kubernetes "+release.Version.String(), release.Arch, contents)
	}
	for _, etcd := range manifest.Etcd {
		table.Add("etcd "+etcd.Version.String(), etcd.Arch, etcd.FileName())
	}
	for _, archive := range manifest.Containerd {
		table.Add("containerd "+archive.Version.String(), archive.Arch, archive.FileName())
	}
	for _, runc := range manifest.Runc {
		table.Add("runc "+runc.Version.String(), runc.Arch, cluster.RuncFile(runc.Arch))
	}
	for _, chart := range manifest.Charts {
		table.Add("chart "+cluster.ChartMove{Chart: chart.Chart, Version: chart.Version}.Title(), "any", cmp.Or(chart.Repository, chart.Chart))
	}
	d.Text("Copy it to the bastion, and pass it to `kubehop upgrade` with --bundle.")
	return write(w, output, bundleReport{file, info.Size(), manifest}, d)
}
