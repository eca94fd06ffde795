package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/kubehop/kubehop/internal/cluster"
)

func newManCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "man DIRECTORY",
		Short:   "Write a man page for each command",
		Example: "  kubehop man ~/.local/share/man/man1",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			root := command.Root()
			root.DisableAutoGenTag = true
			err := os.MkdirAll(args[0], 0o755)
			if err == nil {
				err = doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "kubehop", Manual: "kubehop manual"}, args[0])
			}
			if err != nil {
				return cluster.InputError(err.Error(), "name a directory that you can write to")
			}
			return nil
		},
	}
}
