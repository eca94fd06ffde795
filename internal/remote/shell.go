package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
)

// shell is a /bin/sh on a host, on its way to taking a script.
type shell struct {
	*process
	server *server // nil on this machine
	pool   *Pool
	marker marker
	output *scanner
	noise  tail // what came before the shell was ready
}

func (p *Pool) startShell(ctx context.Context, s *server, e *elevation) (*shell, error) {
	sh := &shell{server: s, pool: p, marker: newMarker()}
	command, terminal := sh.marker.command(e), e != nil && e.terminal
	var err error
	if s == nil {
		sh.process, err = startLocal("/bin/sh", command, terminal)
	} else {
		sh.process, err = s.start(ctx, command, terminal)
	}
	if err != nil {
		return nil, err
	}
	sh.output = newScanner(sh.process)
	return sh, nil
}

// send does not wait: a write that fails shows as the end of the output.
func (sh *shell) send(text string) {
	go func() { _, _ = io.WriteString(sh, text) }()
}

// await returns the first of the signals. If the shell ends instead, the error is io.EOF.
func (sh *shell) await(ctx context.Context, signals ...string) (string, error) {
	ctx, timeout := watch(ctx, sh.pool.timing.start)
	defer timeout.stop()
	keep := context.AfterFunc(ctx, sh.Close)
	signal, err := sh.output.copyUntil(&sh.noise, signals...)
	switch {
	case !keep() && errors.Is(context.Cause(ctx), errSilent):
		return "", lost(fmt.Sprintf("no shell was ready within %v", timeout.limit),
			"check the host's load, and that neither sudo nor a start-up file waits for input or for DNS", sh.lastOutput(5))
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", io.EOF
	}
	return signal, nil
}

// said looks in what the login and sudo printed. It looks before secrets are masked, as a password may be a word
// of the phrase.
func (sh *shell) said(phrases ...string) bool {
	return containsAny(sh.stderr.String()+sh.noise.String(), phrases...)
}

func (sh *shell) lastOutput(lines int) string {
	return lastLines(sh.pool.secrets.clean(sh.stderr.String()+"\n"+sh.noise.String()), lines)
}

// exitedByItself tells a shell that gave up from one that was cut off or killed, as in a shutdown. Not every status
// above 128 is a signal: the forced command with which cloud images turn root away exits with 142.
func (sh *shell) exitedByItself() bool {
	killers := []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL, syscall.SIGPIPE, syscall.SIGTERM}
	return sh.finished() && sh.status >= 0 && !slices.Contains(killers, syscall.Signal(sh.status-128))
}

func (sh *shell) interrupted(details ...string) error {
	if sh.link != nil && (sh.link.life.Err() != nil || sh.link.wire.broken.Load()) {
		return sh.server.dropped(sh.link)
	}
	return lost("the command was cut off before it finished", "check whether the host is shutting down or out of memory", details...)
}
