package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	kubeletProgram = "/usr/bin/kubelet"
	kubeletDropIn  = "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf"
	kubeletFlags   = "/etc/default/kubelet"
	guardUnit      = "/etc/systemd/system/kubehop-put-back.service"
	hopDir         = Root + "/v1.33.4"
)

// fakeNode is a directory that stands for a node's root, with the tools of testdata/tools. Its kubelet is 1.32.3, and 1.33.4 is staged.
type fakeNode struct {
	*testing.T
	root   string
	method cluster.Method
}

func newFakeNode(t *testing.T, method cluster.Method, controlPlane bool) fakeNode {
	n := fakeNode{t, t.TempDir(), method}
	n.write(kubeletProgram, "#!/bin/sh\necho Kubernetes v1.32.3\n")
	n.write(hopDir+"/stage/bin/kubelet", "#!/bin/sh\necho Kubernetes v1.33.4\n")
	n.write(hopDir+"/stage/method", string(method)+"\n")
	n.write(hopDir+"/stage/wanted", "kubelet=1.33.4-1.1\n")
	n.write(hopDir+"/jobs/upgrade-apply/exit", "0\n")
	n.write(kubeletDropIn, "the old unit\n")
	n.write(kubeletFlags, "--v=2\n")
	n.write(cluster.KubeletConfigFile, "before kubeadm\n")
	n.write("/source", "https://pkgs.k8s.io/core:/stable:/v1.32/\n")
	n.write("/package", "1.32.3-1.1\n")
	n.write("/var/lib/dpkg/updates/.keep", "")
	if controlPlane {
		for _, component := range cluster.Components() {
			n.write(component.Path(), "    - --secure-port=6443\n")
		}
	}
	n.must(`mkdir -p /etc/systemd/system; sha256sum ` + hopDir + `/stage/bin/kubelet >` + hopDir + `/stage.sha256
tar -C "$NODE" -cf ` + hopDir + `/kubelet.tar var/lib/kubelet/config.yaml; systemctl restart kubelet`)
	n.write(cluster.KubeletConfigFile, "from kubeadm\n")
	n.write(Root+"/managed", "v1.33.4\n")
	return n
}

func (n fakeNode) write(path, text string) {
	n.Helper()
	if err := os.MkdirAll(filepath.Dir(n.root+path), 0o700); err != nil {
		n.Fatal(err)
	}
	if err := os.WriteFile(n.root+path, []byte(text), 0o700); err != nil {
		n.Fatal(err)
	}
}

// read returns "absent" for a file that is.
func (n fakeNode) read(path string) string {
	n.Helper()
	text, err := os.ReadFile(n.root + path)
	if os.IsNotExist(err) {
		return "absent"
	} else if err != nil {
		n.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

// run moves a script's paths below the node's root, and runs it.
func (n fakeNode) run(script string) (string, error) {
	moves := []string{
		"export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin", "export",
		"-C / ", "-C " + n.root + " ",
		"seq 240", "seq 14", // the rounds for which a kubelet is waited
	}
	for _, dir := range []string{"/etc/", "/var/lib/", "/usr/bin", "/proc/", "/run/"} {
		moves = append(moves, dir, n.root+dir)
	}
	return n.shell(strings.NewReplacer(moves...).Replace(script))
}

func (n fakeNode) shell(script string) (string, error) {
	tools, err := filepath.Abs("testdata/tools")
	if err != nil {
		return "", err
	}
	// The shell's own kill must never get the numbers of processes that are only pretended.
	const prelude = "export JOB=$$\nkill() { env kill \"$@\"; }\n"
	command := exec.Command("sh", "-c", prelude+script)
	command.Env = []string{"NODE=" + n.root, "PATH=" + tools + ":" + os.Getenv("PATH")}
	output, err := command.CombinedOutput()
	return string(output), err
}

func (n fakeNode) must(script string) string {
	n.Helper()
	output, err := n.run(script)
	if err != nil {
		n.Fatalf("%v\n%s", err, output)
	}
	return output
}

func (n fakeNode) script(kind cluster.StepKind) string {
	install := cluster.Install{Method: n.method, Packages: []string{"kubelet"}, SourceFile: n.root + "/source"}
	return Script(cluster.Step{Kind: kind, Version: cluster.VersionOf("1.33.4"), Install: install})
}

// fails wants a script to fail, and to say these things.
func (n fakeNode) fails(script string, says ...string) {
	n.Helper()
	output, err := n.run(script)
	if err == nil {
		n.Errorf("the script succeeded:\n%s", output)
	}
	for _, words := range says {
		if !strings.Contains(output, words) {
			n.Errorf("%q is missing from:\n%s", words, output)
		}
	}
}

func (n fakeNode) has(path, want string) {
	n.Helper()
	if got := n.read(path); got != want {
		n.Errorf("%s: got %q, want %q", path, got, want)
	}
}

// runs wants the kubelet of a version installed and up, with every static pod, and no guard left.
func (n fakeNode) runs(version string) {
	n.Helper()
	n.has("/running", "Kubernetes "+version)
	n.has(kubeletProgram, "#!/bin/sh\necho Kubernetes "+version)
	n.has(guardUnit, "absent")
	for _, component := range cluster.Components() {
		if n.read(component.Path()) != "absent" && n.read("/pods/"+string(component)) == "absent" {
			n.Errorf("%s does not run", component)
		}
	}
}

// guard does what systemd does when the job has died, or the node boots.
func (n fakeNode) guard() {
	n.Helper()
	n.has("/enabled", "kubehop-put-back")
	_, command, _ := strings.Cut(n.read(guardUnit), "\nExecStart=")
	command, _, _ = strings.Cut(command, "\n")
	if output, err := n.shell(command); err != nil {
		n.Fatalf("%v\n%s", err, output)
	}
}

func TestAKubeletThatDoesNotStartIsPutBack(t *testing.T) {
	for _, method := range []cluster.Method{cluster.Apt, cluster.DNF, cluster.Yum, cluster.Zypper, cluster.Binaries} {
		for role, controlPlane := range map[string]bool{"control plane": true, "worker": false} {
			if controlPlane && method != cluster.Apt && method != cluster.Binaries {
				continue // the role and the package manager have nothing to do with each other
			}
			t.Run(string(method)+" "+role, func(t *testing.T) {
				n := newFakeNode(t, method, controlPlane)
				n.write(kubeletFlags, "--exit=v1.33.4\n")
				n.fails(n.script(cluster.StepKubelet), "unrecognized feature gate: Gone", "kubelet v1.33.4 exits", "v1.32.3 is back")
				n.runs("v1.32.3")
				n.has("/package", "1.32.3-1.1")
				n.has("/source", "https://pkgs.k8s.io/core:/stable:/v1.32/")
				n.has(cluster.KubeletConfigFile, "from kubeadm")

				n.write(kubeletFlags, "--mended\n")
				n.must(n.script(cluster.StepKubelet))
				n.runs("v1.33.4")
				n.has(kubeletFlags, "--mended")
				if method != cluster.Binaries {
					n.has("/package", "1.33.4-1.1")
				}
			})
		}
	}
}

func TestAKubeletThatStartsButDoesNotWorkIsPutBack(t *testing.T) {
	for flag, says := range map[string]string{
		"--exit-later=v1.33.4": "exits", "--hang=v1.33.4": "opens no port", "--no-pods=v1.33.4": "does not bring up etcd",
	} {
		t.Run(flag, func(t *testing.T) {
			n := newFakeNode(t, cluster.Apt, true)
			n.write(kubeletFlags, flag+"\n")
			n.fails(n.script(cluster.StepKubelet), "kubelet v1.33.4 "+says, "v1.32.3 is back")
			n.runs("v1.32.3")
		})
	}
}

func TestAKubeletThatNeedsASecondStartStays(t *testing.T) {
	n := newFakeNode(t, cluster.Apt, false)
	n.write("/fails-once", "")
	n.must(n.script(cluster.StepKubelet))
	n.runs("v1.33.4")
}

func TestAStaticPodThatCouldNotBeFoundBeforeIsNotHeldAgainstTheKubelet(t *testing.T) {
	n := newFakeNode(t, cluster.Apt, true)
	n.write("/renamed/kube-scheduler", "")
	n.must(n.script(cluster.StepKubelet))
	n.runs("v1.33.4")
}

func TestTheUnitThatAPackageReplacedIsPutBack(t *testing.T) {
	const added = "/usr/lib/systemd/system/kubelet.service.d/20-added.conf"
	n := newFakeNode(t, cluster.Apt, true)
	n.write("/postinst", `for file in `+kubeletDropIn+` `+added+`; do echo --exit=v1 >"$NODE$file"; done`)
	n.fails(n.script(cluster.StepKubelet), "v1.32.3 is back", "the packages are recorded as v1.33.4")
	n.runs("v1.32.3")
	n.has(kubeletDropIn, "the old unit")
	n.has(added, "absent")
	n.has("/held", "kubelet")
}

func TestAProvenKubeletStaysWhenItsPackagesFail(t *testing.T) {
	n := newFakeNode(t, cluster.Apt, true)
	n.write("/postinst", "echo E: Unmet dependencies; exit 100")
	n.fails(n.script(cluster.StepKubelet), "Unmet dependencies")
	n.runs("v1.33.4")
}

func TestTheOldKubeletGetsItsOwnConfigurationIfItNeedsIt(t *testing.T) {
	for _, kind := range []cluster.StepKind{cluster.StepKubelet, cluster.StepRestartKubelet} {
		n := newFakeNode(t, cluster.Apt, kind == cluster.StepKubelet)
		n.write(cluster.KubeletConfigFile, "--exit=v1\n")
		n.fails(n.script(kind), "unrecognized feature gate")
		n.runs("v1.32.3")
		n.has(cluster.KubeletConfigFile, "before kubeadm")
		n.has(hopDir+"/rejected/config.yaml", "--exit=v1")
		n.has(Root+"/managed", "absent")
		n.has(hopDir+"/jobs/upgrade-apply/exit", "absent")
	}
}

func TestTheOldKubeletGetsItsOwnFlagsIfItNeedsThem(t *testing.T) {
	const override = "/run/systemd/system/kubelet.service.d/zz-kubehop-put-back.conf"
	n := newFakeNode(t, cluster.Apt, true)
	n.write(kubeletFlags, `--label=50%"$a`+"\n")
	n.must("systemctl restart kubelet")
	n.write(kubeletFlags, "--exit=v1\n")
	n.fails(n.script(cluster.StepKubelet), "v1.32.3 is back", "the flags that it last ran with")
	n.runs("v1.32.3")
	n.has(override, "[Service]\nExecStart=\nExecStart="+n.root+kubeletProgram+` "--label=50%%\"$$a"`)

	n.write(kubeletFlags, "--mended\n")
	n.must(n.script(cluster.StepKubelet))
	n.has(override, "absent")
}

func TestAnOldKubeletThatDoesNotStartEitherIsNotCalledBack(t *testing.T) {
	for _, kind := range []cluster.StepKind{cluster.StepKubelet, cluster.StepRestartKubelet} {
		n := newFakeNode(t, cluster.Apt, false)
		n.write("/broken-runtime", "")
		n.fails(n.script(kind), "this node has no working kubelet")
		n.has(guardUnit, "absent")
	}
}

func TestAKilledStepIsPutBackByItsGuard(t *testing.T) {
	for _, guardComesFirst := range []bool{true, false} {
		n := newFakeNode(t, cluster.Apt, true)
		n.write(kubeletFlags, "--exit=v1.33.4 --kill-job=v1.33.4\n")
		n.fails(n.script(cluster.StepKubelet))
		n.has("/pods/kube-apiserver", "absent")
		if guardComesFirst {
			n.guard()
		} else {
			n.fails(n.script(cluster.StepKubelet), "v1.32.3 is back")
		}
		n.runs("v1.32.3")
	}
}

func TestTheGuardLeavesAFinishedStepAlone(t *testing.T) {
	n := newFakeNode(t, cluster.Apt, true)
	n.must(n.script(cluster.StepKubelet))
	n.must("sh " + hopDir + "/old-kubelet/put-back")
	n.runs("v1.33.4")
}

func TestAKubeletThatDiesAfterItsStepCanStillBePutBack(t *testing.T) {
	n := newFakeNode(t, cluster.Apt, true)
	n.must(n.script(cluster.StepKubelet))
	n.write(kubeletFlags, "--exit=v1.33.4\n")
	n.must("systemctl restart kubelet")
	n.fails(n.script(cluster.StepKubelet), "v1.32.3 is back", "the packages are recorded as v1.33.4")
	n.runs("v1.32.3")
}

func TestRenewingCertificatesWaitsForWhatItStopped(t *testing.T) {
	n := newFakeNode(t, cluster.Apt, true)
	step := cluster.Step{Kind: cluster.StepRepair, Repair: &cluster.Repair{Kind: cluster.RenewCertificates}}
	renew := "kubeadm() { :; }\n" + Script(step)
	n.must(renew)
	n.must("systemctl stop kubelet")
	n.fails(renew, "kube-controller-manager has not come back")
}
