package remote

import (
	"context"
	"errors"
	"io"
	"net"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/script"
)

// Stream runs a script as root, and returns a connection to its input and output once it has printed $signal. It must read
// nothing before that. A script that ends sooner gives an *ExitError with its last line. The connection outlives ctx.
func (p *Pool) Stream(ctx context.Context, host, text string) (net.Conn, error) {
	return p.stream(ctx, host, host, func(m marker) string { return "signal=$(" + m.print(connected) + ")\n" + text })
}

// DialThrough is Dial for an address that only root can reach, as in another network namespace. The script must go there,
// and end with `exec sh -c "$relay"`.
func (p *Pool) DialThrough(ctx context.Context, host, text, addr string) (net.Conn, error) {
	return p.stream(ctx, host, addr, func(m marker) string {
		return "relay=" + shellescape.Quote(m.relay(script.Remote("relay"), addr)) + "\n" + text
	})
}

func (p *Pool) stream(ctx context.Context, host, peer string, text func(marker) string) (conn net.Conn, err error) {
	err = p.use(ctx, host, func(ctx context.Context) error {
		sh, err := p.hosts[host].rootShell(ctx)
		if err != nil {
			return err
		}
		// Without the exit, the shell would run what the script has left unread. The echo ends whatever the login has printed.
		sh.send(sh.marker.input("exec 2>&1; echo; umask 022; eval " + shellescape.Quote(text(sh.marker)) + "; exit"))
		if _, err = sh.await(ctx, sh.marker.signal(connected)); err == nil {
			conn = bridge(sh.output, sh, sh.Close, peer)
			return nil
		}
		defer sh.Close()
		switch {
		case !errors.Is(err, io.EOF):
			return err
		case !sh.exitedByItself():
			return sh.interrupted(sh.lastOutput(1))
		}
		return &ExitError{Status: max(1, sh.status), Stderr: sh.lastOutput(1)} // a terminal's pipe hides the status
	})
	return conn, err
}
