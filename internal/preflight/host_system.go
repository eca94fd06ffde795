package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

var readOnlyPath = check{
	id: "read-only-path", severity: cluster.Blocker, title: "A hop would write where root cannot",
	about: "A file or directory that a hop writes is on a read-only file system, or is immutable: the programs' directory, the " +
		"kubelet's and kubeadm's files, systemd's units, the package source or `/var/lib/kubehop`. Image-based systems such as " +
		"Flatcar keep the kubelet in a read-only `/usr`.",
	run: func(in Input) []finding {
		found := onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
			paths := survey.ReadOnly.Kubeadm
			if slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool { return in.work.At(hop, node).Kubelet }) {
				paths = slices.Concat(paths, survey.ReadOnly.Install)
			}
			return cannotWrite(paths)
		})(in)
		return append(found, onUpgradedEtcd(in, func(system cluster.EtcdSystem) []finding { return cannotWrite(system.ReadOnly.Install) })...)
	},
}

func cannotWrite(paths []string) []finding {
	if len(paths) == 0 {
		return nil
	}
	return []finding{{
		Objects: paths, Message: "The upgrade must write to " + cluster.List(distinct(paths)) + ", and root cannot",
		Fix: "Look with `findmnt -T PATH` and `lsattr -d PATH`, and make it writable. " +
			"If the system's image supplies the kubelet, upgrade that with the system's own tools.",
	}}
}

var stagingNotExecutable = check{
	id: "staging-not-executable", severity: cluster.Blocker, title: "The downloaded programs could not run",
	severities: blockerOrWarning,
	about: "Each hop's programs run from `/var/lib/kubehop` before they are installed, which a `noexec` mount forbids. It is a " +
		"warning where fapolicyd enforces rules that name neither that directory nor, as its own do, root's trusted programs.",
	run: func(in Input) []finding {
		found := onHosts(func(_ Input, _ *cluster.Node, survey *cluster.HostSurvey) []finding {
			found := cannotExecute(survey.NoExec)
			if survey.Fapolicyd {
				found = append(found, finding{
					Severity: cluster.Warning, Message: "fapolicyd may refuse the downloaded programs, which would stop a hop before it changes anything",
					Fix: "echo 'allow perm=any uid=0 : dir=/var/lib/kubehop/' >/etc/fapolicyd/rules.d/15-kubehop.rules && fagenrules --load",
				})
			}
			return found
		})(in)
		return append(found, onUpgradedEtcd(in, func(system cluster.EtcdSystem) []finding { return cannotExecute(system.NoExec) })...)
	},
}

func cannotExecute(mount string) []finding {
	if mount == "" {
		return nil
	}
	return []finding{{
		Objects: []string{mount}, Message: mount + " is mounted noexec, so no program can run from /var/lib/kubehop",
		Fix: "Allow it for that directory alone; with --reboot, put that mount in /etc/fstab too:\n" +
			"mkdir -p /var/lib/kubehop && mount --bind /var/lib/kubehop /var/lib/kubehop && mount -o remount,bind,exec /var/lib/kubehop",
	}}
}

// onUpgradedEtcd inspects each host of an external etcd that the route upgrades, and names it in the findings.
func onUpgradedEtcd(in Input, inspect func(cluster.EtcdSystem) []finding) (found []finding) {
	versions := slices.Concat(route.EtcdPaths(in.Facts, in.Route, in.Options.UpgradeEtcd)...)
	for _, node := range in.Facts.Machines() {
		if node.Host.Etcd == nil || !slices.ContainsFunc(versions, node.Host.Etcd.Version.Less) {
			continue
		}
		for _, f := range inspect(node.Host.EtcdSystem) {
			f.Nodes = []string{node.Name}
			found = append(found, f)
		}
	}
	return found
}

var runtimeConfigInvalid = check{
	id: "runtime-config-invalid", severity: cluster.Blocker, title: "containerd's configuration cannot be parsed",
	about: "Its directory, snapshotter and mirrors are then unknown, so free space is measured and images are unpacked as if it had " +
		"the defaults. containerd may not start with the file either, as after a reboot.",
	run: onHosts(func(_ Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
		if node.Host.Runtime.ConfigFault == "" {
			return nil
		}
		return []finding{{Message: node.Host.Runtime.ConfigFault, Fix: "Correct the file. `containerd config dump` shows what containerd makes of it."}}
	}),
}
