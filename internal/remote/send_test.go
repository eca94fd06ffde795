package remote

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
)

// wantFaithfulInput checks Send with whatever login the host has.
func wantFaithfulInput(t testing.TB, p *Pool, host string) {
	t.Helper()
	for _, text := range []string{"", "no line end", strings.Repeat(everyByte()+"\r\n~.", 8000)} {
		script := fmt.Sprintf(`[ "$(id -u) $(sha256sum)" = "0 %x  -" ]`, sha256.Sum256([]byte(text)))
		check(t, p.Send(t.Context(), host, script, int64(len(text)), strings.NewReader(text+"surplus")))
	}

	trace := filepath.Join(t.TempDir(), "ran")
	commands := strings.Repeat("touch "+shellescape.Quote(trace)+"\n", 100_000)
	err := p.Send(t.Context(), host, "echo no room >&2; exit 5", int64(len(commands)), strings.NewReader(commands))
	if exit, ok := errors.AsType[*ExitError](err); !ok || *exit != (ExitError{5, "no room"}) {
		t.Fatalf("got %#v", err)
	}
	wantOutput(t, p, host, "echo usable", "usable\n")
	if _, err := os.Stat(trace); err == nil {
		t.Fatal("input that the script left unread was run")
	}
}

func TestUnreadableInputIsNotALostConnection(t *testing.T) {
	d := newDesk(t)
	p := d.barePool(Options{}, d.fakeHost("cp1"))
	if err := p.Send(t.Context(), "cp1", "cat", 10, iotest.ErrReader(syscall.EIO)); !errors.Is(err, syscall.EIO) || errors.Is(err, cluster.ErrLost) {
		t.Fatal(err)
	}
	wantError(t, p.Send(t.Context(), "cp1", "cat", 10, strings.NewReader("short")), "ended before its 10 bytes")
}

type cutter struct{ cut func() }

func (c cutter) Read([]byte) (int, error) { c.cut(); return 0, io.EOF }

func TestConnectionLostWhileSending(t *testing.T) {
	d := newDesk(t)
	cp1 := d.fakeHost("cp1")
	half := strings.Repeat("x", 1<<20)
	input := io.MultiReader(strings.NewReader(half), cutter{cp1.cable.cut}, strings.NewReader(half))
	wantLost(t, d.barePool(Options{}, cp1).Send(t.Context(), "cp1", "cat >/dev/null", 2<<20, input), "cp1: the connection was lost")
}
