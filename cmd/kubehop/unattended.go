package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/cluster"
)

// unattended runs with no questions, and prints plain lines, or each event as JSON.
func unattended(command *cobra.Command, flags *runFlags, open opener, act func(context.Context, session) (cluster.Summary, error)) error {
	lines := newEventPrinter(command.OutOrStdout(), flags.output, flags.verbose)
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
	stopTicking := lines.tick(5 * time.Second)
	opened, err := open(ctx, flags.inventory, nil, lines.print)
	if err == nil {
		running.Store(&opened)
		summary, err = act(ctx, opened)
		opened.Close()
	}
	stopTicking()
	lines.endWith(err)
	lines.flush(ctx)
	if flags.output == jsonFormat {
		return conclude(command.ErrOrStderr(), command, &summary, err)
	}
	err = conclude(command.OutOrStdout(), command, &summary, err)
	if log := lines.logPath(); log != "" {
		fmt.Fprintln(command.OutOrStdout(), "\nThe full log is in", cluster.Printable(log))
	}
	return err
}
