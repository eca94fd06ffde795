package main

import (
	"fmt"
	"io"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// sayHowToResume comes before the run, as a process that is killed says nothing afterwards.
func (f *demoFlags) sayHowToResume(w io.Writer) {
	if f.stateDir != "" {
		fmt.Fprintf(w, "This demo is kept. Stop or kill it at any time, and go on with:\n  %s\n", f.onStoredCluster("resume"))
	}
}

func (f *demoFlags) onStoredCluster(words string) string {
	return "kubehop " + words + " --state-dir " + shellescape.Quote(f.stateDir)
}

// sayWhatNext lists commands that work on the demo as it is now.
func (f *demoFlags) sayWhatNext(w io.Writer) {
	if f.stateDir == "" {
		fmt.Fprintln(w, "\nThat was a simulation: nothing real was touched. Its backups and log are gone.\nTry next:")
		writeCommands(w, [][]string{
			{"kubehop demo --scenario years-behind --whole-stack", "from 1.26 to the newest"},
			{"kubehop demo --scenario years-behind --dry-run", "what stands in its way"},
			{"kubehop demo --scenario rollback", "undo a failed hop"},
			{"kubehop demo --state-dir ~/kubehop-demo", "kill it, then resume"},
		})
		return
	}
	runs, _ := allRuns(f.simulation.store) // the commands report a journal that cannot be read
	unfinished, _ := f.simulation.store.Unfinished()
	var rows [][]string
	add := func(applies bool, words, about string) {
		if applies {
			rows = append(rows, []string{f.onStoredCluster(words), about})
		}
	}
	ran := len(runs) > 0
	add(len(unfinished) > 0, "resume", "go on with the run")
	add(len(unfinished) == 0 && !ran, "demo", "start the run")
	add(true, "status", "what runs now")
	add(ran, "report", "what was done")
	add(ran && runs[len(runs)-1].Kind() == cluster.ProcedureUpgrade, "rollback", "undo the latest hop")
	add(ran, "backups", "list the backups")
	add(len(unfinished) == 0, "plan --to latest", "what is left to do")
	add(true, "certs", "when certificates end")
	add(len(unfinished) == 0, "maintain --reboot", "reboot each node")
	fmt.Fprintln(w, "\nThat was a simulation: nothing real was touched.\nDelete its directory when you are done. Try next:")
	writeCommands(w, rows)
}

// writeCommands writes each command with a comment of the shell, so that a whole line can be pasted.
func writeCommands(w io.Writer, rows [][]string) {
	for _, row := range rows {
		row[1] = "# " + row[1]
	}
	present.WriteTable(w, "  ", nil, rows)
}
