//go:build lab

package test

import "testing"

// A unit that fails once its configuration is newer than this file stands in for a kubelet that rejects a new setting.
const fussyKubelet = `mkdir -p /etc/systemd/system/kubelet.service.d; cd /etc/systemd/system/kubelet.service.d
	printf '%s\n' '[Service]' 'ExecStartPre=/usr/bin/test ! /var/lib/kubelet/config.yaml -nt /etc/systemd/system/kubelet.service.d/fussy.conf' >fussy.conf
	systemctl daemon-reload`

// 1.32 → 1.34 in several windows, with no request lost: `--stop-by` before a hop, `--control-plane-only` with `--kubelets fewest-drains`, then four
// workers two at a time from another state directory.
func TestAnUpgradeAcrossSeveralWindowsWithFewestDrains(t *testing.T) {
	offer(t, "1.33.4", "1.34.3")
	l := up(t, "1.32.3", 1, 4)
	l.deploySlowWeb(8, 5)
	stop := l.requestWeb()
	upgrade := []string{"upgrade", "-i", inventory, "--to", "1.34.3", keepEtcd, "--kubelets", "fewest-drains", "--max-unavailable", "2"}
	workers := l.hosts()[1:]

	l.then("no time", func(l lab) {
		l.unchangedBy(func() { l.mentions(l.start(append(upgrade, "--stop-by", "1m")...).finish(130), "the window ends") })
	})
	l.then("an old kubelet that does not start gets its files back", func(l lab) {
		for _, node := range workers {
			l.sh(node, fussyKubelet)
		}
		l.mentions(l.start(append(upgrade, "--control-plane-only")...).finish(1), "has its own files back", "--kubelets every-hop")
		for _, node := range workers {
			l.sh(node, "sleep 2; pgrep -x kubelet; rm /etc/systemd/system/kubelet.service.d/fussy.conf; systemctl daemon-reload")
		}
	})
	l.then("the control plane", func(l lab) {
		l.start("resume").finish(0)
		l.expect("the kubelets", l.kubelets(), "v1.34.3 v1.32.3 v1.32.3 v1.32.3 v1.32.3")
		for _, node := range workers {
			l.expect(node+"'s last kubeadm", l.sh(node, "cat /var/lib/kubehop/managed"), "v1.34.3")
		}
		status, _ := l.kubehop(0, "status", "-i", inventory)
		l.mentions(unpadded(status), "left 4 nodes behind")
	})
	l.then("the workers, from another bastion", func(l lab) {
		upgrade = append(upgrade, "--state-dir", "/root/elsewhere")
		run := l.start(upgrade...)
		run.finish(0)
		l.expectAt("1.34.3")
		drained, most := 0, 0
		for _, e := range run.seen {
			if e.Type == "step-started" && e.Step == "drain" {
				drained++
			} else if e.Type == "step-done" && e.Step == "uncordon" {
				drained--
			}
			most = max(most, drained)
		}
		if most != 2 {
			l.Errorf("%d nodes were drained at once", most)
		}
	})
	l.expectNoneLost(stop)
}
