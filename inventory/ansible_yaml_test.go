package inventory

import "testing"

const yamlSample = `all:
  vars: &shared
    ansible_user: ops
    ansible_password: 0123
    kube_version: 1.30
  hosts:
    cp1: {ansible_host: 192.0.2.11, ansible_port: 2222}
    w1:
      ansible_user: core
      <<: *shared
  children:
    masters:
      hosts:
        cp1:
    etcd: {}
workers:
  hosts:
    w[1:2]:
`

const listSample = `{
	"_meta": {"hostvars": {
		"cp1": {"ansible_host": "192.0.2.11", "ansible_port": 2222, "ansible_become_pass": {"__ansible_vault": "$ANSIBLE_VAULT;1.1"}},
		"w1": {"ansible_host": {"__ansible_unsafe": "192.0.2.21"}}
	}},
	"all": {"children": ["ungrouped", "masters", "workers"]},
	"masters": {"hosts": ["cp1"]},
	"workers": ["w1"]
}
`

func TestAnsibleYAML(t *testing.T) {
	inv := loadText(t, yamlSample)
	wantHosts(t, inv, "cp1 ops@192.0.2.11:2222 [control-plane]", "w1 core@w1 [worker]", "w2 ops@w2 [worker]")
	wantWarnings(t, inv)
	wantEqual(t, "format", inv.Format, "ansible-yaml")
	wantEqual(t, "version", inv.Kubernetes, "1.30")
	wantEqual(t, "password", inv.Hosts[0].Password.Reveal(), "0123")
}

func TestOutputOfAnsibleInventoryList(t *testing.T) {
	inv := loadText(t, listSample)
	wantHosts(t, inv, "cp1 192.0.2.11:2222 [control-plane]", "w1 192.0.2.21 [worker]")
	wantEqual(t, "format", inv.Format, "ansible-json")
	origin, _ := inv.Hosts[0].SudoPassword.Sealed()
	wantEqual(t, "sealed at", origin, "hosts:3")
}

func TestMisindentedAnsibleYAML(t *testing.T) {
	wantRefusals(t, map[string]string{
		"hosts:4: what follows the host ansible_host is not a map": "all:\n  hosts:\n    cp1:\n    ansible_host: 192.0.2.1\n",
		"hosts:3: not a host name":                                 "all:\n  hosts:\n    cp1 ansible_password=s3cret\n",
	})
	wantWarnings(t, loadText(t, "masters:\n  hosts:\n    cp1:\n  cp2:\n"), `hosts:4: "cp2" is skipped`)
}
