package preflight

import "github.com/kubehop/kubehop/internal/cluster"

func rebootUnsafe() check {
	return check{
		id: "reboot-unsafe", severity: cluster.Blocker, title: "A node would not come back from --reboot",
		about: "Its kubelet's unit is not enabled, or `/etc/fstab` would turn swap on, which the kubelet refuses, or kubehop " +
			"itself runs there. The control planes are rebooted first.",
		run: onKubelets(func(in Input, kubelet kubeletSetup) (found []finding) {
			survey := kubelet.node.Host.Survey
			add := func(when bool, message, fix string) {
				if when && in.Options.Reboot {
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
}
