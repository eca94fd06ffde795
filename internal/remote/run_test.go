package remote

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/sync/errgroup"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestScriptsRunFaithfullyOnOneConnection(t *testing.T) {
	d := newDesk(t)
	cp1 := d.fakeHost("cp1")
	p := d.barePool(Options{}, cp1)
	var group errgroup.Group
	for range 5 {
		group.Go(func() error { return p.Run(t.Context(), "cp1", "echo unwanted", nil) })
	}
	check(t, group.Wait())
	wantFaithfulScripts(t, p, "cp1")
	wantError(t, p.Run(t.Context(), "cp1", "} ) fi", nil), "exit status")
	wantError(t, p.Run(t.Context(), "cp1", "echo \x00", nil), "NUL")
	wantError(t, p.Run(t.Context(), "cp9", "true", nil), "not in the inventory")
	if got := cp1.cable.plugs.Load(); got != 1 {
		t.Fatalf("%d connections", got)
	}
}

func TestTruncatedScriptRunsNothing(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "ran")
	_, whole, _ := strings.Cut(newMarker().wrap("touch "+shellescape.Quote(trace)+"\n}\necho 'more'\n"), "\n")
	ran := func(input string) bool {
		sh := exec.Command("/bin/sh", "-s")
		sh.Stdin = strings.NewReader(input)
		_ = sh.Run()
		return os.Remove(trace) == nil
	}
	for end := range len(whole) - len("}\n") {
		if strings.ContainsRune("\n'}; ", rune(whole[end])) && ran(whole[:end+1]) {
			t.Fatalf("ran after %q", whole[:end+1])
		}
	}
	if !ran(whole) {
		t.Fatal("the whole script did not run")
	}
}

func TestUnreadSudoPasswordIsNotRun(t *testing.T) {
	m := newMarker()
	sh := exec.Command("/bin/sh", "-c", m.command(nil))
	sh.Stdin = strings.NewReader("echo password\n" + m.input("echo script"))
	if got := string(must(sh.Output())); got != m.signal(ready)+"script\n" {
		t.Fatal(got)
	}
}

func TestMarkerIsFoundAcrossReads(t *testing.T) {
	s := newScanner(iotest.OneByteReader(strings.NewReader("a=en==end=rest")))
	var before strings.Builder
	if found := must(s.copyUntil(&before, "=other=", "=end=")); found != "=end=" || before.String() != "a=en=" {
		t.Fatalf("found %q after %q", found, before.String())
	}
}

func TestLongStderrKeepsItsEndAndNoSecret(t *testing.T) {
	t.Setenv(sudoVariable, "hunter2-hunter2")
	d := newDesk(t)
	p := d.barePool(Options{}, d.fakeHost("cp1"))
	err := p.Run(t.Context(), "cp1", `{ yes hunter2-hunter2 | head -n 9000; printf 'hunt\033[0mer2-hunter2 is bad'; } >&2; exit 3`, nil)
	exit, _ := errors.AsType[*ExitError](err)
	if exit == nil || exit.Status != 3 || len(exit.Stderr) > tailSize || strings.ReplaceAll(exit.Stderr, "[secret]\n", "") != "[secret] is bad" {
		t.Fatalf("got %.300v", err)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestFullDiskIsNotALostConnection(t *testing.T) {
	d := newDesk(t)
	p := d.barePool(Options{}, d.fakeHost("cp1"))
	if err := p.Run(t.Context(), "cp1", "echo snapshot", fullDisk{}); !errors.Is(err, syscall.ENOSPC) || errors.Is(err, cluster.ErrLost) {
		t.Fatal(err)
	}
}

func TestRebootLosesTheScriptAndTheHostComesBack(t *testing.T) {
	d := newDesk(t)
	cp1 := d.fakeHost("cp1")
	p := d.barePool(Options{}, cp1)
	result := background(t.Context(), t, p, "cp1", untilTheEnd(t))
	cp1.cable.down.Store(true)
	cp1.cable.cut()
	err := <-result
	wantLost(t, err, "cp1: the connection was lost")
	if cluster.OutcomeOf(err) != cluster.Failed {
		t.Fatal("a loss in mid-run must not claim that nothing was changed")
	}
	if cp1.cable.misses.Load() != 0 {
		t.Fatal("a script that had started was about to be repeated")
	}
	wantLost(t, p.Run(t.Context(), "cp1", "true", nil), "before the login")

	cp1.cable.down.Store(false)
	cp1.keysRefused.Store(true) // its home directories are not mounted yet
	wantLost(t, p.Run(t.Context(), "cp1", "true", nil), "was refused")
	cp1.keysRefused.Store(false)
	wantOutput(t, p, "cp1", "echo back", "back\n")

	cp1.cable.cut()
	wantOutput(t, p, "cp1", "echo unnoticed", "unnoticed\n")
}

func TestRemovedKeyEndsTheRetries(t *testing.T) {
	d := newDesk(t)
	cp1 := d.fakeHost("cp1")
	p := d.barePool(Options{}, cp1)
	check(t, p.Connect(t.Context(), nil))
	cp1.keysRefused.Store(true)
	cp1.cable.cut()
	var err error
	for range 20 {
		err = p.Run(t.Context(), "cp1", "true", nil)
	}
	if err == nil || errors.Is(err, cluster.ErrLost) || cp1.cable.plugs.Load() != 2+refusalsAfterReboot {
		t.Fatalf("after %d logins: %v", cp1.cable.plugs.Load(), err)
	}
}

func TestKilledShellLeavesTheOutcomeUnknown(t *testing.T) {
	d := newDesk(t)
	wantLost(t, d.barePool(Options{}, d.fakeHost("cp1")).Run(t.Context(), "cp1", "kill -9 $$", nil), "cut off")
}

func TestHostThatFallsSilentIsLost(t *testing.T) {
	d := newDesk(t)
	cp1 := d.fakeHost("cp1")
	p := d.barePool(Options{}, cp1)
	p.timing.keepalive = 150 * time.Millisecond
	result := background(t.Context(), t, p, "cp1", untilTheEnd(t))
	cp1.cable.quiet.Store(true)
	wantLost(t, <-result, "stopped answering")
}

func TestCancelAndCloseNeedNoAnswerFromTheHost(t *testing.T) {
	d := newDesk(t)
	cp1 := d.fakeHost("cp1")
	p := d.barePool(Options{}, cp1)
	p.timing.keepalive = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	cancelled := background(ctx, t, p, "cp1", untilTheEnd(t))
	closed := background(t.Context(), t, p, "cp1", untilTheEnd(t))
	cp1.cable.quiet.Store(true)
	cancel()
	if !errors.Is(<-cancelled, context.Canceled) {
		t.Fatal("cancelling must end the call")
	}
	check(t, p.Close())
	if !errors.Is(<-closed, errClosed) || !errors.Is(p.Run(t.Context(), "cp1", "true", nil), errClosed) {
		t.Fatal("a closed pool must not invite retries")
	}
}

func TestLongCommandDoesNotStarveAShortOne(t *testing.T) {
	d := newDesk(t)
	p := d.barePool(Options{}, d.fakeHost("cp1", func(f *fakeHost) { f.maxSessions = 1 }))
	background(t.Context(), t, p, "cp1", untilTheEnd(t))
	wantOutput(t, p, "cp1", "echo renewed", "renewed\n")
}

func TestDialWithAndWithoutForwarding(t *testing.T) {
	for _, forwards := range []bool{true, false} {
		d := newDesk(t)
		p := d.barePool(Options{}, d.fakeHost("cp1", func(f *fakeHost) { f.forwards = forwards }))
		ctx, cancel := context.WithCancel(t.Context())
		conn := must(p.Dial(ctx, "cp1", echoServer(t)))
		cancel()
		check(t, conn.SetReadDeadline(time.Now()))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal(err)
		}
		wantEcho(t, conn)
		_, err := p.Dial(t.Context(), "cp1", closedPort(t).String())
		wantLost(t, err, "cp1: no connection can be made")
		_, err = p.Dial(t.Context(), "cp1", "$(true):6443")
		wantError(t, err, "not an address")
	}
}
