package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
)

// conclude prints how a run ended, and adds the resume command to its error.
func conclude(w io.Writer, command *cobra.Command, summary *cluster.Summary, err error) error {
	if summary == nil || summary.ID == "" {
		return err
	}
	if summary.Abandoned {
		writeAbandoned(w, summary)
		return err
	}
	if summedUp := !summary.Before.Kubernetes.IsZero(); summedUp && len(summary.Done)+len(summary.Backups) > 0 {
		writeSummary(w, summary)
	} else if err == nil {
		fmt.Fprintln(w, "Nothing was changed.")
	}
	if err == nil || summary.Closed || summary.Inventory == "" {
		return err
	}
	if summary.Rollback != nil { // a resume would go on with the upgrade, if this one ended before all was at hand
		return fmt.Errorf("%w\n  resume: %s", err, nextCommand(command, "rollback", summary.Inventory,
			"abandon", "backup", "backup-identity", "backup-recipient", "config", "bundle", "ignore", "fix",
			"delete-emptydir-data", "delete-unmanaged-pods", "delete-past-budget", "drain-timeout", "yes", "accept-data-loss"))
	}
	err = fmt.Errorf("%w\n  resume: %s", err, nextCommand(command, "resume", summary.Inventory, "yes"))
	if cluster.OutcomeOf(err) == cluster.Failed && len(summary.Backups) > 0 {
		return fmt.Errorf("%w\n  last resort: %s", err, nextCommand(command, "rollback", summary.Inventory))
	}
	return err
}

func writeSummary(w io.Writer, summary *cluster.Summary) {
	rows := [][]string{{"Cluster", strings.TrimSpace(summary.ClusterName + " " + summary.Endpoint)}, {"Before", summary.Before.String()}}
	list := func(label string, values ...string) {
		for _, value := range values {
			rows, label = append(rows, []string{label, value}), ""
		}
	}
	for i, hop := range summary.Route {
		label := fmt.Sprintf("Hop %d", i+1)
		if summary.Rollback != nil {
			label = "Back to"
		}
		if i < len(summary.Done) {
			list(label, fmt.Sprintf("%s, in %s", hop.Release, summary.Done[i].Round(time.Second)))
		} else {
			list(label, hop.String()+", not finished")
		}
	}
	if now := summary.After; summary.Confirmed && !summary.Closed {
		list("Now", fmt.Sprintf("on the way from %s to %s", now.Kubernetes, summary.Left()[0].Kubernetes))
	} else if now.Distribution != summary.Before.Distribution {
		list("Now", fmt.Sprintf("%s, and %s once you have applied it", now.Kubernetes, now.Distribution))
	} else {
		list("Now", now.String())
	}
	if summary.Options.Partial() {
		list("Chosen", summary.Options.Choice())
	}
	var backups []string
	for _, backup := range summary.Backups {
		backups = append(backups, backup.Dir)
	}
	if len(backups) > 0 {
		list("Backups", append(backups, cluster.BackupAdvice(summary.Backups))...)
	}
	list("Skipped", summary.Skipped...)
	list("To do", summary.Todo...)
	if len(summary.Next) > 0 {
		list("Next", strings.Join(route.Condense(summary.Next), ", "))
	}
	fmt.Fprintln(w)
	writeTable(w, "", nil, rows)
}

// nextCommand repeats the flags that the journal does not keep: those that say where it is and how to log in, and any others named.
func nextCommand(command *cobra.Command, verb, inventoryPath string, others ...string) string {
	words := []string{"kubehop", verb, "-i", inventoryPath}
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
