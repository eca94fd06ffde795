package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
)

// onSource returns a step for a node whose source file has this name and text.
func onSource(t *testing.T, method cluster.Method, name, text string) cluster.Step {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return cluster.Step{Install: cluster.Install{Method: method, SourceFile: path}}
}

func call(t *testing.T, step cluster.Step, commands string) string {
	t.Helper()
	return sh(t, withMethod("version=v1.29.4\n", step)+"flush() { :; }\n"+commands)
}

func TestALegacySourceMovesOnce(t *testing.T) {
	const url = "https://m.example/core:/stable:/v1.29/"
	for _, test := range []struct {
		method                    cluster.Method
		name, kind, before, after string
	}{
		{
			cluster.Apt, "sources.list", "closed",
			"deb https://deb.example/debian stable main\ndeb https://apt.kubernetes.io/ kubernetes-xenial main",
			"deb https://deb.example/debian stable main\n# deb https://apt.kubernetes.io/ kubernetes-xenial main\ndeb [signed-by=" + StockKeyring + "] " + url + "deb/ /\n",
		},
		{
			cluster.Apt, "k.sources", "legacy",
			"Types: deb\nURIs: https://old.example/apt\nSuites: kubernetes-xenial\n",
			"# Types: deb\n# URIs: https://old.example/apt\n# Suites: kubernetes-xenial\n\nTypes: deb\nURIs: " + url + "deb/\nSuites: /\nSigned-By: " + StockKeyring + "\n",
		},
		{
			cluster.Yum, "k.repo", "closed",
			"[base]\nbaseurl=https://os.example\n[kubernetes]\nbaseurl=https://packages.cloud.google.com/yum/repos/kubernetes-el7-$basearch\ngpgkey=a\n  b\nexclude=kube*\n",
			"[base]\nbaseurl=https://os.example\n[kubernetes]\nbaseurl=" + url + "rpm/\ngpgcheck=1\ngpgkey=" + url + "rpm/repodata/repomd.xml.key\n" +
				"# baseurl=https://packages.cloud.google.com/yum/repos/kubernetes-el7-$basearch\n# gpgkey=a\n#   b\nexclude=kube*\n",
		},
	} {
		step := onSource(t, test.method, test.name, test.before)
		step.Source.MoveTo = "https://m.example"
		if got := call(t, step, "source_kind"); got != test.kind+"\n" {
			t.Errorf("%s is taken for %s", test.name, got)
		}
		for run := range 2 {
			if got := call(t, step, `rewrite "$source_file" with_moved_source; cat "$source_file"`); got != test.after {
				t.Errorf("%s after run %d:\n%s", test.name, run+1, got)
			}
		}
	}
}

func TestThePrivateRepositoryKeepsTheProxyAndChecksSignatures(t *testing.T) {
	step := onSource(t, cluster.DNF, "k.repo", `[cri-o]
baseurl=https://pkgs.k8s.io/addons:/cri-o:/stable:/v1.28/rpm/
[unused]
baseurl=https://old.example/k8s/v1.20/rpm/
enabled=0
[kubernetes]
baseurl = https://pkgs.k8s.io/core:/stable:/v1.28/rpm/
gpgcheck=0
proxy=http://proxy.example:3128
exclude=kubelet
  kubeadm
`)
	step.Source = cluster.Source{Mirror: "https://m.example/a&b", Key: "key"}
	got := call(t, step, `private_source "${source_file%/*}" 29; grep -v ^gpgkey=file: "$private/repos/29.repo"`)
	want := "[kubehop-29]\nname=kubehop-29\nenabled=1\ngpgcheck=1\nskip_if_unavailable=1\n" +
		"baseurl=https://m.example/a&b/core:/stable:/v1.29/rpm/\nproxy=http://proxy.example:3128\n"
	if got != want {
		t.Error(got)
	}
}

func TestOnlyARollbackGoesDown(t *testing.T) {
	const node = `installed_version() { echo 1.30.1-7; }; available() { printf '%s\n' 1.29.40-1 1.29.4-9 1.29.4-2 1.28.3-5; }; `
	step := cluster.Step{Install: cluster.Install{
		Method: cluster.Zypper, Packages: []string{"kubeadm", "kubelet", "kubectl"},
		Versions: map[string]string{"kubeadm": "1.29.4-2", "kubelet": "1.28.3-5", "kubectl": "1.30.1-7"},
	}}
	if got := call(t, step, node+"wanted_packages; full_version kubeadm"); got != "1.29.4-9\n" {
		t.Errorf("an upgrade: %s", got)
	}
	step.Exact = true
	if got := call(t, step, node+"wanted_packages; wanted_minors"); got != "kubeadm=1.29.4-2\nkubelet=1.28.3-5\n28\n29\n30\n" {
		t.Errorf("a rollback: %s", got)
	}
}

func TestWhatAnotherMethodStagedIsFetchedAgain(t *testing.T) {
	script := render(variables("version=v1 exact= dir="+shellescape.Quote(t.TempDir())+"\n"), "common", "staged") + `flush() { :; }
fetch() { echo "$method"; printf '#!/bin/sh\necho v1\n' >"$kubeadm"; }
for method in apt apt binaries; do need_staged ""; done`
	if got := sh(t, script); got != "apt\nbinaries\n" {
		t.Error(got)
	}
}

// With no fingerprint, every key that rpm has would match the one to replace.
func TestAKeyStepWithoutAKeyTouchesNothing(t *testing.T) {
	script := Script(cluster.Step{Kind: cluster.StepRepositoryKey, Install: cluster.Install{Method: cluster.DNF}})
	if strings.Contains(script, "trust_key") || exec.Command("sh", "-c", script).Run() == nil {
		t.Error(script)
	}
}
