package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"al.essio.dev/pkg/shellescape"
)

// stageEtcd stages a release from a bundle, beside a member that runs with these flags. The release says that it is
// 3.5.32, rejects --removed, and keeps the arguments that it was last given.
func stageEtcd(t *testing.T, version string, flags ...string) (given, said string, err error) {
	t.Helper()
	dir := t.TempDir()
	const program = `#!/bin/sh
printf '[%s]' "$@" >"${0%/etcd/*}/given"
case "$*" in *--removed*) echo "flag provided but not defined: -removed"; echo Usage; exit 2 ;; esac
echo "etcd Version: 3.5.32"
`
	sh(t, fmt.Sprintf(`set -e; cd %s; mkdir bundle release; printf %%s %s >release/etcd; chmod +x release/etcd
tar -czf bundle/etcd-%s-linux-amd64.tar.gz release`, shellescape.Quote(dir), shellescape.Quote(program), version))

	member := exec.Command("sh", append([]string{"-s", "--"}, flags...)...)
	input, err := member.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := member.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = input.Close(), member.Wait() })

	header := variables("etcd_source= arch=amd64 unit=etcd etcd_version=" + version + "\n")
	header.set("dir", dir)
	standIns := fmt.Sprintf("flush() { :; }; systemctl() { [ \"$4\" = etcd ] && echo MainPID=%d; }\n", member.Process.Pid)
	output, err := exec.Command("sh", "-c", render(header, "common")+standIns+render("", "stage-etcd")).CombinedOutput()
	arguments, _ := os.ReadFile(filepath.Join(dir, "given"))
	return string(arguments), string(output), err
}

func TestAStagedEtcdIsAskedAboutEachFlagOfTheMember(t *testing.T) {
	given, said, err := stageEtcd(t, "v3.5.32", "--name=it's $HOME", "--wal-dir", "")
	if want := "[-s][--][--name=it's $HOME][--wal-dir][][--version]"; err != nil || given != want {
		t.Errorf("got %s, want %s: %v\n%s", given, want, err, said)
	}
}

func TestAnEtcdThatWouldNotServeIsRefused(t *testing.T) {
	for _, test := range []struct{ version, flag, want string }{
		{"v3.5.32", "--removed", "etcd v3.5.32 says: flag provided but not defined: -removed\n"},
		{"v3.6.11", "--name=a", "the staged etcd is not v3.6.11\n"},
	} {
		if _, said, err := stageEtcd(t, test.version, test.flag); err == nil || !strings.HasSuffix(said, test.want) {
			t.Errorf("got %v and %q, want %q", err, said, test.want)
		}
	}
}
