package etcd

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Snapshot streams a snapshot from a member that has caught up with its quorum. It takes no room on any node.
func (c *Client) Snapshot(ctx context.Context, to io.Writer) error {
	via, endpoint, err := c.tryEndpoints(ctx, func(ctx context.Context, _ apiServer, conn *grpc.ClientConn) error {
		_, err := pb.NewKVClient(conn).Range(ctx, &pb.RangeRequest{Key: []byte("health")})
		return err
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	const stallLimit = 2 * time.Minute
	stalled := time.AfterFunc(stallLimit, cancel)
	defer stalled.Stop()

	return c.call(ctx, via, endpoint, func(conn *grpc.ClientConn) error {
		stream, err := pb.NewMaintenanceClient(conn).Snapshot(ctx, &pb.SnapshotRequest{})
		for err == nil {
			var piece *pb.SnapshotResponse
			piece, err = stream.Recv()
			if err == nil {
				stalled.Reset(stallLimit)
				if _, err := to.Write(piece.Blob); err != nil {
					return err
				}
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return cluster.Lost(fmt.Errorf("the snapshot from %s broke off: %s", via.host, reason(err)))
	})
}

// Revision opens a saved snapshot, walks its keys and returns its latest revision.
func (*Client) Revision(path string) (revision int64, err error) {
	err = eachRevision(path, func(key, _ []byte) error {
		revision = int64(binary.BigEndian.Uint64(key))
		return nil
	})
	return revision, err
}

// eachRevision visits a saved snapshot's entries, the oldest first.
func eachRevision(path string, visit func(revision, value []byte) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil { // bbolt panics on a damaged page
			err = fmt.Errorf("the database is damaged: %v", fault)
		}
	}()
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		keys := tx.Bucket([]byte("key"))
		if keys == nil {
			return errors.New("the database holds no keys")
		}
		return keys.ForEach(visit)
	})
}
