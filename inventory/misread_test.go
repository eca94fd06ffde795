package inventory

import (
	"os"
	"strings"
	"testing"
)

func TestARepeatedKeyIsRefusedInEveryFormat(t *testing.T) {
	const own = "apiVersion: kubehop/v1\nkind: Inventory\nhosts:\n  - name: first\n    address: 192.0.2.1\n"
	wantRefusals(t, map[string]string{
		"hosts:6: this key is on line 4 already: name":          own + "    name: second\n",
		"hosts:6: this key is on line 5 already: Address":       own + "    Address: 192.0.2.2\n",
		"hosts:3: this key is on line 1 already: masters":       "masters:\n  hosts: {cp1: }\nmasters:\n  hosts: {cp2: }",
		"hosts:2: this key is on line 1 already: hosts":         "{\"masters\": {\"hosts\": [\"cp1\"],\n\"hosts\": [\"cp2\"]}}",
		"hosts:1: ansible_host has another value on line 1":     "cp1 ansible_host=192.0.2.1 ansible_host=192.0.2.2",
		"hosts:4: ansible_password has another value on line 3": "cp1\n[all:vars]\nansible_password=s3cret\nansible_password=s3cret2",
	})
	for _, sample := range []string{kubeKeySample, kubeKeyV4Sample, kubeOneSample, furyctlSample} {
		files{"hosts": strings.Replace(sample, "\nkind:", "\nspare: 1\nspare: 2\nkind:", 1)}.create(t)
		if _, err := Load("hosts"); err == nil || !strings.Contains(err.Error(), "already: spare") {
			t.Errorf("%.40q: %v", sample, err)
		}
	}
	for want, tree := range map[string]files{
		"group_vars/all:2: this key is on line 1": {"hosts": iniSample, "group_vars/all": "ansible_user: a\nansible_user: b"},
		"more.json:1: this key is on line 1":      {"hosts": iniSample, "more.json": `{"workers": {"hosts": ["a"], "hosts": ["b"]}}`},
		"own.yaml:6: this key is on line 4":       {"own.yaml": own + "    name: second\n"},
		"ansible.cfg:3: remote_user has another value on line 2": {
			"hosts": iniSample, "ansible.cfg": "[defaults]\nremote_user=a\nremote_user=b",
		},
	} {
		tree.create(t)
		_, err := Load(".")
		wantProblem(t, err, want)
	}
}

func TestVariablesThatDifferInCaseOrNotAtAllAreNoRepeats(t *testing.T) {
	inv := files{
		"hosts":          "cp1 ansible_user=ops ansible_user=ops http_proxy=a HTTP_PROXY=b",
		"group_vars/all": "proxy_env: {http_proxy: a, HTTP_PROXY: b}",
		"ansible.cfg":    "[defaults]\nremote_user=a\n#x=1\n#x=2\n[paramiko_connection]\nremote_user=b",
	}.load(t, "hosts")
	wantHosts(t, inv, "cp1 ops@cp1 []")
}

func TestJSONEscapesAreUnderstood(t *testing.T) {
	inv := loadText(t, `{"masters": {"hosts": ["cp1"], "vars": {"ansible_private_key_file": "\/keys\/\ud83d\udd11"}}}`)
	wantEqual(t, "key", inv.Hosts[0].KeyFile, "/keys/\U0001F511")
}

func TestAScriptOrPluginInADirectoryIsNamed(t *testing.T) {
	for name, text := range (files{"cloud.py": "import json", "cloud.sh": "#!/bin/sh", "cloud": "#!/bin/sh", "cloud.yml": "plugin: aws_ec2"}) {
		files{"prod/" + name: text}.create(t)
		_, err := Load("prod")
		if err == nil || !strings.Contains(err.Error(), "ansible-inventory --list --export -i prod/"+name) {
			t.Errorf("%s: %v", name, err)
		}
		inv := files{"prod/" + name: text, "prod/hosts": "[masters]\ncp1"}.load(t, "prod")
		wantWarnings(t, inv, "prod/"+name+": skipped: this is ")
	}
}

func TestABrokenLinkInADirectoryIsNotPassedOver(t *testing.T) {
	files{"masters": "[masters]\ncp1"}.create(t)
	if err := os.Symlink("gone", "workers"); err != nil {
		t.Fatal(err)
	}
	_, err := Load(".")
	wantProblem(t, err, "workers: no such file")
}
