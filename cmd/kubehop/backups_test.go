package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/node"
)

// twoCopies is hosts that each hold an old and a new copy, and the list of those removed.
type twoCopies []string

func (*twoCopies) EtcdCopies(context.Context, string) ([]node.EtcdCopy, error) {
	return []node.EtcdCopy{{Path: "/old", Taken: time.Unix(1, 0)}, {Path: "/new", Taken: time.Unix(2, 0)}}, nil
}

func (c *twoCopies) RemoveEtcdCopy(_ context.Context, host, path string) error {
	*c = append(*c, host+path)
	return nil
}

func TestPruneWaitsForTheRunThenClearsBastionAndNodes(t *testing.T) {
	store := journal.Store{Dir: t.TempDir()}
	simulated, open := simulate("healthy", store.Dir, &clusterFlags{})
	connect := func() session {
		opened, err := open(t.Context(), "", nil, func(cluster.Event) {})
		if err != nil {
			t.Fatal(err)
		}
		return opened
	}
	var removed twoCopies
	prune := func(keep uint16, change func(*backupSet)) (left int, err error) {
		opened := connect()
		defer opened.Close()
		id, hosts, _ := opened.Inspected()
		s := backupSet{store: store, ids: []string{id}, hosts: hosts, keeper: &removed, begun: opened.Unfinished(), output: textFormat,
			out: io.Discard, log: io.Discard}
		change(&s)
		err = s.prune(t.Context(), &pruneFlags{keep: keep, yes: true})
		all, _ := backup.List(store.BackupDir(id))
		return len(all), err
	}
	untouched := func(situation string, backups int, change func(*backupSet)) {
		t.Helper()
		if left, err := prune(0, change); err != nil || left != backups || len(removed) > 0 {
			t.Fatalf("%s: %d backups left, %v removed: %v", situation, left, removed, err)
		}
	}

	simulated.FailNext("worker2", cluster.StepKubelet, "broken")
	run := connect()
	if _, err := run.Reach(t.Context(), cluster.Target{Kubernetes: "1.33"}); err == nil {
		t.Fatal("no failure")
	}
	if _, err := prune(0, func(*backupSet) {}); cluster.OutcomeOf(err) != cluster.Locked {
		t.Fatal(err)
	}
	run.Close()
	untouched("an unfinished run", 1, func(*backupSet) {})
	untouched("its journal is on another bastion", 1, func(s *backupSet) { s.store.Dir = t.TempDir() })

	run = connect()
	if _, err := run.Resume(t.Context()); err != nil {
		t.Fatal(err)
	}
	run.Close()
	all, _ := backup.List(store.BackupDir(onlyCluster(t, store)))
	untouched("another bastion's lock", len(all), func(s *backupSet) { s.hosts[1].Lock = &cluster.Lock{} })
	untouched("a rollback", len(all), func(s *backupSet) { s.hosts[3].Jobs = []cluster.Job{{Kind: cluster.StepRestoreKubelet}} })
	untouched("a control plane is away", len(all), func(s *backupSet) { s.hosts[1].Err = cluster.ErrLost })

	if left, err := prune(1, func(*backupSet) {}); err != nil || left != 1 || !slices.Equal(removed, twoCopies{"cp1/old", "cp2/old", "cp3/old"}) {
		t.Errorf("%d backups left, %v removed: %v", left, removed, err)
	}
}

func TestPruneDeletesNothingWhereTheJournalWasZeroed(t *testing.T) {
	store := journal.Store{Dir: t.TempDir()}
	kept := filepath.Join(store.BackupDir("c1"), "before")
	zeroed := filepath.Join(store.Dir, "clusters", "c1", "journal.jsonl")
	if err := errors.Join(os.CopyFS(kept, os.DirFS(format1+"whole-backup")), os.WriteFile(zeroed, make([]byte, 4096), 0o600)); err != nil {
		t.Fatal(err)
	}
	s := backupSet{store: store, ids: []string{"c1"}, output: textFormat, out: io.Discard, log: io.Discard}
	err := s.prune(t.Context(), &pruneFlags{yes: true})
	if !strings.Contains(fmt.Sprint(err), "damaged") || !backup.Exists(cluster.Backup{Dir: kept}) {
		t.Error(err)
	}
}
