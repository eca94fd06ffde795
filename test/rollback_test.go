//go:build lab

package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func (l lab) rollback(more ...string) *process {
	return l.start(append([]string{"rollback", "-i", inventory, "--accept-data-loss"}, more...)...)
}

// latestBackup returns its directory on this machine, and on the bastion.
func (l lab) latestBackup() (here, there string) {
	l.Helper()
	dirs, err := filepath.Glob(l.home(".local/state/kubehop/clusters/*/backups/2*-before-*"))
	l.check(err)
	here = dirs[len(dirs)-1]
	return here, "/root" + strings.TrimPrefix(here, l.home(""))
}

func (l lab) mark(name string) { l.kubectl("create", "secret", "generic", name, "--from-literal=word="+name) }

// expectRestored wants the Secret "before" and not "after", and a cluster that starts new pods.
func (l lab) expectRestored(version string) {
	l.Helper()
	l.eventually("kubectl -n kube-system wait --for=condition=Ready pods --all --timeout=5s")
	l.expectAt(version)
	l.expect("the Secrets", l.sh("cp1", "kubectl get secrets -o name | grep -v default-token"), "secret/before")
	l.sh("cp1", `kubectl create deployment fresh --image `+busybox+` -- sh -c 'trap exit TERM; busybox sleep 9999 & wait'
		kubectl rollout status deployment/fresh --timeout=2m; kubectl delete deployment fresh --cascade=foreground`)
}

func TestThreeControlPlanesGoBackAndForth(t *testing.T) {
	l := up(t, "1.33.4", 3, 1)
	l.mark("before")
	upgrade := []string{"upgrade", "-i", inventory, "--to", "1.34.3"}

	t.Log("a hop breaks after the first control plane, and etcd loses its quorum")
	run := l.start(upgrade...)
	run.await("cp1", "control-plane-health", "")
	run.kill()
	l.mark("after")
	for _, node := range []string{"cp2", "cp3"} {
		l.sh(node, "sed -i 's/^    - etcd$/&\\n    - --no-such-flag/' "+manifests+"/etcd.yaml")
	}
	l.eventually("! kubectl get nodes --request-timeout=3s")

	t.Log("its rollback is killed half-way")
	back := l.rollback()
	back.await("cp2", "restore-data", "")
	back.kill()
	l.refused(3, []string{"a rollback of this cluster is unfinished"}, append(upgrade, "--yes")...)
	l.rollback().finish(0)
	l.expectRestored("1.33.4")

	t.Log("a whole hop, and back")
	l.start(upgrade...).finish(0)
	l.expectAt("1.34.3")
	l.mark("after")
	l.refusesSpoiltBackups()
	preview, _ := l.kubehop(3, "rollback", "-i", inventory, "--yes")
	l.mentions(preview, "default/after")
	l.rollback().finish(0)
	l.expectRestored("1.33.4")
	l.mentions(l.kubectl("-n", "kube-system", "get", "pod", "etcd-cp3", "-o", "jsonpath={..image}"), "etcd:3.5")
	if revision := l.kubectl("get", "nodes", "cp1", "-o", "jsonpath={.metadata.resourceVersion}"); len(revision) < len("2000000000") {
		t.Errorf("the revision %s was not raised", revision)
	}

	l.start(upgrade...).finish(0)
	l.expectAt("1.34.3")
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

var commandBlock = regexp.MustCompile("(?s)```sh\n# (here|on \\S+)\n(.*?)```")

// followByHandPage runs each of the page's blocks as it is written, where it says.
func (l lab) followByHandPage() {
	l.Helper()
	here, there := l.latestBackup()
	page, err := os.ReadFile(filepath.Join(here, "RESTORE.md"))
	l.check(err)
	for _, block := range commandBlock.FindAllStringSubmatch(string(page), -1) {
		l.Log(block[0])
		if host, onHost := strings.CutPrefix(block[1], "on "); onHost {
			l.do("sh", host, "bash", "-ec", block[2])
		} else {
			l.do("run", "bash", "-ec", "cd "+there+"\n"+block[2])
		}
	}
}

func (l lab) expectRestoredByHand(version string) {
	l.Helper()
	l.followByHandPage()
	for _, node := range l.hosts() {
		l.sh(node, "install -D /dev/null /var/lib/kubehop/managed") // which expectAt looks for
	}
	l.eventually(`[ "$(kubectl get --raw /version | grep -c v` + version + `)" = 1 ]`)
	l.expectRestored(version)
}
