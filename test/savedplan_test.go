//go:build lab

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

// 1.32 → 1.33 by a saved plan, downloaded beforehand, in two sittings. A changed hook and a new warning are refused, and a pod that
// was replaced is not.
func TestASavedPlanOverTwoSittings(t *testing.T) {
	offer(t, "1.33.4")
	l := up(t, "1.32.3", 1, 1)
	l.deployIdle()
	const file, hook = "/root/plan.json", "hooks: [{name: note, at: after-hop, run: 'echo swordfish >>noted'}]\n"
	planning := []string{"plan", "-i", inventory, "--to", "1.33", "--config", l.write("kubehop.yaml", hook), "-o", "json"}
	var planned struct {
		EstimateSeconds int
		Saved           struct{ Digest string }
		Sittings        []struct{ StopAfter string }
	}
	sitting := func(number string) []string { return []string{"upgrade", "--plan", file, "--sitting", number} }

	l.then("the plan", func(l lab) {
		stdout, _ := l.kubehop(0, planning...)
		l.check(json.Unmarshal([]byte(stdout), &planned))
		// Only four fifths of a window are filled, so the hop does not fit one of its own length.
		stdout, _ = l.kubehop(0, append(planning, "--window", fmt.Sprint(planned.EstimateSeconds, "s"), "--ticket", "CHG-7", "--out", file)...)
		l.check(json.Unmarshal([]byte(stdout), &planned))
		l.expect("the sittings", fmt.Sprint(planned.Sittings), "[{v1.33.4,workers=0} {v1.33.4}]")
		text, err := os.ReadFile(l.home("plan.json"))
		if l.check(err); strings.Contains(string(text), "swordfish") {
			l.Error("the plan holds the hook's text")
		}
	})
	l.then("another configuration is refused", func(l lab) {
		l.write("kubehop.yaml", strings.Replace(hook, "swordfish", "marlin", 1))
		l.unchangedBy(func() { l.refused(3, []string{"hooks: note has changed"}, append(sitting("1"), "--yes")...) })
		l.write("kubehop.yaml", hook)
	})
	l.then("the downloads, of which one is damaged afterwards", func(l lab) {
		const staged = "/var/lib/kubehop/v1.33.4"
		before := l.fingerprint() // the nodes share this machine's disk, however full that is
		l.kubehop(0, "download", "--plan", file, "--allow-low-disk")
		l.expect("the cluster after the download", l.fingerprint(), before)
		l.kubehop(0, "download", "-i", inventory, "--remove")
		l.sh("w1", "test ! -e "+staged)
		stdout, _ := l.kubehop(0, "download", "--plan", file, "--allow-low-disk")
		l.mentions(stdout, "v1.33.4 are verified on 2 nodes")
		l.expect("cp1's receipts", l.sh("cp1", "ls "+staged+"/jobs"), "download.stage")
		l.sh("w1", "truncate -s 1000 "+staged+"/stage/bin/kubelet")
	})
	l.then("the control plane, after a pod was replaced", func(l lab) {
		l.kubectl("delete", "pod", "-l", "app=idle")
		l.kubectl("wait", "--for=condition=Ready", "pod", "-l", "app=idle", "--timeout=1m")
		l.mentions(l.start(sitting("1")...).finish(0), "--sitting 2")
		l.expect("what cp1 downloaded again", l.sh("cp1", `grep -E '^(Get:|pulling|staged)' /var/lib/kubehop/v1.33.4/jobs/stage/log`), "staged v1.33.4")
		l.expect("w1's staged kubelet", l.sh("w1", "/var/lib/kubehop/v1.33.4/stage/bin/kubelet --version"), "Kubernetes v1.33.4")
		l.expect("the kubelets", l.kubelets(), "v1.33.4 v1.32.3")
		l.expect("cordons and our taints", l.sh("cp1", `kubectl get nodes -o jsonpath='{.items[*].spec}' | grep -c 'unschedulable\|kubehop' || true`), "0")
	})
	l.then("a changed cluster is refused", func(l lab) {
		l.kubectl("create", "deployment", "late", "--image", busybox, "--", "sh", "-c", "trap exit TERM; busybox sleep 9999 & wait")
		l.kubectl("rollout", "status", "deployment/late", "--timeout=1m")
		l.refused(3, []string{"new warning drain-outage", "default/late"}, append(sitting("2"), "--yes")...)
		l.expect("the kubelets", l.kubelets(), "v1.33.4 v1.32.3")
		l.kubectl("delete", "deployment", "late", "--cascade=foreground")
	})
	l.then("the worker", func(l lab) {
		run := l.start(sitting("2")...)
		run.finish(0)
		l.expectAt("1.33.4")
		l.expect("drains of cp1 in the second sitting", fmt.Sprint(run.count("step-started", "cp1", "drain")), "0")
		noted, err := os.ReadFile(l.home("noted"))
		l.check(err)
		l.expect("the hook's runs", strings.TrimSpace(string(noted)), "swordfish")
		report, _ := l.kubehop(0, "report")
		l.mentions(report, "CHG-7", planned.Saved.Digest, "The cluster went from v1.32.3 to v1.33.4")
	})
}
