package node

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

func hookStep(text string, onNode bool) cluster.Step {
	hook := &cluster.Hook{Run: text, OnNode: onNode, Timeout: time.Minute}
	return cluster.Step{Kind: cluster.StepHook, Environment: []string{"KUBEHOP_NODE=w1"}, Hook: hook}
}

func runOnBastion(t *testing.T, text string) (status int, output string) {
	status, err := new(Hosts).RunHere(t.Context(), hookStep(text, false), func(line string) { output += line + "\n" })
	if err != nil {
		t.Fatal(err)
	}
	return status, output
}

// runAsJob runs the script of a node's hook in a directory that is laid out as a job's.
func runAsJob(t *testing.T, text string) (status int, output string) {
	command := exec.Command("sh", "-c", script.ForStep(hookStep(text, true)))
	command.Dir = t.TempDir()
	if err := os.WriteFile(filepath.Join(command.Dir, "input"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	said, err := command.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return command.ProcessState.ExitCode(), string(said)
}

func TestAHookRunsInTheInterpreterThatItNames(t *testing.T) {
	if _, err := exec.LookPath("timeout"); err != nil {
		t.Skip("nodes have timeout, and this machine has not")
	}
	for text, want := range map[string]int{
		"#!/bin/bash\nif [[ $KUBEHOP_NODE == w? ]]; then exit 7; fi": 7,
		"#! /usr/bin/env bash -e -u\ncat\nfalse\nexit 0":             1,
		"#!/usr/bin/env awk -f\nBEGIN { exit 5 }":                    5,
		"#!/no/such/program\nexit 0":                                 127,
		"#!/bin/sh\nexit $#":                                         0,
		"exit $#":                                                    0,
	} {
		for place, run := range map[string]func(*testing.T, string) (int, string){"bastion": runOnBastion, "node": runAsJob} {
			if status, output := run(t, text); status != want {
				t.Errorf("%q on the %s: exit status %d: %s", text, place, status, output)
			}
		}
	}
}

func TestALongLineOfAHookIsCutAndWhatFollowsIsKept(t *testing.T) {
	for _, size := range []string{"70000", "3000000"} {
		_, output := runOnBastion(t, "printf first; head -c "+size+" /dev/zero | tr '\\0' x; echo no space >&2; printf last; exit 1")
		if !strings.HasPrefix(output, "firstxxx") || !strings.HasSuffix(output, "xxxno space\nlast\n") || len(output) > 5000 {
			t.Errorf("%s: %d bytes: %.40q", size, len(output), output)
		}
	}
}

func TestALongLineOfAJobIsCutAndItsEndIsKept(t *testing.T) {
	lines := readProgress(cluster.JobFailed, strings.Repeat("é", 70_000)+"no space\nlast\n", 0).Lines
	if len(lines) != 2 || !strings.HasSuffix(lines[0], "éno space") || len(lines[0]) > 5000 {
		t.Errorf("%d lines, the first of %d bytes", len(lines), len(lines[0]))
	}
}
