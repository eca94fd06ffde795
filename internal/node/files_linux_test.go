package node

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestAFileCannotPassForAnotherRecord(t *testing.T) {
	m := newMachine(t)
	const text = "first\nfault e30=\n\x00last"
	m.Write("/etc/a file", text)
	m.Write("/etc/empty", "")
	if got, err := m.hosts.ReadFiles(t.Context(), "cp1", "/etc/a file", "/etc/empty"); err != nil || !slices.Equal(got, []string{text, ""}) {
		t.Errorf("%q, %v", got, err)
	}
}

func TestAMissingFileIsAbsentHoweverStatWordsIt(t *testing.T) {
	m := newMachine(t)
	for message, want := range map[string]string{
		"stat: cannot stat 'x': No such file or directory (os error 2)": "cp1 has no /etc/x",
		"stat: cannot stat 'x': Not a directory (os error 20)":          "cp1 has no /etc/x",
		"/usr/bin/stat: cannot stat 'x': Stale file handle":             "Stale file handle",
	} {
		m.Tool("stat", `echo "`+message+`" >&2; exit 1`)
		if _, err := m.hosts.ReadFiles(t.Context(), "cp1", "/etc/x"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", message, err)
		}
	}
}

func TestHalfAFileNeverTakesTheName(t *testing.T) {
	m := newMachine(t)
	file := textUpload("/etc/it's new/ca.key", "secret", 0o600)
	m.check(m.hosts.sendOne(t.Context(), "cp1", file))
	file.open = textUpload("", "sec", 0).open
	if err := m.hosts.sendOne(t.Context(), "cp1", file); err == nil || !strings.Contains(err.Error(), "does not match its checksum") {
		t.Error(err)
	}
	m.Has(file.path, "secret")
	if left := m.Must(`cd /etc/it*; stat -c '%n %a' *`); left != "ca.key 600\n" {
		t.Errorf("left: %s", left)
	}
}

func TestAResumedDeliverySendsOnlyWhatIsNotWhole(t *testing.T) {
	m := newMachine(t)
	cut, whole := textUpload("/tmp/cut", "text", 0o644), textUpload("/tmp/whole", "text", 0o755)
	whole.open = func() (io.ReadCloser, error) { return nil, errors.New("sent again") }
	m.Write(cut.path, "te")
	m.Write(whole.path, "text")
	m.check(m.hosts.send(t.Context(), "cp1", []upload{cut, whole}))
	m.Has(cut.path, "text")
	if modes := m.Must("stat -c %a /tmp/cut /tmp/whole"); modes != "644\n755\n" {
		t.Errorf("modes: %s", modes)
	}
}

func TestAnArchiveFollowsLinksAndLeavesOutKubeadmsCopies(t *testing.T) {
	m := newMachine(t)
	want := []string{
		"etc/kubernetes/admin.conf", "etc/kubernetes/pki/ca.key", "etc/systemd/system/kubelet.service", "opt/kubelet.yaml",
		"opt/patches/etcd.yaml", "var/lib/kubelet/config.yaml",
	}
	for _, name := range append(want, "etc/kubernetes/tmp/copy", "opt/other") {
		m.Write("/"+name, name)
	}
	m.Must("mv /etc/kubernetes/pki /pki; ln -s /pki /etc/kubernetes/pki; ln -s /nowhere /etc/kubernetes/dangling")
	host := &cluster.Host{PatchesDir: "/opt/patches", KubeletArgs: []string{"--config=/opt/kubelet.yaml"}}
	var archive bytes.Buffer
	m.check(m.hosts.Archive(t.Context(), host, &archive))
	m.Write("/archive", archive.String())
	if got := strings.Fields(m.Must("mkdir /out; cd /out; tar -xzf /archive; find * -type f | sort")); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	m.failOn("tar", "-czhf")
	if m.hosts.Archive(t.Context(), host, io.Discard) == nil {
		t.Error("tar's failure went unnoticed")
	}
}

func TestOnlyKubeadmsOwnCopiesAreListedAndRemoved(t *testing.T) {
	m := newMachine(t)
	const prefix = copiesDir + "/kubeadm-backup-"
	const old, recent, link = prefix + "etcd-2025-01-02-03-04-05", prefix + "etcd-2026-01-02-03-04-05", prefix + "etcd-2024-01-02-03-04-05"
	for _, dir := range []string{old, recent, old + ".keep", prefix + "manifests-2025-01-02-03-04-05", "/var/lib/etcd"} {
		m.Write(dir+"/db", strings.Repeat("x", 100_000))
	}
	m.Must("ln -s /var/lib/etcd " + link + "; touch -t 202501020304 " + old)
	list := func() []EtcdCopy {
		copies, err := m.hosts.EtcdCopies(t.Context(), "cp1")
		m.check(err)
		return copies
	}
	if got := list(); len(got) != 2 || got[0].Path != old || got[0].Bytes < 100_000 || got[0].Taken.Year() != 2025 {
		t.Fatalf("%+v", got)
	}
	for _, busy := range []string{lockFile, "/proc/7/comm"} {
		m.Write(busy, "kubeadm\n")
		if m.hosts.RemoveEtcdCopy(t.Context(), "cp1", old) == nil || len(list()) != 2 {
			t.Errorf("removed despite %s", busy)
		}
		m.Must("rm " + busy)
	}
	m.check(errors.Join(m.hosts.RemoveEtcdCopy(t.Context(), "cp1", old), m.hosts.RemoveEtcdCopy(t.Context(), "cp1", link)))
	if len(list()) != 1 || m.Must("ls "+link+"/") != "db\n" {
		t.Error("the wrong copies were removed")
	}
	for _, path := range []string{"/var/lib/etcd", copiesDir, old + "/..", "/tmp/" + filepath.Base(old)} {
		if m.hosts.RemoveEtcdCopy(t.Context(), "cp1", path) == nil {
			t.Error(path)
		}
	}
}

func TestLogsComeFromTheKubeletAndFromComponentsThatAreDown(t *testing.T) {
	m := newMachine(t)
	m.Tool("journalctl", "echo started")
	for _, component := range []cluster.Component{cluster.EtcdPod, cluster.ControllerManager} {
		m.Write(component.Path(), "")
		m.Write(fmt.Sprintf("/var/log/pods/kube-system_%s-cp1_0/%[1]s/0.log", component), "2026-01-02T03:04:05Z stderr F no space\n")
	}
	m.Write("/proc/7/comm", "kube-controller\n")
	if got, err := m.hosts.Logs(t.Context(), "cp1"); err != nil || !slices.Equal(got, []string{"kubelet: started", "etcd: no space"}) {
		t.Errorf("%q, %v", got, err)
	}
}
