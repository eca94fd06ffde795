package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// conclude prints how a run ended, and adds the resume command to its error.
func conclude(w io.Writer, command *cobra.Command, summary *cluster.Summary, err error) error {
	if summary == nil || summary.ID == "" {
		return err
	}
	if summary.Abandoned {
		present.WriteAbandoned(w, summary)
		return err
	}
	if summedUp := !summary.Before.Kubernetes.IsZero(); summedUp && len(summary.Done)+len(summary.Backups) > 0 {
		present.WriteSummary(w, summary)
	} else if err == nil {
		fmt.Fprintln(w, present.NothingChanged)
	}
	storedDemo := summary.Simulated && command.Flags().Changed("state-dir")
	if err == nil || summary.Closed || summary.Inventory == "" && !storedDemo {
		return err
	}
	if summary.Rollback != nil { // if the rollback ended while it was still staging, `resume` would continue the upgrade
		return fmt.Errorf("%w\n  resume: %s", err, nextCommand(command, "rollback", summary.Inventory,
			"abandon", "backup", "backup-identity", "backup-recipient", "config", "bundle", "ignore", "fix",
			"delete-emptydir-data", "delete-unmanaged-pods", "delete-past-budget", "drain-timeout", "yes", "verbose", "accept-data-loss"))
	}
	err = fmt.Errorf("%w\n  resume: %s", err, nextCommand(command, "resume", summary.Inventory, "yes", "verbose"))
	if summary.IsRenewal() && summary.Target.Kubernetes+summary.Target.Distribution != "" {
		return fmt.Errorf("%w\n  that only finishes the renewal; the same command as now also goes on to the upgrade", err)
	}
	if summary.IsRenewal() {
		return err // no rollback undoes it
	}
	if summary.IsPass() {
		return fmt.Errorf("%w\n  give up: %s --abandon", err, nextCommand(command, "maintain", summary.Inventory))
	}
	if cluster.OutcomeOf(err) == cluster.Failed && len(summary.Backups) > 0 && !errors.Is(err, cluster.ErrAddonAwaited) {
		return fmt.Errorf("%w\n  last resort: %s", err, nextCommand(command, "rollback", summary.Inventory))
	}
	return err
}

// nextCommand repeats the flags that the journal does not keep: those that say where it is and how to log in, and any others named.
func nextCommand(command *cobra.Command, verb, inventoryPath string, others ...string) string {
	words := []string{"kubehop", verb}
	if inventoryPath != "" && inventoryPath != simulatedInventory {
		words = append(words, "-i", inventoryPath)
	}
	for _, name := range append([]string{"state-dir", "user", "identity", "jump", "password-file", "sudo-password-file", "passphrase-file"}, others...) {
		switch flag := command.Flags().Lookup(name); {
		case flag == nil || !flag.Changed || flag.Value.String() == "false":
		case flag.Value.Type() == "bool":
			words = append(words, "--"+name)
		case flag.Value.Type() == "stringArray":
			for _, value := range flag.Value.(pflag.SliceValue).GetSlice() {
				words = append(words, "--"+name, value)
			}
		default:
			value := flag.Value.String()
			if list, ok := flag.Value.(pflag.SliceValue); ok {
				value = strings.Join(list.GetSlice(), ",")
			}
			words = append(words, "--"+name, value)
		}
	}
	return shellescape.QuoteCommand(words)
}
