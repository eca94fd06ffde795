package install

import (
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	kubeletHold = "/etc/systemd/system/kubelet.service.d/kubehop-rollback.conf"
	oldHopDir   = Root + "/v1.32.3"
)

// restoreStep runs a step of a rollback to 1.32.3. What it sets aside goes below /var/lib, which the fake node has.
func (n fakeNode) restoreStep(kind cluster.StepKind, restore cluster.Restore, member *cluster.EtcdService) {
	n.Helper()
	restore.Label = "rollback-1"
	script := Script(cluster.Step{Kind: kind, Version: cluster.VersionOf("1.32.3"), Restore: &restore, Etcd: member})
	n.must("systemctl() { [ $1 != is-active ] && echo \"$*\" >>$NODE/calls; }\n" + strings.ReplaceAll(script, "/var/backups/", "/var/lib/backups/"))
}

func TestRestoringDataTwiceKeepsTheRealDataWhereItWasPut(t *testing.T) {
	n := newFakeNode(t, cluster.Apt, false)
	n.write("/var/lib/etcd/member/db", "the present")
	n.write(RestoreDir+"/etcd/member/db", "the snapshot")
	n.write(RestoreDir+"/files/.keep.log", "")
	for range 3 {
		n.restoreStep(cluster.StepRestoreData, cluster.Restore{}, &cluster.EtcdService{Name: "cp1", DataDir: "/var/lib/etcd"})
		if kept, live := n.read("/var/lib/etcd.before-rollback-1/member/db"), n.read("/var/lib/etcd/member/db"); kept != "the present" || live != "the snapshot" {
			t.Fatalf("%s is set aside, and %s is in place", kept, live)
		}
	}
}

func TestAReleaseLiftsTheHoldAndForgetsThatTheControlPlaneWasStopped(t *testing.T) {
	n := newFakeNode(t, cluster.Apt, false)
	n.write(kubeletHold, "held")
	n.write(oldHopDir+"/jobs/restore-stop.rollback-1/exit", "0")
	n.write(oldHopDir+"/jobs/restore-kubelet/exit", "0")
	n.restoreStep(cluster.StepRestoreRelease, cluster.Restore{}, &cluster.EtcdService{Unit: "etcd"})
	if n.read(kubeletHold) != "absent" || n.read(oldHopDir+"/jobs/restore-stop.rollback-1/exit") != "absent" ||
		n.read(oldHopDir+"/jobs/restore-kubelet/exit") != "0" || !strings.HasSuffix(n.read("/calls"), "start --no-block etcd kubelet") {
		t.Error(n.must("find $NODE -type f; cat $NODE/calls"))
	}
}
