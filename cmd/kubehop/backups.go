package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/node"
)

type storedKind string

const (
	beforeHop      storedKind = "before-hop"
	midHop         storedKind = "mid-hop"
	beforeRollback storedKind = "before-rollback"
	kubeadmCopy    storedKind = "kubeadm-copy"
)

// result is what verify or prune made of something stored.
type result string

const (
	whole    result = "whole"
	damaged  result = "damaged"
	foreign  result = "foreign"
	noKey    result = "no-key"
	toKeep   result = "keep"
	toDelete result = "delete"
	deleted  result = "deleted"
)

// stored is a backup on the bastion, or one of kubeadm's copies on a host.
type stored struct {
	Kind        storedKind      `json:"kind"`
	Cluster     string          `json:"cluster"`
	ClusterName string          `json:"clusterName,omitempty"`
	Host        string          `json:"host,omitempty"`
	Dir         string          `json:"dir"`
	Taken       time.Time       `json:"taken"`
	Bytes       int64           `json:"bytes"`
	From        cluster.Version `json:"from,omitzero"`
	Hop         cluster.Version `json:"hop,omitzero"`
	Encrypted   bool            `json:"encrypted,omitempty"`
	// Decrypted is set where verify had a private key, and checked the contents too.
	Decrypted bool   `json:"decrypted,omitempty"`
	Result    result `json:"result,omitempty"`
	Reason    string `json:"reason,omitempty"`
}

func storedBackup(saved *cluster.Saved) stored {
	item := stored{
		Kind: beforeHop, Cluster: saved.Cluster, ClusterName: saved.ClusterName, Dir: saved.Dir,
		Taken: saved.Taken.UTC(), Bytes: saved.Backup().Bytes, From: saved.From.Kubernetes, Hop: saved.Hop, Encrypted: saved.Encrypted(),
	}
	if saved.BeforeRollback {
		item.Kind = beforeRollback
	} else if saved.MidHop {
		item.Kind = midHop
	}
	return item
}

func (s stored) what() string {
	text := "kubeadm's etcd copy"
	switch s.Kind {
	case beforeHop:
		text = fmt.Sprintf("%s, before %s", s.From, s.Hop)
	case midHop:
		text = "mid-hop to " + s.Hop.String()
	case beforeRollback:
		text = "before the rollback from " + s.Hop.String()
	}
	if s.Encrypted {
		text += ", encrypted"
	}
	return text
}

func (s stored) place() string {
	if s.Host == "" {
		return s.Dir
	}
	return s.Host + ":" + s.Dir
}

// copyKeeper is the hosts of a real cluster.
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

type backupsFlags struct {
	clusterFlags
	output format
}

// attach gives a command the flags, and has it run on the backups that they name.
func (f *backupsFlags) attach(command *cobra.Command, run func(context.Context, backupSet, []string) error) *cobra.Command {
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
		if f.inventory == "" {
			ctx, release := untilInterrupted(command.Context())
			defer release()
			return run(ctx, s, args)
		}
		return f.inspect(command, func(ctx context.Context, opened session) error {
			id, hosts, via := opened.Inspected()
			s.ids, s.hosts, s.keeper, s.begun = []string{id}, hosts, via.(copyKeeper), opened.Unfinished()
			return run(ctx, s, args)
		})
	}
	return command
}

var _ copyKeeper = (*node.Hosts)(nil)

func newBackupsCommand() *cobra.Command {
	command := new(backupsFlags).attach(&cobra.Command{
		Use:   "backups",
		Short: "List, verify and prune backups",
		Long: `List the backups in the state directory. Each holds every Secret of its cluster, in clear unless it is marked encrypted.

With -i it connects, covers only that cluster, and adds the copies of etcd that kubeadm leaves on the control planes.`,
		Example: `  kubehop backups
  kubehop backups verify
  kubehop backups prune -i inventory.ini --older-than 30d --dry-run`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, s backupSet, _ []string) error { return s.list(ctx) })
	command.AddCommand(newPruneCommand(), newVerifyCommand())
	return command
}

// list shows what it can, and fails if anything could not be read.
func (s backupSet) list(ctx context.Context) error {
	var items []stored
	var errs []error
	for _, id := range s.ids {
		all, err := s.backups(id)
		for _, saved := range all {
			items = append(items, storedBackup(saved))
		}
		errs = append(errs, err)
	}
	copies, err := s.copies(ctx)
	return s.finish(append(items, slices.Concat(copies...)...), errors.Join(append(errs, err)...))
}

// finish writes the items, but never says that there are none where some could not be read.
func (s backupSet) finish(items []stored, err error) error {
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

func unreadable(err error) stored {
	if problem, ok := errors.AsType[*cluster.Problem](err); ok {
		return stored{Dir: problem.Where, Result: damaged, Reason: problem.What}
	}
	return stored{Result: damaged, Reason: err.Error()}
}

// copies returns each control plane's, the oldest first, and an error for those that did not answer.
func (s backupSet) copies(ctx context.Context) (byHost [][]stored, errs error) {
	for _, host := range s.hosts {
		if !host.MayBeControlPlane() {
			continue
		}
		var found []node.EtcdCopy
		err := host.Err
		if err == nil {
			found, err = s.keeper.EtcdCopies(ctx, host.Name)
		}
		if err != nil {
			errs = errors.Join(errs, &cluster.Problem{Where: host.Name, What: "kubeadm's copies could not be listed: " + err.Error()})
		}
		var items []stored
		for _, one := range found {
			items = append(items, stored{Kind: kubeadmCopy, Cluster: s.ids[0], Host: host.Name, Dir: one.Path, Taken: one.Taken.UTC(), Bytes: one.Bytes})
		}
		byHost = append(byHost, items)
	}
	return byHost, errs
}

type backupList struct {
	Backups []stored `json:"backups"`
}

func (s backupSet) write(items []stored) error {
	if s.output == jsonFormat {
		return writeJSON(s.out, backupList{orEmpty(items)})
	}
	if len(items) == 0 {
		fmt.Fprintln(s.out, "No backups in", cluster.Printable(s.store.Dir))
		return nil
	}
	header := []string{"CLUSTER", "TAKEN (UTC)", "WHAT", "SIZE", "WHERE"}
	var rows [][]string
	for _, item := range items {
		row := []string{cmp.Or(item.ClusterName, item.Cluster), item.Taken.Format(time.DateTime), item.what(), humanize.IBytes(uint64(item.Bytes)), item.place()}
		if item.Kind == "" {
			row = []string{"?", "?", "?", "?", item.Dir}
		}
		switch {
		case item.Result == toKeep:
			row = slices.Insert(row, 0, string(toKeep)+": "+item.Reason)
		case item.Result == whole && item.Encrypted && !item.Decrypted:
			row = slices.Insert(row, 0, "whole (not decrypted)")
		case item.Result != "":
			row = slices.Insert(row, 0, string(item.Result))
		}
		rows = append(rows, row)
	}
	if items[0].Result != "" {
		header = slices.Insert(header, 0, "RESULT")
	}
	writeTable(s.out, "", header, rows)
	return nil
}
