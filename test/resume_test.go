//go:build lab

package test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// 1.32 → 1.34 with `--upgrade-etcd`, and kubehop killed at least ten times at random moments.
func TestKilledAtRandomMomentsOverTwoHops(t *testing.T) {
	const mostKills = 180 // about an hour
	offer(t, "1.33.4", "1.34.3", etcdBefore134)
	l := up(t, "1.32.3", 1, 2)
	l.kubectl("cordon", "w2")
	l.deployWeb()
	l.kubectl("delete", "pdb", "web") // with w2 cordoned, the pods have nowhere to go

	seed := uint64(time.Now().UnixNano())
	t.Log("seed", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	kills := 0
	for ; ; kills++ {
		run := l.start("upgrade", "-i", inventory, "--to", "1.34.3", "--upgrade-etcd", "--ignore", "drain-replicas:default/web")
		run.until(time.Duration(3000+random.IntN(37_000))*time.Millisecond, nothing)
		if !run.killUnlessDone() {
			break
		}
		if kills == mostKills {
			t.Fatal("the run makes no headway between kills")
		}
	}
	t.Logf("killed %d times", kills)
	if kills < 10 {
		t.Error("want ten kills at least")
	}
	l.expectAt("1.34.3", "w2")
	for _, node := range l.hosts() {
		if installs := l.sh(node, "grep -c ' upgrade kubelet:' /var/log/dpkg.log"); installs != "2" {
			t.Errorf("%s had its kubelet installed %s times in two hops", node, installs)
		}
	}
}

// 1.32 → 1.33, with cut connections, a lost state directory, and a power cut while a worker installs its kubelet.
func TestCutConnectionsLostJournalAndWorkerPowerCut(t *testing.T) {
	offer(t, "1.33.4", "1.34.3")
	l := up(t, "1.32.3", 1, 1)
	upgrade := []string{"upgrade", "-i", inventory, "--to", "1.33.4"}
	run := l.start(upgrade...)

	run.await("cp1", "upgrade-apply", "Running preflight checks")
	l.refused(4, []string{"another run", "root on", "since"}, append(upgrade, "--yes")...)
	l.refused(4, []string{"another run", "root on", "since"}, append(upgrade, "--yes", "--state-dir", "/root/elsewhere")...)
	for range 3 {
		l.sh("cp1", "pkill -9 -f '^sshd: ops'")
		run.until(8*time.Second, nothing)
	}
	run.awaitUnlessSaid("cp1", "upgrade-apply", `"kube-apiserver"`)
	if run.count("warning", "cp1", "upgrade-apply") > 0 {
		t.Error("kubeadm did not survive the cut connections")
	}

	run.kill()
	l.refused(3, []string{"unfinished", "kubehop resume"}, "upgrade", "-i", inventory, "--to", "1.34.3", "--yes")
	l.check(os.RemoveAll(l.home(".local/state/kubehop")))
	run = l.start(upgrade...)

	run.awaitStart("w1", "kubelet")
	l.sh("w1", `timeout 60 sh -c 'until [ -e /usr/bin/kubelet.dpkg-new ]; do sleep 0.01; done'; pkill -STOP -x dpkg`)
	l.do("stop", "w1")
	l.truncate("w1", "/usr/bin/kubelet", 0.3)
	l.truncate("w1", "/var/lib/kubehop/v1.33.4/jobs/kubelet/log", 0)
	l.do("start", "w1")
	l.mentions(l.sh("w1", "cat /var/log/dpkg.log"), "half-installed kubelet")
	run.finish(0)
	l.expectAt("1.33.4")

	backups, err := filepath.Glob(l.home(".local/state/kubehop/clusters/*/backups/*"))
	l.check(err)
	if len(backups) != 1 || !strings.Contains(backups[0], "mid-hop") {
		t.Errorf("backups after the state directory was lost: %v", backups)
	}
}

// 1.33 → 1.34, with a full state disk, and a power cut during kubeadm on the only control plane.
func TestFullStateDiskAndControlPlanePowerCut(t *testing.T) {
	offer(t, "1.34.3")
	l := up(t, "1.33.4", 1, 1)
	state := t.TempDir()
	l.check(syscall.Mount("tmpfs", state, "tmpfs", 0, "size=64m"))
	t.Cleanup(func() { l.check(syscall.Unmount(state, syscall.MNT_DETACH)) })
	ballast := filepath.Join(state, "ballast")
	fill := func() {
		if os.WriteFile(ballast, make([]byte, 64<<20), 0o600) == nil {
			t.Fatal("the disk is not full")
		}
	}
	resume := []string{"resume", "--state-dir", state}

	run := l.start("upgrade", "-i", inventory, "--to", "1.34.3", keepEtcd, "--state-dir", state)
	run.awaitStart("", "baseline") // it takes some seconds, and the backup comes after it
	fill()
	l.mentions(run.finish(1), "no space left on device", "kubehop resume")
	l.mentions(l.kubectl("version"), "Server Version: v1.33.4")
	l.check(os.Remove(ballast))

	run = l.start(resume...)
	run.await("cp1", "upgrade-apply", `Moving new manifest to "/etc/kubernetes/manifests/kube-apiserver.yaml"`)
	l.do("stop", "cp1")
	run.kill()
	l.verifyBackup(state)
	l.truncate("cp1", "/etc/kubernetes/manifests/kube-apiserver.yaml", 0.5)
	l.truncate("cp1", "/etc/kubernetes/pki/apiserver.key", 0)
	l.truncate("cp1", "/var/lib/kubehop/v1.34.3/stage/bin/kubeadm", 0.5)
	l.moveOutAsKubeadmDoes("cp1", "kube-scheduler.yaml")
	journals, err := filepath.Glob(filepath.Join(state, "clusters/*/journal.jsonl"))
	l.check(err)
	info, err := os.Stat(journals[0])
	l.check(err)
	l.check(os.Truncate(journals[0], info.Size()-20))
	l.do("start", "cp1")

	run = l.start(resume...)
	run.awaitStart("cp1", "drain")
	run.kill()
	fill()
	l.mentions(l.start(resume...).finish(1), "no space left on device")
	l.check(os.Remove(ballast))
	l.start(resume...).finish(0)
	l.expectAt("1.34.3")
}

// truncate cuts a file of a node that is off to a share of its size, as a power cut does to data that was not synced.
func (l lab) truncate(node, path string, share float64) {
	l.Helper()
	info, err := os.Stat(l.disk(node, path))
	l.check(err)
	l.check(os.Truncate(l.disk(node, path), int64(share*float64(info.Size()))))
}

// moveOutAsKubeadmDoes leaves a node as if kubeadm had died between moving the old manifest out and the new one in.
func (l lab) moveOutAsKubeadmDoes(node, manifest string) {
	l.Helper()
	backups, err := filepath.Glob(l.disk(node, "/etc/kubernetes/tmp/kubeadm-backup-manifests-*"))
	l.check(err)
	l.check(os.Rename(l.disk(node, "/etc/kubernetes/manifests/"+manifest), filepath.Join(slices.Max(backups), manifest)))
}

// verifyBackup has etcd's own tool and tar read the only backup.
func (l lab) verifyBackup(state string) {
	l.Helper()
	l.mentions(l.do("run", "bash", "-euc", `cd "$0"/clusters/*/backups/*-before-*
		[ -z "$(find . -type f ! -perm 600)" ]
		"${LAB_CACHE:-/var/cache/kubelab}/etcd/3.5/etcdutl" snapshot restore etcd.db --data-dir /root/restored 2>&1
		tar -tzf node-cp1.tar.gz; tar -tzf node-w1.tar.gz`, state),
		"restored snapshot", "etc/kubernetes/pki/ca.key", "etc/kubernetes/manifests/etcd.yaml", "var/lib/kubelet/config.yaml")
}
