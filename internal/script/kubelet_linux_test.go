package script

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

const guardUnit = "/etc/systemd/system/kubehop-put-back.service"

// runs wants the kubelet of a version installed and up, with every static pod, and no guard left.
func (n fakeNode) runs(version string) {
	n.Helper()
	n.Has("/running", "Kubernetes "+version)
	n.Has(kubeletProgram, "#!/bin/sh\necho Kubernetes "+version)
	n.Has(guardUnit, "absent")
	for _, component := range cluster.Components() {
		if n.Read(component.Path()) != "absent" && n.Read("/pods/"+string(component)) == "absent" {
			n.Errorf("%s does not run", component)
		}
	}
}

// guard does what systemd does when the job has died, or the node boots.
func (n fakeNode) guard() {
	n.Helper()
	n.Has("/enabled", "kubehop-put-back")
	_, command, _ := strings.Cut(n.Read(guardUnit), "\nExecStart=")
	command, _, _ = strings.Cut(command, "\n")
	n.Must("rm /job/input; cd /; " + command)
}

func TestAKubeletThatDoesNotStartIsPutBack(t *testing.T) {
	t.Parallel()
	for _, method := range methods() {
		for role, controlPlane := range map[string]bool{"control plane": true, "worker": false} {
			if controlPlane && method != cluster.Apt && method != cluster.Binaries {
				continue // the role and the package manager have nothing to do with each other
			}
			t.Run(string(method)+" "+role, func(t *testing.T) {
				n := newFakeNode(t, method, controlPlane)
				n.Write(kubeletFlags, "--exit=v1.33.4\n")
				n.Fails(n.script(cluster.StepKubelet), "unrecognized feature gate: Gone", "kubelet v1.33.4 exits", "v1.32.3 is back")
				n.runs("v1.32.3")
				n.Has("/package", "1.32.3-1.1")
				n.mentions("/source.list", "/v1.32/")
				n.Has(cluster.KubeletConfigFile, "from kubeadm")

				n.Write(kubeletFlags, "--corrected\n")
				n.Must(n.script(cluster.StepKubelet))
				n.runs("v1.33.4")
				n.Has(kubeletFlags, "--corrected")
				if method != cluster.Binaries {
					n.Has("/package", "1.33.4-1.1")
					n.mentions("/source.list", "/v1.33/")
				}
			})
		}
	}
}

func TestAKubeletThatStartsButDoesNotWorkIsPutBack(t *testing.T) {
	t.Parallel()
	for flag, says := range map[string]string{
		"--exit-later=v1.33.4": "exits", "--hang=v1.33.4": "opens no port", "--no-pods=v1.33.4": "does not bring up etcd",
	} {
		t.Run(flag, func(t *testing.T) {
			n := newFakeNode(t, cluster.Apt, true)
			n.Write(kubeletFlags, flag+"\n")
			n.Fails(n.script(cluster.StepKubelet), "kubelet v1.33.4 "+says, "v1.32.3 is back")
			n.runs("v1.32.3")
		})
	}
}

func TestAKubeletThatNeedsASecondStartStays(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, false)
	n.Write("/fails-once", "")
	n.Must(n.script(cluster.StepKubelet))
	n.runs("v1.33.4")
}

func TestAStaticPodThatCouldNotBeFoundBeforeIsNotHeldAgainstTheKubelet(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Write("/renamed/kube-scheduler", "")
	n.Must(n.script(cluster.StepKubelet))
	n.runs("v1.33.4")
}

func TestTheUnitThatAPackageReplacedIsPutBack(t *testing.T) {
	t.Parallel()
	const added = "/usr/lib/systemd/system/kubelet.service.d/20-added.conf"
	n := newFakeNode(t, cluster.Apt, true)
	n.Write("/postinst", `for file in `+kubeletDropIn+` `+added+`; do echo --exit=v1 >"$file"; done`)
	n.Fails(n.script(cluster.StepKubelet), "v1.32.3 is back", "the packages are recorded as v1.33.4")
	n.runs("v1.32.3")
	n.Has(kubeletDropIn, "the old unit")
	n.Has(added, "absent")
	n.Has("/held", "kubelet")
}

func TestAProvenKubeletStaysWhenItsPackagesFail(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Write("/postinst", "echo E: Unmet dependencies; exit 100")
	n.Fails(n.script(cluster.StepKubelet), "Unmet dependencies")
	n.runs("v1.33.4")
}

func TestTheOldKubeletGetsItsOwnConfigurationIfItNeedsIt(t *testing.T) {
	t.Parallel()
	for _, kind := range []cluster.StepKind{cluster.StepKubelet, cluster.StepRestartKubelet} {
		n := newFakeNode(t, cluster.Apt, kind == cluster.StepKubelet)
		n.Write(cluster.KubeletConfigFile, "--exit=v1\n")
		n.Fails(n.script(kind), "unrecognized feature gate")
		n.runs("v1.32.3")
		n.Has(cluster.KubeletConfigFile, "before kubeadm")
		n.Has(hopDir+"/rejected/config.yaml", "--exit=v1")
		n.Has(Root+"/managed", "absent")
		n.Has(hopDir+"/jobs/upgrade-apply/exit", "absent")
	}
}

func TestTheOldKubeletGetsItsOwnFlagsIfItNeedsThem(t *testing.T) {
	t.Parallel()
	const override = "/run/systemd/system/kubelet.service.d/zz-kubehop-put-back.conf"
	n := newFakeNode(t, cluster.Apt, true)
	n.Write(kubeletFlags, `--label=50%"$a`+"\n")
	n.Must("systemctl restart kubelet")
	n.Write(kubeletFlags, "--exit=v1\n")
	n.Fails(n.script(cluster.StepKubelet), "v1.32.3 is back", "the flags that it last ran with")
	n.runs("v1.32.3")
	n.Has(override, "[Service]\nExecStart=\nExecStart="+kubeletProgram+` "--label=50%%\"$$a"`)

	n.Write(kubeletFlags, "--corrected\n")
	n.Must(n.script(cluster.StepKubelet))
	n.Has(override, "absent")
}

func TestAnOldKubeletThatDoesNotStartEitherIsNotCalledBack(t *testing.T) {
	t.Parallel()
	for _, kind := range []cluster.StepKind{cluster.StepKubelet, cluster.StepRestartKubelet} {
		n := newFakeNode(t, cluster.Apt, false)
		n.Write("/broken-runtime", "")
		n.Fails(n.script(kind), "this node has no working kubelet")
		n.Has(guardUnit, "absent")
	}
}

func TestAKilledStepIsPutBackByItsGuard(t *testing.T) {
	t.Parallel()
	for _, guardComesFirst := range []bool{true, false} {
		n := newFakeNode(t, cluster.Apt, true)
		n.Write(kubeletFlags, "--exit=v1.33.4 --kill-job=v1.33.4\n")
		n.Fails(n.script(cluster.StepKubelet))
		n.Has("/pods/kube-apiserver", "absent")
		if guardComesFirst {
			n.guard()
		} else {
			n.Fails(n.script(cluster.StepKubelet), "v1.32.3 is back")
		}
		n.runs("v1.32.3")
	}
}

func TestTheGuardLeavesAFinishedStepAlone(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Must(n.script(cluster.StepKubelet))
	n.Must(n.Read(hopDir + "/old-kubelet/put-back"))
	n.runs("v1.33.4")
}

func TestAKubeletThatDiesAfterItsStepCanStillBePutBack(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Must(n.script(cluster.StepKubelet))
	n.Write(kubeletFlags, "--exit=v1.33.4\n")
	n.Must("systemctl restart kubelet")
	n.Fails(n.script(cluster.StepKubelet), "v1.32.3 is back", "the packages are recorded as v1.33.4")
	n.runs("v1.32.3")
}

func TestAComponentUnderAnotherNameDoesNotFailARestartedKubelet(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Write("/renamed/kube-scheduler", "")
	n.Must(n.script(cluster.StepRestartKubelet))
	n.Has(cluster.KubeletConfigFile, "from kubeadm")
}

func TestARestartedKubeletThatWorksKeepsItsNewConfiguration(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Must(n.script(cluster.StepRestartKubelet))
	n.runs("v1.32.3")
	n.Has("/main", "102")
	n.Has(cluster.KubeletConfigFile, "from kubeadm")
}
