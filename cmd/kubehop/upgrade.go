package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
)

// runFlags are the flags of the commands that change a cluster.
type runFlags struct {
	clusterFlags
	yes, verbose bool
}

func (f *runFlags) registerRun(command *cobra.Command) {
	f.options.register(command)
	f.output.register(command)
	command.Flags().Var(parsedValue[time.Time]{&f.stopBy, "time", parseDeadline}, "stop-by",
		"start only work that is expected to end by this `time`: 05:30, 3h or a full RFC 3339 time")
	f.registerTicket(command, "record this `text`, such as a change's number, in the journal and the report")
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "ask nothing and print plain lines; this accepts no blocker, unknown host key or loss of data")
	command.Flags().BoolVar(&f.verbose, "verbose", false, "with --yes: print every step, wait and line of the nodes' output, as the run's log has them")
}

// checkWizard makes sure that the wizard can be shown, so that kubehop never hangs on a question nobody sees.
func (f *runFlags) checkWizard(unattended string) error {
	switch {
	case f.output == jsonFormat:
		return cluster.InputError("-o json needs --yes, as the wizard cannot ask through JSON", "run `"+unattended+" -o json`")
	case !isTerminal(os.Stdin) || !isTerminal(os.Stdout) || os.Getenv("TERM") == "dumb":
		return cluster.InputError("the wizard needs a terminal", "to run with no questions, add --yes: `"+unattended+"`")
	}
	return nil
}

func newUpgradeCommand() *cobra.Command {
	var flags runFlags
	command := &cobra.Command{
		Use:   "upgrade",
		Short: "Upgrade a cluster, in the wizard or unattended",
		Long: `Upgrade a cluster, one minor a hop. The wizard asks for whatever the flags left out, and confirms each hop.
With --plan it carries out a saved plan, and exits 3 if the cluster, the path or the configuration differs from it.

With --yes the same run asks nothing. Running it again is always safe: it resumes an unfinished run with the same
target, and changes nothing in a cluster that has reached the target.

With --fix certificate-expiry, a cluster that is down because its certificates have expired is first brought back, as by
kubehop certs renew. The upgrade can only be planned after that, so the wizard asks twice.`,
		Example: `  kubehop upgrade -i inventory.yaml
  kubehop upgrade -i inventory.yaml --to 1.37 --yes
  kubehop upgrade --plan plan.json --sitting 1 --yes
  kubehop upgrade -i furyctl.yaml --catalog kfd --to-distribution 1.33.1 --yes -o json`,
		RunE: func(command *cobra.Command, _ []string) error { return upgrade(command, &flags) },
	}
	command.Args = noArguments
	flags.register(command)
	flags.to.register(command)
	flags.registerRun(command)
	flags.follow.register(command)
	return command
}

// noArguments is cobra.NoArgs with suggestions for a mistyped command.
func noArguments(command *cobra.Command, args []string) error {
	err := cobra.NoArgs(command, args)
	command.SuggestionsMinimumDistance = 2
	if err != nil && len(command.SuggestionsFor(args[0])) > 0 {
		return fmt.Errorf("%w; did you mean %s?", err, command.SuggestionsFor(args[0])[0])
	}
	return err
}

func upgrade(command *cobra.Command, flags *runFlags) error {
	if err := flags.loadPlan(command); err != nil {
		return err
	}
	if err := cmp.Or(flags.findPlanFiles(), flags.to.check(), flags.options.load()); err != nil {
		return err
	}
	if !flags.yes {
		if flags.inventory != "" {
			if err := flags.checkInventory(); err != nil {
				return err
			}
		}
		hint := "kubehop upgrade -i FILE --to VERSION --yes"
		if flags.follow.approval != nil {
			hint = "kubehop upgrade --plan FILE --yes"
		}
		if err := flags.checkWizard(hint); err != nil {
			return err
		}
		return realWizard(command, flags, false)
	}
	if !flags.to.given() && flags.follow.approval == nil {
		return cluster.InputError("--yes needs --to", "name the version to reach, such as --to 1.37 or --to latest")
	}
	return unattended(command, flags, flags.open, flags.reach)
}
