package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	checkSSHD    = "check that the host is up, and read sshd's log there"
	checkAddress = "check the address and port, that the host is up, and that no firewall is in the way; behind a bastion, pass --jump"
)

// transport is a stream to an SSH server, and a way to hear what a ProxyCommand said about it.
type transport struct {
	net.Conn
	proxy *process
}

func (s *server) openTransport(ctx context.Context, timeout *pausableTimeout) (transport, error) {
	if s.via != nil {
		return s.throughJump(ctx, timeout)
	}
	if command := s.settings.get("proxycommand"); command != "" {
		return s.throughCommand(command)
	}
	var dialer net.Dialer
	if from := net.ParseIP(s.settings.get("bindaddress")); from != nil {
		dialer.LocalAddr = &net.TCPAddr{IP: from}
	}
	network := "tcp" + map[string]string{"inet": "4", "inet6": "6"}[s.settings.get("addressfamily")]
	conn, err := dialer.DialContext(ctx, network, s.address())
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil:
		return transport{Conn: conn}, nil
	case ctx.Err() != nil:
		return transport{}, context.Cause(ctx)
	case unresolved:
		return transport{}, lost("the host name cannot be resolved", "correct the name, or give the host's address in the inventory", s.Address)
	case errors.Is(err, syscall.ECONNREFUSED):
		return transport{}, lost("connection refused", "check the address and port, and that sshd is running there", s.address())
	}
	return transport{}, lost("the host is unreachable", checkAddress, err.Error())
}

func (s *server) throughJump(ctx context.Context, timeout *pausableTimeout) (transport, error) {
	resume := timeout.pause() // the jump host's login has a deadline of its own
	_, err := s.via.connected(ctx)
	resume()
	if problem, ok := errors.AsType[*cluster.Problem](err); ok {
		named := *problem
		named.What = "jump host " + s.via.name + ": " + problem.What
		return transport{}, &named
	} else if err != nil {
		return transport{}, err
	}
	conn, err := s.via.forward(ctx, s.address())
	if errors.Is(err, errForwardingForbidden) {
		err = refused("jump host "+s.via.name+" forbids forwarding",
			"allow it there with AllowTcpForwarding and PermitOpen, use a ProxyCommand, or run kubehop on that host", s.address())
	}
	return transport{Conn: conn}, err
}

func (s *server) throughCommand(command string) (transport, error) {
	tokens := s.tokens()
	for i := 0; i < len(tokens); i += 2 {
		if strings.Contains(command, tokens[i]) && !plainWord(tokens[i+1]) {
			return transport{}, badInput(fmt.Sprintf("ProxyCommand's %s would hand %q to a shell", tokens[i], tokens[i+1]),
				"write the value into the ProxyCommand with quotes of your own, or use ProxyJump")
		}
	}
	proxy, err := startLocal(cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "exec "+strings.NewReplacer(tokens...).Replace(command), false)
	if err != nil {
		return transport{}, refused("cannot start the ProxyCommand: "+err.Error(), "check that SHELL names a shell")
	}
	stop := proxy.stop
	proxy.stop = func() { stop(); proxy.hangUp() }
	return transport{bridge(proxy, proxy, proxy.Close, s.address()), proxy}, nil
}
