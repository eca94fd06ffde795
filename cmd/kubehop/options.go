package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/bundle"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/config"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/route"
)

// targetFlags say where to go.
type targetFlags struct {
	target                    cluster.Target
	catalog, fromDistribution string
}

func (f *targetFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.target.Kubernetes, "to", "", "the Kubernetes `version` to reach: 1.37, v1.37.4 or latest")
	flags.StringSliceVar(&f.target.Via, "via", nil, "make the hops before the last use these `versions`")
	flags.StringVar(&f.catalog, "catalog", "", "a distribution's releases: a `file`, or kfd")
	flags.StringVar(&f.fromDistribution, "from-distribution", "", "the distribution `version` that is installed")
	flags.StringVar(&f.target.Distribution, "to-distribution", "", "the distribution `version` to reach")
}

func (f *targetFlags) given() bool { return f.target.Kubernetes != "" || f.target.Distribution != "" }

// check finds what is wrong with the flags before anything connects.
func (f *targetFlags) check() error {
	if f.catalog == "" && (f.fromDistribution != "" || f.target.Distribution != "") {
		return cluster.InputError("a distribution version needs a catalog of the distribution's releases", "add --catalog FILE, or --catalog kfd")
	}
	if f.catalog != "" {
		if _, err := route.LoadCatalog(f.catalog); err != nil {
			return err
		}
	}
	return route.CheckTarget(f.target)
}

// optionFlags say how to go there. What the operator leaves out stays zero, so that a resumed run keeps its own.
type optionFlags struct {
	given      cluster.Options
	configPath string
	// builtIn are the settings of a demo's scenario, which a configuration file replaces.
	builtIn cluster.Settings
}

func (f *optionFlags) register(command *cobra.Command) {
	flags, defaults := command.Flags(), cluster.DefaultOptions()
	flags.StringVar(&f.configPath, "config", "", "a configuration `file` with mirrors, patches, add-ons, hooks, groups, probes and backup recipients")
	flags.StringVar(&f.given.Bundle, "bundle", "", "deliver binaries and images from this `file`, which kubehop bundle has made")
	flags.StringArrayVar(&f.given.BackupRecipients, "backup-recipient", nil,
		"encrypt backups to this age or SSH public `key`, or to those in this file; may be repeated")
	registerBackupIdentity(command, &f.given.Identities)
	flags.BoolVar(&f.given.ForceConflicts, "force-conflicts", false, "let add-ons take over fields that another manager owns")
	flags.StringVar(&f.given.UpgradeEtcd, "upgrade-etcd", "", "also upgrade an external etcd, or patch a stacked one: as each hop needs, or to this `version`")
	flags.Lookup("upgrade-etcd").NoOptDefVal = cluster.EtcdAsNeeded
	flags.StringVar(&f.given.UpgradeRuntime, "upgrade-runtime", "", "also upgrade the container runtime: as each hop needs, or to this `version` of containerd")
	flags.Lookup("upgrade-runtime").NoOptDefVal = cluster.RuntimeAsNeeded
	flags.BoolVar(&f.given.CgroupV2, "cgroup-v2", false, "switch nodes that have cgroup v1 to v2, with one reboot each")
	flags.BoolVar(&f.given.UpgradeAddons, "upgrade-addons", false, "also upgrade the recognised add-ons, as the path needs")
	flags.DurationVar(&f.given.AddonWait, "addon-wait", 0,
		fmt.Sprintf("how long to wait for an add-on that you, Argo CD or Flux must upgrade (default %s)", cluster.DefaultAddonWait))
	flags.DurationVar(&f.given.AddonTimeout, "addon-timeout", 0, "how long an upgraded add-on may take to become ready (default 10m, and 1m a node)")
	flags.BoolVar(&f.given.WholeStack, "whole-stack", false,
		"short for --upgrade-etcd --upgrade-runtime --cgroup-v2 --upgrade-addons; it consents to no loss of data")
	flags.BoolFunc("reboot", "reboot each node while it is drained; a resume takes --reboot=false", func(text string) (err error) {
		f.given.Reboot, err = strconv.ParseBool(text)
		f.given.NoReboot = !f.given.Reboot
		return err
	})
	flags.StringVar((*string)(&f.given.Kubelets), "kubelets", "", "`when` kubelets move: every-hop or fewest-drains (default every-hop)")
	flags.BoolVar(&f.given.ControlPlaneOnly, "control-plane-only", false, "leave the workers for a later run")
	flags.Var(parsedValue[[]string]{&f.given.Nodes, "names", f.addNodes}, "nodes",
		"upgrade only these workers after the control plane: `names` or a label selector; may be repeated")
	flags.StringSliceVar(&f.given.DeletePastBudget, "delete-past-budget", nil,
		"delete the pods of this workload, as `NAMESPACE/NAME`, when its budget blocks a drain")
	flags.StringSliceVar(&f.given.Ignore, "ignore", nil, "accept a finding, as `ID[:OBJECT]`")
	flags.StringSliceVar(&f.given.Fix, "fix", nil, "repair the finding with this `ID`")
	flags.Var(parsedValue[cluster.Confirm]{&f.given.Confirm, "level", oneOf[cluster.Confirm]("hop", "node", "step")}, "confirm",
		"how often the wizard asks: hop, node or step (default hop)")
	flags.Var(parsedValue[cluster.Quota]{&f.given.MaxUnavailable, "N|N%", cluster.ParseQuota}, "max-unavailable",
		fmt.Sprintf("workers that may be drained at once, at least 1 (default %s)", defaults.MaxUnavailable))
	flags.DurationVar(&f.given.DrainTimeout, "drain-timeout", 0, fmt.Sprintf("how long one node's drain may take (default %s)", defaults.DrainTimeout))
	flags.DurationVar(&f.given.StorageTimeout, "storage-timeout", 0,
		"how long Longhorn, Ceph and CloudNativePG may take to recover from a drain (default: --drain-timeout)")
	flags.DurationVar(&f.given.NetworkTimeout, "network-timeout", 0,
		fmt.Sprintf("how long a new pod may take to resolve a name and reach a Service (default %s)", cluster.DefaultNetworkTimeout))
	flags.DurationVar(&f.given.ProbeTimeout, "probe-timeout", 0,
		fmt.Sprintf("how long to wait for a probe of --config to pass again (default %s)", cluster.DefaultProbeTimeout))
	flags.BoolVar(&f.given.DeleteEmptyDirData, "delete-emptydir-data", false, "let drains evict pods that lose their emptyDir data")
	flags.BoolVar(&f.given.DeleteUnmanagedPods, "delete-unmanaged-pods", false, "let drains delete pods that have no controller, which are then lost")
}

func registerBackupIdentity(command *cobra.Command, paths *[]string) {
	command.Flags().StringArrayVar(paths, "backup-identity", nil,
		"decrypt backups with this age or SSH private key `file`; may be repeated (default: the keys in ~/.ssh)")
}

// loadBackupKeys finds a bad key before anything connects, and makes the options independent of the working directory.
func (f *optionFlags) loadBackupKeys() error {
	var recipients []string
	for _, given := range f.given.BackupRecipients {
		keys, err := backup.ReadRecipients(given)
		if err != nil {
			return cluster.InputError("--backup-recipient: "+err.Error(), backup.RecipientFix)
		}
		recipients = append(recipients, keys...)
	}
	f.given.BackupRecipients = recipients
	if err := backup.CheckRecipients(f.given.Recipients()); err != nil {
		return cluster.InputError("--backup-recipient: "+err.Error(), backup.RecipientFix)
	}
	for i, given := range f.given.Identities {
		path, err := filepath.Abs(given)
		if err != nil {
			return err
		}
		f.given.Identities[i] = path
	}
	return backup.CheckIdentities(f.given.Identities)
}

// load reads the configuration file into the options, and checks them.
func (f *optionFlags) load() error {
	err := checkOptions(f.given)
	if err != nil {
		return err
	}
	if f.given.Settings, err = config.Load(f.configPath); err != nil {
		return err
	}
	if f.configPath == "" && f.builtIn.File != "" {
		f.given.Settings = f.builtIn
	}
	if err := f.loadBackupKeys(); err != nil {
		return err
	}
	if f.given.Bundle != "" {
		opened, err := bundle.Open(f.given.Bundle)
		if err != nil {
			return err
		}
		defer opened.Close()
		if err := opened.Verify(); err != nil {
			return err
		}
		if f.given.Bundle, err = filepath.Abs(f.given.Bundle); err != nil {
			return err
		}
	}
	return preflight.Validate(f.given)
}

func checkOptions(given cluster.Options) error {
	if _, err := route.ParseRuntimeChoice(given.UpgradeRuntime); err != nil {
		return cluster.InputError("--upgrade-runtime: "+err.Error(), "write --upgrade-runtime alone, or with =2.3, =2.3.9 or =1.7.36,2.3.9")
	}
	switch etcd := given.UpgradeEtcd; {
	case given.DrainTimeout < 0:
		return cluster.InputError("--drain-timeout cannot be negative", "write a duration such as 20m")
	case given.AddonTimeout < 0:
		return cluster.InputError("--addon-timeout cannot be negative", "write a duration such as 30m")
	case given.AddonWait < 0:
		return cluster.InputError("--addon-wait cannot be negative", "write a duration such as 1h, or 1s to stop there at once")
	case min(given.StorageTimeout, given.NetworkTimeout, given.ProbeTimeout) < 0:
		return cluster.InputError("--storage-timeout, --network-timeout and --probe-timeout cannot be negative", "write a duration such as 20m")
	case !slices.Contains([]cluster.Kubelets{"", cluster.EveryHop, cluster.FewestDrains}, given.Kubelets):
		return cluster.InputError(fmt.Sprintf("--kubelets: there is no mode %q", given.Kubelets), "use every-hop or fewest-drains")
	case etcd != "" && etcd != cluster.EtcdAsNeeded && cluster.VersionOf(etcd).Major() != 3:
		return cluster.InputError(fmt.Sprintf("--upgrade-etcd: %q is not a version of etcd", etcd), "write --upgrade-etcd alone, or as --upgrade-etcd=3.5.37")
	case given.ControlPlaneOnly && len(given.Nodes) > 0:
		return cluster.InputError("--control-plane-only and --nodes contradict each other", "use --nodes alone: the control plane always goes first")
	case slices.ContainsFunc(given.DeletePastBudget, func(name string) bool { return strings.Count(name, "/") != 1 }):
		return cluster.InputError("--delete-past-budget takes a workload with its namespace", "write it as shop/checkout")
	}
	return nil
}

func (f *optionFlags) withDefaults() cluster.Options { return cluster.DefaultOptions().With(f.given) }
