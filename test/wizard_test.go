//go:build lab

package test

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/termtest"
	"github.com/kubehop/kubehop/test/journey"
)

// kubeadmAtWork begins the lines that kubeadm prints while it replaces the static pods.
const kubeadmAtWork = "[upgrade/staticpods]"

// wizard starts kubehop on a terminal of the bastion. Any one wait may take as long as a hop of three control planes.
func (l lab) wizard(t *testing.T, args ...string) journey.Wizard {
	env := []string{"run", "env", "-C", "/root", "TERM=xterm-256color", "LANG=C.UTF-8", os.Getenv("KUBEHOP_BINARY")}
	terminal := termtest.Start(t, 80, 24, exec.Command(labScript, append(env, args...)...))
	terminal.Patience = 25 * time.Minute
	l.Log("started the wizard with", args)
	return journey.On(t, terminal)
}

// 1.31 → 1.33 in the wizard, on three control planes and two workers, with no request lost.
func TestWizardTakesTwoHopsWithoutLosingARequest(t *testing.T) {
	offer(t, "1.32.3", "1.33.4")
	l := up(t, "1.31.4", 3, 2)
	l.deployWeb()
	stopRequests := l.requestWeb()

	wizard := l.wizard(t)
	wizard.Shows("inventory.ini", "5 hosts").Types("\r")
	wizard.Shows("[Cluster]", "3 control planes")
	wizard.ChoosesNewest("v1.31.4", "v1.33.4")
	wizard.Shows("v1.32.3").TakesThePath()
	wizard.AcceptsTheFindings()
	wizard.Shows("Hop 1 of 2", "api.lab:6443")
	wizard.StartsHop(1, 2)
	wizard.Shows(kubeadmAtWork, "kubeadm upgrade apply")
	wizard.IsAskedToGoOn("v1.33.4").Shows("Hop 2 of 2")
	l.mentions(l.sh("cp1", "kubectl get nodes --no-headers | grep -c ' Ready .*v1.32.3$'"), "5")
	wizard.GoesOnTo("v1.33.4")
	wizard.Finishes("v1.31.4", "v1.33.4")

	answered, lost := stopRequests()
	t.Logf("%d requests answered, %d lost", answered, lost)
	if lost > 0 || answered < 1000 {
		t.Error("want every request answered, and a thousand at least")
	}
	l.expectAt("1.33.4")
	l.unchangedBy(func() { l.kubehop(0, "upgrade", "-i", inventory, "--to", "1.33.4", "--yes") })
}
