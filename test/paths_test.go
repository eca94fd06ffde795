//go:build lab

package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// tryBadInput needs a healthy cluster at 1.32.3.
func (l lab) tryBadInput() {
	original, err := os.ReadFile(l.home("inventory.ini"))
	l.check(err)
	edited := func(old, replacement string) string {
		l.check(os.WriteFile(l.home("edited.ini"), []byte(strings.Replace(string(original), old, replacement, 1)), 0o600))
		return "/root/edited.ini"
	}
	refuse := func(code int, file, version string, says ...string) {
		l.Helper()
		l.refused(code, append(says, "fix:"), "upgrade", "-i", file, "--to", version, "--yes")
	}
	l.unchangedBy(func() {
		refuse(2, "/root/absent.ini", "1.33", "/root/absent.ini")
		refuse(3, edited("172.30.0.21", "172.30.0.21 ansible_port=2222"), "1.33", "w1", "refused")
		refuse(3, edited("ansible_user=ops", "ansible_user=nobody"), "1.33", "cp1", "nobody")
		refuse(3, edited("w1 ansible_host=172.30.0.21", ""), "1.33", "node-not-in-inventory", "w1")
		refuse(3, inventory, "1.31.4", "downgrade")
		refuse(3, inventory, "1.33.99", "1.33.99", "1.33.4")
		l.sh("w1", "mv /usr/bin/kubeadm /usr/bin/kubeadm.away")
		refuse(3, inventory, "1.33", "w1", "kubeadm")
		l.sh("w1", "mv /usr/bin/kubeadm.away /usr/bin/kubeadm")

		written, _ := l.kubehop(0, "init", "ops@cp1")
		l.check(os.WriteFile(l.home("found.yaml"), []byte(written), 0o600))
		status, _ := l.kubehop(0, "status", "-i", "/root/found.yaml")
		l.mentions(unpadded(status), "w1 w1 worker")
		l.plan(0, "--to", "1.34", keepEtcd)
	})
}

// 1.32.2 → 1.32.3 from KubeKey's file, with passwords for SSH and sudo, and no forwarding.
func TestPatchHopFromKubeKeyFileWithPasswords(t *testing.T) {
	const password = `it's $(a) s3cret`
	offer(t, "1.32.3")
	l := up(t, "1.32.2", 1, 1)
	for _, node := range l.hosts() {
		l.must(l.try("ops:"+password+"\n", "sh", node, "chpasswd"))
		l.sh(node, `rm /home/ops/.ssh/authorized_keys
			echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops
			printf 'DisableForwarding yes\nPasswordAuthentication yes\n' >/etc/ssh/sshd_config.d/hardened.conf
			echo 'echo Welcome' >/home/ops/.bashrc
			printf '#!/bin/sh\necho v1.19.0\n' >/usr/local/bin/kubeadm; chmod +x /usr/local/bin/kubeadm
			systemctl restart ssh`)
	}
	l.check(os.WriteFile(l.home("config-sample.yaml"), fmt.Appendf(nil, `apiVersion: kubekey.kubesphere.io/v1alpha2
kind: Cluster
metadata: {name: sample}
spec:
  hosts:
  - {name: first, address: 172.30.0.11, user: ops, password: %[1]q}
  - {name: second, address: 172.30.0.21, user: ops, password: %[1]q}
  roleGroups: {etcd: [first], control-plane: [first], worker: [second]}
  kubernetes: {version: v1.32.2}
`, password), 0o600))
	l.kubectl("-n", "kube-system", "create", "secret", "generic", "furyctl-config", "--from-literal", "config=spec: {distributionVersion: v1.32.0}")

	status, _ := l.kubehop(0, "status", "-i", "/root/config-sample.yaml")
	t.Log(status)
	l.mentions(unpadded(status), "first cp1", "v1.32.0", "furyctl-config", "v1.32.2", "the running pod's image")

	run := l.start("upgrade", "-i", "/root/config-sample.yaml", "--to", "1.32.3")
	for run.until(300*time.Millisecond, nothing) {
		if processes := l.do("run", "ps", "-eww", "-o", "args"); strings.Contains(processes, "s3cret") { // the nodes' processes too
			t.Fatal("the password is in the process list:\n" + processes)
		}
	}
	if printed := status + run.finish(0) + fmt.Sprint(run.seen); strings.Contains(printed, "s3cret") {
		t.Error("the password was printed")
	}
	if hops := run.count("hop-done", "", ""); hops != 1 {
		t.Errorf("%d hops, want one", hops)
	}
	l.do("run", "bash", "-c", `cd /root/.local/state/kubehop && ! find . -type f -exec zcat -f {} + | grep -aq s3cret`)
	for _, node := range l.hosts() {
		l.expect(node+"'s stale kubeadm", l.sh(node, "/usr/local/bin/kubeadm; rm /usr/local/bin/kubeadm"), "v1.19.0")
	}
	l.expectAt("1.32.3")
}

// Bad inventories and targets are refused. Then 1.32 → 1.33, with a worker that is a minor ahead.
func TestBadInputThenAWorkerAheadOfTheControlPlane(t *testing.T) {
	offer(t, "1.33.4", "1.34.3")
	l := up(t, "1.32.3", 1, 2)
	l.tryBadInput()
	l.sh("w2", `sed -i s/v1.32/v1.33/ /etc/apt/sources.list.d/kubernetes.list
		apt-get update; apt-get install -y --allow-change-held-packages kubeadm kubelet kubectl; apt-mark hold kubeadm kubelet kubectl
		systemctl daemon-reload; systemctl restart kubelet`)
	l.eventually("kubectl get node w2 | grep ' Ready .*v1.33.4'")

	status, _ := l.kubehop(0, "status", "-i", inventory)
	l.mentions(unpadded(status), "w2 (v1.33.4) is ahead of the control plane")
	if !l.plan(0, "--to", "1.33.4").names("kubelet-ahead", "w2") {
		t.Error("plan does not name the worker")
	}
	run := l.start("upgrade", "-i", inventory, "--to", "1.33.4")
	run.finish(0)
	l.expectAt("1.33.4")
	l.sh("cp1", `kubectl run probe --image `+busybox+` --overrides '{"spec":{"nodeName":"w2"}}' -- busybox sleep 600; `+
		`kubectl wait --for=condition=Ready pod/probe --timeout=2m`)
}
