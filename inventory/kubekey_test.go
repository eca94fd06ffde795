package inventory

import "testing"

const kubeKeyHeader = "apiVersion: kubekey.kubesphere.io/v1alpha2\nkind: Cluster\nspec:\n"

const kubeKeySample = kubeKeyHeader + `  hosts:
  - {name: cp1, address: 192.0.2.11, internalAddress: 10.0.0.11, port: 2222, user: ops, password: 012345}
  - {name: node1, internalAddress: "10.0.0.21,2001:db8::21", privateKeyPath: ~/.ssh/cluster}
  - {name: node2, address: 192.0.2.22, privateKey: KEY}
  - {name: images, address: 10.x.x.x}
  roleGroups:
    etcd: [cp1]
    master:
    control-plane: [cp1]
    worker:
    - node[01:02]
    registry: [images]
  kubernetes: {version: v1.28.2}
---
apiVersion: installer.kubesphere.io/v1alpha1
kind: ClusterConfiguration
metadata: {labels: {version: v3.4.1}}
`

func TestKubeKey(t *testing.T) {
	inv := loadText(t, kubeKeySample)
	wantHosts(t, inv, "cp1 ops@192.0.2.11:2222 [control-plane etcd]", "node1 root@10.0.0.21 [worker]", "node2 root@192.0.2.22 [worker]")
	wantWarnings(t, inv, "hosts:8: left out, having no Kubernetes role: images")
	wantEqual(t, "format and version", []string{inv.Format, inv.Kubernetes}, []string{"kubekey-v1alpha2", "v1.28.2"})
	cp1, node1, node2 := inv.Hosts[0], inv.Hosts[1], inv.Hosts[2]
	wantEqual(t, "passwords", []string{cp1.Password.Reveal(), cp1.SudoPassword.Reveal()}, []string{"012345", "012345"})
	wantEqual(t, "keys", []string{node1.KeyFile, node2.KeyText.Reveal()}, []string{"/home/operator/.ssh/cluster", "KEY\n"})
	wantEqual(t, "user implied", []bool{cp1.UserImplied, node1.UserImplied}, []bool{false, true})
}

func TestBrokenKubeKeyFiles(t *testing.T) {
	const host = kubeKeyHeader + "  hosts:\n  - {name: n1, address: 192.0.2.1}\n"
	wantRefusals(t, map[string]string{
		`hosts:6: roleGroups names "n2"`:                       host + "  roleGroups: {master: [n2]}",
		`hosts:6: the range "n[1:9]" in roleGroups names "n2"`: host + "  roleGroups: {master: ['n[1:9]']}",
		"hosts:4: no host is a control plane":                  host + "  roleGroups: {worker: [n1]}",
		`hosts:6: the name "N1" is already used at line 5`:     host + "  - {name: N1, address: 192.0.2.2}",
		`hosts:6: there is no space after "password:"`:         host + "  - {name: n2, password:s3cret}",
		"hosts:6: a host has no address":                       host + "  - {name: n2}\n  roleGroups: {master: [n2]}",
		`hosts:6: the version "v1.21.4-k3s"`:                   host + "  kubernetes: {version: v1.21.4-k3s}",
		`hosts:6: the cluster is of type "k3s"`:                host + "  kubernetes: {type: k3s}",
		"hosts:4: spec is indented under metadata":             "apiVersion: kubekey.kubesphere.io/v1alpha1\nkind: Cluster\nmetadata:\n  spec: {hosts: []}",
	})
}
