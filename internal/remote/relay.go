package remote

import (
	"context"
	"errors"
	"io"
	"net"
)

// relay reaches addr through a program on the host. It runs as the login user, so sudo and its terminal stay out of it.
// text is that of relay.sh.
func (s *server) relay(ctx context.Context, addr, text string) (net.Conn, error) {
	const noTool = 127
	sh, err := s.pool.startShell(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	if _, err = sh.await(ctx, sh.marker.signal(ready)); err == nil {
		sh.send(sh.marker.relay(text, addr))
		_, err = sh.await(ctx, sh.marker.signal(connected))
	}
	if err == nil {
		return bridge(sh.output, sh, sh.Close, addr), nil
	}
	defer sh.Close()
	switch {
	case !errors.Is(err, io.EOF):
		return nil, err
	case !sh.exitedByItself():
		return nil, sh.interrupted(sh.lastOutput(1))
	case sh.status == noTool:
		return nil, refused("sshd forbids forwarding, and the host has no program to relay with",
			"install one of bash, python3, socat, or set AllowTcpForwarding local in sshd_config")
	}
	return nil, unreachableFrom(s.name, addr, sh.lastOutput(1))
}
