package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/internal/cluster"
)

const triesWhenDropped = 7

// logIn makes one connection. A busy sshd drops connections at random before it says a word (MaxStartups), and
// those are tried again.
func (s *server) logIn(ctx context.Context) (*link, error) {
	ctx, timeout := watch(ctx, s.pool.timing.login)
	defer timeout.stop()
	for try := 1; ; try++ {
		l, droppedEarly, err := s.handshake(ctx, timeout)
		if err == nil {
			return l, nil
		}
		if errors.Is(err, errSilent) {
			return nil, lost(fmt.Sprintf("no answer within %v", timeout.limit), checkAddress, s.address())
		}
		if !droppedEarly || try == triesWhenDropped || sleep(ctx, backoff(s.pool.timing.backoff/2, try)) != nil {
			return nil, err
		}
	}
}

func (s *server) handshake(ctx context.Context, timeout *pausableTimeout) (l *link, droppedEarly bool, err error) {
	check, err := s.pool.known.checkFor(s.target)
	if err != nil {
		return nil, false, err
	}
	stream, err := s.openTransport(ctx, timeout)
	if err != nil {
		return nil, false, err
	}
	w := &wire{Conn: stream}
	keep := context.AfterFunc(ctx, func() { w.Close() })
	login := &login{server: s, ctx: ctx, timeout: timeout, wire: w}
	defer login.close()
	conn, channels, requests, err := ssh.NewClientConn(w, s.address(), &ssh.ClientConfig{
		User:              s.User,
		ClientVersion:     "SSH-2.0-kubehop",
		HostKeyAlgorithms: check.algorithms,
		HostKeyCallback:   check.callback,
		AuthCallback:      login.next,
		BannerCallback:    login.notice,
	})
	if !keep() {
		return nil, false, context.Cause(ctx)
	}
	if err == nil {
		login.settle(accepted)
		return newLink(ssh.NewClient(conn, channels, requests), w, s.pool.timing.keepalive), false, nil
	}
	w.Close()

	if unknown, ok := errors.AsType[*unknownKey](err); ok {
		return nil, false, unknown
	}
	if problem, ok := errors.AsType[*cluster.Problem](err); ok {
		return nil, false, problem
	}
	said := s.pool.secrets.clean(s.address() + ": " + strings.TrimPrefix(err.Error(), "ssh: handshake failed: "))
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return nil, false, refused("sshd shares no algorithm with kubehop", "enable a current algorithm of that kind in sshd_config", said)
	}
	if containsAny(err.Error(), "too many authentication failures") {
		login.settle(rejected)
		return nil, false, refused("sshd allows fewer tries than there are keys to offer",
			"check the user name, and name the right key with --identity", s.address())
	}
	if check.reached.Load() {
		return nil, false, lost("the connection was closed during the login", checkSSHD, said, login.lastNotice())
	}
	if stream.proxy != nil {
		stream.proxy.finished()
		stderr := stream.proxy.stderr.String()
		complaint := lastLines(s.pool.secrets.clean(stderr), 5)
		const fix = "run the ProxyCommand by hand; it must work without a prompt"
		if containsAny(stderr, "permission denied", "verification failed", "not found", "no such file") {
			return nil, false, refused("the ProxyCommand failed", fix, complaint)
		}
		return nil, true, lost("the ProxyCommand did not reach an SSH server", fix, s.address(), complaint)
	}
	return nil, true, lost("the connection was closed before the login",
		"check that the port is sshd's, and that MaxStartups, hosts.deny or fail2ban is not turning this machine away", said)
}
