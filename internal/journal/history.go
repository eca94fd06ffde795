package journal

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/kubehop/kubehop/internal/cluster"
)

// History is one run, with all that was recorded of it.
type History struct {
	cluster.Run
	Records []Record
	// Next is the ID of the cluster's following run, which has ended this one's chance of being resumed.
	Next string
	// Live is set while the process that wrote the last record holds the lock.
	Live bool
	Log  string // the path of its log
}

// Histories returns a cluster's runs, the oldest first. It writes nothing, and may be called while a run goes on.
func (s Store) Histories(id string) ([]History, error) {
	holder, held, err := s.holder(id)
	if err != nil {
		return nil, s.unreadable(err)
	}
	var records []Record
	if err := load(s.path(id, journalName), func([]byte) {}, func(record Record) { records = append(records, record) }); err != nil {
		return nil, err
	}
	var all []History
	var sum state
	for _, record := range records {
		if record.Type == RunStarted && record.Run != nil {
			if len(record.Run.Route) == 0 {
				return nil, cluster.InputError("the journal is damaged: a run has no hops",
					"move the file away").At(s.path(id, journalName)).Wrapping(ErrDamaged)
			}
			if len(all) > 0 {
				all[len(all)-1].Next = record.Run.ID
			}
			all = append(all, History{Log: s.logPath(id, record.Run.ID)})
		}
		if sum.apply(record); len(all) > 0 {
			last := &all[len(all)-1]
			last.Run, last.Records = *sum.run, append(last.Records, record)
		}
	}
	if len(all) > 0 {
		last := &all[len(all)-1]
		last.Live = held && !holder.Started.After(last.Updated)
	}
	return all, nil
}

// holder looks at the local lock without creating or keeping it.
func (s Store) holder(id string) (holder cluster.Lock, held bool, err error) {
	file, err := os.Open(s.path(id, "lock"))
	if errors.Is(err, fs.ErrNotExist) {
		return holder, false, nil
	} else if err != nil {
		return holder, false, err
	}
	defer file.Close()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != syscall.EWOULDBLOCK {
		return holder, false, nil
	}
	held = json.NewDecoder(file).Decode(&holder) == nil // the holder may not have written its name yet
	return holder, held, nil
}
