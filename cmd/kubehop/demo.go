package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
	"github.com/kubehop/kubehop/internal/sim"
	"github.com/kubehop/kubehop/tui"
)

type demoFlags struct {
	runFlags
	save     saveFlags
	instant  bool
	dryRun   bool
	maintain bool
	rehearse bool
	download bool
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
		Long: `Run the real wizard and the real executor on a simulated cluster. Nothing is connected to.
Without a terminal, it runs as with --yes. Its clock runs fast: --stop-by 10m is ten simulated minutes.
With --dry-run, --out or --window it only plans, as kubehop plan does, and --plan carries out what it has saved.

Nothing is kept without --state-dir. With it you can kill the demo, and give the same --state-dir, in place of -i,
to resume, rollback, report, status, backups, plan, rehearse, download, upgrade, certs and maintain.

Scenarios:
` + strings.TrimRight(scenarios.String(), "\n"),
		Example: `  kubehop demo
  kubehop demo --scenario years-behind --whole-stack
  kubehop demo --scenario years-behind --whole-stack --dry-run
  kubehop demo --scenario rollback
  kubehop demo --from 1.32 --state-dir ~/kubehop-demo
  kubehop demo --workers 12 --window 30m --out plan.json
  kubehop demo --yes --instant --workers 100 -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return demo(command, &flags) },
	}
	flags.to.register(command)
	flags.registerRun(command)
	flags.save.register(command)
	flags.follow.register(command)
	flags.registerDetails(command)
	flags.registerAcceptLoss(command)
	command.Flags().StringVar(&flags.stateDir, "state-dir", "", "keep the demo in this new `directory`, or go on with the one that is there")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only show the plan; exit 3 if there is a blocker")
	command.Flags().BoolVar(&flags.instant, "instant", false, "leave out the simulated delays")
	command.Flags().BoolVar(&flags.maintain, "maintain", false, "run kubehop maintain on the scenario's cluster, in place of an upgrade")
	command.Flags().BoolVar(&flags.rehearse, "rehearse", false, "run kubehop rehearse on the scenario's cluster, in place of an upgrade")
	command.Flags().BoolVar(&flags.download, "download", false, "run kubehop download on the scenario's cluster, in place of an upgrade")
	command.Flags().StringVar(&flags.scenario, "scenario", sim.Scenarios()[0].Name, "the `name` of the scenario to simulate")
	command.Flags().StringVar(&flags.from, "from", "", "start at this `version`, such as 1.29 or 1.29.3 (default: the oldest minor that is supported)")
	command.Flags().IntVar(&flags.size.ControlPlanes, "control-planes", 3, "how many control planes to simulate")
	command.Flags().IntVar(&flags.size.Workers, "workers", 3, "how many workers to simulate")
	return command
}

func demo(command *cobra.Command, flags *demoFlags) error {
	if err := flags.setUp(command); err != nil {
		return err
	}
	if flags.stateDir == "" {
		defer os.RemoveAll(flags.simulation.store.Dir)
	}
	forPeople := command.OutOrStdout()
	if flags.output != textFormat {
		forPeople = command.ErrOrStderr()
	}
	if !flags.onlyLooks() {
		flags.sayHowToResume(forPeople)
	}
	err := flags.show(command)
	if cluster.OutcomeOf(err) != cluster.BadInput && (!flags.onlyLooks() || flags.stateDir != "") {
		flags.sayWhatNext(forPeople)
	}
	return err
}

func (f *demoFlags) saves() bool { return f.save != saveFlags{} }

func (f *demoFlags) onlyLooks() bool { return f.dryRun || f.rehearse || f.download || f.saves() }

// setUp checks the flags, and gives them the stored cluster or a new one.
func (f *demoFlags) setUp(command *cobra.Command) error {
	scenario, known := sim.ScenarioNamed(f.scenario)
	switch {
	case !known:
		return cluster.InputError(fmt.Sprintf("there is no scenario %q", f.scenario), "`kubehop demo --help` lists them")
	case f.size.ControlPlanes < 1 || f.size.ControlPlanes > 9 || f.size.Workers < 0 || f.size.Workers > 10_000:
		return cluster.InputError("the simulator takes 1 to 9 control planes and 0 to 10000 workers", "change --control-planes or --workers")
	}
	s, err := f.storedSimulation(command)
	if err != nil {
		return err
	}
	if s != nil {
		scenario, s.instant = s.scenario, s.instant || f.instant
	}
	if err := f.load(command, scenario); err != nil {
		return err
	}
	if s == nil {
		if scenario, err = f.chooseStart(scenario); err != nil {
			return err
		}
		if s, err = f.newSimulation(scenario); err != nil {
			return err
		}
	}
	f.simulate(s)
	if f.onlyLooks() {
		return nil
	}
	return s.client.Cluster().Hold()
}

// load reads the files that the flags name, and refuses flags that do not go together.
func (f *demoFlags) load(command *cobra.Command, scenario sim.Scenario) error {
	f.options.builtIn = scenario.Settings
	if err := f.loadPlan(command); err != nil {
		return err
	}
	f.to.catalog = cmp.Or(f.to.catalog, scenario.Catalog)
	if err := cmp.Or(f.save.check(command), f.to.check(), f.options.load()); err != nil {
		return err
	}
	if scenario.Maintain != nil {
		f.maintain, f.options.given = true, scenario.Maintain.With(f.options.given)
	}
	f.yes = f.yes || f.checkWizard("") != nil // with nothing at stake, plain lines stand in for the wizard
	plans := f.saves() || f.follow.approval != nil || !f.follow.stopAfter.IsZero()
	switch {
	case f.maintain && plans:
		return cluster.InputError("saved plans and sittings are for upgrades, not for a maintenance", "choose another scenario, and leave --maintain out")
	case f.rehearse && (f.saves() || f.dryRun):
		return cluster.InputError("the demo either rehearses or saves a plan", "leave out --rehearse, or --dry-run, --out and --window")
	case f.download && (f.maintain || scenario.Renew || scenario.Rollback || f.rehearse || f.dryRun || f.saves()):
		return cluster.InputError("--download is for an upgrade, and does nothing else", "leave it out, or choose another scenario and no other action")
	case f.maintain && f.to.given():
		return cluster.InputError("a maintenance changes no version of Kubernetes", "leave --to out")
	case f.maintain && !f.rehearse && (f.yes || f.dryRun) && passWork(f.options.given) == "":
		return noWorkAsked()
	case scenario.Renew && (f.maintain || f.to.given() || plans):
		return cluster.InputError("this scenario only renews certificates",
			"leave out --to, --maintain and the flags of saved plans, or choose the scenario expired-certificates")
	case scenario.Rollback && (f.maintain || f.to.given() || plans):
		return cluster.InputError("this scenario only rolls back",
			"leave out --to, --maintain and the flags of saved plans, or choose the scenario failed-node")
	case f.rehearse && (f.maintain || scenario.Renew || scenario.Rollback):
		return cluster.InputError("only an upgrade can be rehearsed", "leave --rehearse out, or choose another scenario")
	}
	return nil
}

// show does what the scenario's command would.
func (f *demoFlags) show(command *cobra.Command) error {
	scenario := f.simulation.scenario
	switch {
	case scenario.Rollback:
		if err := f.simulation.failAHop(command.Context()); err != nil {
			return err
		}
		return (&rollbackFlags{runFlags: f.runFlags, dryRun: f.dryRun}).run(command)
	case !f.yes && !f.onlyLooks():
		return wizard(command, &f.runFlags, f.open, tui.Config{Maintain: f.maintain, Renew: scenario.Renew})
	case !f.to.given():
		f.to.target.Kubernetes, f.to.target.Distribution = scenario.Target.Kubernetes, scenario.Target.Distribution
	}
	act := f.reach
	switch {
	case f.onlyLooks():
		return f.inspect(command, func(ctx context.Context, opened session) error { return f.look(ctx, command, opened) })
	case f.maintain:
		act = makePass
	case scenario.Renew:
		act = func(ctx context.Context, opened session) (cluster.Summary, error) {
			return opened.RenewCertificates(ctx, f.options.withDefaults())
		}
	}
	return unattended(command, &f.runFlags, f.open, act)
}

// look is `kubehop download`, `kubehop rehearse`, `kubehop plan` or a dry run.
func (f *demoFlags) look(ctx context.Context, command *cobra.Command, opened session) (err error) {
	var preview *cluster.Preview
	switch options := f.options.withDefaults(); {
	case f.download:
		return f.clusterFlags.download(ctx, command, opened, downloadFlags{})
	case f.rehearse:
		return f.showRehearsal(ctx, command, opened, &rehearsalFlags{})
	case f.maintain:
		preview, err = opened.PreviewPass(ctx, options)
	case f.simulation.scenario.Renew:
		preview, err = opened.PreviewRenewal(ctx, options)
	default:
		if preview, err = opened.Preview(ctx, f.to.target, options); err == nil {
			err = f.save.book(ctx, command, &f.clusterFlags, opened, preview)
		}
	}
	if err != nil {
		return err
	}
	return f.showPreview(command, opened, preview, false)
}
