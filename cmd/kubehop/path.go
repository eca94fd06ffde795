package main

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/config"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/route"
)

type pathFlags struct {
	to               targetFlags
	from, configPath string
	offline, details bool
	output           format
}

type pathReport struct {
	From cluster.Release `json:"from"`
	Hops []pathHop       `json:"hops"`
}

type pathHop struct {
	cluster.Hop
	Demands []cluster.Demand `json:"demands"`
}

type nextReport struct {
	From     cluster.Release   `json:"from"`
	Source   string            `json:"source"`
	Next     []cluster.Release `json:"next"`
	Rejected []route.Rejection `json:"rejected"`
}

func newPathCommand() *cobra.Command {
	var flags pathFlags
	command := &cobra.Command{
		Use:   "path",
		Short: "Show the path between two versions, or the possible next steps",
		Long: `Show the hops from one version to another, a row each, with what each minor needs of the nodes.
With no target, show what is allowed next and why the rest is not. It needs no cluster.`,
		Example: `  kubehop path --from 1.26.15 --to 1.37
  kubehop path --from 1.33.4 --to latest --details
  kubehop path --from 1.35.3 --offline
  kubehop path --catalog kfd --from-distribution 1.29.1 --to-distribution 1.30.0`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			req, err := flags.request(command.Context(), command.ErrOrStderr())
			if err != nil {
				return err
			}
			if flags.to.given() {
				return showPath(command.OutOrStdout(), command.ErrOrStderr(), req, &flags)
			}
			return showNext(command.OutOrStdout(), req, flags.output)
		},
	}
	command.Flags().StringVar(&flags.from, "from", "", "the Kubernetes `version` to start from, such as 1.35.3")
	command.Flags().StringVar(&flags.configPath, "config", "", "a configuration `file` with mirrors")
	command.Flags().BoolVar(&flags.offline, "offline", false, "use the embedded tables, and do not look up the newest releases online")
	command.Flags().BoolVar(&flags.details, "details", false, "also explain each hop: what it needs, and each component's versions")
	flags.to.register(command)
	flags.output.register(command)
	return command
}

// request reads the flags and finds the releases on offer. Whatever it has to assume, it says on diagnostics.
func (f *pathFlags) request(ctx context.Context, diagnostics io.Writer) (req route.Request, err error) {
	req.Target = f.to.target
	if err := route.CheckTarget(req.Target); err != nil {
		return req, err
	}
	if len(req.Target.Via) > 0 && !f.to.given() {
		return req, cluster.InputError("--via needs a target", "add --to")
	}
	settings, err := config.Load(f.configPath)
	if err != nil {
		return req, err
	}
	if f.to.catalog != "" {
		if req.Catalog, err = route.LoadCatalog(f.to.catalog); err != nil {
			return req, err
		}
	}
	var note string
	if req.From, note, err = route.Start(req.Catalog, f.from, f.to.fromDistribution); err != nil {
		return req, err
	}
	if note != "" {
		present.WriteLines(diagnostics, "", "note: "+note)
	}
	if f.offline || !route.NeedsOffers(req) {
		return req, nil
	}
	if req.Offers, err = route.Markers(ctx, http.DefaultClient, settings.Mirrors.Binaries, req.From.Kubernetes.Minor()); err != nil {
		present.WriteLines(diagnostics, "", fmt.Sprintf("note: %v; the embedded tables serve instead, and --offline does not ask", err))
	}
	return req, nil
}

func showPath(w, diagnostics io.Writer, req route.Request, flags *pathFlags) error {
	hops, err := route.Between(req)
	if err != nil {
		return err
	}
	if note := route.AxisNote(req); len(hops) == 0 && note != "" {
		present.WriteLines(diagnostics, "", "note: "+note)
	}
	report, demands := pathReport{From: req.From, Hops: []pathHop{}}, preflight.Demands(hops)
	for i, hop := range hops {
		report.Hops = append(report.Hops, pathHop{hop, orEmpty(demands[i])})
	}
	return write(w, flags.output, report, present.Path(req.From, hops, demands, flags.details))
}

func showNext(w io.Writer, req route.Request, output format) error {
	next, rejected, err := route.Next(req)
	if err != nil {
		return err
	}
	return write(w, output, nextReport{req.From, req.Source(), orEmpty(next), orEmpty(rejected)}, present.Next(req, next, rejected))
}
