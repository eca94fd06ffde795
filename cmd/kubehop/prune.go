package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

type pruneFlags struct {
	clusterFlags
	keep        uint16
	olderThan   time.Duration
	dryRun, yes bool
}

func newPruneCommand() *cobra.Command {
	var flags pruneFlags
	command := flags.runOnBackups(&cobra.Command{
		Use:   "prune",
		Short: "Delete old backups, and with -i kubeadm's old copies of etcd",
		Long: `Delete old backups, and with -i the old copies of etcd that kubeadm has left on the control planes.

It lists what it would delete, and asks first. For each cluster it always keeps the newest backup, the newest complete
backup from before a hop, the newest from before a rollback, and the one that a rollback would use. On each host it keeps
the newest copy of etcd. With --keep 0 it keeps only what an unfinished run needs.`,
		Example: "  kubehop backups prune --keep 2\n  kubehop backups prune -i inventory.yaml --older-than 30d --yes",
		Args:    cobra.NoArgs,
	}, func(ctx context.Context, s backupSet, _ []string) error { return s.prune(ctx, &flags) })
	command.Flags().Uint16Var(&flags.keep, "keep", 1, "keep this `number` of the newest, for each cluster and each host")
	command.Flags().Var(parsedValue[time.Duration]{&flags.olderThan, "age", parseAge}, "older-than", "delete only what is older than this, such as 30d")
	command.Flags().BoolVar(&flags.dryRun, "dry-run", false, "only list what would be deleted")
	command.Flags().BoolVarP(&flags.yes, "yes", "y", false, "delete without asking")
	return command
}

func (s backupSet) prune(ctx context.Context, flags *pruneFlags) error {
	if !flags.dryRun {
		for _, id := range s.ids {
			unlock, err := s.lock(id)
			if err != nil {
				return err
			}
			defer unlock()
		}
	}
	retention := backup.Retention{Keep: int(flags.keep)}
	if flags.olderThan > 0 {
		retention.Since = time.Now().Add(-flags.olderThan)
	}
	items, err := s.choose(ctx, retention)
	if err != nil {
		return err
	}
	if s.output == textFormat {
		_ = s.write(items) // text never fails
	}
	if count, size := tally(items, present.ToDelete); count > 0 && !flags.dryRun {
		if err = s.consent(ctx, flags.yes, count, size); err == nil {
			err = s.remove(ctx, items)
		}
	}
	if s.output == jsonFormat {
		return cmp.Or(err, s.write(items))
	}
	if count, size := tally(items, present.Deleted); count > 0 {
		fmt.Fprintf(s.out, "Deleted %s, %s.\n", english.Plural(count, "directory", "directories"), size)
	} else if err == nil && len(items) > 0 {
		fmt.Fprintln(s.out, "Nothing was deleted.")
	}
	return err
}

func (s backupSet) lock(id string) (unlock func(), err error) {
	name, bastion := operator()
	unlock, holder, err := s.store.Lock(id, cluster.Lock{Token: rand.Text(), User: name, Host: bastion, Started: time.Now()})
	if err == nil && unlock == nil {
		err = &cluster.Problem{
			Outcome: cluster.Locked, Where: "cluster " + id, What: fmt.Sprintf("a run by %s on %s holds the lock", holder.User, holder.Host),
			State: "nothing was deleted", Fix: "wait for it to end",
		}
	}
	return unlock, err
}

func tally(items []present.Stored, wanted present.Result) (count int, size string) {
	var bytes int64
	for _, item := range items {
		if item.Result == wanted {
			count++
			bytes += item.Bytes
		}
	}
	return count, present.Size(bytes)
}

// choose reads each journal anew, now that it is locked. One that cannot be read may hide an unfinished run.
func (s backupSet) choose(ctx context.Context, retention backup.Retention) (items []present.Stored, err error) {
	add := func(item present.Stored, reason string) {
		item.Result, item.Reason = present.ToDelete, reason
		if reason != "" {
			item.Result = present.ToKeep
		}
		items = append(items, item)
	}
	var busy string // for the hosts' copies, which are listed only for one cluster
	for _, id := range s.ids {
		journal, err := s.store.Journal(id)
		if err != nil {
			return nil, err
		}
		all, err := s.backups(id)
		if err != nil {
			return nil, err
		}
		state := backup.ClusterState{ID: id, LastRun: journal.Run(), Hosts: s.hosts, HopBegun: s.begun != nil}
		for i, reason := range retention.Reasons(state, all) {
			add(present.StoredBackup(all[i]), reason)
		}
		busy = state.Busy()
	}
	byHost, err := s.copies(ctx)
	if err != nil {
		fmt.Fprintln(s.log, "warning:", cluster.Printable(err.Error()))
		busy = cmp.Or(busy, "a control plane does not answer")
	}
	for _, copies := range byHost {
		for i, item := range copies {
			add(item, cmp.Or(busy, retention.KeepsByAge(item.Taken, len(copies)-1-i)))
		}
	}
	return items, context.Cause(ctx)
}

func (s backupSet) consent(ctx context.Context, yes bool, count int, size string) error {
	if yes {
		return nil
	}
	ask := terminalAsker()
	if ask == nil || s.output == jsonFormat {
		return cluster.InputError("nothing was deleted, as nobody could be asked", "add --yes to delete, or --dry-run to look")
	}
	prompt := fmt.Sprintf("Delete %s, %s, for good? Type yes", english.Plural(count, "directory", "directories"), size)
	answer, err := ask.Ask(ctx, cluster.TextQuestion{Prompt: prompt, Echo: true})
	if err != nil || answer.Text != "yes" {
		return &cluster.Problem{Outcome: cluster.Stopped, What: "nothing was deleted"}
	}
	return nil
}

// remove stops at the first fault, which may be a run that has just begun.
func (s backupSet) remove(ctx context.Context, items []present.Stored) error {
	for i, item := range items {
		if item.Result != present.ToDelete {
			continue
		}
		err := context.Cause(ctx)
		switch {
		case err != nil:
			return err
		case item.Host == "":
			err = backup.Remove(item.Dir)
		default:
			err = s.keeper.RemoveEtcdCopy(ctx, item.Host, item.Dir)
		}
		if err != nil {
			return &cluster.Problem{Where: item.Place(), What: "it could not be deleted: " + err.Error(), Fix: "fix the cause, and prune again"}
		}
		items[i].Result = present.Deleted
	}
	return nil
}
