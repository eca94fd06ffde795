package main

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

const (
	keyEnter, keyEsc, keyTab, keyCtrlC = "\r", "\x1b", "\t", "\x03"
	// screenPatience is only ever used up by a failing journey.
	screenPatience = 90 * time.Second
	journeyArgs    = "KUBEHOP_JOURNEY"
)

// TestProgramOnTerminal is the process that the journeys start. On its own it does nothing.
func TestProgramOnTerminal(t *testing.T) {
	switch args, started := os.LookupEnv(journeyArgs); {
	case !started:
		t.Skip("started by the journeys")
	case args == "two-nights":
		os.Exit(twoNights())
	default:
		os.Exit(run(strings.Fields(args)))
	}
}

// emulatedTerminal is the program on a pseudo-terminal, with an emulator as its screen.
type emulatedTerminal struct {
	t       *testing.T
	pty     *os.File
	process *exec.Cmd
	bells   atomic.Int32
	// closed tells that the program has gone, and that all it wrote is on the screen.
	closed chan struct{}

	mu       sync.Mutex
	emulator *vt.Emulator
}

func startOnTerminal(t *testing.T, width, height int, args string, env ...string) *emulatedTerminal {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	term := &emulatedTerminal{t: t, emulator: vt.NewEmulator(width, height), closed: make(chan struct{})}
	term.emulator.SetCallbacks(vt.Callbacks{Bell: func() { term.bells.Add(1) }})
	term.process = exec.Command(self, "-test.run=^TestProgramOnTerminal$")
	term.process.Dir = home
	term.process.Env = append([]string{journeyArgs + "=" + args, "HOME=" + home, "TMPDIR=" + home, "TERM=xterm-256color", "LANG=C.UTF-8"}, env...)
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

func (e *emulatedTerminal) Write(output []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.emulator.Write(output)
}

func (e *emulatedTerminal) screen() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.emulator.String()
}

func (e *emulatedTerminal) until(what string, holds func(screen string) bool) *emulatedTerminal {
	e.t.Helper()
	// A frame can arrive in pieces, so one look might see the top of a new screen above the keys of the old.
	for deadline, gone, looks := time.Now().Add(screenPatience), false, 0; looks < 2; {
		if looks++; !holds(e.screen()) {
			if looks = 0; gone || time.Now().After(deadline) {
				e.t.Fatalf("waited in vain for %s on:\n%s", what, e.screen())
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

// sees waits until all the texts are on the screen together.
func (e *emulatedTerminal) sees(texts ...string) *emulatedTerminal {
	e.t.Helper()
	return e.until(strings.Join(texts, " and "), func(screen string) bool {
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	})
}

func (e *emulatedTerminal) types(keys string) *emulatedTerminal {
	e.t.Helper()
	if _, err := e.pty.WriteString(keys); err != nil {
		e.t.Fatal(err)
	}
	return e
}

func (e *emulatedTerminal) resize(width, height int) *emulatedTerminal {
	e.t.Helper()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.emulator.Resize(width, height)
	if err := pty.Setsize(e.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		e.t.Fatal(err)
	}
	return e
}

// exits waits for the program to end, and checks that it has given the terminal back.
func (e *emulatedTerminal) exits(code int) *emulatedTerminal {
	e.t.Helper()
	select {
	case <-e.closed:
	case <-time.After(screenPatience):
		e.t.Fatalf("the program is still there:\n%s", e.screen())
	}
	_ = e.process.Wait()
	if got := e.process.ProcessState.ExitCode(); got != code || e.emulator.IsAltScreen() {
		e.t.Fatalf("exit code %d, want %d; alternate screen: %t\n%s", got, code, e.emulator.IsAltScreen(), e.screen())
	}
	return e
}
