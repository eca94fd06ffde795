// Package termtest lets tests use a program as a person does: by its screen and its keys. Start with Start.
package termtest

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// Terminal is the program on a pseudo-terminal, with an emulator as its screen.
type Terminal struct {
	t       *testing.T
	pty     *os.File
	process *exec.Cmd
	Bells   atomic.Int32
	// Patience is how long a wait may take. Only a failing test uses it up.
	Patience time.Duration
	// closed tells that the program has gone, and that all it wrote is on the screen.
	closed chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
}

// Start runs a command on a new terminal, until the test ends.
func Start(t *testing.T, width, height int, command *exec.Cmd) *Terminal {
	t.Helper()
	term := &Terminal{t: t, Patience: 90 * time.Second, process: command, emulator: vt.NewEmulator(width, height), closed: make(chan struct{})}
	term.emulator.SetCallbacks(vt.Callbacks{Bell: func() { term.Bells.Add(1) }})
	var err error
	if term.pty, err = pty.StartWithSize(term.process, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(term.pty, term.emulator) }() // the emulator's answers to queries
	go func() { _, _ = io.Copy(term, term.pty); close(term.closed) }()
	t.Cleanup(func() {
		_ = term.process.Process.Kill()
		_ = term.process.Wait()
		<-term.closed
		term.pty.Close()
		term.emulator.InputPipe().(io.Closer).Close()
	})
	return term
}

func (e *Terminal) Write(output []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.emulator.Write(output)
}

// Screen returns the text on the screen.
func (e *Terminal) Screen() string { return e.Render((*vt.Emulator).String) }

// Render draws the screen while it holds still.
func (e *Terminal) Render(draw func(*vt.Emulator) string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return draw(e.emulator)
}

// Then plays a part that several journeys share.
func (e *Terminal) Then(part func(*Terminal) *Terminal) *Terminal { return part(e) }

// Receives sends the program a signal.
func (e *Terminal) Receives(signal os.Signal) *Terminal {
	e.t.Helper()
	if err := e.process.Process.Signal(signal); err != nil {
		e.t.Fatal(err)
	}
	return e
}

func (e *Terminal) Until(what string, holds func(screen string) bool) *Terminal {
	e.t.Helper()
	// A frame can arrive in pieces, so one look might see the top of a new screen above the keys of the old.
	for deadline, gone, looks := time.Now().Add(e.Patience), false, 0; looks < 2; {
		looks++
		if !holds(e.Screen()) {
			looks = 0
			if gone || time.Now().After(deadline) {
				e.t.Fatalf("waited in vain for %s on:\n%s", what, e.Screen())
			}
		}
		select {
		case <-e.closed:
			gone = true
		case <-time.After(20 * time.Millisecond):
		}
	}
	return e
}

// Sees waits until all the texts are on the screen together.
func (e *Terminal) Sees(texts ...string) *Terminal {
	e.t.Helper()
	return e.Until(strings.Join(texts, " and "), func(screen string) bool {
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	})
}

func (e *Terminal) Types(keys string) *Terminal {
	e.t.Helper()
	if _, err := e.pty.WriteString(keys); err != nil {
		e.t.Fatal(err)
	}
	return e
}

func (e *Terminal) Resize(width, height int) *Terminal {
	e.t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.emulator.Resize(width, height)
	if err := pty.Setsize(e.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		e.t.Fatal(err)
	}
	return e
}

// Ends waits for the program to end in any way, as after a kill.
func (e *Terminal) Ends() {
	e.t.Helper()
	select {
	case <-e.closed:
	case <-time.After(e.Patience):
		e.t.Fatalf("the program is still there:\n%s", e.Screen())
	}
	_ = e.process.Wait()
}

// Exits waits for the program to end, and checks that it has given the terminal back.
func (e *Terminal) Exits(code int) *Terminal {
	e.t.Helper()
	e.Ends()
	if got := e.process.ProcessState.ExitCode(); got != code || e.emulator.IsAltScreen() {
		e.t.Fatalf("exit code %d, want %d; alternate screen: %t\n%s", got, code, e.emulator.IsAltScreen(), e.Screen())
	}
	return e
}
