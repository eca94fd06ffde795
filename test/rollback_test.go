//go:build lab

package test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func (l lab) rollback() *process {
	return l.start("rollback", "-i", inventory, "--accept-data-loss")
}

// latestBackup returns its directory on this machine, and on the bastion.
func (l lab) latestBackup() (here, there string) {
	l.Helper()
	dirs, err := filepath.Glob(l.home(".local/state/kubehop/clusters/*/backups/2*-before-*"))
	l.check(err)
	here = dirs[len(dirs)-1]
	return here, "/root" + strings.TrimPrefix(here, l.home(""))
}

func (l lab) mark(name string) {
	l.kubectl("create", "secret", "generic", name, "--from-literal=word="+name)
}

// expectRestored wants the Secret "before" and not "after", and a cluster that starts new pods.
func (l lab) expectRestored(version string) {
	l.Helper()
	l.eventually("kubectl -n kube-system wait --for=condition=Ready pods --all --timeout=5s")
	l.restored = true
	l.expectAt(version)
	for _, node := range l.hosts() { // a restored etcd shows the old versions whatever runs
		l.expect(node+"'s processes", l.sh(node, `for pid in $(pgrep -f '^\S*kube(let|-apiserver|-controller-manager|-scheduler|-proxy) '); do
			/proc/$pid/exe --version; done | sort -u`), "Kubernetes v"+version)
	}
	l.expect("the Secrets", l.sh("cp1", "kubectl get secrets -o name | grep -v default-token"), "secret/before")
	l.sh("cp1", `kubectl create deployment fresh --image `+busybox+` -- sh -c 'trap exit TERM; busybox sleep 9999 & wait'
		kubectl rollout status deployment/fresh --timeout=2m; kubectl delete deployment fresh --cascade=foreground`)
}

// 1.33 → 1.34 on three schedulable control planes behind keepalived, with no request lost. Rollbacks from the finished hop, from a broken one with no
// quorum, and by the backup's own page; `report` and `backups`.
//
// A hop on three control planes takes long, so one cluster serves for all that needs them.
func TestThreeSchedulableControlPlanesBehindAFloatingAddress(t *testing.T) {
	offer(t, "1.34.3")
	l := up(t, "1.33.4", 3, 1, "floating")
	l.mark("before")
	upgrade := []string{"upgrade", "-i", inventory, "--to", "1.34.3", keepEtcd}

	l.deployWeb()
	stop := l.requestWeb()
	l.then("the hop", func(l lab) {
		l.start(upgrade...).finish(0)
		l.expectAt("1.34.3")
		l.mentions(l.sh("cp2", "journalctl -u keepalived"), "Entering MASTER STATE")
		l.expect("taints", l.kubectl("get", "nodes", "-o", "jsonpath={..taints}"), "")
	})
	l.expectNoneLost(stop)
	l.then("spoilt backups are refused", lab.refusesSpoiltBackups)
	l.then("back", func(l lab) {
		l.mark("after")
		stdout, stderr := l.kubehop(3, "rollback", "-i", inventory, "--yes")
		l.mentions(stdout+stderr, "default/after", "--accept-data-loss")
		l.rollback().finish(0)
		l.expectRestored("1.33.4")
		l.expectReportsAndBackups()
		l.mentions(l.sh("cp3", "/proc/$(pgrep -x etcd)/exe --version"), "etcd Version: 3.5")
		if revision := l.kubectl("create", "configmap", "new", "-o", "jsonpath={.metadata.resourceVersion}"); len(revision) < len("1000000000") {
			l.Errorf("the revision %s was not raised", revision)
		}
	})
	l.then("back from a broken hop with no quorum, and killed half-way", func(l lab) {
		run := l.start(upgrade...)
		run.await("cp1", "control-plane-health", "")
		run.kill()
		l.eventually("kubectl create secret generic after")
		for _, node := range []string{"cp2", "cp3"} {
			l.sh(node, `sed 's/^    - etcd$/&\n    - --no-such-flag/' `+manifests+"/etcd.yaml >/tmp/broken; cp /tmp/broken "+manifests+"/etcd.yaml")
		}
		l.eventually("! kubectl get nodes --request-timeout=3s")

		back := l.rollback()
		back.await("cp2", "restore-data", "")
		back.kill()
		l.refused(3, []string{"a rollback of this cluster is unfinished"}, append(upgrade, "--yes")...)
		l.rollback().finish(0)
		l.expectRestored("1.33.4")
	})
	l.then("forth again", func(l lab) {
		l.start(upgrade...).finish(0)
		l.expectAt("1.34.3")
	})
	l.then("back by the backup's own page", func(l lab) {
		l.mark("after")
		l.expectRestoredByHand("1.33.4")
	})
}

func (l lab) refusesSpoiltBackups() {
	l.Helper()
	here, _ := l.latestBackup()
	for _, name := range []string{"short", "foreign"} {
		l.check(os.CopyFS(l.home(name), os.DirFS(here)))
	}
	l.check(os.Truncate(l.home("short/etcd.db"), 100_000))
	manifest, err := os.ReadFile(l.home("foreign/manifest.json"))
	l.check(err)
	l.write("foreign/manifest.json", regexp.MustCompile(`"cluster": "\w+"`).ReplaceAllString(string(manifest), `"cluster": "0123456789abcdef"`))
	l.unchangedBy(func() {
		rollback := []string{"rollback", "-i", inventory, "--yes", "--accept-data-loss", "--backup"}
		l.refused(3, []string{"etcd.db has 100000 bytes"}, append(rollback, "/root/short")...)
		l.refused(3, []string{"another cluster's"}, append(rollback, "/root/foreign")...)
	})
}

var commandBlock = regexp.MustCompile("(?s)```sh\n# (here|on [^\n]+)\n(.*?)```")

// followByHandPage runs each of the page's blocks as it is written, where it says.
func (l lab) followByHandPage() {
	l.Helper()
	here, there := l.latestBackup()
	page, err := os.ReadFile(filepath.Join(here, "RESTORE.md"))
	l.check(err)
	for _, block := range commandBlock.FindAllStringSubmatch(string(page), -1) {
		l.Log(block[0])
		hosts, onHosts := strings.CutPrefix(block[1], "on ")
		if !onHosts {
			l.do("run", "bash", "-c", "cd "+there+"\n"+block[2])
			continue
		}
		for host := range strings.FieldsSeq(hosts) {
			l.do("sh", host, "bash", "-c", block[2])
		}
	}
}

func (l lab) expectRestoredByHand(version string) {
	l.Helper()
	l.followByHandPage()
	l.eventually("kubectl get --raw /readyz")
	time.Sleep(time.Minute) // for the kubelets to replace the pods; the page leaves that wait to the operator
	l.expectRestored(version)
}

// expectReportsAndBackups follows a hop and its rollback.
func (l lab) expectReportsAndBackups() {
	l.Helper()
	said := func(args ...string) string { stdout, _ := l.kubehop(0, args...); return stdout }
	var list struct{ Runs []struct{ Run, Kind string } }
	l.check(json.Unmarshal([]byte(said("report", "--list", "-o", "json")), &list))
	for _, run := range list.Runs {
		command := map[string]string{"upgrade": "kubeadm upgrade apply v1.34.3", "rollback": "unpack the backup"}[run.Kind]
		for _, format := range []string{"text", "markdown", "json", "html"} {
			l.mentions(said("report", run.Run, "-o", format), "v1.33.4", "v1.34.3", "cp3", "etcd.db", command)
		}
	}
	l.expect("the runs", fmt.Sprint(len(list.Runs)), "2")
	l.mentions(said("backups", "verify"), "whole")
	l.mentions(said("backups", "-i", inventory), "kubeadm-backup-etcd")
	said("backups", "prune", "-i", inventory, "--keep", "1", "--yes")
	l.mentions(said("backups", "verify"), "whole")
}
