package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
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
	beforeHop   storedKind = "before-hop"
	midHop      storedKind = "mid-hop"
	kubeadmCopy storedKind = "kubeadm-copy"
)

// result is what verify or prune made of something stored.
type result string

const (
	whole    result = "whole"
	damaged  result = "damaged"
	foreign  result = "foreign"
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
	Result      result          `json:"result,omitempty"`
	Reason      string          `json:"reason,omitempty"`
}

func storedBackup(saved *cluster.Saved) stored {
	item := stored{
		Kind: beforeHop, Cluster: saved.Cluster, ClusterName: saved.ClusterName, Dir: saved.Dir,
		Taken: saved.Taken.UTC(), Bytes: saved.Backup().Bytes, From: saved.From.Kubernetes, Hop: saved.Hop,
	}
	if saved.MidHop {
		item.Kind = midHop
	}
	return item
}

func (s stored) what() string {
	switch s.Kind {
	case beforeHop:
		return fmt.Sprintf("%s, before %s", s.From, s.Hop)
	case midHop:
		return "mid-hop to " + s.Hop.String()
	}
	return "kubeadm's etcd copy"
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

// shelf is what the backups commands cover: the whole state directory, or one cluster with its hosts.
type shelf struct {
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

// attach gives a command the flags, and has it run on the shelf that they name.
func (f *backupsFlags) attach(command *cobra.Command, run func(context.Context, shelf, []string) error) *cobra.Command {
	f.register(command)
	f.output.register(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		store, err := f.store()
		if err != nil {
			return err
		}
		s := shelf{store: store, ids: store.Clusters(), output: f.output, out: command.OutOrStdout(), log: command.ErrOrStderr()}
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
		Long: `List the backups in the state directory. Each holds every Secret of its cluster.

With -i it connects, covers only that cluster, and adds the copies of etcd that kubeadm leaves on the control planes.`,
		Example: `  kubehop backups
  kubehop backups verify
  kubehop backups prune -i inventory.ini --older-than 30d --dry-run`,
		Args: cobra.NoArgs,
	}, func(ctx context.Context, s shelf, _ []string) error { return s.list(ctx) })
	command.AddCommand(newPruneCommand(), new(backupsFlags).attach(&cobra.Command{
		Use:     "verify [DIR...]",
		Short:   "Compare every file of the backups with its checksum",
		Long:    "Compare every file of the named backups, or of all, with its checksum. It exits 3 if one is damaged.",
		Example: "  kubehop backups verify\n  kubehop backups verify /mnt/usb/20260102-030405-before-v1.33.4",
	}, func(ctx context.Context, s shelf, dirs []string) error { return s.verify(ctx, dirs) }))
	return command
}

func (s shelf) list(ctx context.Context) error {
	var items []stored
	for _, id := range s.ids {
		for _, saved := range s.backups(id) {
			items = append(items, storedBackup(saved))
		}
	}
	copies, err := s.copies(ctx)
	return cmp.Or(s.write(append(items, slices.Concat(copies...)...)), err)
}

// backups warns of the directories that it cannot read as backups. They are never pruned.
func (s shelf) backups(id string) []*cluster.Saved {
	all, errs, _ := backup.Scan(s.store.BackupDir(id))
	for _, err := range errs {
		fmt.Fprintln(s.log, "warning:", cluster.Printable(unreadable(err).Dir+": "+unreadable(err).Reason))
	}
	return all
}

func unreadable(err error) stored {
	if problem, ok := errors.AsType[*cluster.Problem](err); ok {
		return stored{Dir: problem.Where, Result: damaged, Reason: problem.What}
	}
	return stored{Result: damaged, Reason: err.Error()}
}

// copies returns each control plane's, the oldest first, and an error for those that did not answer.
func (s shelf) copies(ctx context.Context) (byHost [][]stored, errs error) {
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

func (s shelf) verify(ctx context.Context, dirs []string) error {
	var all []*cluster.Saved
	var errs []error
	for _, dir := range dirs {
		if saved, err := backup.Open(dir); err != nil {
			errs = append(errs, err)
		} else {
			all = append(all, saved)
		}
	}
	if len(dirs) == 0 {
		for _, id := range s.ids {
			more, faults, _ := backup.Scan(s.store.BackupDir(id))
			all, errs = append(all, more...), append(errs, faults...)
		}
	}
	var items []stored
	for _, err := range errs {
		items = append(items, unreadable(err))
	}
	for _, saved := range all {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		item, err := storedBackup(saved), backup.Verify(saved)
		if err == nil && s.hosts != nil && saved.Cluster != s.ids[0] {
			err = &cluster.Problem{Outcome: cluster.Refused, Where: saved.Dir, What: "this backup is another cluster's"}
			item.Result = foreign
		} else if item.Result = whole; err != nil {
			item.Result, item.Reason = damaged, unreadable(err).Reason
		}
		items, errs = append(items, item), append(errs, err)
	}
	return cmp.Or(s.write(items), errors.Join(errs...))
}

type backupList struct {
	Backups []stored `json:"backups"`
}

func (s shelf) write(items []stored) error {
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
		if item.Result == toKeep {
			row = slices.Insert(row, 0, string(toKeep)+": "+item.Reason)
		} else if item.Result != "" {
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
