package inventory

import (
	"strings"
	"testing"
)

const iniSample = `; production
[kube_control_plane]
cp1 ansible_host=192.0.2.11 ansible_port=2222

[etcd:children] # stacked
kube_control_plane

[kube_node]
w[1:2].example.com  # two racks

[all:vars]
ansible_user = ops
kube_version=1.30
`

func TestKubesprayINI(t *testing.T) {
	inv := loadText(t, iniSample)
	wantHosts(t, inv, "cp1 ops@192.0.2.11:2222 [control-plane etcd]",
		"w1.example.com ops@w1.example.com [worker]", "w2.example.com ops@w2.example.com [worker]")
	wantWarnings(t, inv)
	wantEqual(t, "format", inv.Format, "ansible-ini")
	wantEqual(t, "version", inv.Kubernetes, "1.30")
}

func TestHostPatterns(t *testing.T) {
	for pattern, want := range map[string]string{
		"n[08:10:2]-[a:b]":   "n08-a n08-b n10-a n10-b",
		"n[:1]":              "n0 n1",
		"192.0.2.[9:10]:222": "192.0.2.9:222 192.0.2.10:222",
		"[1:2].example.com":  "1.example.com 2.example.com",
		"2001:db8::1":        "2001:db8::1",
		"[2001:db8::1]":      "2001:db8::1",
		"[2001:db8::1]:2201": "[2001:db8::1]:2201",
		"ops@cp1":            "ops@cp1",
	} {
		var got []string
		for _, host := range loadText(t, "[masters]\n"+pattern).Hosts {
			got = append(got, host.Endpoint())
		}
		wantEqual(t, pattern, strings.Join(got, " "), want)
	}
}

func TestPasswordsAreReadAsAnsibleReadsThem(t *testing.T) {
	for text, want := range map[string]string{
		`cp1 ansible_password=007`:                     "007",
		`cp1 ansible_password="a b#c=$(id)"`:           "a b#c=$(id)",
		`cp1 ansible_password='12#34'`:                 "12#34",
		`cp1 ansible_password="'quoted'"`:              "quoted",
		`cp1 ansible_password=a\ b`:                    "a b",
		`cp1 ansible_password=abc#def`:                 "abc",
		"cp1\n[all:vars]\nansible_password=a # b":      "a # b",
		"cp1\n[all:vars]\nansible_password='a\\'' # b": "a'",
	} {
		wantEqual(t, text, loadText(t, text).Hosts[0].Password.Reveal(), want)
	}
}

func TestLikelyMistakesAreWarnedOf(t *testing.T) {
	inv := loadText(t, `[kube_control_plane]
cp1 ansible_password=abc#def
[etcd]
kube_control_plane
[kube_node]
w1 ansible_host=192.0.2.1
w1 ansible_host=192.0.2.2 ansible_become_method=su
[kube_nod:vars]
ansible_user=ops
`)
	wantHosts(t, inv, "cp1 cp1 [control-plane]", "w1 192.0.2.2 [worker]")
	wantWarnings(t, inv, "hosts:2: a # within a word", "hosts:4: kube_control_plane is a group, not a host",
		`hosts:8: the group "kube_nod" is never defined`, "hosts:7: w1 is defined again", "hosts:7: kubehop becomes root with sudo")
}

func TestBrokenINIIsRefusedWithItsLine(t *testing.T) {
	wantRefusals(t, map[string]string{
		"hosts:2: a quote is not closed":                 "[masters]\ncp1 ansible_password='s3cret",
		"hosts:1: word 3 of this Ansible host line":      "cp1 ansible_password=my s3cret",
		`hosts:2: the variable "ansible_password"`:       "[all]\nansible_password=s3cret",
		"hosts:2: a line of a :vars section has no =":    "[all:vars]\nansible_password: s3cret",
		"hosts:2: a line of a :children section":         "[all:children]\ncp1 ansible_password=s3cret",
		"hosts:1: not a valid section header":            "[control plane]\ncp1",
		`hosts:1: unknown kind of section "var"`:         "[all:var]\n",
		`hosts:1: the group "a" contains itself`:         "[a:children]\nb\n[b:children]\na\n",
		`hosts:1: in "n[3:1]", the range runs backwards`: "n[3:1]",
		`hosts:1: in "n[01:3]", with a leading zero`:     "n[01:3]",
		`hosts:1: in "n[1:3:0]", the step`:               "n[1:3:0]",
		`hosts:2: the port "70000"`:                      "[masters]\ncp1 ansible_port=70000",
		`hosts:3: "10.0.x.x" is a placeholder`:           "[masters]\ncp1\ncp2 ansible_host=10.0.x.x",
		"hosts:1: the value of ansible_host is a <place": "cp1 ansible_host=<the address>",
		"hosts:1: a password cannot be part of":          "cp1 ansible_host=ops:s3cret@192.0.2.1",
	})
}
