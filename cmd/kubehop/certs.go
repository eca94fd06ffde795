package main

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/present"
)

func newCertsCommand() *cobra.Command {
	var flags clusterFlags
	command := &cobra.Command{
		Use:   "certs",
		Short: "List every host's certificates, with their expiry and whether they can be renewed",
		Long: `List the certificates of the control plane, etcd, the kubeconfigs and the kubelets on every host, with their
expiry and whether they can be renewed, and say what would stop a renewal.

It needs only SSH, so it works while the API is down. It changes nothing, and no private key leaves a host.
It exits 0 whatever has expired, and 3 if a host could not be read.`,
		Example: `  kubehop certs -i inventory.yaml
  kubehop certs -i inventory.yaml -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return flags.inspect(command, func(ctx context.Context, opened session) error {
				return showCertificates(command.OutOrStdout(), flags.output, opened.Certificates(ctx))
			})
		},
	}
	flags.register(command)
	flags.output.register(command)
	command.AddCommand(newCertsRenewCommand())
	return command
}

// showCertificates prints what could be read, and fails if that is not all.
func showCertificates(w io.Writer, output format, pki *cluster.PKI) error {
	report := present.NewCertificates(pki, preflight.Renewal(pki, cluster.Options{}))
	var errs []error
	if output == jsonFormat {
		errs = append(errs, writeJSON(w, report))
	} else {
		report.WriteText(w)
	}
	for _, host := range pki.Hosts {
		if host.Err != nil {
			reason := strings.TrimPrefix(cluster.Reason(host.Err), host.Host.Name+": ")
			problem := cluster.Refusal("its certificates could not be read: "+cluster.Printable(reason),
				"check that the host is up and that `ssh` and `sudo` work there")
			if known, ok := errors.AsType[*cluster.Problem](host.Err); ok && known.Fix != "" {
				problem.Fix = known.Fix
			}
			errs = append(errs, problem.At(host.Host.Name))
		}
	}
	return errors.Join(errs...)
}
