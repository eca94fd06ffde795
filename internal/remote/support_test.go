package remote

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

func TestMain(m *testing.M) {
	for _, variable := range []string{"SSH_AUTH_SOCK", loginVariable, sudoVariable, passphraseVariable} {
		os.Unsetenv(variable)
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, path, content string, mode os.FileMode) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), mode))
	return path
}

type testKey struct {
	ssh.Signer
	private ed25519.PrivateKey
}

func newKey() testKey {
	_, private, _ := ed25519.GenerateKey(nil)
	return testKey{must(ssh.NewSignerFromKey(private)), private}
}

func (k testKey) line() string { return string(ssh.MarshalAuthorizedKey(k.PublicKey())) }

func (k testKey) text() string {
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(k.private, ""))))
}

// desk is an operator's home directory, with a key in its usual place.
type desk struct {
	t    testing.TB
	home string
	key  testKey
}

func newDesk(t testing.TB) *desk {
	d := &desk{t, t.TempDir(), newKey()}
	d.write("id_ed25519", d.key.text())
	return d
}

func (d *desk) path(name string) string { return filepath.Join(d.home, ".ssh", name) }

func (d *desk) write(name, content string) string { return write(d.t, d.path(name), content, 0o600) }

func (d *desk) trust(line string) {
	check(d.t, appendLine(d.path("known_hosts"), strings.TrimSpace(line)+"\n"))
}

func (d *desk) pool(options Options, hosts ...inventory.Host) *Pool {
	p := NewPool(hosts, options)
	p.config.home = d.home
	d.t.Cleanup(func() { p.Close() })
	return p
}

// person answers questions from a list, then declines.
type person struct {
	mu      sync.Mutex
	answers []string
	asked   []cluster.Question
}

func typing(answers ...string) *person { return &person{answers: answers} }

func (p *person) Ask(_ context.Context, question cluster.Question) (cluster.Answer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked = append(p.asked, question)
	if len(p.asked) > len(p.answers) {
		return cluster.Answer{Choice: cluster.No}, nil
	}
	return cluster.Answer{Choice: cluster.Yes, Text: p.answers[len(p.asked)-1]}, nil
}

func (p *person) wasAsked(t testing.TB, times int) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.asked) != times {
		t.Fatalf("asked %d times, want %d: %+v", len(p.asked), times, p.asked)
	}
}

func wantOutput(t testing.TB, p *Pool, host, script, want string) {
	t.Helper()
	var out strings.Builder
	check(t, p.Run(t.Context(), host, script, &out))
	if got := out.String(); got != want {
		t.Fatalf("%.80q printed %d bytes %.200q, want %d bytes %.200q", script, len(got), got, len(want), want)
	}
}

func wantError(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("want %q in:\n%v", phrase, err)
		}
	}
}

func wantRefusal(t testing.TB, err error, phrases ...string) {
	t.Helper()
	wantError(t, err, append(phrases, "fix: ")...)
	if errors.Is(err, cluster.ErrLost) || cluster.OutcomeOf(err) != cluster.Refused {
		t.Fatalf("want a lasting refusal, got outcome %d: %v", cluster.OutcomeOf(err), err)
	}
}

func wantLost(t testing.TB, err error, phrases ...string) {
	t.Helper()
	wantError(t, err, phrases...)
	if !errors.Is(err, cluster.ErrLost) {
		t.Fatalf("want ErrLost, got: %v", err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// serve hands each connection to a loopback port to handle.
func serve(t testing.TB, handle func(net.Conn)) *net.TCPAddr {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	life := t.Context()
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(life, func() { conn.Close() })
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr)
}

// cable is a network path that can be pulled out or go quiet.
type cable struct {
	port          int
	down, quiet   atomic.Bool
	conns         sync.Map
	plugs, misses atomic.Int32
}

func newCable(t testing.TB, to string) *cable {
	c := &cable{}
	c.port = serve(t, func(near net.Conn) {
		if c.down.Load() {
			c.misses.Add(1)
			return
		}
		c.plugs.Add(1)
		far, err := net.Dial("tcp", to)
		if err != nil {
			return
		}
		defer far.Close()
		c.conns.Store(near, true)
		go func() {
			_, _ = io.Copy(muffled{near, c}, far)
			near.Close()
		}()
		_, _ = io.Copy(muffled{far, c}, near)
	}).Port
	return c
}

func (c *cable) cut() {
	for conn := range c.conns.Range {
		conn.(net.Conn).Close()
	}
}

type muffled struct {
	to    io.Writer
	cable *cable
}

func (m muffled) Write(data []byte) (int, error) {
	if m.cable.quiet.Load() {
		return len(data), nil
	}
	return m.to.Write(data)
}

// background runs a script that first prints something, and returns once it has.
func background(ctx context.Context, t testing.TB, p *Pool, host, script string) <-chan error {
	t.Helper()
	var out tail
	result := make(chan error, 1)
	go func() { result <- p.Run(ctx, host, "echo started; "+script, &out) }()
	eventually(t, "the script starts", func() bool { return out.String() != "" || len(result) > 0 })
	if out.String() == "" {
		t.Fatal(<-result)
	}
	return result
}

// untilTheEnd is a script that runs for as long as the test does.
func untilTheEnd(t testing.TB) string {
	return "while [ -d " + shellescape.Quote(t.TempDir()) + " ]; do sleep 0.2; done"
}

func everyByte() string {
	all := make([]byte, 256)
	for i := range all {
		all[i] = byte(i)
	}
	return string(all)
}

// wantFaithfulScripts checks Run's whole promise on one host.
func wantFaithfulScripts(t testing.TB, p *Pool, host string) {
	t.Helper()
	wantOutput(t, p, host, `id -u; echo "$LC_ALL $PATH"; pwd; umask; cat; [ -t 1 ] || echo piped`, "0\nC "+fixedPath+"\n/\n0022\npiped\n")
	binary := strings.Repeat(everyByte()+"\r\n=kubehop-", 8000)
	wantOutput(t, p, host, "echo noise >&2; cat "+shellescape.Quote(write(t, filepath.Join(t.TempDir(), "snapshot"), binary, 0o600)), binary)
	text := strings.Repeat(everyByte()[1:]+strings.Repeat("x", 5000), 20)
	wantOutput(t, p, host, "printf %s "+shellescape.Quote(text), text)
	wantFaithfulInput(t, p, host)

	var pid strings.Builder
	check(t, p.Run(t.Context(), host, "printf %s $$", &pid))
	eventually(t, "the shell ends with its script", func() bool {
		command, _ := os.ReadFile("/proc/" + pid.String() + "/cmdline")
		return len(command) == 0
	})

	var out strings.Builder
	err := p.Run(t.Context(), host, `set -e; trap 'printf bye' EXIT; printf 'a\033]0;title\007\033[2Jb\r\n' >&2; (exit 7); echo unreached`, &out)
	if exit, ok := errors.AsType[*ExitError](err); !ok || *exit != (ExitError{7, "ab"}) || out.String() != "bye" {
		t.Fatalf("got %#v and output %q", err, out.String())
	}
}

// wantEcho checks that a connection carries bytes both ways.
func wantEcho(t testing.TB, conn net.Conn) {
	t.Helper()
	defer conn.Close()
	sent := strings.Repeat(everyByte(), 4096)
	go func() { _, _ = io.WriteString(conn, sent) }()
	got := make([]byte, len(sent))
	check(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != sent {
		t.Fatalf("the echo differs: %v", err)
	}
}

func echoServer(t testing.TB) string {
	return serve(t, func(conn net.Conn) { _, _ = io.Copy(conn, conn) }).String()
}

// closedPort is a loopback port that refuses connections: the near end of one that the test holds open.
func closedPort(t testing.TB) *net.TCPAddr {
	conn := must(net.Dial("tcp", echoServer(t)))
	t.Cleanup(func() { conn.Close() })
	return conn.LocalAddr().(*net.TCPAddr)
}
