package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

var errForwardingForbidden = errors.New("forwarding is forbidden")

func (h *host) dial(ctx context.Context, addr string) (net.Conn, error) {
	name, port, err := net.SplitHostPort(addr)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil || !plainWord(name) {
		return nil, fmt.Errorf("%q is not an address with a port", addr)
	}
	if err := h.unreadable(); err != nil {
		return nil, err
	}
	if h.Local {
		conn, err := (&net.Dialer{Timeout: h.pool.timing.login}).DialContext(ctx, "tcp", addr)
		if err != nil {
			return nil, unreachableFrom(h.Name, addr, err.Error())
		}
		return conn, nil
	}
	route, err := h.findRoute(ctx)
	if err != nil {
		return nil, err
	}
	if !h.forwardingForbidden.Load() {
		conn, err := route.commands.forward(ctx, addr)
		if !errors.Is(err, errForwardingForbidden) {
			return conn, err
		}
		h.forwardingForbidden.Store(true)
	}
	return route.relays.relay(ctx, addr, script.Remote("relay"))
}

func unreachableFrom(host, addr, reason string) error {
	return lost("no connection can be made from "+host, "check that something listens at that address, and that no firewall is in the way", addr+": "+reason)
}

// forward has sshd open the connection.
func (s *server) forward(ctx context.Context, addr string) (net.Conn, error) {
	for redialled := false; ; redialled = true {
		links, err := s.connected(ctx)
		if err != nil {
			return nil, err
		}
		l, began := links[0], time.Now()
		limited, cancel := context.WithTimeout(ctx, s.pool.timing.start)
		conn, err := l.client.DialContext(limited, "tcp", addr)
		cancel()
		refusal, answered := errors.AsType[*ssh.OpenChannelError](err)
		switch {
		case err == nil:
			l.users.Add(1)
			return bridge(conn, conn, func() { l.users.Add(-1); conn.Close() }, addr), nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case answered && (refusal.Reason != ssh.ConnectionFailed || refusal.Message == "open failed"):
			return nil, errForwardingForbidden // some versions of sshd give a ban as a failure without a reason
		case answered:
			return nil, unreachableFrom(s.name, addr, s.pool.secrets.clean(refusal.Message))
		case errors.Is(err, context.DeadlineExceeded):
			return nil, unreachableFrom(s.name, addr, errSilent.Error())
		}
		l.close(err)
		if redialled || !l.worthRedialling(began) {
			return nil, s.dropped(l)
		}
	}
}

// bridge gives a stream what TLS and HTTP/2 expect of a connection: deadlines, and a Close that takes effect at once.
func bridge(fromPeer io.Reader, toPeer io.Writer, closeStream func(), addr string) net.Conn {
	near, far := net.Pipe()
	closeStream = sync.OnceFunc(closeStream)
	go func() {
		_, _ = io.Copy(far, fromPeer)
		far.Close()
		closeStream()
	}()
	go func() {
		if _, err := io.Copy(toPeer, far); err != nil {
			_, _ = io.Copy(io.Discard, far) // the peer's last bytes may not have been read yet
		}
		closeStream()
	}()
	return tunnel{near, tunnelAddr(addr)}
}

type tunnel struct {
	net.Conn
	remote tunnelAddr
}

func (t tunnel) RemoteAddr() net.Addr { return t.remote }

func (t tunnel) Write(data []byte) (int, error) {
	n, err := t.Conn.Write(data)
	if errors.Is(err, io.ErrClosedPipe) {
		err = fmt.Errorf("writing to %s: %w", t.remote, cluster.ErrLost)
	}
	return n, err
}

type tunnelAddr string

func (tunnelAddr) Network() string  { return "tcp" }
func (a tunnelAddr) String() string { return string(a) }
