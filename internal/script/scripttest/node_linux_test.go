package scripttest

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestAScriptSeesNeitherTheFilesNorTheProcessesOfTheMachine(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "outside")
	if err := os.WriteFile(outside, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	n := New(t)
	n.Fails("cat "+outside, "No such file")
	n.Fails(fmt.Sprint("kill -0 ", os.Getpid()), "No such process")
	if got := n.Must(`for path in /host/usr /host/usr/bin /bin/sh /lib /etc; do [ ! -w $path ] || echo $path; done`); got != "/etc\n" {
		t.Errorf("these can be written: %s", got)
	}
	if got := n.Must("setpriv -dd 2>&1 | grep -i '^effective cap'"); got != "Effective capabilities: [none]\n" {
		t.Error(got)
	}
	n.Must("echo inside >/etc/file")
	n.Has("/etc/file", "inside")
}

func TestALibraryCountsAsExecutedOnlyOnceItIsCalled(t *testing.T) {
	New(t).Must("# file: lib/called\na() { :; }\n# file: lib/idle\nx=1\nb() (:)\n# file: steps/reached\na\nexit\n# file: steps/late\nb\n")
	for file, want := range map[string]bool{"lib/called": true, "lib/idle": false, "steps/reached": true, "steps/late": false} {
		if _, got := executed.Load(file); got != want {
			t.Errorf("%s: got %t", file, got)
		}
	}
}
