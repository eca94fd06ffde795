package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/termtest"
)

const (
	keyEnter, keyEsc, keyTab, keyCtrlC = "\r", "\x1b", "\t", "\x03"
	keyRight                           = "\x1b[C"
	journeyArgs                        = "KUBEHOP_JOURNEY"
)

// TestProgramOnTerminal is the process that the journeys start. On its own it does nothing.
func TestProgramOnTerminal(t *testing.T) {
	switch args, started := os.LookupEnv(journeyArgs); {
	case !started:
		t.Skip("started by the journeys")
	case args == "two-nights":
		os.Exit(twoNights())
	case args == "going-back":
		os.Exit(goingBack())
	default:
		os.Exit(run(strings.Fields(args)))
	}
}

func startOnTerminal(t *testing.T, width, height int, args string, env ...string) *termtest.Terminal {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(self, "-test.run=^TestProgramOnTerminal$")
	command.Dir = t.TempDir()
	command.Env = append([]string{journeyArgs + "=" + args, "HOME=" + command.Dir, "TMPDIR=" + command.Dir, "TERM=xterm-256color", "LANG=C.UTF-8"}, env...)
	return termtest.Start(t, width, height, command)
}
