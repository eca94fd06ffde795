package script

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script/scripttest"
)

// The scripts in other directories are executed by the tests of package node.
func TestMain(m *testing.M) {
	scripttest.Main(m, slices.DeleteFunc(Files(), func(file string) bool { return !belongsToSteps(file) }))
}

const (
	kubeletProgram = "/usr/bin/kubelet"
	kubeletDropIn  = "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf"
	kubeletFlags   = "/etc/default/kubelet"
	hopDir         = Root + "/v1.33.4"
	newKubelet     = "#!/bin/sh\necho Kubernetes v1.33.4\n"
	manifestText   = "spec:\n  containers:\n  - command:\n    - --advertise-address=fd00::1\n    - --secure-port=6443\n"
)

// The static pods' processes are only pretended, and have a dot in their numbers. The shell's own kill gets the others.
const prelude = `export JOB=$$
kill() { echo "$*" >>/signals; case $* in *.*) env kill "$@" ;; *) command kill "$@" ;; esac; }
`

// fakeNode has the stand-in tools of testdata/tools.
type fakeNode struct {
	*scripttest.Node
	method   cluster.Method
	endpoint string
}

// newBareNode returns a node on which nothing runs.
func newBareNode(t *testing.T, method cluster.Method) fakeNode {
	n := fakeNode{Node: scripttest.New(t), method: method}
	tools, err := os.ReadDir("testdata/tools")
	if err != nil {
		t.Fatal(err)
	}
	for _, tool := range tools {
		text, err := os.ReadFile("testdata/tools/" + tool.Name())
		if err != nil {
			t.Fatal(err)
		}
		n.Write(scripttest.ToolDir+"/"+tool.Name(), string(text))
	}
	for name := range strings.FieldsSeq("apt-cache apt-get apt-mark dpkg dpkg-deb dpkg-query dnf yum zypper rpm rpm2archive") {
		if err := os.Symlink("packages", n.Root+scripttest.ToolDir+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	n.Write("/package", "1.32.3-1.1\n")
	if method == cluster.Apt {
		n.Write("/source.list", "deb https://pkgs.k8s.io/core:/stable:/v1.32/deb/ /\n")
	} else {
		n.Write("/source.list", "[kubernetes]\nbaseurl=https://pkgs.k8s.io/core:/stable:/v1.32/rpm/\n")
	}
	return n
}

// newFakeNode returns a node whose kubelet 1.32.3 runs, where 1.33.4 is staged and its kubeadm has run.
func newFakeNode(t *testing.T, method cluster.Method, controlPlane bool) fakeNode {
	n := newBareNode(t, method)
	n.Write(kubeletProgram, "#!/bin/sh\necho Kubernetes v1.32.3\n")
	n.Write(hopDir+"/stage/method", string(method)+"\n")
	n.Write(hopDir+"/stage/wanted", "kubelet=1.33.4-1.1\n")
	n.Write(hopDir+"/jobs/upgrade-apply/exit", "0\n")
	n.stageProgram("kubelet", newKubelet)
	n.Write(kubeletDropIn, "the old unit\n")
	n.Write(kubeletFlags, "--v=2\n")
	n.Write(cluster.KubeletConfigFile, "before kubeadm\n")
	n.Write("/var/lib/dpkg/updates/.keep", "")
	n.Write("/etc/systemd/system/.keep", "")
	if controlPlane {
		for _, component := range cluster.Components() {
			n.Write(component.Path(), manifestText)
		}
	}
	n.Must("tar -C / -cf " + hopDir + "/kubelet.tar var/lib/kubelet/config.yaml; systemctl restart kubelet")
	n.Write(cluster.KubeletConfigFile, "from kubeadm\n")
	n.Write(Root+"/managed", "v1.33.4\n")
	return n
}

func (n fakeNode) stageProgram(name, text string) {
	path := hopDir + "/stage/bin/" + name
	n.Write(path, text)
	sums := strings.TrimPrefix(n.Read(hopDir+"/stage.sha256")+"\n", "absent\n")
	n.Write(hopDir+"/stage.sha256", sums+digest(text)+"  "+path+"\n")
}

func (n fakeNode) step(kind cluster.StepKind) cluster.Step {
	return cluster.Step{
		Kind: kind, Node: "cp1", Version: cluster.VersionOf("1.33.4"), BinarySource: "https://binaries",
		Install: cluster.Install{Method: n.method, Arch: "amd64", Packages: []string{"kubelet"}, SourceFile: "/source.list"},
	}
}

// job delivers a step's input, as the start of a job does, and returns its script.
func (n fakeNode) job(step cluster.Step) string {
	host := &cluster.Host{Manifests: map[cluster.Component]string{cluster.APIServer: n.Read(cluster.APIServer.Path())}}
	host.Runtime.Endpoint = n.endpoint
	n.Write("/job/input", JobInput(step, host))
	return prelude + ForStep(step)
}

func (n fakeNode) script(kind cluster.StepKind) string { return n.job(n.step(kind)) }

// mentions wants a file to hold these words.
func (n fakeNode) mentions(path, words string) {
	n.Helper()
	if text := n.Read(path); !strings.Contains(text, words) {
		n.Errorf("%q is missing from %s:\n%s", words, path, text)
	}
}

// prints wants a script to succeed with just this output.
func (n fakeNode) prints(script, want string) {
	n.Helper()
	if got := n.Must(script); got != want {
		n.Errorf("got %q, want %q", got, want)
	}
}

// eachMethod runs a test for these install methods, side by side.
func eachMethod(t *testing.T, methods []cluster.Method, test func(*testing.T, cluster.Method)) {
	t.Parallel()
	for _, method := range methods {
		t.Run(string(method), func(t *testing.T) {
			t.Parallel()
			test(t, method)
		})
	}
}
