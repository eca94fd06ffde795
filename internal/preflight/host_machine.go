package preflight

import (
	"fmt"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	idKernelTooOld = "kernel-too-old"
	idKernelConfig = "kernel-config-missing"
)

var clockOffset = check{
	id: "clock-offset", severity: cluster.Warning, title: "A node's clock is wrong",
	about: "The clock is more than 5 seconds from that of the machine that runs kubehop. Leases, tokens and newly issued " +
		"certificates depend on clocks that agree.",
	run: onHosts(func(_ Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		const tolerated = 5 * time.Second
		if survey.ClockOffset.Abs() <= tolerated {
			return nil
		}
		way := "ahead"
		if survey.ClockOffset < 0 {
			way = "behind"
		}
		return []finding{{
			Message: "The clock differs from this machine's",
			Detail:  fmt.Sprintf("%s is %s %s", node.Name, survey.ClockOffset.Abs().Round(time.Second), way),
			Fix:     "On whichever machine is wrong: timedatectl set-ntp true",
		}}
	}),
}

var swapOn = check{
	id: "swap-on", severity: cluster.Blocker, title: "Swap is on, and the kubelet will not restart",
	about: "A kubelet refuses to start while swap is on, unless it has `failSwapOn: false`. One that is running does not notice.",
	run: onKubelets(func(_ Input, kubelet kubeletSetup) []finding {
		if kubelet.node.Host.Survey.SwapBytes == 0 || kubelet.toleratesSwap() {
			return nil
		}
		return []finding{{
			Message: "Swap is on, so the kubelet would not start again",
			Fix:     "Run `swapoff -a` and take swap out of /etc/fstab, or set failSwapOn: false in the kubelet's ConfigMap.",
		}}
	}),
}

var kernelTooOld = check{
	id: idKernelTooOld, severity: cluster.Blocker, title: "The kernel is older than kubeadm accepts",
	severities: blockerOrWarning,
	about: "kubeadm 1.33 refuses to upgrade a node whose kernel is older than 4.19; for later releases it is only a " +
		"warning. Accepting it makes kubeadm skip `SystemVerification`.",
	run: onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) []finding {
		var major, minor int
		hop, reached := in.firstFrom(firstMinorWithKernelCheck)
		if _, err := fmt.Sscanf(survey.Kernel, "%d.%d", &major, &minor); reached && err != nil {
			return []finding{notChecked("the kernel's version cannot be read")}
		}
		if !reached || major > oldestKernelMajor || major == oldestKernelMajor && minor >= oldestKernelMinor {
			return nil
		}
		f := finding{
			Hop: hop, Message: "kubeadm wants a kernel of 4.19 or later", Detail: node.Name + " runs " + survey.Kernel,
			Fix: "Upgrade the kernel. If its vendor keeps it up to date, as with RHEL 8, accept it: --ignore " + idKernelTooOld,
		}
		if hop.Minor() > firstMinorWithKernelCheck {
			f.Severity = cluster.Warning
		}
		return []finding{f}
	}),
}

var kernelConfigMissing = check{
	id: idKernelConfig, severity: cluster.Warning, title: "kubeadm cannot read the kernel's configuration",
	about: "From 1.33 kubeadm fails where it cannot find the kernel's build options, as in many containers and on some boards. " +
		"The node already runs pods, so kubehop tells kubeadm to skip `SystemVerification`.",
	run: onHosts(func(in Input, _ *cluster.Node, survey *cluster.HostSurvey) []finding {
		hop, reached := in.firstFrom(firstMinorWithKernelCheck)
		if !reached || survey.KernelConfig {
			return nil
		}
		return []finding{{
			Hop: hop, Message: "The kernel's configuration cannot be found, so kubeadm's SystemVerification will be skipped",
			Fix: "To keep that check, put the configuration at /boot/config-$(uname -r).",
		}}
	}),
}

var rebootUnsafe = check{
	id: "reboot-unsafe", severity: cluster.Blocker, title: "A node would not come back from a reboot",
	about: "It reboots for `--reboot` or `--cgroup-v2`. Its kubelet's unit is not enabled, or `/etc/fstab` would turn swap on, " +
		"which the kubelet refuses, or kubehop itself runs there.",
	run: onKubelets(func(in Input, kubelet kubeletSetup) (found []finding) {
		survey := kubelet.node.Host.Survey
		add := func(when bool, message, fix string) {
			if when && (in.Options.Reboot || in.switchesCgroups(kubelet.node)) {
				found = append(found, finding{Message: message, Fix: fix})
			}
		}
		add(survey.KubeletDisabled, "The kubelet would not start at a boot", "systemctl enable kubelet")
		add(survey.SwapAtBoot && !kubelet.toleratesSwap(),
			"A boot would turn swap on, so the kubelet would not start", "Take swap out of /etc/fstab.")
		add(survey.IsBastion, "kubehop would reboot the machine that it runs on", "Run it elsewhere, or accept this and resume after the boot.")
		return found
	}),
}
