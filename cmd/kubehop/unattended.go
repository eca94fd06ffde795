package main

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
)

// unattended runs with no questions, and prints each event as a plain line or as JSON.
func unattended(command *cobra.Command, flags *runFlags, open opener, act func(context.Context, session) (cluster.Summary, error)) error {
	lines := newEventPrinter(command.OutOrStdout(), flags.output)
	var running atomic.Pointer[session]
	ctx, release := stopThenLeave(command.Context(), func() bool {
		opened := running.Load()
		if opened != nil {
			opened.Stop()
			go fmt.Fprintln(command.ErrOrStderr(), "Stopping at the next safe point. Interrupt again to leave at once.")
		}
		return opened != nil
	})
	defer release()

	var summary cluster.Summary
	opened, err := open(ctx, flags.inventory, nil, lines.print)
	if err == nil {
		running.Store(&opened)
		summary, err = act(ctx, opened)
		opened.Close()
	}
	lines.endWith(err)
	lines.flush(ctx)
	if flags.output == jsonFormat {
		return conclude(command.ErrOrStderr(), command, &summary, err)
	}
	return conclude(command.OutOrStdout(), command, &summary, err)
}
