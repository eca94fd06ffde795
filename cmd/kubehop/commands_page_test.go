package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var updateCommands = flag.Bool("update-commands", false, "rewrite docs/commands.md")

func commandsBelow(parent *cobra.Command) (all []*cobra.Command) {
	for _, command := range parent.Commands() {
		all = append(append(all, command), commandsBelow(command)...)
	}
	return all
}

func TestCommandsPageIsCurrent(t *testing.T) {
	const path = "../../docs/commands.md"
	var page strings.Builder
	page.WriteString("# Commands\n\nEach command's `--help`. `make generate` writes this page. With no command, `kubehop` is `kubehop upgrade`.\n" +
		"`kubehop completion bash|zsh|fish` prints a shell's completions.\n")
	root, _ := newRootCommand()
	for _, command := range commandsBelow(root) {
		if !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example", command.CommandPath())
		}
		fmt.Fprintf(&page, "\n## %s\n\n```text\n", command.CommandPath())
		command.SetOut(&page)
		if err := command.Help(); err != nil {
			t.Fatal(err)
		}
		page.WriteString("```\n")
	}
	if *updateCommands {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(path); string(written) != page.String() {
		t.Errorf("docs/commands.md is stale (%v): run make generate", err)
	}
}
