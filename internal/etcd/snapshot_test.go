package etcd

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"go.etcd.io/bbolt"
)

func TestRevisionOfAWholeAndOfADamagedSnapshot(t *testing.T) {
	path := filepath.Join(t.TempDir(), "etcd.db")
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	var size int64
	err = db.Update(func(tx *bbolt.Tx) error {
		keys, err := tx.CreateBucket([]byte("key"))
		for revision := uint64(1); revision <= 300 && err == nil; revision++ {
			err = keys.Put(append(binary.BigEndian.AppendUint64(nil, revision), "_00000000"...), make([]byte, 1000))
		}
		return err
	})
	if err := errors.Join(err, db.View(func(tx *bbolt.Tx) error { size = tx.Size(); return nil }), db.Close()); err != nil {
		t.Fatal(err)
	}
	if revision, err := New(nil).Revision(path); revision != 300 || err != nil {
		t.Error(revision, err)
	}
	if err := os.Truncate(path, size/2); err != nil {
		t.Fatal(err)
	}
	if revision, err := New(nil).Revision(path); err == nil {
		t.Error("half a snapshot has revision", revision)
	}
}
