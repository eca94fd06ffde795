//go:build lab

package test

import "testing"

const identity = "/root/.ssh/id_ed25519"

// 1.32 → 1.33, with a kubelet that does not start, edited add-ons, replicas without a budget, and `rollback --abandon`.
func TestABrokenKubeletSharedReplicasAndAnAbandonedRollback(t *testing.T) {
	offer(t, "1.33.4")
	l := up(t, "1.32.3", 1, 2)
	upgrade := []string{"upgrade", "-i", inventory, "--to", "1.33.4"}

	// Edited add-ons and encrypted backups ride on the same hop.
	l.sh("cp1", `kubectl -n kube-system set env daemonset/kube-proxy KEPT=yes
		kubectl -n kube-system annotate service kube-dns kept=yes
		kubectl -n kube-system set resources deployment/coredns --limits=memory=300Mi
		kubectl -n kube-system rollout status daemonset/kube-proxy --timeout=2m
		kubectl -n kube-system rollout status deployment/coredns --timeout=2m`)
	l.eventually(`[ "$(kubectl -n kube-system get pods -l k8s-app=kube-dns -o name | wc -l)" = 2 ]`)
	l.refused(3, []string{"addon-drift"}, append(upgrade, "--yes")...)
	upgrade = append(upgrade, "--fix", "addon-drift", "--backup-recipient", identity+".pub")

	l.then("the only control plane gets its API back", func(l lab) {
		run := l.start(upgrade...)
		run.await("cp1", "upgrade-apply", "")
		// The checks are over. Kubelet 1.32 knows this gate, and 1.33 exits over it.
		l.sh("cp1", "echo KUBELET_EXTRA_ARGS=--feature-gates=AppArmor=true >/etc/default/kubelet")
		l.mentions(run.finish(1), "unrecognized feature gate: AppArmor", "v1.32.3 is back", "left cordoned: cp1")
		l.expectOldKubeletBack()
	})
	l.then("also after a power cut, with no bastion", func(l lab) {
		run := l.start("resume", "--ignore", "removed-gate")
		run.await("cp1", "kubelet", "finishes its requests")
		run.kill()
		l.eventually("! pgrep -x etcd")
		l.do("stop", "cp1")
		l.do("start", "cp1")
		l.expectOldKubeletBack()
	})
	l.sh("cp1", "rm /etc/default/kubelet")

	l.kubectl("cordon", "w2")
	l.deployIdle() // with a third pod w1 has more than w2, even if that has both of CoreDNS's
	l.deployPairOn("w1", "w2")
	stop := l.requestWeb()
	l.then("two replicas without a budget leave their node", func(l lab) {
		run := l.start("resume")
		run.await("w1", "node-health", "") // w2 is the canary, as it has fewer pods
		run.kill()
		l.expect("the kubelets", l.kubelets(), "v1.33.4 v1.33.4 v1.33.4")
		l.expect("the replicas' nodes", l.webNodes(), "w2 w2")
	})
	l.expectNoneLost(stop)

	stop = l.requestWeb()
	l.then("a rollback is abandoned, and the upgrade goes on", func(l lab) {
		l.mark("after")
		const kubeletFiles = "cat /var/lib/kubelet/config.yaml /var/lib/kubelet/kubeadm-flags.env"
		fromKubeadm := l.sh("w1", kubeletFiles)
		rollback := []string{"rollback", "-i", inventory, "--backup-identity", identity}
		preview, refusal := l.kubehop(3, append(rollback, "--yes")...)
		l.Log(preview)
		l.mentions(preview+refusal, "default/after", "--accept-data-loss")

		back := l.start(append(rollback, "--accept-data-loss")...)
		back.await("w1", "kubelet-health", "")
		back.kill()
		l.expect("w1's kubelet", l.sh("w1", "kubelet --version"), "Kubernetes v1.32.3")
		l.refused(3, []string{"a rollback of this cluster is unfinished"}, append(upgrade, "--yes")...)
		l.kubehop(0, "rollback", "-i", inventory, "--abandon", "--yes")
		l.start("resume").finish(0)
		l.expectAt("1.33.4")
		l.kubectl("get", "secret", "after")
		l.expect("w1's kubelet settings", l.sh("w1", kubeletFiles), fromKubeadm)
	})
	l.expectNoneLost(stop)

	l.kubehop(0, "backups", "verify", "--backup-identity", identity)
	l.expect("the edits", l.kubectl("-n", "kube-system", "get", "daemonset/kube-proxy", "service/kube-dns", "deployment/coredns", "-o",
		`jsonpath={..env[?(@.name=="KEPT")].value} {..annotations.kept} {..limits.memory}`), "yes yes 300Mi")
	l.expect("our ConfigMaps", l.sh("cp1", "kubectl -n kube-system get configmaps -o name | grep kubehop || true"), "")
}

func (l lab) kubelets() string {
	return l.kubectl("get", "nodes", "-o", "jsonpath={..kubeletVersion}")
}

// expectOldKubeletBack wants the new API served under the old kubelet, on a cordoned node whose packages tell the truth.
func (l lab) expectOldKubeletBack() {
	l.Helper()
	l.eventually(`[ ! -e /etc/systemd/system/kubehop-put-back.service ]
		kubectl get --raw /readyz
		kubectl get node cp1 | grep ' Ready,SchedulingDisabled .* v1.32.3$'
		kubectl -n kube-system wait --for=condition=Ready pods --all --timeout=5s`)
	l.mentions(l.kubectl("version"), "Server Version: v1.33.4")
	l.expect("the kubelet that runs", l.sh("cp1", "/proc/$(pgrep -x kubelet)/exe --version"), "Kubernetes v1.32.3")
	l.expectInstalled("cp1", "1.32.3")
}
