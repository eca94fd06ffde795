package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/present"
)

func newStatusCommand() *cobra.Command {
	var flags clusterFlags
	command := &cobra.Command{
		Use:   "status",
		Short: "Show hosts, nodes, versions with their sources, and any unfinished run",
		Long:  "Show hosts, nodes, every version with its source, and any unfinished run. It changes nothing, and uses no cache.",
		Example: `  kubehop status -i inventory.yaml
  kubehop status -i inventory.yaml -o json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return flags.inspect(command, func(ctx context.Context, opened session) error {
				facts, err := opened.Status(ctx) // after an error, what could be read is still shown
				report := present.NewStatus(facts, opened.Unfinished(), opened.LastRun())
				report.NoteExpired(err)
				if flags.output == jsonFormat {
					return errors.Join(err, writeJSON(command.OutOrStdout(), report))
				}
				report.WriteText(command.OutOrStdout())
				return err
			})
		},
	}
	flags.register(command)
	flags.output.register(command)
	return command
}
