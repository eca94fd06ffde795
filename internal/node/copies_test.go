package node

import (
	"os/exec"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

func TestOnlyKubeadmsOwnCopiesAreListedAndRemoved(t *testing.T) {
	dir := t.TempDir()
	shell := func(script string) string {
		t.Helper()
		// The stand-in for grep keeps a kubeadm elsewhere on this machine out of the test.
		prelude := recordFunctions + lockFunctions() + "dir=" + shellescape.Quote(dir) + `; root=$dir; cd "$dir"; grep() { [ -e kubeadm-runs ]; }` + "\n"
		output, err := exec.Command("sh", "-c", prelude+script).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	list := func() []EtcdCopy {
		found, err := parseRecords(shell(listCopies))
		if err != nil {
			t.Fatal(err)
		}
		copies, err := readCopies(found)
		if err != nil {
			t.Fatal(err)
		}
		return copies
	}
	const old, recent = "kubeadm-backup-etcd-2025-01-02-03-04-05", "kubeadm-backup-etcd-2026-01-02-03-04-05"
	shell("mkdir data " + old + " " + recent + " " + old + ".keep kubeadm-backup-manifests-2025-01-02-03-04-05; ln -s data kubeadm-backup-etcd-2024-01-02-03-04-05\n" +
		"head -c 100000 /dev/urandom >" + old + "/db; touch -t 202501020304 " + old)
	if got := list(); len(got) != 2 || got[0].Path != copiesDir+"/"+old || got[0].Bytes < 100000 || got[0].Taken.Year() != 2025 {
		t.Fatalf("%+v", got)
	}
	for _, busy := range []string{"lock", "kubeadm-runs"} {
		if shell("echo x >"+busy+"; copy="+old+removeCopy+"rm "+busy) != "busy\n" || len(list()) != 2 {
			t.Errorf("removed despite %s", busy)
		}
	}
	if shell("copy="+old+removeCopy) != "" || len(list()) != 1 {
		t.Error("not removed")
	}
	for _, path := range []string{"/var/lib/etcd", copiesDir, copiesDir + "/" + old + "/..", "/tmp/" + old} {
		if new(Hosts).RemoveEtcdCopy(t.Context(), "cp1", path) == nil {
			t.Error(path)
		}
	}
}
