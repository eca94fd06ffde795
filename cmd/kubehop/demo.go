package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/executor"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/sim"
	"github.com/kubehop/kubehop/tui"
)

type demoFlags struct {
	runFlags
	save     saveFlags
	instant  bool
	maintain bool
	rehearse bool
	scenario string
	from     string
	size     sim.Spec
}

func newDemoCommand() *cobra.Command {
	var flags demoFlags
	var scenarios strings.Builder
	rows := cluster.Map(sim.Scenarios(), func(s sim.Scenario) []string { return []string{s.Name, s.About} })
	present.WriteTable(&scenarios, "  ", nil, rows)
	command := &cobra.Command{
		Use:   "demo",
		Short: "Try the wizard on a simulated cluster",
		Long: `Run the real wizard and the real executor on a simulated cluster. Nothing is connected to, and nothing is kept.
Without a terminal, it runs as with --yes.
Its clock starts from now and runs fast: --stop-by 10m is ten simulated minutes.
With --out or --window it only plans, as kubehop plan does, and --plan carries out what it has saved.

Scenarios:
` + strings.TrimRight(scenarios.String(), "\n"),
		Example: `  kubehop demo
  kubehop demo --scenario years-behind --whole-stack
  kubehop demo --scenario failed-node
  kubehop demo --workers 12 --window 30m --out plan.json
  kubehop demo --yes --instant --workers 100 -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return demo(command, &flags) },
	}
	flags.to.register(command)
	flags.registerRun(command)
	flags.save.register(command)
	flags.follow.register(command)
	command.Flags().BoolVar(&flags.instant, "instant", false, "leave out the simulated delays")
	command.Flags().BoolVar(&flags.maintain, "maintain", false, "run kubehop maintain on the scenario's cluster, in place of an upgrade")
	command.Flags().BoolVar(&flags.rehearse, "rehearse", false, "run kubehop rehearse on the scenario's cluster, in place of an upgrade")
	command.Flags().StringVar(&flags.scenario, "scenario", sim.Scenarios()[0].Name, "the `name` of the scenario to simulate")
	command.Flags().StringVar(&flags.from, "from", "", "start at this `version`, such as 1.29 or 1.29.3 (default: the oldest minor that is supported)")
	command.Flags().IntVar(&flags.size.ControlPlanes, "control-planes", 3, "how many control planes to simulate")
	command.Flags().IntVar(&flags.size.Workers, "workers", 3, "how many workers to simulate")
	return command
}

func demo(command *cobra.Command, flags *demoFlags) error {
	scenarios := sim.Scenarios()
	i := slices.IndexFunc(scenarios, func(s sim.Scenario) bool { return s.Name == flags.scenario })
	switch {
	case i < 0:
		return cluster.InputError(fmt.Sprintf("there is no scenario %q", flags.scenario), "`kubehop demo --help` lists them")
	case flags.size.ControlPlanes < 1 || flags.size.ControlPlanes > 9 || flags.size.Workers < 0 || flags.size.Workers > 10_000:
		return cluster.InputError("the simulator takes 1 to 9 control planes and 0 to 10000 workers", "change --control-planes or --workers")
	}
	scenario := scenarios[i]
	if err := flags.loadSimulatedPlan(command, scenario); err != nil {
		return err
	}
	scenario, err := flags.chooseStart(scenario)
	if err != nil {
		return err
	}
	flags.to.catalog = cmp.Or(flags.to.catalog, scenario.Catalog)
	if err := cmp.Or(flags.to.check(), flags.options.load()); err != nil {
		return err
	}
	if given := &flags.options.given; given.File == "" {
		given.Settings = scenario.Settings
	}
	if scenario.Maintain != nil {
		flags.maintain, flags.options.given = true, scenario.Maintain.With(flags.options.given)
	}
	if flags.maintain && flags.to.given() {
		return cluster.InputError("a maintenance changes no version of Kubernetes", "leave --to out")
	}
	if scenario.Renew && (flags.maintain || flags.to.given()) {
		return cluster.InputError("this scenario only renews certificates", "leave --to and --maintain out, or choose the scenario expired-certificates")
	}
	if flags.rehearse && (flags.maintain || scenario.Renew) {
		return cluster.InputError("only an upgrade can be rehearsed", "leave --rehearse out, or choose another scenario")
	}
	stateDir, err := os.MkdirTemp("", "kubehop-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stateDir)

	flags.yes = flags.yes || flags.rehearse || flags.checkWizard("") != nil // with nothing at stake, plain lines stand in for the wizard
	spec := flags.size
	switch {
	case flags.instant:
		spec.Clock = &sim.InstantClock{}
	case flags.yes:
		spec.Clock, spec.Pace = sim.FastClock{Start: time.Now(), Speed: 120}, 1
	default:
		spec.Clock, spec.Pace = sim.FastClock{Start: time.Now(), Speed: 25}, 1
	}
	simulated, client := scenario.Build(spec)
	open := func(ctx context.Context, _ string, ask cluster.Asker, emit func(cluster.Event)) (session, error) {
		config := flags.executorConfig(simulated.Inventory(), ask, emit)
		config.Hosts, config.API, config.Etcd, config.Clock = client.Hosts(), client.API(), client.Etcd(), spec.Clock
		config.Helm = client.Helm()
		config.Sandboxes = client.Sandboxes()
		config.Store, config.HealthInterval = journal.Store{Dir: stateDir, Volatile: true}, 200*time.Millisecond
		if flags.yes {
			emit(cluster.Event{Time: spec.Clock.Now(), Type: cluster.Noted, Message: "this is a simulated cluster: nothing real is touched"})
		}
		opened, err := executor.Open(ctx, config)
		return session{opened, func() error { return nil }}, err
	}

	flags.inventory = "simulated cluster"
	if flags.save != (saveFlags{}) {
		return flags.planSimulated(command, scenario, open)
	}
	if !flags.yes {
		defer fmt.Fprintln(command.ErrOrStderr(), "That was a simulation: no real cluster was touched, and its backups are gone.")
		return wizard(command, &flags.runFlags, open, tui.Config{Maintain: flags.maintain, Renew: scenario.Renew, Simulated: true, Now: spec.Clock.Now})
	}
	if scenario.Renew {
		return unattended(command, &flags.runFlags, open, func(ctx context.Context, opened session) (cluster.Summary, error) {
			return opened.RenewCertificates(ctx, flags.options.withDefaults())
		})
	}
	if flags.maintain {
		if passWork(flags.options.given) == "" {
			return noWorkAsked()
		}
		return unattended(command, &flags.runFlags, open, makePass)
	}
	if !flags.to.given() {
		flags.to.target.Kubernetes, flags.to.target.Distribution = scenario.Target.Kubernetes, scenario.Target.Distribution
	}
	if flags.rehearse {
		return flags.inspectWith(open, command, func(ctx context.Context, opened session) error {
			fmt.Fprintln(command.ErrOrStderr(), "This is a simulated cluster: nothing real is touched.")
			return flags.showRehearsal(ctx, command, opened, &rehearsalFlags{})
		})
	}
	return unattended(command, &flags.runFlags, open, flags.reach)
}
