package etcd

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/grpc"

	"github.com/kubehop/kubehop/internal/cluster"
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

// Losses compares the volumes, Secrets and namespaces in a snapshot with the present ones. No value leaves etcd.
func (c *Client) Losses(ctx context.Context, snapshot string) (losses []cluster.Loss, err error) {
	saved, err := modifications(snapshot)
	if err != nil {
		return nil, err
	}
	for _, kind := range []string{"Namespace", "PersistentVolume", "PersistentVolumeClaim", "Secret"} {
		var present []*mvccpb.KeyValue
		var prefix string
		if _, _, err := c.first(ctx, func(ctx context.Context, via gateway, conn *grpc.ClientConn) error {
			prefix = cmp.Or(via.prefix, "/registry") + "/" + strings.ToLower(kind) + "s/"
			const roomForKeys = 256 << 20
			answer, err := pb.NewKVClient(conn).Range(ctx,
				&pb.RangeRequest{Key: []byte(prefix), RangeEnd: []byte(strings.TrimSuffix(prefix, "/") + "0"), KeysOnly: true}, grpc.MaxCallRecvMsgSize(roomForKeys))
			present = answer.GetKvs()
			return err
		}); err != nil {
			return nil, err
		}
		losses = append(losses, compare(kind, prefix, saved, present)...)
	}
	return losses, nil
}

func compare(kind, prefix string, saved map[string]int64, present []*mvccpb.KeyValue) (losses []cluster.Loss) {
	lose := func(key, change string) {
		losses = append(losses, cluster.Loss{Kind: kind, Name: cluster.Printable(strings.TrimPrefix(key, prefix)), Change: change})
	}
	for _, entry := range present {
		key := string(entry.Key)
		if modified, known := saved[key]; !known {
			lose(key, "created")
		} else if modified != entry.ModRevision {
			lose(key, "changed")
		}
		delete(saved, key)
	}
	for key := range saved {
		if strings.HasPrefix(key, prefix) {
			lose(key, "deleted")
		}
	}
	slices.SortFunc(losses, func(a, b cluster.Loss) int { return strings.Compare(a.Name, b.Name) })
	return losses
}

// modifications returns the revision at which each key of a snapshot was last written.
func modifications(snapshot string) (map[string]int64, error) {
	modified := map[string]int64{}
	return modified, eachRevision(snapshot, func(revision, value []byte) error {
		var entry mvccpb.KeyValue
		err := entry.Unmarshal(value)
		if modified[string(entry.Key)] = entry.ModRevision; len(revision) > revisionLength {
			delete(modified, string(entry.Key))
		}
		return err
	})
}
