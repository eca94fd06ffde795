// Command kubehop upgrades Kubernetes clusters that were built with kubeadm.
//
// It holds the flags, the wiring (connect.go) and the exit codes. root.go lists the commands, which have a file each.
package main

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/memory"
)

func main() {
	memory.Conserve()
	os.Exit(run(os.Args[1:]))
}

// run reports a command's error once, and returns the exit code.
func run(args []string) (code int) {
	defer func() {
		if fault := recover(); fault != nil {
			fmt.Fprintf(os.Stderr, "kubehop: this is a bug; please report it. A run that was under way can be resumed.\n%v\n%s", fault, debug.Stack())
			code = int(cluster.Failed)
		}
	}()
	root, started := newRootCommand()
	stdout := &checkedOutput{to: os.Stdout}
	root.SetArgs(args)
	root.SetOut(stdout)
	command, err := root.ExecuteC()
	if err != nil && !*started && stdout.failed.Load() == nil { // cobra's own errors: flags, arguments, the command's name
		err = cluster.InputError(err.Error(), fmt.Sprintf("see `%s --help`", command.CommandPath()))
	}
	if err = stdout.explain(err); err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "kubehop:", cluster.Printable(err.Error()))
	return int(cluster.OutcomeOf(err))
}
