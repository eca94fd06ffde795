package inventory

import "testing"

const kubeKeyV4Header = "apiVersion: kubekey.kubesphere.io/v1\nkind: Inventory\nspec:\n"

const kubeKeyV4Sample = kubeKeyV4Header + `  vars:
    connector: {password: 1234, port: 2222}
  hosts:
    cp1:
      connector: {host: 192.0.2.11, private_key: /keys/cp1}
      internal_ipv4: 10.0.0.11
    w1:
    store:
  groups:
    kube_control_plane: {hosts: [cp1]}
    etcd: {groups: [kube_control_plane, etcd]}
    kube_worker:
      hosts: [w1]
      vars: {connector: {user: ops}}
    nfs: {hosts: [store]}
`

func TestKubeKeyV4(t *testing.T) {
	inv := loadText(t, kubeKeyV4Sample)
	wantHosts(t, inv, "cp1 root@192.0.2.11:2222 [control-plane etcd]", "w1 ops@w1:2222 [worker]")
	wantEqual(t, "format", inv.Format, "kubekey-v4-inventory")
	wantEqual(t, "credentials", []string{inv.Hosts[0].KeyFile, inv.Hosts[1].SudoPassword.Reveal()}, []string{"/keys/cp1", "1234"})
	wantRefusals(t, map[string]string{`hosts:4: a group names "cp9"`: kubeKeyV4Header + "  groups: {kube_control_plane: {hosts: [cp9]}}"})
}

func TestALocalHostIsLocalOnlyOnThatMachine(t *testing.T) {
	for address, want := range map[string]bool{"127.0.0.1": true, "203.0.113.77": false} {
		inv := loadText(t, kubeKeyV4Header+"  hosts: {cp1: {connector: {type: local}, internal_ipv4: "+address+"}}\n"+
			"  groups: {kube_control_plane: {hosts: [cp1]}}")
		wantHosts(t, inv, "cp1 "+address+" [control-plane]")
		wantEqual(t, address, inv.Hosts[0].Local, want)
	}
	inv := loadText(t, kubeKeyV4Header+"  hosts:\n  groups: {kube_control_plane: {hosts: [localhost]}}")
	wantEqual(t, "KubeKey's default inventory", inv.Hosts[0].Local, true)
}
