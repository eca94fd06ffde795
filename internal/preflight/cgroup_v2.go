package preflight

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

const idCgroupRisky = "cgroup-v2-risky"

var cgroupChecks = []check{cgroupUnsupported, cgroupRisky, cgroupSwitch, cgroupNotSwitched}

// switchesCgroups reports whether the route takes the node to cgroup v2.
func (in Input) switchesCgroups(node *cluster.Node) bool {
	_, switches := in.work.CgroupHop(in.Route, node)
	return switches
}

// withCgroupV2 is onHosts for a check that only concerns a run with the flag.
func withCgroupV2(inspect hostCheck) func(Input) []finding {
	return func(in Input) []finding {
		if !in.Options.CgroupV2 {
			return nil
		}
		return onHosts(inspect)(in)
	}
}

// onSwitches inspects each node that has yet to be switched, and gives the findings the hop in which that happens.
func onSwitches(inspect hostCheck) func(Input) []finding {
	return withCgroupV2(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		hop, switches := in.work.CgroupHop(in.Route, node)
		if !switches || survey.Cgroup != 1 {
			return nil
		}
		found := inspect(in, node, survey)
		for i := range found {
			found[i].Hop = hop.Kubernetes
		}
		return found
	})
}

var cgroupUnsupported = check{
	id: cluster.FindingCgroupUnsupported, severity: cluster.Blocker, title: "A node cannot be switched to cgroup v2",
	about: "It has neither GRUB nor grubby, or is a container, or its runtime or kubelet is too old, or kubehop cannot change their " +
		"cgroup driver. Accepting it leaves those nodes on cgroup v1. So does naming any node, as in `--ignore cgroup-v2-unsupported:NODE`.",
	run: withCgroupV2(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
		if survey.Cgroup == 0 && len(in.Route) > 0 {
			return []finding{notChecked("the cgroup version is unknown")}
		}
		for _, hop := range in.Route {
			for _, obstacle := range in.work.At(hop, node).CgroupObstacles {
				found = append(found, finding{
					Hop: hop.Kubernetes, Message: "The node cannot be switched to cgroup v2: " + obstacle,
					Fix: "Correct that, or boot it with " + cluster.CgroupArgument + " yourself. To leave it on cgroup v1: --ignore " +
						cluster.FindingCgroupUnsupported,
				})
			}
		}
		return found
	}),
}

var cgroupRisky = check{
	id: idCgroupRisky, severity: cluster.Blocker, title: "A node may not work after the switch to cgroup v2",
	severities: blockerOrWarning,
	about: "Its kernel is older than 5.8 or its systemd older than 244; on RHEL 8 and its rebuilds, which have the missing parts " +
		"backported, that is a warning. Or GRUB's first entry has arguments that its settings lack, or the kubelet names cgroups " +
		"that the systemd driver will not find. Accepting it lets the switch be tried.",
	run: onSwitches(func(_ Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		found := tooOldForCgroupV2(node, survey)
		if lost := survey.CgroupSwitch.UnkeptArguments; len(lost) > 0 {
			found = append(found, finding{
				Message: "Generating grub.cfg would drop kernel arguments", Detail: node.Name + ": " + strings.Join(lost, " "),
				Fix: "Add them to GRUB_CMDLINE_LINUX in /etc/default/grub, or run " + survey.CgroupSwitch.BootLoader + " yourself if they are to go.",
			})
		}
		if own := survey.CgroupSwitch.OwnCgroups; len(own) > 0 {
			found = append(found, finding{
				Message: "The kubelet's settings name cgroups that are not systemd slices", Detail: node.Name + ": " + strings.Join(own, ", "),
				Fix: "Make a slice of each name, such as kube.slice for /kube, and accept this: --ignore " + idCgroupRisky,
			})
		}
		return found
	}),
}

func tooOldForCgroupV2(node *cluster.Node, survey *cluster.HostSurvey) []finding {
	var major, minor int
	systemd := survey.CgroupSwitch.Systemd
	if _, err := fmt.Sscanf(survey.Kernel, "%d.%d", &major, &minor); err != nil || systemd == 0 {
		return []finding{notChecked("the version of the kernel or of systemd cannot be read")}
	}
	if (major > 5 || major == 5 && minor >= 8) && systemd >= 244 {
		return nil
	}
	f := finding{
		Message: "cgroup v2 needs a kernel of 5.8 and systemd 244, or later",
		Detail:  fmt.Sprintf("%s runs kernel %s and systemd %d", node.Name, survey.Kernel, systemd),
		Fix:     "Upgrade the kernel or the system first. To leave the node on cgroup v1: --ignore " + cluster.FindingCgroupUnsupported + ":NODE",
	}
	if strings.Contains(survey.Kernel, ".el8") && systemd >= 239 {
		f.Severity, f.Message = cluster.Warning, "cgroup v2 depends on the vendor's backports to this kernel and systemd"
		f.Fix = "Bring the system up to its latest update first."
	}
	return []finding{f}
}

var cgroupSwitch = check{
	id: "cgroup-v2", severity: cluster.Warning, title: "The switch to cgroup v2 may affect workloads",
	about: "It says what changes for them, names the pods that mount cgroup v1's directories from the node, and the files that " +
		"change for the systemd driver. See [cgroup v2](runtimes.md#cgroup-v2).",
	run: onSwitches(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		found := []finding{{
			Message: "The node reboots into cgroup v2, which workloads may notice",
			Detail: "Older runtimes may size themselves by the node: OpenJDK before 8u372, 11.0.16 or 15, Node.js before 20.3, automaxprocs before 1.5.1.\n" +
				"Agents that read /sys/fs/cgroup must know v2, as cAdvisor does from 0.43.\n" +
				"From Kubernetes 1.28, running out of memory kills all of a container's processes; from 1.32, singleProcessOOMKill prevents that.\n" +
				"With runc before 1.3.2, pods get less CPU than before when they compete with the node's own services.",
			Fix: "Update such workloads first. To try one node: kubehop maintain --cgroup-v2 --nodes NODE. A rollback does not switch back.",
		}}
		if pods := podsReadingCgroupV1(in.Facts.Survey, node); len(pods) > 0 {
			found = append(found, finding{
				Objects: pods, Message: "Pods mount a directory of cgroup v1, which the node will no longer have",
				Fix: "Mount /sys/fs/cgroup itself, with a version of the program that knows cgroup v2.",
			})
		}
		if files := survey.CgroupSwitch.DriverFiles; len(files) > 0 {
			found = append(found, finding{
				Message: "The runtime and the kubelet move to the systemd cgroup driver", Detail: strings.Join(files, "\n"),
				Fix: "Make the same change in whatever manages these files, or its next run undoes a part of it.",
			})
		}
		return found
	}),
}

func podsReadingCgroupV1(survey *cluster.Survey, node *cluster.Node) (names []string) {
	if survey == nil {
		return nil
	}
	controllers := strings.Fields("blkio cpu cpu,cpuacct cpuacct cpuset devices freezer hugetlb memory net_cls pids systemd unified")
	ofV1 := func(volume corev1.Volume) bool {
		return volume.HostPath != nil && slices.ContainsFunc(controllers, func(controller string) bool {
			return strings.HasPrefix(volume.HostPath.Path+"/", "/sys/fs/cgroup/"+controller+"/")
		})
	}
	for i := range survey.Pods {
		if pod := &survey.Pods[i]; pod.Spec.NodeName == node.Name && slices.ContainsFunc(pod.Spec.Volumes, ofV1) {
			names = append(names, pod.Namespace+"/"+pod.Name)
		}
	}
	return names
}

var cgroupNotSwitched = check{
	id: "cgroup-v2-skipped", severity: cluster.Warning, title: "A node stays on cgroup v1 in spite of --cgroup-v2",
	about: "An upgrade switches a node only while it is drained for a new kubelet, and this one gets none; or you have named it in `--ignore`.",
	run: withCgroupV2(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		explained := slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool {
			work := in.work.At(hop, node)
			return work.Cgroup || work.LeftOut || len(work.CgroupObstacles) > 0
		})
		if survey.Cgroup != 1 || explained {
			return nil
		}
		return []finding{{Message: "This run leaves the node on cgroup v1", Fix: "Switch it afterwards with: kubehop maintain --cgroup-v2"}}
	}),
}
