package inventory

import (
	"os"
	"testing"
)

func TestVariablesFollowAnsiblesPrecedence(t *testing.T) {
	inv := files{
		"prod/hosts": `[masters]
all-file
group-file
inline ansible_user=inline
host-file ansible_user=inline
old-spelling ansible_user=inline
[masters:vars]
ansible_user=inventory
[special]
group-file
inline
[old]
old-spelling
[old:vars]
ansible_ssh_user=old
`,
		"prod/group_vars/all.yml":          "ansible_user: all",
		"prod/group_vars/special/1.yml":    "ansible_user: first",
		"prod/group_vars/special/2":        "ansible_user: second",
		"prod/group_vars/special/3.yml.md": "not: [read",
		"prod/host_vars/host-file.json":    `{"ansible_user": "host"}`,
	}.load(t, "prod/hosts")
	var users []string
	for _, host := range inv.Hosts {
		users = append(users, host.User)
	}
	wantEqual(t, "users", users, []string{"all", "second", "inline", "host", "old"})
}

func TestAmongGroupsDepthWinsThenPriorityThenName(t *testing.T) {
	const groups = "[a]\nh\n[b]\nh\n[a:vars]\nansible_user=a\n[b:vars]\nansible_user=b\n"
	for extra, want := range map[string]string{
		"":                                   "b",
		"[a:vars]\nansible_group_priority=5": "a",
		"[parent:children]\na\n[b:vars]\nansible_group_priority=5": "a",
	} {
		wantEqual(t, extra, loadText(t, groups+extra).Hosts[0].User, want)
	}
}

func TestOnlyClusterMachinesAreKept(t *testing.T) {
	inv := loadText(t, `[controller]
localhost ansible_connection=local
[K8s-Masters]
cp1
[by_variable]
w1 node_role=worker
[k8s_nodes:children]
K8s-Masters
edge
[edge]
w2
[prod_workers]
w3
[jenkins-master]
ci ansible_host=<unknown>
[k8s_lb]
proxy
`)
	wantHosts(t, inv, "cp1 cp1 [control-plane]", "w1 w1 [worker]", "w2 w2 [worker]", "w3 w3 []")
	wantWarnings(t, inv, "hosts:2: left out, having no Kubernetes role: localhost, ci, proxy;")
}

func TestWithoutAControlPlaneGroupTheClusterIsAsked(t *testing.T) {
	inv := loadText(t, "[control]\npi1\n[nodes]\npi2\n[nfs]\nstore\n")
	wantHosts(t, inv, "pi1 pi1 []", "pi2 pi2 []")
	wantWarnings(t, inv, "hosts:6: left out", "hosts: no group names a control plane")
}

func TestKubesprayBastionAndVersion(t *testing.T) {
	inv := files{
		"hosts": `bastion ansible_host=203.0.113.1 ansible_user=gate ansible_port=2222
[kube_control_plane]
cp1 ansible_ssh_private_key_file=~/.ssh/cluster
[kube_node]
w1 ansible_ssh_common_args='-o ProxyCommand="ssh -W %h:%p other"' ansible_ssh_extra_args=-4
`,
		"group_vars/k8s_cluster/k8s-cluster.yml": "kube_version: v1.31.4",
	}.load(t, ".")
	wantHosts(t, inv, "cp1 cp1 [control-plane]", "w1 w1 [worker]")
	wantEqual(t, "jumps", inv.Hosts[0].Jumps, []Login{{Address: "203.0.113.1", Port: 2222, User: "gate", KeyFile: "/home/operator/.ssh/cluster"}})
	wantEqual(t, "jumps beside arguments", inv.Hosts[1].Jumps, nil)
	wantEqual(t, "arguments", inv.Hosts[1].SSHArgs, []string{"-o", "ProxyCommand=ssh -W %h:%p other", "-4"})
	wantEqual(t, "version", inv.Kubernetes, "v1.31.4")
}

func TestConnections(t *testing.T) {
	inv := loadText(t, "[masters]\ncp1 ansible_connection=local\ncp2 ansible_connection=ansible.builtin.ssh\ncp3 ansible_connection=docker")
	wantEqual(t, "local", []bool{inv.Hosts[0].Local, inv.Hosts[1].Local}, []bool{true, false})
	wantEqual(t, "ssh", inv.Hosts[1].Unknown, nil)
	wantProblem(t, inv.Hosts[2].UnknownWith("ops", "key", "gate"), `hosts:4: the connection "docker" is not SSH`)
}

func TestAnsibleConfigFillsGaps(t *testing.T) {
	inv := files{
		"prod/hosts":   "[masters]\ncp1\ncp2 ansible_user=own ansible_private_key_file=own.pem",
		"prod/own.pem": "",
		"prod/ansible.cfg": "[defaults]\n#remote_user = no\nremote_user = ops ; shared\nremote_port: 2222\n" +
			"private_key_file=key\n[ssh_connection]\nssh_args = -J gate",
	}.load(t, "prod/hosts")
	wantHosts(t, inv, "cp1 ops@cp1:2222 [control-plane]", "cp2 own@cp2:2222 [control-plane]")
	wantEqual(t, "keys", []string{inv.Hosts[0].KeyFile, inv.Hosts[1].KeyFile}, []string{"prod/key", "prod/own.pem"})
	wantEqual(t, "arguments", inv.Hosts[0].SSHArgs, []string{"-J", "gate"})

	if err := os.Chmod("prod", 0o777); err != nil {
		t.Fatal(err)
	}
	inv, err := Load("prod/hosts")
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "arguments from a directory that anyone can write", inv.Hosts[0].SSHArgs, nil)
}

func TestPlainReferencesAreFollowed(t *testing.T) {
	t.Setenv("DEPLOYER", "ops")
	inv := loadText(t, `gate ansible_host=203.0.113.1
[masters]
cp1 ansible_host={{ ip }} ip=192.0.2.1 unused="{{ 1 | random }}"
cp2 ansible_host="{{ inventory_hostname }}.example.com"
[masters:vars]
ansible_user={{ lookup('env', 'DEPLOYER') }}
ansible_ssh_common_args=-J {{ hostvars['gate'].ansible_host }}
`)
	wantHosts(t, inv, "cp1 ops@192.0.2.1 [control-plane]", "cp2 ops@cp2.example.com [control-plane]")
	wantEqual(t, "arguments", inv.Hosts[0].SSHArgs, []string{"-J", "203.0.113.1"})
}

func TestWhatCannotBeKnownIsNamedWhenNeeded(t *testing.T) {
	inv := files{
		"hosts": `masters:
  hosts:
    cp1:
      ansible_user: "{{ lookup('pipe', 'whoami') }}"
    cp2:
      ansible_password: !vault |
        $ANSIBLE_VAULT;1.1;AES256
      ansible_become_pass: "{{ vault_sudo }}"
    cp3:
      ansible_password: !unsafe "{{ as typed }}"
`,
		"group_vars/all/vault.yml": "$ANSIBLE_VAULT;1.1;AES256\n6162\n",
	}.load(t, "hosts")
	wantWarnings(t, inv, "group_vars/all/vault.yml: encrypted", "hosts:4: ansible_user is a template")
	wantProblem(t, inv.Hosts[0].Unknown, "hosts:4: ansible_user is a template")
	wantProblem(t, inv.Hosts[0].UnknownWith("", "key", "gate"), "hosts:4: ansible_user is a template")
	wantEqual(t, "with --user", inv.Hosts[0].UnknownWith("ops", "", ""), nil)

	password, _ := inv.Hosts[1].Password.Sealed()
	sudo, _ := inv.Hosts[1].SudoPassword.Sealed()
	wantEqual(t, "passwords to type", []string{password, sudo}, []string{"hosts:6", "hosts:8"})
	wantEqual(t, "a host with sealed passwords", inv.Hosts[1].Unknown, nil)
	wantEqual(t, "!unsafe", inv.Hosts[2].Password.Reveal(), "{{ as typed }}")

	wantRefusals(t, map[string]string{
		"hosts:2: ansible_host is a template":  "[masters]\ncp1 ansible_host='{{ a }}' a='{{ a }}{{ a }}'",
		"hosts:3: the value is encrypted with": "masters:\n  hosts:\n    cp1: {ansible_host: !vault abc}",
	})
}
