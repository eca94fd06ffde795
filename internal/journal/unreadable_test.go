package journal

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestZerosInPlaceOfRecordsAreDamage(t *testing.T) {
	store, written := halfWay(t)
	text := textOf(t, written)
	lastTwo := bytes.LastIndex(text, []byte(`{"crc32"`))
	lastTwo = bytes.LastIndex(text[:lastTwo], []byte(`{"crc32"`))
	for from := 0; from <= lastTwo; from++ {
		zeroed := bytes.Clone(text)
		clear(zeroed[from:])
		must(t, os.WriteFile(written.path, zeroed, 0o600))
		if _, errs := store.Unfinished(); len(errs) != 1 || !strings.Contains(errs[0].Error(), "the journal is damaged") {
			t.Fatalf("zeros from byte %d: %v", from, errs)
		}
	}
}

// Permissions do not stop root, so a link to itself stands for whatever cannot be read.
func TestNoLevelOfTheStateDirectoryIsTakenForEmptyWhenItCannotBeRead(t *testing.T) {
	for _, level := range []string{".", "clusters", "clusters/c1", "clusters/c1/" + journalName} {
		store, _ := halfWay(t)
		path := filepath.Join(store.Dir, level)
		must(t, os.RemoveAll(path))
		must(t, os.Symlink(path, path))
		if _, errs := store.Unfinished(); len(errs) != 1 || !strings.Contains(errs[0].Error(), "symbolic links") {
			t.Errorf("%s: %v", level, errs)
		}
	}
}

func TestALinkToAVolumeThatIsNotMountedIsNoEmptyDirectory(t *testing.T) {
	for _, level := range []string{".", "clusters", "clusters/c1"} {
		store, _ := halfWay(t)
		path := filepath.Join(store.Dir, level)
		must(t, os.RemoveAll(path))
		must(t, os.Symlink(filepath.Join(t.TempDir(), "gone"), path))
		if _, errs := store.Unfinished(); len(errs) != 1 {
			t.Errorf("%s: %v", level, errs)
		}
	}
}

func TestALockThatCannotBeReadDoesNotMeanThatTheRunWasKilled(t *testing.T) {
	store, _ := halfWay(t)
	must(t, os.Symlink("lock", store.path("c1", "lock")))
	if _, err := store.Histories("c1"); err == nil {
		t.Error("no error")
	}
}

func TestAClusterDirectoryMayBeALink(t *testing.T) {
	store, _ := halfWay(t)
	elsewhere := filepath.Join(t.TempDir(), "c1")
	must(t, os.Rename(store.path("c1"), elsewhere))
	must(t, os.Symlink(elsewhere, store.path("c1")))
	if runs, errs := store.Unfinished(); len(runs) != 1 || errs != nil {
		t.Error(runs, errs)
	}
}

func TestBackupsMoveWithTheStateDirectory(t *testing.T) {
	store, written := halfWay(t)
	own, foreign := filepath.Join(store.BackupDir("c1"), "before"), "/mnt/usb/before"
	must(t, os.MkdirAll(own, 0o700))
	must(t, written.Append(Record{Type: BackedUp, Backup: &cluster.Backup{Dir: foreign}}))
	must(t, written.Append(Record{Type: RunStarted, Run: &cluster.Run{Route: written.Run().Route, Rollback: &cluster.Backup{Dir: own}}}))
	must(t, written.Append(Record{Type: BackedUp, Backup: &cluster.Backup{Dir: own}}))
	moved := Store{Dir: filepath.Join(t.TempDir(), "moved")}
	must(t, os.Rename(store.Dir, moved.Dir))

	journal, err := moved.Journal("c1")
	must(t, err)
	histories, err := moved.Histories("c1")
	must(t, err)
	want := filepath.Join(moved.BackupDir("c1"), "before")
	for _, run := range []cluster.Run{*journal.Run(), histories[1].Run} {
		if run.Rollback.Dir != want || run.Backups[0].Dir != want {
			t.Error(run.Rollback.Dir, run.Backups[0].Dir)
		}
	}
	if got := histories[0].Backups[0].Dir; got != foreign {
		t.Error(got)
	}
}
