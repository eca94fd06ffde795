package script

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

const kubeletHold = "/etc/systemd/system/kubelet.service.d/kubehop-rollback.conf"

// restoreJob returns a step of a rollback to 1.33.4.
func (n fakeNode) restoreJob(kind cluster.StepKind, restore cluster.Restore, member *cluster.EtcdService) string {
	step := n.step(kind)
	restore.Label = "rollback-1"
	step.Restore, step.Etcd = &restore, member
	return n.job(step)
}

func stackedMember() (cluster.Restore, *cluster.EtcdService) {
	restore := cluster.Restore{Peers: "cp1=https://peer", Images: map[cluster.Component]string{cluster.EtcdPod: "registry/etcd:3"}}
	return restore, &cluster.EtcdService{Name: "cp1", PeerURL: "https://peer", DataDir: "/var/lib/etcd"}
}

func TestASnapshotIsRestoredBesideTheRunningEtcd(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Write("/var/lib/etcd/member/db", "the present")
	n.Must("mkdir " + RestoreDir + "; tar -C / -czf " + RestoreDir + "/archive.tar.gz etc/default")
	n.Tool("crictl", "exit 1")
	n.Tool("df", "echo disk 1 1 999999")
	restore, member := stackedMember()
	script := n.restoreJob(cluster.StepRestorePrepare, restore, member)
	n.Fails(script, "failed to pull image registry/etcd:3")

	const lists = `[ "$5" != images ] || { echo registry/etcd:3; exit; }` + "\n"
	n.Tool("ctr", lists+"echo snapshot is corrupt; exit 1")
	n.Fails(script, "the snapshot cannot be restored: snapshot is corrupt")

	n.Tool("ctr", lists+`case $* in *snapshot*) echo "$*" >/given; mkdir `+RestoreDir+"/etcd ;; esac")
	n.Must(script)
	n.mentions("/given", "etcdutl snapshot restore "+RestoreDir+"/etcd.db --data-dir "+RestoreDir+"/etcd --name cp1 "+
		"--initial-advertise-peer-urls https://peer --initial-cluster cp1=https://peer --initial-cluster-token rollback-1")
	n.Has(RestoreDir+"/files"+kubeletFlags, "--v=2")
	n.Has("/var/lib/etcd/member/db", "the present")

	n.Must("rm /usr/local/sbin/pgrep")
	n.Fails(script, "install procps")
}

func TestTheOldKubeletComesBackWithItsFiles(t *testing.T) {
	eachMethod(t, methods(), func(t *testing.T, method cluster.Method) {
		n := newFakeNode(t, method, false)
		n.Write(RestoreDir+"/files"+cluster.KubeletConfigFile, "from the backup")
		script := n.restoreJob(cluster.StepRestoreKubelet, cluster.Restore{}, nil)
		n.Must(script)
		n.runs("v1.33.4")
		n.Has(cluster.KubeletConfigFile, "from the backup")
		n.Has(kubeletHold, "absent")

		n.Write("/broken-runtime", "")
		n.Fails(script, "kubelet v1.33.4 does not start", "unrecognized feature gate")

		n.Must(n.restoreJob(cluster.StepRestoreRelease, cluster.Restore{Abandon: true}, nil))
		n.Has(cluster.KubeletConfigFile, "from kubeadm")
	})
}

func TestDataIsReplacedOnlyWhileTheControlPlaneIsHeldDown(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	restore, member := stackedMember()
	n.Fails(n.restoreJob(cluster.StepRestoreData, restore, member), "etcd is running again")

	n.Must(n.restoreJob(cluster.StepRestoreStop, restore, member))
	n.mentions(kubeletHold, "ConditionPathExists=!/")
	n.Has("/running", "absent")
	n.prints("ls /pods", "")

	n.Must(n.restoreJob(cluster.StepRestoreStart, restore, member))
	n.Has(kubeletHold, "absent")
	n.mentions("/systemctl.log", "restart --no-block kubelet")
}

func TestAComponentThatDoesNotStopEndsTheRollback(t *testing.T) {
	t.Parallel()
	n := newFakeNode(t, cluster.Apt, true)
	n.Tool("kill", "")
	n.Fails(n.restoreJob(cluster.StepRestoreStop, cluster.Restore{}, nil), "kube-controller-manager does not stop")
}

func TestRestoringDataTwiceKeepsTheRealDataWhereItWasPut(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	n.Write("/var/lib/etcd/member/db", "the present")
	n.Write(RestoreDir+"/etcd/member/db", "the snapshot")
	n.Write(RestoreDir+"/files/.keep.log", "")
	restore, member := stackedMember()
	for range 3 {
		n.Must(n.restoreJob(cluster.StepRestoreData, restore, member))
		n.Has("/var/lib/etcd.before-rollback-1/member/db", "the present")
		n.Has("/var/lib/etcd/member/db", "the snapshot")
	}
}

func TestAReleaseLiftsTheHoldAndForgetsThatTheControlPlaneWasStopped(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, cluster.Apt)
	n.Write(kubeletHold, "held")
	n.Write(hopDir+"/jobs/restore-stop.rollback-1/exit", "0")
	n.Write(hopDir+"/jobs/restore-kubelet/exit", "0")
	n.Must(n.restoreJob(cluster.StepRestoreRelease, cluster.Restore{}, &cluster.EtcdService{Unit: "etcd"}))
	n.Has(kubeletHold, "absent")
	n.Has(hopDir+"/jobs/restore-stop.rollback-1/exit", "absent")
	n.Has(hopDir+"/jobs/restore-kubelet/exit", "0")
	n.Has("/systemctl.log", "daemon-reload\nstart --no-block etcd kubelet")
}
