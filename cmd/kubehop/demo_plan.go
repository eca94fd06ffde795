package main

import (
	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

// loadSimulatedPlan checks the flags that save a plan, and reads the one that is to be followed.
func (f *demoFlags) loadSimulatedPlan(command *cobra.Command, scenario sim.Scenario) error {
	if err := f.loadPlan(command); err != nil {
		return err
	}
	saves := f.save != saveFlags{}
	if (saves || f.follow.approval != nil || !f.follow.stopAfter.IsZero()) && (f.maintain || scenario.Maintain != nil) {
		return cluster.InputError("saved plans and sittings are for upgrades, not for a maintenance", "choose another scenario, and leave --maintain out")
	}
	if saves && f.rehearse {
		return cluster.InputError("the demo either rehearses or saves a plan", "leave out --rehearse, or --out and --window")
	}
	if f.options.configPath == scenario.Settings.File { // which is no file
		f.options.configPath = ""
	}
	f.instant = f.instant || saves
	return f.save.check(command)
}

// planSimulated is `kubehop plan` for the scenario's cluster.
func (f *demoFlags) planSimulated(command *cobra.Command, scenario sim.Scenario, open opener) error {
	if !f.to.given() {
		f.to.target.Kubernetes, f.to.target.Distribution = scenario.Target.Kubernetes, scenario.Target.Distribution
	}
	opened, err := open(command.Context(), f.inventory, nil, func(cluster.Event) {})
	if err != nil {
		return err
	}
	defer opened.Close()
	preview, err := opened.Preview(command.Context(), f.to.target, f.options.withDefaults())
	if err != nil {
		return err
	}
	if err := f.save.book(command.Context(), command, &f.clusterFlags, opened, preview); err != nil {
		return err
	}
	return f.showPreview(command, opened, preview, false)
}
