// Package backup copies what a hop could lose to the bastion, and verifies it there. Start with Take in
// backup.go; manifest.go opens backups, decrypt.go decrypts them, and prune.go decides which ones stay.
package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"filippo.io/age"
	"golang.org/x/sync/errgroup"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/durable"
)

const partialName = "partial"

type Request struct {
	Hosts cluster.Hosts
	Etcd  cluster.Etcd
	Facts *cluster.Facts
	Dir   string // holds all of the cluster's backups
	From  cluster.Release
	Hop   cluster.Version
	// MidHop says that the hop has already changed the cluster.
	MidHop bool
	// BeforeRollback says that a rollback of the hop is about to replace this state. It implies MidHop.
	BeforeRollback bool
	// BeforeRenewal holds the certificates that are about to be renewed. Such a backup needs neither etcd nor the API.
	BeforeRenewal *cluster.PKI
	// Options name the recipients, or may consent to an unencrypted backup.
	Options cluster.Options
	Time    time.Time
	// Volatile skips syncing, for simulated clusters.
	Volatile bool
	// Simulated marks a demo's backup, whose page must not lead anybody to real machines of the same names.
	Simulated bool
}

// Take makes a backup in a new directory, which gets its name only once it is whole.
func Take(ctx context.Context, request Request) (cluster.Backup, error) {
	recipients, err := parseRecipients(request.Options.Recipients())
	if err != nil {
		return cluster.Backup{}, err
	}
	partial := filepath.Join(request.Dir, partialName)
	if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o700)); err != nil {
		return cluster.Backup{}, err
	}
	defer os.RemoveAll(partial)

	contents, err := writer{request, partial, recipients}.fill(ctx)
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

// Exists reports whether a backup is there and can be read.
func Exists(backup cluster.Backup) bool {
	_, err := Open(backup.Dir)
	return err == nil
}

func (r Request) freeName() string {
	label := "before"
	switch {
	case r.BeforeRollback:
		label = "before-rollback-from"
	case r.BeforeRenewal != nil:
		label = "before-renewal-at"
	case r.MidHop:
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
	dir        string
	recipients []age.Recipient
}

func (w writer) fill(ctx context.Context) (*cluster.Saved, error) {
	nodes, addons := w.Facts.Machines(), addonImages(w.Facts)
	contents := &cluster.Saved{
		Format: manifestFormat, Version: clearVersion, Cluster: w.Facts.ID, Taken: w.Time, Hop: w.Hop,
		MidHop: w.MidHop || w.BeforeRollback || w.BeforeRenewal != nil, BeforeRollback: w.BeforeRollback, BeforeRenewal: w.BeforeRenewal != nil,
		Nodes: make([]cluster.SavedNode, len(nodes)), ConfigMaps: map[string]cluster.SavedFile{},
		ClusterName: w.Facts.Config.ClusterName, From: w.From, Recipients: w.Options.Recipients(),
	}
	if contents.Encrypted() {
		contents.Version = encryptedVersion
	}
	for _, m := range w.members() {
		contents.Members = append(contents.Members, cluster.SavedMember{Name: m.Name, Host: m.Host,
			Endpoint: m.Endpoint, PeerURL: m.PeerURL, Version: m.Version})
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
			if errors.Is(err, ErrNeedsEncryption) {
				return err
			} else if err != nil {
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
		if text == "" && w.BeforeRenewal != nil {
			continue // the API is down, and etcd's data holds it
		}
		saved, err := w.store(filepath.Dir(path)+".yaml", strings.NewReader(text))
		if err != nil {
			return contents, err
		}
		contents.ConfigMaps[path] = saved
	}
	if err := writeByHand(w.create, contents, w.Facts.Hosts, w.Simulated); err != nil {
		return contents, err
	}
	_, err := w.create(manifestName, func(to io.Writer) error {
		encoder := json.NewEncoder(to)
		encoder.SetIndent("", "  ")
		return encoder.Encode(contents)
	})
	return contents, err
}

// snapshot is checked before it is encrypted, as the private key need not be on this machine.
func (w writer) snapshot(ctx context.Context) (saved cluster.SavedFile, revision int64, err error) {
	const name = "etcd.db"
	fetch := func(to io.Writer) error { return w.Etcd.Snapshot(ctx, to) }
	if w.fromDisks() {
		fetch = func(to io.Writer) error { return w.copyDatabase(ctx, to) }
	}
	if len(w.recipients) == 0 {
		if saved, err = w.create(name, fetch); err == nil {
			revision, err = w.checkSnapshot(filepath.Join(w.dir, name))
		}
		return saved, revision, err
	}
	plain, err := w.fetchUnnamed(fetch)
	if err != nil {
		return saved, 0, err
	}
	defer plain.Close()
	if revision, err = w.checkSnapshot(fmt.Sprintf("/dev/fd/%d", plain.Fd())); err != nil {
		return saved, 0, err
	}
	saved, err = w.store(name, fromStart(plain))
	return saved, revision, err
}

func (w writer) checkSnapshot(path string) (revision int64, err error) {
	if err := readFile(path, nil, verifySnapshot); err != nil {
		return 0, err
	}
	return w.Etcd.Revision(path)
}

// archive is checked before it is stored, as it may hold a key that must not be stored in clear.
func (w writer) archive(ctx context.Context, node *cluster.Node) (cluster.SavedFile, error) {
	plain, err := w.fetchUnnamed(func(to io.Writer) error { return w.Hosts.Archive(ctx, w.toArchive(node.Host), to) })
	if err != nil {
		return cluster.SavedFile{}, err
	}
	defer plain.Close()
	wanted := "etc/kubernetes/"
	switch {
	case node.ControlPlane() && !w.BeforeRollback && w.BeforeRenewal == nil: // a manifest may be lost, and its repair may need this run
		wanted = cluster.APIServer.Path()[1:]
	case node.Host.NodeName == "":
		wanted = ""
	}
	if err := verifyArchive(fromStart(plain), wanted); err != nil {
		return cluster.SavedFile{}, err
	}
	if len(w.recipients) == 0 && !w.Options.Accepts(cluster.FindingUnencryptedBackup, node.Name) {
		if err := refuseEncryptionAtRest(node.Name, plain); err != nil {
			return cluster.SavedFile{}, err
		}
	}
	return w.store("node-"+url.PathEscape(node.Name)+".tar.gz", fromStart(plain))
}

// fetchUnnamed fills a file that has no name, so that nothing can copy it and nothing is left of it after a kill.
// What is to be encrypted stays off the state directory's file system even so, which may be NFS or have snapshots.
func (w writer) fetchUnnamed(fetch func(io.Writer) error) (*os.File, error) {
	dir := w.dir
	if len(w.recipients) > 0 {
		dir = os.TempDir()
	}
	file, err := os.CreateTemp(dir, "kubehop-")
	if err != nil {
		return nil, err
	}
	if err = os.Remove(file.Name()); err == nil {
		err = fetch(file)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// store writes a file that can hold a secret, encrypted if there are recipients.
func (w writer) store(name string, plain io.Reader) (saved cluster.SavedFile, err error) {
	if len(w.recipients) > 0 {
		name += encryptedSuffix
		if plain, err = age.EncryptReader(plain, w.recipients...); err != nil {
			return saved, err
		}
	}
	return w.create(name, copyOf(plain))
}

func (w writer) create(name string, write func(io.Writer) error) (cluster.SavedFile, error) {
	return createFile(w.dir, name, !w.Volatile, write)
}
