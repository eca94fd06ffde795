package backup

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Verify reads every file of a backup, and compares it with the manifest. It needs no key.
func Verify(saved *cluster.Saved) error {
	for _, file := range saved.Files() {
		verify := func(contents *io.SectionReader) error { return verifyFile(contents, file) }
		if err := readFile(filepath.Join(saved.Dir, file.Name), nil, verify); err != nil {
			return damaged(saved, err)
		}
	}
	return nil
}

func damaged(saved *cluster.Saved, err error) error {
	problem := cluster.Refusal("the backup is damaged: "+cluster.Printable(err.Error()),
		"put back a whole copy of that file, or choose another backup; `kubehop backups` lists them").At(saved.Dir).Wrapping(err)
	if errors.Is(err, fs.ErrPermission) {
		problem.What, problem.Fix = "the backup cannot be read: "+cluster.Printable(err.Error()), permissionFix
	}
	return problem
}

func verifyFile(file io.Reader, want cluster.SavedFile) error {
	hash := sha256.New()
	switch size, err := io.Copy(hash, file); {
	case err != nil:
		return err
	case size != want.Bytes:
		return fmt.Errorf("%s has %d bytes, not %d", want.Name, size, want.Bytes)
	case fmt.Sprintf("%x", hash.Sum(nil)) != want.SHA256:
		return fmt.Errorf("%s does not match its checksum", want.Name)
	}
	return nil
}

// VerifyContents decrypts every file of an encrypted backup in memory, and checks it as Take did.
func VerifyContents(saved *cluster.Saved, keys *Keys) error {
	if err := keys.unlock(saved); err != nil {
		return err
	}
	for _, file := range saved.Files() {
		err := readFile(filepath.Join(saved.Dir, file.Name), keys.identities, func(plain *io.SectionReader) error {
			switch {
			case file == saved.Snapshot:
				return verifySnapshot(plain)
			case slices.ContainsFunc(saved.Nodes, func(node cluster.SavedNode) bool { return node.Archive == file }):
				return verifyArchive(plain, "")
			}
			return copyOf(plain)(io.Discard)
		})
		if err != nil {
			return damaged(saved, fmt.Errorf("%s: %w", file.Name, err))
		}
	}
	return nil
}

// verifySnapshot checks the SHA-256 that etcd appends to a snapshot.
func verifySnapshot(snapshot *io.SectionReader) error {
	hash := sha256.New()
	if _, err := io.CopyN(hash, snapshot, max(0, snapshot.Size()-sha256.Size)); err != nil {
		return err
	}
	trailer, err := io.ReadAll(snapshot)
	if err == nil && (snapshot.Size() <= sha256.Size || !bytes.Equal(trailer, hash.Sum(nil))) {
		err = errors.New("the etcd snapshot does not match its own checksum")
	}
	return err
}

// verifyArchive wants one file in an archive by name, if any is named.
func verifyArchive(archive io.Reader, wanted string) error {
	found := wanted == ""
	err := walkArchive(archive, func(entry *tar.Header, _ io.Reader) { found = found || entry.Name == wanted })
	if err == nil && !found {
		return fmt.Errorf("the archive lacks /%s", wanted)
	}
	return err
}

// walkSaved walks a node's archive in a backup that is not encrypted.
func walkSaved(saved *cluster.Saved, node *cluster.SavedNode, visit func(*tar.Header, io.Reader)) error {
	return readFile(filepath.Join(saved.Dir, node.Archive.Name), nil, func(archive *io.SectionReader) error { return walkArchive(archive, visit) })
}

// walkArchive reads an archive to its end.
func walkArchive(archive io.Reader, visit func(*tar.Header, io.Reader)) error {
	plain := unpackers.Get().(*gzip.Reader)
	defer unpackers.Put(plain)
	err := plain.Reset(archive)
	if err != nil {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	for files := tar.NewReader(plain); err == nil; {
		var entry *tar.Header
		if entry, err = files.Next(); err == nil {
			visit(entry, files)
		}
	}
	if errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, plain) // gzip's checksum comes after tar's end
	}
	if err != nil {
		return fmt.Errorf("the archive is damaged: %w", err)
	}
	return nil
}

// unpackers are reused, as a backup reads each node's archive twice, and thousands of new ones would outrun the collector.
var unpackers = sync.Pool{New: func() any { return new(gzip.Reader) }}
