package remote

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	maxLinks        = 8
	queuePoll       = 10 * time.Millisecond
	pauseWhenFull   = 100 * time.Millisecond
	maxIdleRefusals = 30 // refusals on an idle connection before sshd is taken to allow no session at all
)

// start runs command in a new session. Where sshd limits sessions it queues, and soon adds a connection, so that a
// long command does not starve a short one.
func (s *server) start(ctx context.Context, command string, terminal bool) (*process, error) {
	queued := time.Now()
	for idleRefusals, redialled := 0, false; ; {
		if _, err := s.connected(ctx); err != nil {
			return nil, err
		}
		l := s.reserve(time.Since(queued) > s.pool.timing.queue)
		if l == nil {
			if err := sleep(ctx, queuePoll); err != nil {
				return nil, err
			}
			continue
		}
		began := time.Now()
		p, err := detach(ctx, func() (*process, error) { return s.startOn(l, command, terminal) }, (*process).Close)
		_, full := errors.AsType[*ssh.OpenChannelError](err)
		_, isRefusal := errors.AsType[*cluster.Problem](err)
		switch {
		case err == nil || isRefusal || ctx.Err() != nil:
			return p, err
		case full:
			if s.noteFull(l) {
				idleRefusals++
			}
			if idleRefusals == maxIdleRefusals {
				return nil, refused("sshd allows no session", "raise MaxSessions in sshd_config to 1 or more", s.pool.secrets.clean(err.Error()))
			}
		default:
			l.close(err)
			if redialled || !l.worthRedialling(began) {
				return nil, s.dropped(l)
			}
			redialled = true
		}
	}
}

func (s *server) dropped(l *link) error {
	if l.silent() {
		return lost("the host stopped answering", "check that it is up, and the network on the way to it", s.address())
	}
	return lost("the connection was lost", checkSSHD, s.address())
}

// reserve picks the least busy connection that has room.
func (s *server) reserve(overdue bool) *link {
	s.mu.Lock()
	defer s.mu.Unlock()
	var best *link
	for _, l := range s.liveLocked() {
		hasRoom := (l.limit == 0 || l.sessions < l.limit) && time.Now().After(l.fullUntil)
		if hasRoom && (best == nil || l.sessions < best.sessions) {
			best = l
		}
	}
	if best != nil {
		best.sessions++
		best.users.Add(1)
		return best
	}
	if !overdue {
		return nil
	}
	// sshd counts an abandoned command until it ends, which may be never.
	for _, l := range s.links {
		if len(s.links) >= maxLinks && l.users.Load() == 0 {
			l.close(errClosed)
		}
	}
	if len(s.liveLocked()) < maxLinks {
		s.attemptLocked()
	}
	return nil
}

// noteFull learns sshd's limit, and says whether the connection was idle. That happens when sshd has not yet
// cleared away the last session.
func (s *server) noteFull(l *link) (idle bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l.fullUntil = time.Now().Add(pauseWhenFull)
	if l.sessions > 0 {
		l.limit = l.sessions
	}
	return l.sessions == 0
}

func (s *server) startOn(l *link, command string, terminal bool) (*process, error) {
	release := func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		l.sessions--
	}
	channel, requests, err := l.client.OpenChannel("session", nil)
	if err != nil {
		l.users.Add(-1)
		release()
		return nil, err
	}
	output, unblock := interruptible(channel)
	p := &process{Reader: output, Writer: channel, link: l, status: -1, exited: make(chan struct{})}
	p.stop = func() {
		unblock()
		l.users.Add(-1)
		go channel.Close()
	}
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(&p.stderr, channel.Stderr())
		close(drained)
	}()
	go func() {
		for request := range requests {
			var exit struct{ Status uint32 }
			if request.Type == "exit-status" && ssh.Unmarshal(request.Payload, &exit) == nil {
				p.status = int(exit.Status)
			}
			_ = request.Reply(false, nil)
		}
		release()
		<-drained
		close(p.exited)
	}()

	request := func(name string, payload []byte, refusal error) error {
		granted, err := channel.SendRequest(name, true, payload)
		if err == nil && !granted {
			return refusal
		}
		return err
	}
	if terminal {
		noTerminal := refused("sudo requires a terminal, and sshd gives none",
			"set `Defaults !requiretty` for the user in sudoers, or allow a terminal (PermitTTY, and no no-pty in authorized_keys)")
		err = request("pty-req", ssh.Marshal(struct {
			Term                         string
			Columns, Rows, Width, Height uint32
			Modes                        string
		}{Term: "dumb", Columns: 200, Rows: 50, Modes: "\x00"}), noTerminal)
	}
	if err == nil {
		err = request("exec", ssh.Marshal(struct{ Command string }{command}), refused("sshd refuses to run a command", checkSSHD))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}
