package node

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The watcher of descriptor 3 ends the hook if kubehop dies, as a resume would start a second copy.
const hookRunner = `kubehop_hook=$(cat); exec </dev/null
( { read -r _ <&3 || kill -9 0; } >/dev/null 2>&1 & )
exec 3<&-; eval "$kubehop_hook"`

// RunHere runs a hook on the bastion. Its text goes in on standard input, to stay out of the process list.
func (*Hosts) RunHere(ctx context.Context, step cluster.Step, output func(line string)) (int, error) {
	limited, cancel := context.WithTimeout(ctx, step.Hook.Timeout)
	defer cancel()
	command := exec.CommandContext(limited, "/bin/sh", "-c", hookRunner)
	watched, alive, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer watched.Close()
	defer alive.Close()
	defer alive.WriteString("\n") //nolint:errcheck // the watcher may have been killed
	command.ExtraFiles = []*os.File{watched}
	// Our own variables may hold passwords.
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "KUBEHOP_") })
	command.Dir, command.Env, command.Stdin = step.Hook.Dir, slices.Concat(inherited, step.Environment), strings.NewReader(step.Hook.Run)
	// In a session of its own it cannot write over the wizard, and its children end with it.
	command.SysProcAttr, command.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }

	reader, writer := io.Pipe()
	command.Stdout, command.Stderr = writer, writer
	go func() {
		err = command.Run()
		writer.Close()
	}()
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		for _, line := range printableLines(lines.Text()) {
			output(line)
		}
	}
	_, _ = io.Copy(io.Discard, reader) // what follows a line that is too long to show
	switch {
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	case command.ProcessState == nil:
		return 0, err
	case errors.Is(limited.Err(), context.DeadlineExceeded):
		output(fmt.Sprintf("error: the hook has not ended within %s", step.Hook.Timeout))
	}
	return command.ProcessState.ExitCode(), nil
}
