package remote

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
)

// process is a started command, here or on a host.
type process struct {
	io.Reader
	io.Writer
	stderr tail
	exited chan struct{} // closed when stderr is complete and status is set
	status int           // negative if it was killed or never said
	link   *link         // nil for a local command
	hangUp func()        // only for a local command

	stop func()
	once sync.Once
}

// Close lets go of the process and ends any Read, without waiting for the host.
func (p *process) Close() { p.once.Do(p.stop) }

// finished waits briefly for the exit that follows the end of the output.
func (p *process) finished() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(time.Second):
		return false
	}
}

// startLocal runs a command in a session of its own: it can neither prompt on the wizard's terminal nor be killed
// by the Ctrl-C that asks kubehop to stop at a safe point.
func startLocal(shell, command string, terminal bool) (*process, error) {
	cmd := exec.Command(shell, "-c", command)
	cmd.Env, cmd.WaitDelay = childEnvironment(), time.Second
	p := &process{exited: make(chan struct{})}
	if terminal {
		master, err := pty.Start(cmd)
		if err != nil {
			return nil, err
		}
		output, unblock := interruptible(master)
		p.Reader, p.Writer, p.stop = output, master, func() { unblock(); master.Close(); p.hangUp() }
	} else {
		output, theirs, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer theirs.Close()
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = theirs, &p.stderr, &syscall.SysProcAttr{Setsid: true}
		input, err := cmd.StdinPipe()
		if err == nil {
			err = cmd.Start()
		}
		if err != nil {
			return nil, errors.Join(err, output.Close())
		}
		p.Reader, p.Writer, p.stop = output, input, func() { input.Close(); output.Close() }
	}
	p.hangUp = func() { _ = cmd.Process.Signal(syscall.SIGHUP) } // it may be gone already
	go func() {
		_ = cmd.Wait() // the exit code is read below
		p.status = cmd.ProcessState.ExitCode()
		close(p.exited)
	}()
	return p, nil
}

// interruptible returns a reader of source whose Read can be ended. From then on source is drained.
func interruptible(source io.Reader) (output io.Reader, unblock func()) {
	reader, writer := io.Pipe()
	go func() {
		_, err := io.Copy(writer, source)
		writer.CloseWithError(err)
		_, _ = io.Copy(io.Discard, source)
	}()
	return reader, func() { reader.Close() }
}

const tailSize = 8192

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-tailSize):]
	return len(data), nil
}

// String leaves out a first line that was cut, as half a secret would not be recognised.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.text) < tailSize {
		return string(t.text)
	}
	const longerThanAnySecret = 1024
	if _, rest, ok := strings.Cut(string(t.text[:longerThanAnySecret]), "\n"); ok {
		return rest + string(t.text[longerThanAnySecret:])
	}
	return string(t.text[longerThanAnySecret:])
}

func lastLines(text string, count int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
