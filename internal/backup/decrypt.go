package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Decrypt returns a backup that is not encrypted as it is. Of an encrypted one it returns a verified copy in clear, in a
// private temporary directory that remove deletes. remove is never nil. The journal must name the original, not the copy.
func Decrypt(ctx context.Context, saved *cluster.Saved, identities []string, ask cluster.Asker) (*cluster.Saved, func(), error) {
	nothing := func() {}
	RemoveLeftovers()
	if !saved.Encrypted() {
		return saved, nothing, nil
	}
	keys, err := LoadKeys(ctx, identities, ask)
	if err == nil {
		err = Verify(saved)
	}
	if err == nil {
		err = keys.unlock(saved)
	}
	if err != nil {
		return nil, nothing, cmp.Or(context.Cause(ctx), err)
	}
	dir, remove, err := privateDir()
	if err != nil {
		return nil, nothing, notDecrypted(saved, err)
	}
	decrypted := map[cluster.SavedFile]cluster.SavedFile{}
	for _, file := range saved.Files() {
		err := readFile(filepath.Join(saved.Dir, file.Name), keys.identities, func(contents *io.SectionReader) (err error) {
			decrypted[file], err = createFile(dir, withClearName(file).Name, false, copyOf(contents))
			return err
		})
		if err != nil || ctx.Err() != nil {
			remove()
			return nil, nothing, cmp.Or(context.Cause(ctx), notDecrypted(saved, fmt.Errorf("%s: %w", file.Name, err)))
		}
	}
	plain := withFiles(saved, func(file cluster.SavedFile) cluster.SavedFile { return decrypted[file] })
	plain.Dir, plain.Version, plain.Recipients = dir, clearVersion, nil
	return plain, remove, nil
}

func notDecrypted(saved *cluster.Saved, err error) error {
	return cluster.Refusal("the backup could not be decrypted: "+cluster.Printable(err.Error()),
		"make room in "+os.TempDir()+", or set $TMPDIR to another directory; `kubehop backups verify` finds a damaged backup").At(saved.Dir).Wrapping(err)
}

func withClearName(file cluster.SavedFile) cluster.SavedFile {
	file.Name = strings.TrimSuffix(file.Name, encryptedSuffix)
	return file
}

// withFiles returns a copy of a manifest with each of its files replaced.
func withFiles(saved *cluster.Saved, replace func(cluster.SavedFile) cluster.SavedFile) *cluster.Saved {
	other := *saved
	other.Snapshot, other.Nodes, other.ConfigMaps = replace(saved.Snapshot), slices.Clone(saved.Nodes), maps.Clone(saved.ConfigMaps)
	for i, node := range saved.Nodes {
		other.Nodes[i].Archive = replace(node.Archive)
	}
	for path, file := range saved.ConfigMaps {
		other.ConfigMaps[path] = replace(file)
	}
	return &other
}

func privatePrefix() string { return fmt.Sprintf("kubehop-decrypted-%d-", os.Getuid()) }

// privateDir makes a directory that stays locked while this process lives, which tells it from a killed process's.
func privateDir() (dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp("", privatePrefix()); err != nil {
		return "", nil, err
	}
	held, err := lockDir(dir, syscall.LOCK_EX)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, func() {
		os.RemoveAll(dir)
		held.Close()
	}, nil
}

func lockDir(dir string, how int) (*os.File, error) {
	held, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(held.Fd()), how); err != nil {
		held.Close()
		return nil, err
	}
	return held, nil
}

// RemoveLeftovers deletes the decrypted copies that killed processes have left in the temporary directory.
func RemoveLeftovers() {
	entries, _ := os.ReadDir(os.TempDir()) // a failed cleanup must not stop a rollback
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), privatePrefix()) {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		if held, err := lockDir(dir, syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			if names, _ := held.Readdirnames(1); len(names) > 0 { // an empty one may be just about to be locked
				os.RemoveAll(dir)
			}
			held.Close()
		}
	}
}
