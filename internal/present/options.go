package present

import (
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Consents says, in a sentence each, what the operator has allowed that kubehop would otherwise refuse. The findings of
// one hop cannot tell that: a consent also holds for pods that turn up later.
func Consents(o cluster.Options) (sentences []string) {
	say := func(sentence string, names []string) {
		if len(names) > 0 {
			sentences = append(sentences, cluster.Printable(sentence+": "+strings.Join(names, ", ")+"."))
		}
	}
	others := slices.Clone(o.Ignore)
	scope := func(id string, all bool) (names []string) {
		for _, entry := range o.Ignore {
			if name, found := strings.CutPrefix(entry, id+":"); found {
				names = append(names, name)
			}
		}
		others = slices.DeleteFunc(others, func(entry string) bool { return entry == id || strings.HasPrefix(entry, id+":") })
		if all || slices.Contains(o.Ignore, id) {
			return []string{"any"}
		}
		return names
	}
	say("Pods deleted in spite of their budget", o.DeletePastBudget)
	say("Workloads that may lose every replica", scope(cluster.FindingReplicas, false))
	say("Pods that may lose their emptyDir data", scope(cluster.FindingEmptyDir, o.DeleteEmptyDirData))
	say("Pods with no controller that may be lost", scope(cluster.FindingUnmanaged, o.DeleteUnmanagedPods))
	if o.Forces() {
		sentences = append(sentences, "Add-ons take over the fields that others manage.")
	}
	return append(sentences, acceptedRisks(others)...)
}

// ChosenNodes names the nodes that a partial run upgrades. It is empty for a run that takes them all.
func ChosenNodes(o cluster.Options) string {
	switch {
	case o.ControlPlaneOnly:
		return "the control plane only"
	case o.Partial():
		return "the control plane and " + cluster.List(o.Nodes)
	}
	return ""
}

func Flags(options cluster.Options) []string {
	flags := []string{}
	valued := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				flags = append(flags, "--"+name+"="+shellescape.Quote(value))
			}
		}
	}
	set := func(name string, on bool) {
		if on {
			flags = append(flags, "--"+name)
		}
	}
	timed := func(name string, limit time.Duration) {
		if limit != 0 {
			valued(name, limit.String())
		}
	}
	valued("ignore", options.Ignore...)
	valued("fix", options.Fix...)
	valued("delete-past-budget", options.DeletePastBudget...)
	set("delete-emptydir-data", options.DeleteEmptyDirData)
	set("delete-unmanaged-pods", options.DeleteUnmanagedPods)
	set("force-conflicts", options.ForceConflicts)
	set("reboot", options.Reboot)
	set("control-plane-only", options.ControlPlaneOnly)
	valued("nodes", options.Nodes...)
	valued("upgrade-etcd", options.UpgradeEtcd)
	valued("upgrade-runtime", options.UpgradeRuntime)
	set("cgroup-v2", options.CgroupV2)
	set("upgrade-addons", options.UpgradeAddons)
	if options.AddonTimeout > 0 {
		valued("addon-timeout", options.AddonTimeout.String())
	}
	if options.AddonWait > 0 {
		valued("addon-wait", options.AddonWait.String())
	}
	valued("config", options.File)
	valued("bundle", options.Bundle)
	valued("backup-recipient", options.BackupRecipients...)
	valued("backup-identity", options.Identities...)
	valued("confirm", string(options.Confirm))
	valued("kubelets", string(options.Kubelets))
	valued("max-unavailable", options.MaxUnavailable.String())
	valued("drain-timeout", options.DrainTimeout.String())
	timed("storage-timeout", options.StorageTimeout)
	timed("network-timeout", options.NetworkTimeout)
	timed("probe-timeout", options.ProbeTimeout)
	return flags
}
