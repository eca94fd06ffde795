package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	if os.Getenv("KUBEHOP_TEST_TODAY") == "" { // on this day the demo goes from 1.31.4 to 1.33.13, which the tests name
		demoDay = func() time.Time { return time.Date(2025, 9, 1, 0, 0, 0, 0, time.UTC) }
	}
	testscript.Main(m, map[string]func(){"kubehop": func() { os.Exit(run(os.Args[1:])) }})
}

var updateContract = flag.Bool("update-contract", false, "rewrite the expected output of the scripts that are run")

// TestScripts pins what scripts rely on: flags, exit codes, JSON keys, and which stream gets what.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", UpdateScripts: *updateContract,
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "json-lines": jsonLines, "list-flags": listFlags, "list-keys": listKeys,
		},
	})
}

// exits CODE COMMAND... runs a command that must end with the code.
func exits(script *testscript.TestScript, _ bool, args []string) {
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](script.Exec(args[1], args[2:]...)); ok {
		code = exit.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// json-lines wants each line of standard output to be an event.
func jsonLines(script *testscript.TestScript, _ bool, _ []string) {
	for line := range bytes.Lines([]byte(script.ReadFile("stdout"))) {
		var event struct{ Time, Type string }
		if err := json.Unmarshal(line, &event); err != nil || event.Time == "" || event.Type == "" {
			script.Fatalf("no event: %s", line)
		}
	}
}

func TestAReaderThatHasGoneEndsNoUpgrade(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	var complaints bytes.Buffer
	command := exec.Command("kubehop", "demo", "--yes", "--instant", "-o", "json")
	command.Stdout, command.Stderr = writer, &complaints
	if err := command.Run(); err != nil {
		t.Errorf("%v\n%s", err, &complaints)
	}
}
