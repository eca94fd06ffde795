package script

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// withEtcd returns a step for a member of 3.5.1 that runs with these flags. The release that it can download under that
// version says that it is 3.5.32, rejects --removed, and keeps the arguments that it was last given.
func withEtcd(t *testing.T, kind cluster.StepKind, version string, flags ...string) (fakeNode, string) {
	n := newBareNode(t, cluster.Binaries)
	n.Write("/usr/bin/etcd", "#!/bin/sh\necho etcd Version: 3.5.1\n")
	n.Write("/proc/7/cmdline", "etcd\x00"+strings.Join(flags, "\x00")+"\x00")
	n.Write("/release/etcd", `#!/bin/sh
printf '[%s]' "$@" >/given
case "$*" in *--removed*) echo "flag provided but not defined: -removed"; echo Usage; exit 2 ;; esac
echo "etcd Version: 3.5.32"
`)
	n.Must("v=" + version + `; mkdir -p /www/binaries/$v; cd /www/binaries/$v
tar -C / -czf etcd-$v-linux-amd64.tar.gz release; sha256sum *.gz >SHA256SUMS`)
	step := n.step(kind)
	step.Etcd = &cluster.EtcdService{Unit: "etcd", Path: "/usr/bin/etcd", Version: cluster.VersionOf(version)}
	return n, n.job(step)
}

func TestAStagedEtcdIsAskedAboutEachFlagOfTheMember(t *testing.T) {
	t.Parallel()
	n, script := withEtcd(t, cluster.StepStageEtcd, "v3.5.32", "--name=it's $HOME", "--wal-dir", "")
	n.Must(script)
	n.Has("/given", "[--name=it's $HOME][--wal-dir][][--version]")
	n.mentions("/usr/bin/etcd", "3.5.1")
}

func TestAnEtcdThatWouldNotServeIsRefused(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ version, flag, want string }{
		{"v3.5.32", "--removed", "etcd v3.5.32 says: flag provided but not defined: -removed\n"},
		{"v3.6.11", "--name=a", "the staged etcd is not v3.6.11\n"},
	} {
		n, script := withEtcd(t, cluster.StepEtcd, test.version, test.flag)
		n.Fails(script, test.want)
		n.mentions("/usr/bin/etcd", "3.5.1")
		n.Has("/systemctl.log", "absent")
	}
}

func TestTheOldEtcdStaysBesideTheNew(t *testing.T) {
	t.Parallel()
	n, script := withEtcd(t, cluster.StepEtcd, "v3.5.32", "--name=a")
	for range 2 {
		n.Must(script)
		n.prints("etcd --version; etcd-v3.5.1; ls /usr/bin", "etcd Version: 3.5.32\netcd Version: 3.5.1\netcd\netcd-v3.5.1\n")
	}
	n.mentions("/systemctl.log", "restart --no-block etcd")
}
