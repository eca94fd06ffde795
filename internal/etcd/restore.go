package etcd

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"go.etcd.io/bbolt"
)

// In etcd's database a key is its revision: eight bytes, an underscore, eight more, and a "t" if it records a deletion.
const revisionLength = 17

// Raise writes a copy of a snapshot whose revision is the given one, and marked as compacted, so that every watcher
// must list again. This is what `etcdutl snapshot restore --bump-revision --mark-compacted` does from 3.5.10. Done
// here, it lets the tools of any etcd restore their own version's data.
func (*Client) Raise(from, to string, revision int64) error {
	if err := copyWithoutChecksum(from, to); err != nil {
		return err
	}
	db, err := bbolt.Open(to, 0o600, nil)
	if err != nil {
		return err
	}
	raised := make([]byte, revisionLength)
	binary.BigEndian.PutUint64(raised, uint64(revision))
	raised[8] = '_'
	err = db.Update(func(tx *bbolt.Tx) error {
		keys, meta := tx.Bucket([]byte("key")), tx.Bucket([]byte("meta"))
		if keys == nil || meta == nil {
			return errors.New("the database is not etcd's")
		}
		return errors.Join(keys.Put(raised, []byte{}), meta.Put([]byte("scheduledCompactRev"), raised))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return appendChecksum(to)
}

func copyWithoutChecksum(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	size, err := io.Copy(target, source)
	return errors.Join(err, target.Truncate(size-sha256.Size), target.Close())
}

func appendChecksum(path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err = io.Copy(hash, file); err == nil {
		_, err = file.Write(hash.Sum(nil))
	}
	return errors.Join(err, file.Close())
}
