package main

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubehop/kubehop/internal/cluster"
)

// inPlaceFlags are those of a run that stays at its release: a maintenance, or a renewal of certificates.
type inPlaceFlags struct {
	runFlags
	abandon, dryRun, commands bool
}

// registerInPlace gives a command an upgrade's flags, as far as wanted, and its own.
func (f *inPlaceFlags) registerInPlace(command *cobra.Command, wanted func(name string) bool, dryRunUsage, abandonUsage string) {
	f.register(command)
	f.output.register(command, markdownFormat)
	f.registerSomeOfRun(command, func(name string) bool { return name != "output" && wanted(name) })
	reword(command, "confirm", "how often the wizard asks: hop (once), node or step (default hop)")
	command.Flags().BoolVar(&f.dryRun, "dry-run", false, dryRunUsage+"; exit 3 if there is a blocker")
	command.Flags().BoolVar(&f.commands, "commands", false, "with --dry-run: also print exactly what root will run on each host")
	command.Flags().BoolVar(&f.abandon, "abandon", false, abandonUsage)
}

// checkInPlace finds what is wrong with the flags before anything connects.
func (f *inPlaceFlags) checkInPlace() error {
	if !f.dryRun && (f.commands || f.output == markdownFormat) {
		return cluster.InputError("--commands and -o markdown only show a plan", "add --dry-run")
	}
	return f.checkInventory()
}

// registerSomeOfRun gives a command the wanted ones among an upgrade's flags.
func (f *runFlags) registerSomeOfRun(command *cobra.Command, wanted func(name string) bool) {
	var upgrade cobra.Command
	f.registerRun(&upgrade)
	upgrade.Flags().VisitAll(func(flag *pflag.Flag) {
		if wanted(flag.Name) {
			command.Flags().AddFlag(flag)
		}
	})
}

func only(names ...string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

func allBut(names ...string) func(string) bool {
	return func(name string) bool { return !slices.Contains(names, name) }
}

func reword(command *cobra.Command, flag, usage string) { command.Flags().Lookup(flag).Usage = usage }
