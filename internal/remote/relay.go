package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// relayTool joins standard input and output to $host and $port, and prints $signal once it is connected.
type relayTool struct{ program, script string }

const pythonRelay = `import os, socket, sys, threading
try:
    peer = socket.create_connection((sys.argv[1], int(sys.argv[2])), 20)
except OSError as error:
    sys.exit(str(error))
peer.settimeout(None)
peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
def emit(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
def pump(read, write):
    try:
        for data in iter(read, b""):
            write(data)
    finally:
        os._exit(0)
emit(sys.argv[3].encode())
threading.Thread(target=pump, args=(lambda: os.read(0, 65536), peer.sendall)).start()
pump(lambda: peer.recv(65536), emit)`

// The shell gives up its own output, so that the client sees the end of it when the peer hangs up.
const bashRelay = `exec 3<>"/dev/tcp/$1/$2" || exit
exec 2>/dev/null; printf %s "$3"
cat <&3 &
exec >/dev/null; cat >&3; kill $!`

// relayTools are in order of preference. socat cannot say when it is connected, so it makes a test connection first. nc is not among
// them, as it does not pass on that the peer has hung up.
func relayTools() []relayTool {
	return []relayTool{
		{"bash", `exec bash --norc -p -c ` + shellescape.Quote(bashRelay) + ` relay "$host" "$port" "$signal"`},
		{"python3", `exec python3 -I -c ` + shellescape.Quote(pythonRelay) + ` "$host" "$port" "$signal"`},
		{"socat", `socat -u /dev/null "TCP:$addr" || exit; printf %s "$signal"; exec socat - "TCP:$addr,nodelay" 2>/dev/null`},
	}
}

// relay reaches addr through a program on the host. It runs as the login user, so sudo and its terminal stay out of it.
func (s *server) relay(ctx context.Context, addr string, tools []relayTool) (net.Conn, error) {
	const noTool = 127
	sh, err := s.pool.startShell(ctx, s, nil)
	if err != nil {
		return nil, err
	}
	name, port, _ := net.SplitHostPort(addr)
	script := fmt.Sprintf("exec 2>&1; addr=%s host=%s port=%s signal=$(%s)\n",
		shellescape.Quote(addr), shellescape.Quote(name), shellescape.Quote(port), sh.marker.print(connected))
	var programs []string
	for _, tool := range tools {
		script += fmt.Sprintf("if command -v %s >/dev/null; then %s; fi\n", tool.program, tool.script)
		programs = append(programs, tool.program)
	}
	if _, err = sh.await(ctx, sh.marker.signal(ready)); err == nil {
		sh.send(sh.marker.input(fmt.Sprintf("%sexit %d", script, noTool)))
		_, err = sh.await(ctx, sh.marker.signal(connected))
	}
	if err == nil {
		return bridge(struct {
			io.Reader
			io.WriteCloser
		}{sh.output, sh.process}, addr), nil
	}
	defer sh.Close()
	switch {
	case !errors.Is(err, io.EOF):
		return nil, err
	case !sh.exitedByItself():
		return nil, sh.interrupted(sh.lastOutput(1))
	case sh.status == noTool:
		return nil, refused("sshd forbids forwarding, and the host has no program to relay with",
			"install one of "+strings.Join(programs, ", ")+", or set AllowTcpForwarding local in sshd_config")
	}
	return nil, unreachableFrom(s.name, addr, sh.lastOutput(1))
}
