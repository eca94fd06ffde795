//go:build lab

package test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// A cluster that is years behind, in the wizard: 1.29 with expired certificates, containerd 1.6 and a Helm release is renewed, and
// reaches 1.37 in one run. kubehop is killed on the way and resumes, and no request is lost after the renewal.
//
// The control plane takes pods too, so two nodes keep the workload up. The nodes stay on cgroup v1, as they have this machine's kernel.
func TestAClusterThatIsYearsBehindInTheWizard(t *testing.T) {
	releases := []string{"1.29.4", "1.30.3", "1.31.4", "1.32.3", "1.33.4", "1.34.3", "1.35.12", "1.36.8", "1.37.3"}
	const killedIn = 3 // the hop, counted from 1
	hops := len(releases) - 1
	var versions []string
	for _, release := range releases {
		versions = append(versions, "v"+release)
	}
	offer(t, releases[1:]...)
	offer(t, etcdBefore134, etcdBefore137, "containerd:"+containerd17, "containerd:"+containerd23, "helm:"+helm3)
	l := up(t, releases[0], 1, 1, "packaged")
	for _, node := range l.hosts() {
		l.origins[node] = debiansPackage
		l.expectContainerd(node, debiansContainerd)
	}
	l.kubectl("taint", "node", "cp1", "node-role.kubernetes.io/control-plane-")
	l.mark("before")
	l.deployWeb()
	chart, renderedAt := l.installOldCertManager(releases)
	kept := l.keep()
	l.expire(kept)
	defer func() {
		if t.Failed() {
			l.logReleases(certManager)
			l.logNodes()
		}
	}()

	wizard := l.wizard(t, "-i", inventory)
	wizard.RenewsExpiredCertificates(versions[0])
	l.awaitWebAfterPowerCut()
	stop := l.requestWeb()
	l.expectRenewed(kept)

	wizard.GoesOnToTheUpgrade()
	wizard.ChoosesNewest(versions[0], versions[hops])
	wizard.MovesAllButCgroups()
	wizard.AcceptsTheFindings()
	wizard.StartsHop(1, hops)
	wizard.GoesOnTo(versions[2 : killedIn+1]...)
	wizard.Shows("kubeadm upgrade apply", kubeadmAtWork).IsKilled()

	wizard = l.wizard(t, "resume")
	wizard.Resumes(killedIn, hops)
	wizard.GoesOnTo(versions[killedIn+1:]...)
	wizard.Finishes(versions[0], versions[hops])
	l.expectNoneLost(stop)

	l.expectAt(releases[hops])
	l.expectStackedEtcd("3.7")
	l.expectSecretFromBefore()
	l.expectRelease(certManager, chart, renderedAt)
	for _, node := range l.hosts() {
		l.expectContainerd(node, containerd23)
	}
	l.expect("the runs", l.kindsOfRuns(), "renew upgrade")
	l.kubehop(0, "backups", "verify")
}

// installOldCertManager also publishes each chart that the route needs, and wants a plan with no blocker while there is an API
// to plan with. It returns the last chart, and the release of Kubernetes for which that will be rendered.
func (l lab) installOldCertManager(releases []string) (chart, renderedAt string) {
	l.Helper()
	charts := []string{"v1.14.7"}
	l.install(certManager, charts[0])
	l.expectRelease(certManager, charts[0], releases[0])

	args := []string{"--to", releases[len(releases)-1], "--upgrade-etcd", "--upgrade-runtime", "--fix", "cgroup-v1"}
	for _, move := range l.plan(0, args...).Schedule.Moves {
		charts, renderedAt = append(charts, move.To), releases[move.HopNumber]
		if move.At == "before-control-plane" {
			renderedAt = releases[move.HopNumber-1]
		}
	}
	if len(charts) < 5 {
		l.Fatalf("the schedule has only %v", charts)
	}
	l.publish(certManager, charts...)
	l.plan(0, append(args, "--upgrade-addons")...)
	return charts[len(charts)-1], renderedAt
}

// awaitWebAfterPowerCut does not trust Ready, which etcd may still hold from before: each replica must answer, at the address that the
// Service has for it.
func (l lab) awaitWebAfterPowerCut() {
	l.Helper()
	l.eventually(`addresses=$(kubectl get endpoints web -o jsonpath='{.subsets[*].addresses[*].ip}')
		[ "$(echo $addresses | wc -w)" = 4 ]
		for address in $addresses; do curl -fsS -m 2 "http://$address/"; done
		for _ in $(seq 50); do curl -fsS -m 2 http://10.96.0.80/; sleep 0.1; done`)
}

// kindsOfRuns names the runs that the state directory has, in the order of the alphabet.
func (l lab) kindsOfRuns() string {
	l.Helper()
	var list struct{ Runs []struct{ Kind string } }
	stdout, _ := l.kubehop(0, "report", "--list", "-o", "json")
	l.check(json.Unmarshal([]byte(stdout), &list))
	var kinds []string
	for _, run := range list.Runs {
		kinds = append(kinds, run.Kind)
	}
	slices.Sort(kinds)
	return strings.Join(kinds, " ")
}
