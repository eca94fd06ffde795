package remote

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAStreamIsTheScriptsInputAndOutput(t *testing.T) {
	d := newDesk(t)
	p := d.barePool(Options{}, d.fakeHost("node"))
	marker := filepath.Join(t.TempDir(), "ran")
	conn, err := p.Stream(t.Context(), "node", `printf %s "$signal"; read -r line; echo "got $line"`)
	check(t, err)
	defer conn.Close()
	go func() { _, _ = io.WriteString(conn, "one\ntouch "+marker+"\n") }()
	if answer, err := io.ReadAll(bufio.NewReader(conn)); string(answer) != "got one\n" {
		t.Errorf("%q, %v", answer, err)
	}
	if _, err := os.Stat(marker); err == nil {
		t.Error("the shell has run what the script left unread")
	}

	_, err = p.Stream(t.Context(), "node", "echo no room >&2; exit 3")
	if exit, ok := errors.AsType[*ExitError](err); !ok || exit.Stderr != "no room" {
		t.Error(err)
	}
}

func TestDialThroughRunsTheRelayWhereTheScriptGoes(t *testing.T) {
	d := newDesk(t)
	p := d.barePool(Options{}, d.fakeHost("node"))
	conn, err := p.DialThrough(t.Context(), "node", `exec sh -c "$relay"`, echoServer(t))
	check(t, err)
	wantEcho(t, conn)

	_, err = p.DialThrough(t.Context(), "node", "echo the copy does not run; exit 1", echoServer(t))
	wantError(t, err, "the copy does not run")
}
