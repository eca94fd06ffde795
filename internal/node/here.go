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
// The interpreter of a #! line reads the text from a pipe, so that a secret in it reaches no disk.
const hookRunner = `kubehop_hook=$(cat); exec </dev/null
( { read -r _ <&3 || kill -9 0; } >/dev/null 2>&1 & )
exec 3<&-
case $kubehop_hook in
'#!'*) set -f; printf '%s\n' "$kubehop_hook" | $(printf '%s\n' "$kubehop_hook" | sed -n '1s/^#!//p') /dev/fd/9 9<&0 </dev/null ;;
*) eval "$kubehop_hook" ;;
esac`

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
		if pieces = append(pieces, string(piece)); len(pieces) > 3 {
			pieces = slices.Delete(pieces, 1, 2)
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		each(strings.Join(pieces, ""))
		if pieces = nil; err != nil {
			return
		}
	}
}
