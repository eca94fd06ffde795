package remote

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/inventory"
)

// fakeHost is an SSH server inside the test. It runs commands as the test's user, and tells them that they are root.
type fakeHost struct {
	inventory.Host
	cable       *cable
	key         testKey
	password    string // if set, keys are refused
	maxSessions int32
	forwards    bool
	forced      string // runs in place of every command, as command= in authorized_keys does

	keysRefused atomic.Bool
	guesses     atomic.Int32
}

func (d *desk) fakeHost(name string, changes ...func(*fakeHost)) *fakeHost {
	f := &fakeHost{key: newKey(), maxSessions: 10, forwards: true}
	for _, change := range changes {
		change(f)
	}
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if f.password != "" || f.keysRefused.Load() || !sameKey(key, d.key.PublicKey()) {
			return nil, errors.New("refused")
		}
		return nil, nil
	}}
	if f.password != "" {
		config.PasswordCallback = func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			if string(password) != f.password {
				f.guesses.Add(1)
				return nil, errors.New("refused")
			}
			return nil, nil
		}
	}
	config.AddHostKey(f.key)
	f.cable = newCable(d.t, serve(d.t, func(conn net.Conn) { f.serve(conn, config) }).String())
	f.Host = inventory.Host{Name: name, Login: inventory.Login{Address: "127.0.0.1", Port: f.cable.port, User: "ops"}}
	d.trust(f.knownAs() + " " + f.key.line())
	return f
}

func withPassword(password string) func(*fakeHost) {
	return func(f *fakeHost) { f.password = password }
}

func (f *fakeHost) knownAs() string { return fmt.Sprintf("[127.0.0.1]:%d", f.Port) }

func (f *fakeHost) serve(conn net.Conn, config *ssh.ServerConfig) {
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	var sessions atomic.Int32
	for request := range channels {
		switch {
		case request.ChannelType() == "session" && sessions.Load() < f.maxSessions:
			sessions.Add(1)
			go f.session(request, &sessions)
		case request.ChannelType() == "direct-tcpip" && f.forwards:
			go fakeForward(request)
		default:
			_ = request.Reject(ssh.Prohibited, "open failed")
		}
	}
}

func (f *fakeHost) session(request ssh.NewChannel, sessions *atomic.Int32) {
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	defer sessions.Add(-1)
	var run struct{ Command string }
	if first := <-requests; first == nil || ssh.Unmarshal(first.Payload, &run) != nil || first.Reply(true, nil) != nil {
		return
	}
	run.Command = cmp.Or(f.forced, run.Command)
	cmd := exec.Command("/bin/sh", "-c", "printf 'Welcome, no line end'; "+strings.Replace(run.Command, "$(id -u)", "0", 1))
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = channel, channel.Stderr(), 50*time.Millisecond
	stdin := must(cmd.StdinPipe())
	go func() {
		defer stdin.Close()
		input := bufio.NewReader(channel)
		if first, err := input.ReadString('\n'); err == nil {
			_, _ = io.Copy(stdin, io.MultiReader(strings.NewReader(first+"id() { echo 0; }\n"), input))
		}
	}()
	_ = cmd.Run()
	if status := cmd.ProcessState.ExitCode(); status >= 0 {
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
	}
}

func fakeForward(request ssh.NewChannel) {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	_ = ssh.Unmarshal(request.ExtraData(), &to)
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", to.Port))
	if err != nil {
		_ = request.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer conn.Close()
	channel, _, err := request.Accept()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(channel, conn)
		channel.Close()
	}()
	_, _ = io.Copy(conn, channel)
}

// barePool is a pool on a bastion without OpenSSH, with short pauses.
func (d *desk) barePool(options Options, hosts ...*fakeHost) *Pool {
	var entries []inventory.Host
	for _, f := range hosts {
		entries = append(entries, f.Host)
	}
	p := d.pool(options, entries...)
	p.config.program = ""
	p.timing.backoff, p.timing.queue = 2*time.Millisecond, 20*time.Millisecond
	return p
}
