package inventory

import (
	"os"
	"testing"
)

func TestADirectorysAnsibleFilesAreMerged(t *testing.T) {
	inv := files{
		"prod/1-hosts":         "cp1 ansible_host=192.0.2.1\nw1 ansible_host=192.0.2.2",
		"prod/2-groups.yml":    "masters: {hosts: {cp1: }}\nworkers: {hosts: {w1: }}",
		"prod/hosts.ini.bak":   "[masters]\nretired",
		"prod/site.yml":        "- hosts: all",
		"prod/staging/hosts":   "[masters]\nstaging1",
		"prod/group_vars/all":  "ansible_user: ops",
		"prod/credentials/key": "s3cret",
	}.load(t, "prod")
	wantHosts(t, inv, "cp1 ops@192.0.2.1 [control-plane]", "w1 ops@192.0.2.2 [worker]")
	wantWarnings(t, inv, "prod/site.yml: skipped", "prod: inventories in subdirectories are not read: prod/staging/hosts")
}

func TestDirectoriesThatAreNotOneCluster(t *testing.T) {
	for want, tree := range map[string]files{
		".: the directory holds no inventory\n":       {"README.md": "hello"},
		".: the directory holds no inventory of its":  {"prod/hosts": iniSample, "staging/hosts": iniSample},
		".: the directory holds several inventories":  {"a.yaml": kubeKeySample, "b.yaml": kubeOneSample},
		"staging:1: cp1 has another address at prod:": {"prod": "cp1 ansible_host=192.0.2.1", "staging": "cp1 ansible_host=192.0.2.2"},
		"workers.yml:3: not valid YAML":               {"hosts": iniSample, "workers.yml": "workers:\n  hosts:\n\tw9:"},
		"group_vars/all:1: a file of variables is no": {"hosts": iniSample, "group_vars/all": "ansible_password=s3cret"},
	} {
		tree.create(t)
		_, err := Load(".")
		wantProblem(t, err, want)
	}
}

func TestALoopOfLinksAmongVariablesEnds(t *testing.T) {
	files{"hosts": iniSample, "group_vars/all/main.yml": "a: b"}.create(t)
	if err := os.Symlink(".", "group_vars/all/again"); err != nil {
		t.Fatal(err)
	}
	_, err := Load("hosts")
	wantProblem(t, err, "group_vars/all/again/again")
}

func TestNearbyOffersOnlyClusterInventories(t *testing.T) {
	files{
		"kubeone.yaml":             kubeOneSample,
		"inventory/prod/hosts.ini": iniSample,
		"inventory/sample/hosts":   iniSample,
		"a/b/c/too-deep/hosts":     iniSample,
		".git/hosts":               iniSample,
		"values.yaml":              "ingress:\n  hosts: [shop.example.com]",
		"setup.ini":                "[metadata]\nname",
		"broken.yaml":              "all:\n  hosts: [",
	}.create(t)
	wantEqual(t, "found", Nearby("."), []Found{{"kubeone.yaml", "kubeone-v1beta2", 2}, {"inventory/prod/hosts.ini", "ansible-ini", 3}})
	wantEqual(t, "in a missing directory", Nearby("absent"), nil)
}
