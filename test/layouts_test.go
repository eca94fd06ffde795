//go:build lab

package test

import (
	"os"
	"strings"
	"testing"
)

// dns describes what kubeadm would overwrite or add.
func (l lab) dns() string {
	return l.sh("cp1", `kubectl -n kube-system rollout status deployment/coredns --timeout=2m >/dev/null
		kubectl -n kube-system get deployment coredns -o jsonpath='{.metadata.generation} {.spec.template.spec.containers[0].image} {.status.readyReplicas}'
		kubectl -n kube-system get configmap coredns -o jsonpath='{.data}{.metadata.labels}'
		kubectl -n kube-system get services -o name`)
}

func (l lab) etcdVersion(host string) string {
	return l.sh(host, `cd /etc/ssl/etcd/ssl; curl -fsS --cacert ca.pem --cert node-`+host+`.pem --key node-`+host+`-key.pem https://127.0.0.1:2379/version`)
}

func upKubeKey(t *testing.T, version string) lab {
	offer(t, "etcd:3.5.37")
	l := up(t, version, 1, 1, "kubekey")
	l.methods["cp1"], l.methods["w1"] = binaries, binaries
	return l
}

// KubeKey's layout, 1.24.1 → 1.24.3 → 1.25, with three members of an external etcd from 3.4 to 3.5 by `--upgrade-etcd`. Then a rollback of both.
func TestKubeKeyLayout(t *testing.T) {
	offer(t, "1.24.3", "1.25.3")
	l := upKubeKey(t, "1.24.1")
	dns := l.dns()
	if !l.plan(0, "--to", "1.25.3").names("external-etcd-old", "3.4.16") {
		t.Error("the plan does not say that etcd is old")
	}
	l.start("upgrade", "-i", inventory, "--to", "1.24.3").finish(0)
	l.expectAt("1.24.3")
	l.mentions(l.etcdVersion("e1"), `"etcdserver":"3.4.16"`)

	l.mark("before")
	l.start("upgrade", "-i", inventory, "--to", "1.25.3", "--upgrade-etcd").finish(0)
	l.expectAt("1.25.3")
	for _, host := range []string{"cp1", "e1", "e2"} {
		l.mentions(l.etcdVersion(host), `"etcdserver":"3.5.37"`, `"etcdcluster":"3.5.0"`)
	}
	l.expect("the DNS", l.dns(), dns)
	l.mentions(l.sh("w1", "pgrep -a kubelet; readlink /usr/bin/kubelet; grep server: /etc/kubernetes/kubelet.conf"),
		"--hostname-override=w1", "/usr/local/bin/kubelet", "127.0.0.1:6443")
	l.mentions(l.kubectl("-n", "kube-system", "get", "daemonset", "kube-proxy", "-o", "wide"), "dockerhub.kubekey.local/kubesphere/kube-proxy")

	l.then("back, across a minor of etcd", func(l lab) {
		l.mark("after")
		l.rollback().finish(0)
		l.expectRestored("1.24.3")
		for _, host := range []string{"cp1", "e1", "e2"} {
			l.mentions(l.etcdVersion(host), `"etcdserver":"3.4.16"`, `"etcdcluster":"3.4.0"`)
		}
	})
}

const rbac = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: metrics}
rules: [{apiGroups: [""], resources: [RESOURCE], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: metrics}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: metrics}
subjects: [{kind: ServiceAccount, namespace: default, name: RESOURCE}]
`

const addonsAndHooks = `version: 1
addons:
  - {name: metrics, path: metrics, at: after-control-plane}
hooks:
  - {name: announce, at: before-hop, run: 'echo "$KUBEHOP_FROM $KUBEHOP_TO" >>hooks.log'}
  - {name: leave, at: before-drain, run: 'echo "leave $KUBEHOP_NODE" >>hooks.log'}
  - {name: empty, at: before-change, run: 'echo "empty $KUBEHOP_NODE" >>hooks.log'}
  - {name: patch, at: drained, on: node, run: 'test -e /var/tmp/tried || [ $KUBEHOP_NODE = cp1 ] || ! touch /var/tmp/tried; exit $?'}
  - {name: join, at: after-node, run: 'echo "join $KUBEHOP_NODE" >>hooks.log'}
  - {name: page, at: on-failure, run: 'echo "failed $KUBEHOP_NODE $KUBEHOP_STEP" >>hooks.log'}
  - {name: done, at: after-hop, run: 'echo done >>hooks.log'}
`

// Kubespray's layout, 1.31 → 1.32, keeping its kubelet files, patches and DNS. With an add-on that has conflicts, every moment of a hook, and
// `--reboot`.
//
// One hop serves for both: the add-ons and hooks ride on it.
func TestKubesprayLayoutWithAddonsHooksAndReboots(t *testing.T) {
	offer(t, "1.32.3")
	l := up(t, "1.31.4", 1, 1, "kubespray")
	l.methods["cp1"], l.methods["w1"] = binaries, binaries
	l.must(l.try(strings.ReplaceAll(rbac, "RESOURCE", "pods"), "kubectl", "create", "--field-manager=Go-http-client", "-f", "-"))
	l.write("metrics/rbac.yaml", strings.ReplaceAll(rbac, "RESOURCE", "nodes"))
	l.write("metrics/server.yaml", `{apiVersion: apps/v1, kind: Deployment, metadata: {name: metrics}, spec: {selector: {matchLabels: {app: metrics}},
  template: {metadata: {labels: {app: metrics}}, spec: {containers: [{name: main, image: "`+busybox+`", `+
		`command: [sh, -c, "trap exit TERM; busybox sleep 9999 & wait"]}]}}}}`)
	l.write("metrics/kustomization.yaml", "namespace: default\nresources: [rbac.yaml, server.yaml]\n")
	upgrade := []string{"upgrade", "-i", inventory, "--to", "1.32.3", "--reboot", "--config", l.write("kubehop.yaml", addonsAndHooks)}
	dns, booted := l.dns(), l.sh("w1", "stat -c %Y /run/systemd/system")

	l.unchangedBy(func() {
		l.refused(3, []string{"ClusterRole metrics", ".rules", "ClusterRoleBinding metrics", ".subjects", "Go-http-client"}, append(upgrade, "--yes")...)
	})
	l.mentions(l.start(append(upgrade, "--force-conflicts")...).finish(1), "the hook patch failed with exit status 1", "left cordoned: w1")
	l.start("resume").finish(0)

	l.expectAt("1.32.3")
	l.mentions(l.kubectl("get", "clusterrole/metrics", "clusterrolebinding/metrics", "-o", "jsonpath={..resources} {..subjects[0].name}"), `["nodes"] nodes`)
	l.mentions(l.kubectl("get", "deployment", "metrics"), "1/1")
	log, err := os.ReadFile(l.home("hooks.log"))
	l.check(err)
	l.expect("the hooks", string(log), "v1.31.4 v1.32.3\nleave cp1\nempty cp1\njoin cp1\nleave w1\nempty w1\nfailed w1 hook\njoin w1\ndone\n")
	if l.sh("w1", "stat -c %Y /run/systemd/system") == booted {
		t.Error("w1 was not rebooted")
	}

	l.expect("the DNS", l.dns(), dns)
	l.expect("the kubelets' own setting", l.kubectl("get", "nodes", "-o", "jsonpath={..capacity.pods}"), "77 77")
	l.mentions(l.kubectl("-n", "kube-system", "get", "pod", "kube-apiserver-cp1", "-o", "yaml"), "example.com/patched", "/etc/kubernetes/ssl/apiserver.crt")
	for _, node := range l.hosts() {
		l.mentions(l.sh(node, "cat /var/lib/kubelet/config.yaml; readlink /etc/kubernetes/pki"), "containerLogMaxFiles: 7", "/etc/kubernetes/ssl")
	}
}
