package scripttest

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

//go:embed testdata/enter.sh
var enter string

// realPrograms are in every node's /bin. Any other program is missing until a test provides it.
const realPrograms = `awk base64 basename cat chmod chown cmp cp cut date df dirname du env false find flock grep gzip head id install ln ls mkdir
	mkfifo mktemp mv od paste printf readlink rm rmdir sed seq setpriv sh sha256sum sleep sort stat tail tar tee test timeout touch tr true
	uname uniq wc xargs`

// ToolDir comes first in a script's PATH.
const ToolDir = "/usr/local/sbin"

// Node is a temporary root directory. Its /proc is an ordinary directory, which a test fills as it needs.
type Node struct {
	*testing.T
	// Root is where the node's files are on the real machine.
	Root string
}

var programPaths = sync.OnceValues(func() (map[string]string, error) {
	paths := map[string]string{}
	for name := range strings.FieldsSeq(realPrograms) {
		path, err := filepath.EvalSymlinks("/usr/bin/" + name)
		if err != nil {
			return nil, err
		}
		paths[name] = "/host" + path
	}
	return paths, nil
})

// New returns a node that has the basic programs, and a sync that does nothing.
func New(t *testing.T) *Node {
	t.Helper()
	n := &Node{t, t.TempDir()}
	for dir := range strings.FieldsSeq("bin etc host/usr lib lib64 proc root run tmp usr/bin var/lib .ran") {
		n.check(os.MkdirAll(filepath.Join(n.Root, dir), 0o755))
	}
	n.Write("/dev/null", "")
	paths, err := programPaths()
	if err != nil {
		n.unavailable(err)
	}
	for name, path := range paths {
		n.check(os.Symlink(path, n.Root+"/bin/"+name))
	}
	n.Tool("sync", "")
	return n
}

// unavailable skips the test, except in CI, where the scripts must not go untested.
func (n *Node) unavailable(reason error) {
	n.Helper()
	if os.Getenv("CI") != "" {
		n.Fatalf("no temporary root: %v", reason)
	}
	skipped.Store(true)
	n.Skipf("no temporary root, which needs user namespaces and util-linux: %v", reason)
}

func (n *Node) check(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

// open returns the node's files. A link that a script has made cannot lead out of them.
func (n *Node) open() *os.Root {
	n.Helper()
	root, err := os.OpenRoot(n.Root)
	n.check(err)
	return root
}

// Write makes an executable file, and its directory.
func (n *Node) Write(path, text string) {
	n.Helper()
	root := n.open()
	defer root.Close()
	// A process that another test forks meanwhile would hold the file open, and it could then not be executed.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	n.check(root.MkdirAll(filepath.Dir("."+path), 0o755))
	n.check(root.WriteFile("."+path, []byte(text), 0o700))
}

// Tool makes a stand-in for a program from the body of a shell script.
func (n *Node) Tool(name, body string) {
	n.Helper()
	n.Write(ToolDir+"/"+name, "#!/bin/sh\n"+body+"\n")
}

// Read returns a file's text without the space around it, or "absent".
func (n *Node) Read(path string) string {
	n.Helper()
	root := n.open()
	defer root.Close()
	text, err := root.ReadFile("." + path)
	if os.IsNotExist(err) {
		return "absent"
	}
	n.check(err)
	return strings.TrimSpace(string(text))
}

// Has wants Read to return this.
func (n *Node) Has(path, want string) {
	n.Helper()
	if got := n.Read(path); got != want {
		n.Errorf("%s: got %q, want %q", path, got, want)
	}
}

// Run runs a script as /job/script, and returns its output and errors. Every process that it started ends with it.
func (n *Node) Run(script string) (string, error) {
	n.Helper()
	n.Write("/job/script", instrument(script))
	command := exec.CommandContext(n.Context(), "/bin/sh", "-c", enter, "enter", n.Root)
	command.Env = []string{"PATH=" + ToolDir + ":/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWIPC,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Setsid:      true,
		Pdeathsig:   syscall.SIGKILL,
	}
	output, err := command.CombinedOutput()
	if n.Read("/.entered") == "absent" {
		n.unavailable(fmt.Errorf("%w: %s", err, output))
	}
	n.noteExecuted()
	return string(output), err
}

// Must wants a script to succeed, and returns its output.
func (n *Node) Must(script string) string {
	n.Helper()
	output, err := n.Run(script)
	if err != nil {
		n.Fatalf("%v\n%s", err, output)
	}
	return output
}

// Fails wants a script to fail, and to say these things.
func (n *Node) Fails(script string, says ...string) {
	n.Helper()
	output, err := n.Run(script)
	if err == nil {
		n.Errorf("the script succeeded:\n%s", output)
	}
	for _, words := range says {
		if !strings.Contains(output, words) {
			n.Errorf("%q is missing from:\n%s", words, output)
		}
	}
}
