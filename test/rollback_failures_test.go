//go:build lab

package test

import "testing"

// 1.32 → 1.33 on three control planes. Then a rollback from an encrypted backup, with a stop and a restore that fail.
func TestAHopOnThreeControlPlanesAndItsRollback(t *testing.T) {
	offer(t, "1.33.4")
	l := up(t, "1.32.3", 3, 1)
	l.mark("before")
	l.then("the hop", func(l lab) {
		l.start("upgrade", "-i", inventory, "--to", "1.33.4", "--backup-recipient", identity+".pub").finish(0)
		l.expectAt("1.33.4")
	})
	l.rollsBackThroughFailures("1.32.3")
}

// rollsBackThroughFailures takes three control planes back to a backup that holds the Secret "before".
func (l lab) rollsBackThroughFailures(version string) {
	l.mark("after")
	l.then("a stop that fails starts the others again", func(l lab) {
		l.sh("cp2", "touch /etc/systemd/system/kubelet.service.d") // where the hold would go
		l.rollback().failsAt("cp2", "restore-stop")
		l.sh("cp2", "rm /etc/systemd/system/kubelet.service.d")
		l.eventually("kubectl get secret after --request-timeout=3s")
		l.eventually("kubectl -n kube-system wait --for=condition=Ready pods --all --timeout=5s")
	})
	l.then("a new loss needs consent", func(l lab) {
		l.mark("later")
		l.refused(3, []string{"default/later", "--accept-data-loss"}, "resume", "--yes")
	})
	l.then("a restored majority is started", func(l lab) {
		l.sh("cp3", "mkdir /var/lib/etcd/member.new; mount -t tmpfs none /var/lib/etcd/member.new") // which cannot be removed
		l.rollback().failsAt("cp3", "restore-data")
		l.eventually("kubectl create configmap written-by-the-majority --request-timeout=3s")
		l.sh("cp3", "! pgrep -x etcd; umount /var/lib/etcd/member.new")
	})
	l.then("the last member follows", func(l lab) {
		l.start("resume").finish(0)
		l.expectRestored(version)
		l.kubectl("get", "configmap", "written-by-the-majority")
		stdout, _ := l.kubehop(0, "backups")
		l.mentions(stdout, "before-rollback")
	})
}
