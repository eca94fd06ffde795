package script

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// withKubeadm returns a control plane whose staged kubeadm is this script.
func withKubeadm(t *testing.T, method cluster.Method, body string) fakeNode {
	n := newFakeNode(t, method, true)
	n.stageProgram("kubeadm", "#!/bin/sh\n"+body+"\n")
	n.Write(Root+"/managed", "v1.32.3\n")
	return n
}

func TestKubeadmGetsJustTheProxiesOfTheManifest(t *testing.T) {
	eachMethod(t, methods(), func(t *testing.T, method cluster.Method) {
		n := withKubeadm(t, method, `{ echo "$*"; env | grep -iE '_proxy|GOGC' | sort; } >/given`)
		n.Write(cluster.APIServer.Path(), manifestText+`    env:
    - name: GOGC
      value: "50"
    - name: https_proxy
      value: http://user:s3cret'$x@proxy:3128
    - name: NO_PROXY
      value: localhost, 10.0.0.0/8,
        .svc
`)
		script := "export ftp_proxy=inherited\n" + n.script(cluster.StepUpgradeApply)
		if output := n.Must(script); strings.Contains(script+output, "s3cret") {
			t.Error("the proxy's password is shown")
		}
		n.Has("/given", "upgrade apply v1.33.4 --yes\nNO_PROXY=localhost, 10.0.0.0/8, .svc\nhttps_proxy=http://user:s3cret'$x@proxy:3128")
		n.Has("/job/input", "absent")
		n.Has(Root+"/managed", "v1.33.4")
	})
}

func TestWhatAFailedKubeadmDamagedIsRestored(t *testing.T) {
	t.Parallel()
	n := withKubeadm(t, cluster.Apt, ": >"+cluster.Scheduler.Path()+"; echo no luck; exit 3")
	n.Fails(n.script(cluster.StepUpgradeApply), "no luck", "restoring "+cluster.Scheduler.Path())
	n.Has(cluster.Scheduler.Path(), strings.TrimSpace(manifestText))
	n.Has(hopDir+"/kubeadm.exit", "3")
	n.Has(Root+"/managed", "v1.32.3")
}

func TestWhatAKilledKubeadmLeftIsRecovered(t *testing.T) {
	t.Parallel()
	n := withKubeadm(t, cluster.Apt, "rm "+cluster.APIServer.Path()+`; : >/etc/kubernetes/pki/a.crt; echo new >/etc/kubernetes/pki/a.key; kill -9 $JOB`)
	n.Write("/etc/kubernetes/pki/a.crt", "certificate\n")
	n.Write("/etc/kubernetes/pki/a.key", "key\n")
	n.Fails(n.script(cluster.StepUpgradeApply))
	n.Has(cluster.APIServer.Path(), "absent")
	n.Must(n.script(cluster.StepRecover))
	n.Has(cluster.APIServer.Path(), strings.TrimSpace(manifestText))
	n.Has("/etc/kubernetes/pki/a.crt", "certificate")
	n.Has("/etc/kubernetes/pki/a.key", "key")
}

func TestKubeadmDoesNotRunWithTheSettingsOfADamagedManifest(t *testing.T) {
	t.Parallel()
	n := withKubeadm(t, cluster.Apt, "echo ran >/given")
	n.Write(hopDir+"/before"+cluster.APIServer.Path(), manifestText)
	n.Write(cluster.APIServer.Path(), "")
	n.Fails(n.script(cluster.StepUpgradeApply), "has been restored; resume")
	n.Has("/given", "absent")
	n.Must(n.script(cluster.StepUpgradeApply))
	n.Has("/given", "ran")
}

func TestADamagedFileIsKnown(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	const manifest, certificate = "kind: Pod\nspec: {}\nstatus: {}\n", "-----BEGIN X-----\nabc\n-----END X-----\n"
	for _, test := range []struct{ before, now, want string }{
		{manifest, "kind: Pod\nspec: {new: 1}\nstatus: {}\n", "whole"},
		{manifest, "", "damaged"},
		{manifest, "kind: Pod\n", "damaged"},
		{manifest, "kind: Pod\nspec: {}\nstatus: {}\n\x00\x00", "damaged"},
		{certificate, "-----BEGIN X-----\nab\n", "damaged"},
		{"A=1\nB=2\n", "A=1\nB", "damaged"},
		{"A=1\n", "A=2\n", "whole"},
		{"", "", "whole"},
	} {
		n.Write("/before", test.before)
		n.Write("/now", test.now)
		if got := n.Must(renderStep("lib/kubeadm-files", n.step("")) + "damaged /now /before && printf damaged || printf whole"); got != test.want {
			t.Errorf("%q after %q is taken for %s", test.now, test.before, got)
		}
	}
}
