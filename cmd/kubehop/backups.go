package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/node"
	"github.com/kubehop/kubehop/internal/present"
)

// copyKeeper lists and removes the copies of etcd that kubeadm leaves on control planes. Only real hosts have them.
type copyKeeper interface {
	EtcdCopies(ctx context.Context, host string) ([]node.EtcdCopy, error)
	RemoveEtcdCopy(ctx context.Context, host, path string) error
}

// backupSet is what the backups commands cover: the whole state directory, or one cluster with its hosts.
type backupSet struct {
	store    journal.Store
	ids      []string
	hosts    []*cluster.Host
	keeper   copyKeeper
	begun    *cluster.Run // the unfinished run that the session saw
	output   format
	out, log io.Writer
}

// runOnBackups gives a command the flags, and has it run on the backups that they name.
func (f *clusterFlags) runOnBackups(command *cobra.Command, run func(context.Context, backupSet, []string) error) *cobra.Command {
	f.register(command)
	f.output.register(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		store, err := f.store()
		if err != nil {
			return err
		}
		ids, err := store.ClusterIDs()
		if err != nil {
			return err
		}
		backup.RemoveLeftovers()
		s := backupSet{store: store, ids: ids, output: f.output, out: command.OutOrStdout(), log: command.ErrOrStderr()}
		if f.inventory == "" || f.simulation != nil { // simulated hosts keep no copies
			f.saySimulated(command)
			ctx, release := untilInterrupted(command.Context())
			defer release()
			return run(ctx, s, args)
		}
		return f.inspect(command, func(ctx context.Context, opened session) error {
			id, hosts, via := opened.Inspected()
			s.ids, s.hosts, s.begun = []string{id}, hosts, opened.Unfinished()
			s.keeper = via.(copyKeeper)
			return run(ctx, s, args)
		})
	}
	return command
}

var _ copyKeeper = (*node.Hosts)(nil)

func newBackupsCommand() *cobra.Command {
	command := new(clusterFlags).runOnBackups(&cobra.Command{
		Use:   "backups",
		Short: "List, verify and prune backups",
		Long: `List the backups in the state directory. Each holds every Secret of its cluster, in clear unless it is marked encrypted.

With -i it connects, covers only that cluster, and adds the copies of etcd that kubeadm leaves on the control planes.`,
		Example: `  kubehop backups
  kubehop backups verify
  kubehop backups prune -i inventory.yaml --older-than 30d --dry-run`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, s backupSet, _ []string) error { return s.list(ctx) })
	command.AddCommand(newPruneCommand(), newVerifyCommand())
	return command
}

// list shows what it can, and fails if anything could not be read.
func (s backupSet) list(ctx context.Context) error {
	var items []present.Stored
	var errs []error
	for _, id := range s.ids {
		all, err := s.backups(id)
		items = append(items, cluster.Map(all, present.StoredBackup)...)
		errs = append(errs, err)
	}
	copies, err := s.copies(ctx)
	return s.finish(append(items, slices.Concat(copies...)...), errors.Join(append(errs, err)...))
}

// finish writes the items, but never says that there are none where some could not be read.
func (s backupSet) finish(items []present.Stored, err error) error {
	if err != nil && len(items) == 0 {
		return err
	}
	return cmp.Or(s.write(items), err)
}

// backups warns of the directories that are no backups, or have a damaged manifest. They are never pruned.
// It fails for what the system would not let it read.
func (s backupSet) backups(id string) ([]*cluster.Saved, error) {
	all, unopened, err := backup.Scan(s.store.BackupDir(id))
	for _, fault := range unopened {
		if _, unread := errors.AsType[*fs.PathError](fault); unread && !errors.Is(fault, fs.ErrNotExist) {
			err = errors.Join(err, fault)
		} else {
			fmt.Fprintln(s.log, "warning:", cluster.Printable(unreadable(fault).Dir+": "+unreadable(fault).Reason))
		}
	}
	return all, err
}

func unreadable(err error) present.Stored {
	if problem, ok := errors.AsType[*cluster.Problem](err); ok {
		return present.Stored{Dir: problem.Where, Result: present.Damaged, Reason: problem.What}
	}
	return present.Stored{Result: present.Damaged, Reason: err.Error()}
}

// copies returns each control plane's, the oldest first, and an error for those that did not answer.
func (s backupSet) copies(ctx context.Context) (byHost [][]present.Stored, errs error) {
	for _, host := range cluster.Filter(s.hosts, (*cluster.Host).MayBeControlPlane) {
		var found []node.EtcdCopy
		err := host.Err
		if err == nil {
			found, err = s.keeper.EtcdCopies(ctx, host.Name)
		}
		if err != nil {
			errs = errors.Join(errs, &cluster.Problem{Where: host.Name, What: "kubeadm's copies could not be listed: " + err.Error()})
		}
		byHost = append(byHost, cluster.Map(found, func(one node.EtcdCopy) present.Stored {
			return present.Stored{Kind: present.KubeadmCopy, Cluster: s.ids[0], Host: host.Name, Dir: one.Path, Taken: one.Taken.UTC(), Bytes: one.Bytes}
		}))
	}
	return byHost, errs
}

type backupList struct {
	Backups []present.Stored `json:"backups"`
}

func (s backupSet) write(items []present.Stored) error {
	if s.output == jsonFormat {
		return writeJSON(s.out, backupList{orEmpty(items)})
	}
	if len(items) == 0 {
		fmt.Fprintln(s.out, "No backups in", cluster.Printable(s.store.Dir))
		return nil
	}
	present.WriteStored(s.out, items)
	return nil
}
