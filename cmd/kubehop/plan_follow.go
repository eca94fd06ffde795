package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubehop/kubehop/internal/approval"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
)

// followFlags say which saved plan a run follows, and where its sitting ends.
type followFlags struct {
	file, digest string
	sitting      int
	stopAfter    cluster.StopPoint
	offPlan      bool
	// approval is the plan, once it has been read.
	approval *cluster.Approval
}

// besidePlan are the flags that change nothing of what a plan does. Every other is refused beside --plan.
var besidePlan = []string{
	"plan", "plan-digest", "sitting", "stop-after", "stop-by", "ticket", "yes", "verbose", "output", "confirm", "backup-identity",
	"inventory", "state-dir", "user", "identity", "jump", "accept-new-host-keys", "password-file", "sudo-password-file", "passphrase-file",
	"config", "bundle", "catalog", // where those files are now
	"trust-keys", "allow-low-disk", "download", // a download for the plan
	"scenario", "from", "control-planes", "workers", "instant", // the demo's
}

func (f *followFlags) register(command *cobra.Command) {
	f.registerPlan(command, "carry out the plan that plan --out has saved in this `file`, and nothing else")
	command.Flags().IntVar(&f.sitting, "sitting", 0, "carry out the sitting of the plan with this `number` (default: the next)")
	f.registerStopAfter(command)
}

func (f *followFlags) registerPlan(command *cobra.Command, usage string) {
	command.Flags().StringVar(&f.file, "plan", "", usage)
	command.Flags().StringVar(&f.digest, "plan-digest", "", "refuse a plan whose `digest` does not begin with these 12 or more digits")
}

func (f *followFlags) registerStopAfter(command *cobra.Command) {
	command.Flags().Var(parsedValue[cluster.StopPoint]{&f.stopAfter, "VERSION[,workers=N]", cluster.ParseStopPoint}, "stop-after",
		"end this sitting after that hop, or after its control plane and N workers")
}

// loadPlan reads the plan, if one is named, and takes from it the places of the files that the flags do not name.
func (f *clusterFlags) loadPlan(command *cobra.Command) (err error) {
	follow, changed := &f.follow, command.Flags().Changed
	if !changed("plan") {
		if changed("sitting") || changed("plan-digest") {
			return cluster.InputError("--sitting and --plan-digest are for a saved plan", "add --plan FILE")
		}
		return nil
	}
	var others []string
	command.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(besidePlan, flag.Name) {
			others = append(others, "--"+flag.Name)
		}
	})
	if len(others) > 0 {
		return cluster.InputError("a saved plan has its own target and options, so --plan takes no "+strings.Join(others, ", "),
			"leave that out, or make a new plan with it: `kubehop plan --out FILE`")
	}
	if follow.approval, err = approval.Read(follow.file); err != nil {
		return err
	}
	if err := follow.check(changed); err != nil {
		return err
	}
	saved := follow.approval.Plan
	f.inventory, f.ticket = cmp.Or(f.inventory, saved.Inventory), cmp.Or(f.ticket, saved.Ticket)
	f.to.catalog = cmp.Or(f.to.catalog, saved.Catalog)
	f.options.configPath, f.options.given.Bundle = cmp.Or(f.options.configPath, saved.Options.File), cmp.Or(f.options.given.Bundle, saved.Options.Bundle)
	if f.options.configPath == f.options.builtIn.File { // which is no file
		f.options.configPath = ""
	}
	if problem, unknown := errors.AsType[*cluster.Problem](preflight.Validate(saved.Options)); unknown {
		return cluster.InputError("the plan names a finding or a repair that this kubehop does not have: "+problem.What,
			"use kubehop "+saved.Kubehop+", which made it, or make a new plan with this one").At(follow.file)
	}
	return nil
}

func (f *followFlags) check(changed func(flag string) bool) error {
	digest, sittings := strings.ToLower(strings.TrimSpace(f.digest)), len(f.approval.Plan.Sittings)
	switch {
	case changed("plan-digest") && !regexp.MustCompile(`^[0-9a-f]{12,64}$`).MatchString(digest):
		return cluster.InputError("--plan-digest takes at least the first 12 digits of a plan's digest", "copy them from the change request")
	case !strings.HasPrefix(f.approval.Digest, digest):
		return cluster.RefusalUnchanged(fmt.Sprintf("this is the plan %s, not %s", f.approval.ShortDigest(), digest),
			"take the copy that was approved").At(f.file)
	case changed("sitting") && changed("stop-after"):
		return cluster.InputError("--sitting and --stop-after both say where to stop", "give one of them")
	case changed("sitting") && sittings == 0:
		return cluster.InputError("the plan has no sittings", "leave --sitting out, or make a plan with --window").At(f.file)
	case changed("sitting") && (f.sitting < 1 || f.sitting > sittings):
		return cluster.InputError(fmt.Sprintf("the plan has no sitting %d", f.sitting), fmt.Sprintf("give a number from 1 to %d", sittings)).At(f.file)
	}
	return nil
}

// findPlanFiles explains a file that is not where it was when the plan was made.
func (f *clusterFlags) findPlanFiles() error {
	if f.follow.approval == nil {
		return nil
	}
	saved := f.follow.approval.Plan
	for _, file := range []struct{ flag, now, then string }{
		{"-i", f.inventory, saved.Inventory},
		{"--config", f.options.configPath, saved.Options.File},
		{"--bundle", f.options.given.Bundle, saved.Options.Bundle},
	} {
		if _, err := os.Stat(file.now); file.now != "" && file.now == file.then && err != nil {
			return cluster.InputError("a file that the plan was made with is not there: "+err.Error(), "say where it is now, with "+file.flag+" FILE")
		}
	}
	return nil
}

// reach is an unattended upgrade: by the saved plan, or else to the target.
func (f *clusterFlags) reach(ctx context.Context, opened session) (cluster.Summary, error) {
	if f.follow.approval != nil {
		return opened.FollowPlan(ctx)
	}
	return opened.Reach(ctx, f.to.target)
}
