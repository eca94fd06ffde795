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
	"github.com/kubehop/kubehop/internal/script"
)

// RunHere runs a hook on the bastion. Its text goes in on standard input, to stay out of the process list.
func (*Hosts) RunHere(ctx context.Context, step cluster.Step, output func(line string)) (int, error) {
	runner, err := script.Render("bastion/hook")
	if err != nil {
		return 0, err
	}
	limited, cancel := context.WithTimeout(ctx, step.Hook.Timeout)
	defer cancel()
	command := exec.CommandContext(limited, "/bin/sh", "-c", runner)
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
	command.Env = slices.Concat(inherited, step.Environment)
	command.Dir = step.Hook.Dir
	command.Stdin = strings.NewReader(step.Hook.Run)
	// In a session of its own it cannot write over the wizard, and its children end with it.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.WaitDelay = time.Second
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }

	reader, writer := io.Pipe()
	command.Stdout, command.Stderr = writer, writer
	go func() {
		err = command.Run()
		writer.Close()
	}()
	readLines(reader, func(text string) {
		for _, line := range printableLines(text) {
			output(line)
		}
	})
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

// readLines reads to the end. Of a line that fills its buffer more than twice, it keeps the first and the last pieces.
func readLines(source io.Reader, each func(string)) {
	reader := bufio.NewReaderSize(source, 64<<10)
	var pieces []string
	for {
		piece, err := reader.ReadSlice('\n')
		pieces = append(pieces, string(piece))
		if len(pieces) > 3 {
			pieces = slices.Delete(pieces, 1, 2)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		each(strings.Join(pieces, ""))
		pieces = nil
		if err != nil {
			return
		}
	}
}
