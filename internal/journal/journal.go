// Package journal keeps what kubehop stores on the bastion: for each cluster a journal, a lock, logs and backups.
//
// The journal records intent, before each action; the cluster decides what is true. Start at record.go for what is
// written, and state.go for what the records add up to.
package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/durable"
)

// Journal is one cluster's runs. Only the holder of the cluster's lock appends to it.
type Journal struct {
	path     string
	volatile bool

	mu    sync.Mutex
	text  transcript
	state state
	file  *os.File
}

// load hands over a journal's whole lines one at a time, as a large cluster's would not fit in memory together.
// One that does not exist has none.
func load(path string, line func([]byte), record func(Record)) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return unreadableJournal(err)
	}
	defer file.Close()
	return decode(path, file, line, record)
}

func unreadableJournal(err error) error {
	return cluster.InputError("the journal cannot be read: "+err.Error(), "correct its permissions, or choose another --state-dir")
}

func read(path string, volatile bool) (*Journal, error) {
	journal := &Journal{path: path, volatile: volatile}
	if err := load(path, journal.text.add, journal.state.apply); err != nil {
		return nil, err
	}
	return journal, nil
}

// Append returns once the record is on disk.
func (j *Journal) Append(record Record) error {
	line, err := encode(record)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.text.size == 0 {
		line = append(encodeHeader(), line...)
	}
	if err := j.write(line); err != nil {
		j.closeFile()
		return &cluster.Problem{
			What: "the journal cannot be written, so nothing more is done: " + err.Error(), Err: err,
			Fix: fmt.Sprintf("free some space or correct the permissions in %s, then resume", filepath.Dir(j.path)),
		}
	}
	j.text.add(line)
	j.state.apply(record)
	return nil
}

func (j *Journal) write(line []byte) error {
	if _, err := os.Stat(j.path); err != nil || j.file == nil {
		if err := j.reopen(); err != nil {
			return err
		}
	}
	if _, err := j.file.Write(line); err != nil || j.volatile {
		return err
	}
	return j.file.Sync()
}

// reopen leaves the file holding exactly the whole lines: a torn one is cut off, and a deleted file is written again.
func (j *Journal) reopen() (err error) {
	j.closeFile()
	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return err
	}
	if err := j.migrate(); err != nil {
		return err
	}
	if j.file, err = os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	info, err := j.file.Stat()
	if err != nil {
		return err
	}
	kept := min(info.Size(), j.text.size)
	if err := j.file.Truncate(kept); err != nil {
		return err
	}
	if err := j.text.writeFrom(kept, j.file); err != nil || j.volatile {
		return err
	}
	return durable.SyncDirs(filepath.Dir(j.path), 3)
}

// migrate gives an older journal today's header before it is appended to. The headers differ in one byte.
func (j *Journal) migrate() error {
	if !bytes.Equal(j.text.header, headerOf(1)) && !bytes.Equal(j.text.header, headerOf(2)) {
		return nil
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(encodeHeader())
	if err = errors.Join(err, file.Close()); err == nil {
		j.text.header = encodeHeader()
	}
	return err
}

func (j *Journal) closeFile() {
	if j.file != nil {
		j.file.Close() // every write has been synced
		j.file = nil
	}
}

func (j *Journal) Close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closeFile()
}
