//go:build lab

package test

import "testing"

// .ci/run runs this one, and names the same two releases.
func TestOneHopOfAStockCluster(t *testing.T) {
	offer(t, "1.33.4")
	l := up(t, "1.32.3", 1, 1)
	l.mark("before")
	l.kubectl("create", "deployment", "idle", "--image", busybox, "--", "sh", "-c", "trap exit TERM; busybox sleep 9999 & wait")
	l.kubectl("rollout", "status", "deployment/idle", "--timeout=3m")
	l.unchangedBy(func() { l.plan(0, "--to", "1.33.4") })

	upgrade := []string{"upgrade", "-i", inventory, "--to", "1.33.4"}
	l.start(upgrade...).finish(0)
	l.expectAt("1.33.4")
	l.kubectl("rollout", "status", "deployment/idle", "--timeout=1m")
	l.expect("the Secret", l.sh("cp1", "kubectl get secret before -o jsonpath='{.data.word}' | base64 -d"), "before")
	l.kubehop(0, "backups", "verify")
	l.unchangedBy(func() { l.kubehop(0, append(upgrade, "--yes")...) })
}
