package journal

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	journalName = "journal.jsonl"
	backupsName = "backups"
)

// Store is the state directory.
type Store struct {
	Dir string // absolute
	// Volatile skips syncing, for simulated clusters.
	Volatile bool
}

func (s Store) path(id string, names ...string) string {
	return filepath.Join(append([]string{s.Dir, "clusters", id}, names...)...)
}

// Journal reads a cluster's journal. Nothing is created until it is appended to.
func (s Store) Journal(id string) (*Journal, error) {
	return read(s.path(id, journalName), s.Volatile)
}

func (s Store) BackupDir(id string) string { return s.path(id, backupsName) }

// followMove points a record at the backups that lie beside its journal, if the state directory has been moved or
// copied since the record was written. A backup that was never in a state directory keeps its path.
func followMove(journalPath string, record Record) {
	backup := record.Backup
	if record.Run != nil {
		backup = record.Run.Rollback
	}
	if backup == nil {
		return
	}
	home := filepath.Dir(journalPath)
	here := filepath.Join(home, backupsName, filepath.Base(backup.Dir))
	if !strings.HasSuffix(filepath.Dir(backup.Dir), filepath.Join("/", filepath.Base(home), backupsName)) {
		return
	}
	if _, err := os.Lstat(here); !errors.Is(err, fs.ErrNotExist) {
		backup.Dir = here
	}
}

// ClusterIDs returns the ID of every cluster in the state directory. One that does not exist yet holds none.
func (s Store) ClusterIDs() (ids []string, err error) {
	for _, dir := range []string{s.Dir, s.path("")} {
		if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if _, err := os.Stat(dir); err != nil { // also a link to a volume that is not mounted
			return nil, s.unreadable(err)
		}
	}
	entries, err := os.ReadDir(s.path(""))
	if err != nil {
		return nil, s.unreadable(err)
	}
	for _, entry := range entries {
		info, err := os.Stat(s.path(entry.Name()))
		if err != nil {
			return nil, s.unreadable(err)
		}
		if info.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// Disk returns the free space in the state directory, which need not exist yet.
func (s Store) Disk() cluster.Disk {
	var stat syscall.Statfs_t
	for dir := s.Dir; syscall.Statfs(dir, &stat) != nil; dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return cluster.Disk{}
		}
	}
	return cluster.Disk{Mount: s.Dir, Free: int64(stat.Bavail * uint64(stat.Bsize))}
}

func (s Store) Log(id, run string) (*os.File, error) {
	if err := os.MkdirAll(s.path(id, "logs"), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(s.logPath(id, run), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

func (s Store) logPath(id, run string) string { return s.path(id, "logs", run+".log") }

// Unfinished returns the unfinished run of every cluster, and an error for each journal that cannot be read.
func (s Store) Unfinished() (runs []cluster.Run, errs []error) {
	ids, err := s.ClusterIDs()
	if err != nil {
		return nil, []error{err}
	}
	for _, id := range ids {
		if journal, err := s.Journal(id); err != nil {
			errs = append(errs, err)
		} else if run := journal.Run(); run != nil && !run.Closed {
			runs = append(runs, *run)
		}
	}
	return runs, errs
}

// Identity tells this state directory on this machine from any other. It survives the directory's deletion.
func (s Store) Identity() string {
	hostname, _ := os.Hostname()
	machine, _ := os.ReadFile("/etc/machine-id") // absent on macOS, where the name must do
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%s", hostname, machine, s.Dir)))[:32]
}

// Lock takes a cluster's local lock. If another process has it, unlock is nil and that holder is returned.
func (s Store) Lock(id string, ours cluster.Lock) (unlock func(), holder cluster.Lock, err error) {
	if err := os.MkdirAll(s.path(id), 0o700); err != nil {
		return nil, holder, s.unwritable(err)
	}
	file := flock.New(s.path(id, "lock"), flock.SetPermissions(0o600))
	taken, err := file.TryLock()
	if err != nil {
		return nil, holder, s.unwritable(err)
	}
	if !taken {
		text, _ := os.ReadFile(file.Path())
		_ = json.Unmarshal(text, &holder) // the holder may not have written its name yet
		return nil, holder, nil
	}
	unlock = func() { file.Close() }
	text, err := json.Marshal(ours)
	if err == nil {
		err = os.WriteFile(file.Path(), text, 0o600)
	}
	if err != nil {
		unlock()
		return nil, holder, s.unwritable(err)
	}
	return unlock, ours, nil
}

func (s Store) unreadable(err error) error {
	return cluster.InputError("the state directory cannot be read: "+err.Error(),
		"run as the user who owns it, correct its permissions, or choose another --state-dir").At(s.Dir).Wrapping(err)
}

func (s Store) unwritable(err error) error {
	return &cluster.Problem{
		Where: s.Dir, What: "the state directory cannot be written: " + err.Error(), Err: err,
		Fix: "free some space or correct its permissions, or choose another --state-dir",
	}
}
