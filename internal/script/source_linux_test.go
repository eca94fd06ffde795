package script

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// onSource returns a step for a node whose source file has this name and text.
func onSource(t *testing.T, method cluster.Method, name, text string) (fakeNode, cluster.Step) {
	n := newBareNode(t, method)
	step := n.step(cluster.StepMoveSource)
	step.Version, step.Install.SourceFile = cluster.VersionOf("1.29.4"), "/etc/"+name
	n.Write(step.Install.SourceFile, text)
	return n, step
}

// call runs commands after the functions of the step's install method.
func (n fakeNode) call(step cluster.Step, commands string) string {
	n.Helper()
	return n.Must(renderStep("method", step) + commands)
}

func TestALegacySourceMovesOnce(t *testing.T) {
	t.Parallel()
	const url = "https://m.example/core:/stable:/v1.29/"
	for _, test := range []struct {
		method                    cluster.Method
		name, kind, before, after string
	}{
		{
			cluster.Apt, "sources.list", "closed",
			"deb https://deb.example/debian stable main\ndeb https://apt.kubernetes.io/ kubernetes-xenial main",
			"deb https://deb.example/debian stable main\n# deb https://apt.kubernetes.io/ kubernetes-xenial main\n" +
				"deb [signed-by=" + StockKeyring + "] " + url + "deb/ /\n",
		},
		{
			cluster.Apt, "k.sources", "legacy",
			"Types: deb\nURIs: https://old.example/apt\nSuites: kubernetes-xenial\n",
			"# Types: deb\n# URIs: https://old.example/apt\n# Suites: kubernetes-xenial\n\n" +
				"Types: deb\nURIs: " + url + "deb/\nSuites: /\nSigned-By: " + StockKeyring + "\n",
		},
		{
			cluster.Yum, "k.repo", "closed",
			"[base]\nbaseurl=https://os.example\n[kubernetes]\nbaseurl=https://packages.cloud.google.com/yum/repos/kubernetes-el7-$basearch\n" +
				"gpgkey=a\n  b\nexclude=kube*\n",
			"[base]\nbaseurl=https://os.example\n[kubernetes]\nbaseurl=" + url + "rpm/\ngpgcheck=1\ngpgkey=" + url + "rpm/repodata/repomd.xml.key\n" +
				"# baseurl=https://packages.cloud.google.com/yum/repos/kubernetes-el7-$basearch\n# gpgkey=a\n#   b\nexclude=kube*\n",
		},
	} {
		n, step := onSource(t, test.method, test.name, test.before)
		step.Source.MoveTo = "https://m.example"
		if got := n.call(step, "source_kind"); got != test.kind+"\n" {
			t.Errorf("%s is taken for %s", test.name, got)
		}
		for run := range 2 {
			n.Must(n.job(step))
			if got := n.Must("cat " + step.Install.SourceFile); got != test.after {
				t.Errorf("%s after run %d:\n%s", test.name, run+1, got)
			}
		}
	}
}

func TestThePrivateRepositoryKeepsTheProxyAndChecksSignatures(t *testing.T) {
	t.Parallel()
	n, step := onSource(t, cluster.DNF, "k.repo", `[cri-o]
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
	got := n.call(step, `private_source "${source_file%/*}" 29; grep -v ^gpgkey=file: "$private/repos/29.repo"`)
	want := "[kubehop-29]\nname=kubehop-29\nenabled=1\ngpgcheck=1\nskip_if_unavailable=1\n" +
		"baseurl=https://m.example/a&b/core:/stable:/v1.29/rpm/\nproxy=http://proxy.example:3128\n"
	if got != want {
		t.Error(got)
	}
}

func TestOnlyARollbackGoesDown(t *testing.T) {
	t.Parallel()
	const node = `installed_version() { echo 1.30.1-7; }; available() { printf '%s\n' 1.29.40-1 1.29.4-9 1.29.4-2 1.28.3-5; }; `
	n := newBareNode(t, cluster.Zypper)
	step := cluster.Step{Version: cluster.VersionOf("1.29.4"), Install: cluster.Install{
		Method: cluster.Zypper, Packages: []string{"kubeadm", "kubelet", "kubectl"},
		Versions: map[string]string{"kubeadm": "1.29.4-2", "kubelet": "1.28.3-5", "kubectl": "1.30.1-7"},
	}}
	if got := n.call(step, node+"wanted_packages; full_version kubeadm"); got != "1.29.4-9\n" {
		t.Errorf("an upgrade: %s", got)
	}
	step.Exact = true
	if got := n.call(step, node+"wanted_packages; wanted_minors"); got != "kubeadm=1.29.4-2\nkubelet=1.28.3-5\n28\n29\n30\n" {
		t.Errorf("a rollback: %s", got)
	}
}

func TestTheAptSourceMovesToTheNextMinor(t *testing.T) {
	t.Parallel()
	const key = "[signed-by=/etc/apt/keyrings/k.gpg]"
	for _, test := range []struct{ file, before, private, after string }{
		{
			"kubernetes.list",
			"# deb https://pkgs.k8s.io/core:/stable:/v1.20/deb/ /\n" +
				"deb " + key + " https://pkgs.k8s.io/core:/stable:/v1.32/deb/ /\n" +
				"deb https://pkgs.k8s.io/addons:/cri-o:/stable:/v1.32/deb/ /\n",
			"deb " + key + " https://pkgs.k8s.io/core:/stable:/v1.33/deb/ /\n",
			"# deb https://pkgs.k8s.io/core:/stable:/v1.20/deb/ /\n" +
				"deb " + key + " https://pkgs.k8s.io/core:/stable:/v1.33/deb/ /\n" +
				"deb https://pkgs.k8s.io/addons:/cri-o:/stable:/v1.32/deb/ /\n",
		},
		{
			"all.sources",
			"Types: deb\nURIs: https://deb.example.com/debian\n\n" +
				"Types: deb\nURIs: https://mirror.example.com/kubernetes-new/core/stable/v1.32/deb/\nSuites: /\n",
			"Types: deb\nURIs: https://mirror.example.com/kubernetes-new/core/stable/v1.33/deb/\nSuites: /\n\n",
			"Types: deb\nURIs: https://deb.example.com/debian\n\n" +
				"Types: deb\nURIs: https://mirror.example.com/kubernetes-new/core/stable/v1.33/deb/\nSuites: /\n",
		},
		{
			"nexus.list",
			"deb https://nexus.example.com/repository/k8s/v1.32/deb /\ndeb https://example.com/other/v1.5/deb /\n",
			"deb https://nexus.example.com/repository/k8s/v1.33/deb /\n",
			"deb https://nexus.example.com/repository/k8s/v1.33/deb /\ndeb https://example.com/other/v1.5/deb /\n",
		},
		{
			"flat.list",
			"deb https://example.com/kubernetes all main\n",
			"deb https://example.com/kubernetes all main\n",
			"deb https://example.com/kubernetes all main\n",
		},
	} {
		n, step := onSource(t, cluster.Apt, test.file, test.before)
		if got := n.call(step, "source_for 33"); got != test.private {
			t.Errorf("%s, the private list:\n%s", test.file, got)
		}
		if got := n.call(step, `retarget 33 <"$source_file"`); got != test.after {
			t.Errorf("%s, the node's own:\n%s", test.file, got)
		}
	}
}

func TestASourceStepWithoutItsValuesTouchesNothing(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.DNF)
	for _, kind := range []cluster.StepKind{cluster.StepRepositoryKey, cluster.StepMoveSource} {
		n.Fails(n.script(kind), "the step names no key or repository")
	}
	n.Has("/packages.log", "absent")
}

func TestARenewedKeyReplacesOnlyItsOldCopy(t *testing.T) {
	eachMethod(t, packageMethods(), func(t *testing.T, method cluster.Method) {
		n := newBareNode(t, method)
		step := n.step(cluster.StepRepositoryKey)
		step.Source = cluster.Source{Key: "-----BEGIN-----\n\na2V5\n=sum\n-----END-----", Fingerprint: PublicFingerprint}
		n.Must(n.job(step))
		if method == cluster.Apt {
			n.Has(StockKeyring, "key")
			return
		}
		n.mentions("/packages.log", "\nrpm -e --allmatches gpg-pubkey-9a296436-1\nrpm --import "+hopDir+"/key.asc")
		n.Tool("rpm", "echo import failed; exit 1")
		n.Fails(n.job(step), "rpm did not finish")
	})
}

func TestASourceIsListedWithoutATrace(t *testing.T) {
	eachMethod(t, methods(), func(t *testing.T, method cluster.Method) {
		n := newBareNode(t, method)
		n.Write("/www/binaries/stable-1.33.txt", "v1.33.4")
		output := n.Must(Offers(n.step(""), 33, 34))
		if !strings.Contains(strings.ReplaceAll(output, "offer v", "offer "), "offer 1.33.4\n") || strings.Contains(output, "fault") {
			t.Error(output)
		}
		n.prints("ls /tmp", "")
	})
}

func TestASourceIsAskedForItsKey(t *testing.T) {
	eachMethod(t, packageMethods(), func(t *testing.T, method cluster.Method) {
		n := newBareNode(t, method)
		n.Write("/usr/lib/apt/apt-helper", "#!/bin/sh\nshift 3\nwhile [ $# != 0 ]; do curl -o \"$2\" \"$1\"; shift 3; done\n")
		for _, path := range []string{"deb/Release.key", "rpm/repodata/repomd.xml.key"} {
			n.Write("/www/pkgs.k8s.io/core:/stable:/v1.33/"+path, "the key")
		}
		n.prints(Keys(n.step(""), 33, 34), "key "+base64.StdEncoding.EncodeToString([]byte("the key"))+"\n")
	})
}

func TestVersionLocksFollowTheInstalledVersion(t *testing.T) {
	t.Parallel()
	const lock = "[[packages]]\nname = \"%s\"\n[[packages.conditions]]\nkey = \"evr\"\ncomparator = \"=\"\nvalue = \"%s\"\n"
	n := newFakeNode(t, cluster.DNF, false)
	n.Write("/etc/dnf/plugins/versionlock.conf", "locklist = /etc/locks\n")
	n.Write("/etc/locks", "kubelet-0:1.32.3-1.1.*\nbash-0:5.1-1.*\n")
	n.Write("/etc/dnf/versionlock.toml", fmt.Sprintf(lock+lock, "kubelet", "1.32.3-1.1", "bash", "5.1-1"))
	n.Must(n.script(cluster.StepKubelet))
	n.Has("/etc/locks", "kubelet-0:1.33.4-1.1.*\nbash-0:5.1-1.*")
	n.mentions("/etc/dnf/versionlock.toml", strings.TrimSpace(fmt.Sprintf(lock+lock, "kubelet", "1.33.4-1.1", "bash", "5.1-1")))
}
