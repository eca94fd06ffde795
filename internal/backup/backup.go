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
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/durable"
)

const partialName = "partial"

// Request says what to back up, and where.
type Request struct {
	Hosts cluster.Hosts
	Etcd  cluster.Etcd
	Facts *cluster.Facts
	Dir   string // holds all of the cluster's backups
	From  cluster.Release
	Hop   cluster.Version
	// MidHop says that the hop has already changed the cluster.
	MidHop bool
	Time   time.Time
	// Volatile skips syncing, for simulated clusters.
	Volatile bool
}

// Take makes a backup in a new directory, which gets its name only once it is whole.
func Take(ctx context.Context, request Request) (cluster.Backup, error) {
	partial := filepath.Join(request.Dir, partialName)
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o700)); err != nil {
		return cluster.Backup{}, err
	}
	defer os.RemoveAll(partial)

	contents, err := writer{request, partial}.fill(ctx)
	if err != nil {
		return cluster.Backup{}, err
	}
	contents.Dir = request.freeName()
	backup := contents.Backup()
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

func (w writer) fill(ctx context.Context) (*cluster.Saved, error) {
	nodes, addons := w.Facts.Machines(), addonImages(w.Facts)
	contents := &cluster.Saved{
		Format: manifestFormat, Version: manifestVersion, Cluster: w.Facts.ID, Taken: w.Time, Hop: w.Hop, MidHop: w.MidHop,
		Nodes: make([]cluster.SavedNode, len(nodes)), ConfigMaps: map[string]cluster.SavedFile{},
		ClusterName: w.Facts.Config.ClusterName, From: w.From,
	}
	for _, m := range w.Facts.Etcd.Members {
		contents.Members = append(contents.Members, cluster.SavedMember{Name: m.Name, Host: m.Host, Endpoint: m.Endpoint, PeerURL: m.PeerURL, Version: m.Version})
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
			contents.Nodes[i] = describe(node, archive, addons[node.Name])
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return contents, err
	}
	for path, text := range w.Facts.ConfigMaps() {
		saved, err := w.create(filepath.Dir(path)+".yaml", func(to io.Writer) error { _, err := io.WriteString(to, text); return err })
		if contents.ConfigMaps[path] = saved; err != nil {
			return contents, err
		}
	}
	if _, err := w.create(byHandName, func(to io.Writer) error { return writeByHand(to, contents) }); err != nil {
		return contents, err
	}
	_, err := w.create(manifestName, func(to io.Writer) error {
		encoder := json.NewEncoder(to)
		encoder.SetIndent("", "  ")
		return encoder.Encode(contents)
	})
	return contents, err
}

func (w writer) snapshot(ctx context.Context) (cluster.SavedFile, int64, error) {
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

func (w writer) archive(ctx context.Context, node *cluster.Node) (cluster.SavedFile, error) {
	saved, err := w.create("node-"+url.PathEscape(node.Name)+".tar.gz", func(to io.Writer) error { return w.Hosts.Archive(ctx, node.Host, to) })
	if err != nil {
		return saved, err
	}
	wanted := "etc/kubernetes/"
	switch {
	case node.ControlPlane():
		wanted = cluster.APIServer.Path()[1:]
	case node.Host.NodeName == "":
		wanted = ""
	}
	return saved, verifyArchive(filepath.Join(w.dir, saved.Name), wanted)
}

// create streams one new file to disk.
func (w writer) create(name string, write func(io.Writer) error) (cluster.SavedFile, error) {
	out, err := os.OpenFile(filepath.Join(w.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return cluster.SavedFile{}, err
	}
	hash := sha256.New()
	if err = write(io.MultiWriter(out, hash)); err == nil && !w.Volatile {
		err = out.Sync()
	}
	size, seekErr := out.Seek(0, io.SeekCurrent)
	return cluster.SavedFile{Name: name, Bytes: size, SHA256: fmt.Sprintf("%x", hash.Sum(nil))}, errors.Join(err, seekErr, out.Close())
}
