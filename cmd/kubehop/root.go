package main

import "github.com/spf13/cobra"

// newRootCommand returns the whole command line. started is set once a command's flags and arguments are accepted.
func newRootCommand() (root *cobra.Command, started *bool) {
	started = new(false)
	root = newUpgradeCommand()
	root.Use = "kubehop"
	root.Short = "Upgrade kubeadm clusters, one minor at a time"
	root.Long = `kubehop upgrades Kubernetes clusters that were built with kubeadm, over SSH, one minor at a time.

With no command it starts the wizard, which asks for whatever the flags left out.`
	root.Example = `  kubehop demo                                  try the wizard on a simulated cluster
  kubehop plan -i inventory.yaml --to 1.37      see the path and what will go wrong
  kubehop -i inventory.yaml                     upgrade, confirming each hop
  kubehop resume                                go on after a failure`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = describeBuild().String()
	root.PersistentPreRun = func(*cobra.Command, []string) { *started = true }
	root.AddCommand(
		newUpgradeCommand(),
		newMaintainCommand(),
		newResumeCommand(),
		newRollbackCommand(),
		newPlanCommand(),
		newRehearseCommand(),
		newDownloadCommand(),
		newStatusCommand(),
		newCertsCommand(),
		newReportCommand(),
		newBackupsCommand(),
		newPathCommand(),
		newInventoryCommand(),
		newInitCommand(),
		newBundleCommand(),
		newDemoCommand(),
		newVersionCommand(),
		newManCommand(),
	)
	return root, started
}
