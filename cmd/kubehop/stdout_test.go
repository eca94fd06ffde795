package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestOutputThatCannotBeWrittenFailsEveryCommand(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	defer full.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "hosts"), []byte("[masters]\ncp1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]int{
		"inventory -i hosts": 1, "inventory -i hosts -o json": 1, "path --offline --from 1.31.4 --to 1.33": 1,
		"backups --state-dir state": 1, "report --list --state-dir state": 1, "version": 1, "--version": 1, "--help": 1,
		"completion bash": 1, "demo --yes --instant --to 1.32 -o json": 1, "demo --yes --instant --scenario blocker": 3,
	} {
		var complaints bytes.Buffer
		command := exec.Command("kubehop", strings.Fields(line)...)
		command.Dir, command.Stdout, command.Stderr = dir, full, &complaints
		_ = command.Run() // the exit code says it all
		if code := command.ProcessState.ExitCode(); code != want || strings.Count(complaints.String(), "the output is incomplete") != 1 {
			t.Errorf("%s: exit code %d\n%s", line, code, &complaints)
		}
	}
}
