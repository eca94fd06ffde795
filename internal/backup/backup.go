// Package backup copies what a hop could lose to the bastion, and verifies it there.
package backup

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/durable"
)

// Request says what to back up, and where.
type Request struct {
	Hosts cluster.Hosts
	Etcd  cluster.Etcd
	Facts *cluster.Facts
	Dir   string // holds all of the cluster's backups
	Hop   cluster.Version
	// MidHop says that the hop has already changed the cluster.
	MidHop bool
	Time   time.Time
	// Volatile skips syncing, for simulated clusters.
	Volatile bool
}

// Take makes a backup in a new directory, which gets its name only once it is whole.
func Take(ctx context.Context, request Request) (cluster.Backup, error) {
	partial := filepath.Join(request.Dir, "partial")
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o700)); err != nil {
		return cluster.Backup{}, err
	}
	defer os.RemoveAll(partial)

	contents, err := writer{request, partial}.fill(ctx)
	if err != nil {
		return cluster.Backup{}, err
	}
	backup := cluster.Backup{Dir: request.freeName(), Hop: request.Hop, Taken: request.Time, MidHop: request.MidHop, Bytes: contents.Snapshot.Bytes}
	for _, node := range contents.Nodes {
		backup.Bytes += node.Archive.Bytes
	}
	if err := os.Rename(partial, backup.Dir); err != nil || request.Volatile {
		return backup, err
	}
	return backup, durable.SyncDirs(backup.Dir, 3)
}

// Exists reports whether a backup is still there.
func Exists(backup cluster.Backup) bool {
	_, err := os.Stat(filepath.Join(backup.Dir, manifestName))
	return err == nil
}

func (r Request) freeName() string {
	label := "before"
	if r.MidHop {
		label = "mid-hop"
	}
	first := filepath.Join(r.Dir, fmt.Sprintf("%s-%s-%s", r.Time.UTC().Format("20060102-150405"), label, r.Hop))
	for name, n := first, 2; ; name, n = fmt.Sprintf("%s.%d", first, n), n+1 {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
	}
}

type writer struct {
	Request
	dir string
}

func (w writer) fill(ctx context.Context) (manifest, error) {
	nodes := slices.DeleteFunc(slices.Clone(w.Facts.Nodes), func(node *cluster.Node) bool { return node.Host == nil })
	contents := manifest{
		Format: manifestFormat, Version: manifestVersion, Cluster: w.Facts.ID, Taken: w.Time, Hop: w.Hop, MidHop: w.MidHop,
		Nodes: make([]node, len(nodes)),
	}
	for _, m := range w.Facts.Etcd.Members {
		contents.Members = append(contents.Members, member{m.Name, m.Endpoint, m.Version})
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	group.Go(func() (err error) {
		contents.Snapshot, contents.Revision, err = w.snapshot(ctx)
		return err
	})
	for i, node := range nodes {
		group.Go(func() error {
			archive, err := w.archive(ctx, node)
			if err != nil {
				return fmt.Errorf("the configuration of %s: %w", node.Name, err)
			}
			contents.Nodes[i] = describe(node, archive)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return contents, err
	}
	_, err := w.create(manifestName, func(to io.Writer) error {
		encoder := json.NewEncoder(to)
		encoder.SetIndent("", "  ")
		return encoder.Encode(contents)
	})
	return contents, err
}

func (w writer) snapshot(ctx context.Context) (file, int64, error) {
	saved, err := w.create("etcd.db", func(to io.Writer) error { return w.Etcd.Snapshot(ctx, to) })
	path := filepath.Join(w.dir, saved.Name)
	if err == nil {
		err = verifySnapshot(path)
	}
	if err != nil {
		return saved, 0, err
	}
	revision, err := w.Etcd.Revision(path)
	return saved, revision, err
}

func (w writer) archive(ctx context.Context, node *cluster.Node) (file, error) {
	saved, err := w.create("node-"+url.PathEscape(node.Name)+".tar.gz", func(to io.Writer) error { return w.Hosts.Archive(ctx, node.Host, to) })
	if err != nil {
		return saved, err
	}
	wanted := "etc/kubernetes/"
	if node.ControlPlane() {
		wanted = cluster.APIServer.Path()[1:]
	}
	return saved, verifyArchive(filepath.Join(w.dir, saved.Name), wanted)
}

// create streams one new file to disk.
func (w writer) create(name string, write func(io.Writer) error) (file, error) {
	out, err := os.OpenFile(filepath.Join(w.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return file{}, err
	}
	hash := sha256.New()
	if err = write(io.MultiWriter(out, hash)); err == nil && !w.Volatile {
		err = out.Sync()
	}
	size, seekErr := out.Seek(0, io.SeekCurrent)
	return file{Name: name, Bytes: size, SHA256: fmt.Sprintf("%x", hash.Sum(nil))}, errors.Join(err, seekErr, out.Close())
}
