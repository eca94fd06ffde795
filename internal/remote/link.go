package remote

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
)

const missedKeepalives = 5

// wire notes what happens on the connection beneath SSH.
type wire struct {
	net.Conn
	heard, broken atomic.Bool
}

func (w *wire) Read(buffer []byte) (int, error) {
	n, err := w.Conn.Read(buffer)
	w.heard.Store(true)
	if err != nil {
		w.broken.Store(true)
	}
	return n, err
}

func (w *wire) Write(buffer []byte) (int, error) {
	n, err := w.Conn.Write(buffer)
	if err != nil {
		w.broken.Store(true)
	}
	return n, err
}

// link is one logged-in SSH connection.
type link struct {
	client *ssh.Client
	wire   *wire
	life   context.Context // its cause says why the link died
	end    context.CancelCauseFunc

	users     atomic.Int32 // sessions and tunnels that somebody still wants
	sessions  int          // those that sshd still counts; guarded by the server's lock, like the rest
	limit     int          // sshd's MaxSessions, once it has been met
	fullUntil time.Time
}

func newLink(client *ssh.Client, w *wire, keepalive time.Duration) *link {
	l := &link{client: client, wire: w}
	l.life, l.end = context.WithCancelCause(context.Background())
	go func() { l.close(client.Wait()) }()
	go l.keepAlive(keepalive)
	return l
}

func (l *link) close(cause error) {
	l.end(cause)
	l.wire.Close()
}

// keepAlive takes any byte as proof of life, as a reply may queue behind a snapshot. It counts ticks rather than
// time, so that a suspended kubehop does not blame the host.
func (l *link) keepAlive(interval time.Duration) {
	var asking atomic.Bool
	for missed := 0; sleep(l.life, interval) == nil; {
		if l.wire.heard.Swap(false) {
			missed = 0
		} else {
			missed++
		}
		if missed == missedKeepalives {
			l.close(errSilent)
			return
		}
		if !asking.Swap(true) {
			go func() {
				_, _, _ = l.client.SendRequest("keepalive@openssh.com", true, nil) // a refusal will do
				asking.Store(false)
			}()
		}
	}
}

// worthRedialling says whether a call that found l dead should dial again by itself. After a long wait it should
// not, as that would double the time until a silent host is reported.
func (l *link) worthRedialling(began time.Time) bool {
	const promptly = 5 * time.Second
	return !l.silent() && time.Since(began) < promptly
}

func (l *link) silent() bool { return errors.Is(context.Cause(l.life), errSilent) }
