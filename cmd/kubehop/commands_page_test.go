package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var updateCommands = flag.Bool("update-commands", false, "rewrite docs/commands.md")

func commandsBelow(parent *cobra.Command) (all []*cobra.Command) {
	for _, command := range parent.Commands() {
		all = append(append(all, command), commandsBelow(command)...)
	}
	return all
}

// flagUsage is a flag's line in --help. Commands share a flag only if they describe it alike.
func flagUsage(f *pflag.Flag) string {
	alone := pflag.NewFlagSet("", pflag.ContinueOnError)
	alone.AddFlag(f)
	return alone.FlagUsages()
}

// commandsPage is each command's help, with a flag that several commands share described only once.
func commandsPage(commands []*cobra.Command) string {
	uses := map[string]int{}
	for _, command := range commands {
		command.Flags().VisitAll(func(f *pflag.Flag) { uses[flagUsage(f)]++ })
	}
	var page strings.Builder
	page.WriteString("# Commands\n\n<!-- Generated from each command's help: make generate -->\n\n" +
		"With no command, `kubehop` is `kubehop upgrade`. `kubehop completion bash|zsh|fish` prints a shell's completions.\n" +
		"Flags that several commands take are described [at the end](#shared-flags).\n")
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, command := range commands {
		own, sharedNames := pflag.NewFlagSet("", pflag.ContinueOnError), []string{}
		command.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Hidden {
				return
			}
			if uses[flagUsage(f)] > 2 && shared.Lookup(f.Name) == nil {
				shared.AddFlag(f)
			}
			if first := shared.Lookup(f.Name); first != nil && flagUsage(first) == flagUsage(f) {
				sharedNames = append(sharedNames, "`--"+f.Name+"`")
			} else {
				own.AddFlag(f)
			}
		})
		help := fmt.Sprintf("%s\n\nUsage:\n  %s\n\nExamples:\n%s\n", cmp.Or(command.Long, command.Short), command.UseLine(), command.Example)
		if own.HasFlags() {
			help += "\nFlags:\n" + own.FlagUsages()
		}
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s```\n", command.CommandPath(), help)
		if len(sharedNames) > 0 {
			fmt.Fprintf(&page, "\nShared flags: %s.\n", strings.Join(sharedNames, ", "))
		}
	}
	fmt.Fprintf(&page, "\n## Shared flags\n\n```text\n%s```\n", shared.FlagUsages())
	return page.String()
}

func TestCommandsPageIsCurrent(t *testing.T) {
	const path = "../../docs/commands.md"
	root, _ := newRootCommand()
	for _, command := range commandsBelow(root) {
		if !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example", command.CommandPath())
		}
	}
	page := commandsPage(commandsBelow(root))
	if *updateCommands {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(path); string(written) != page {
		t.Errorf("docs/commands.md is stale (%v): run make generate", err)
	}
}
