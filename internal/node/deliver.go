package node

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// Deliver copies to a host what a step needs from the bastion: its part of a backup, or of a bundle.
func (h *Hosts) Deliver(ctx context.Context, step cluster.Step) error {
	if step.Restore == nil {
		return h.deliverBundle(ctx, step)
	}
	var files []upload
	for name, source := range map[string]string{"archive.tar.gz": step.Restore.Archive, "etcd.db": step.Restore.Snapshot} {
		if source == "" {
			continue
		}
		file, err := secretUpload(source, script.RestoreDir+"/"+name)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	return h.send(ctx, step.Host, files)
}

func secretUpload(source, target string) (upload, error) {
	open := func() (io.ReadCloser, error) { return os.Open(source) }
	file, err := open()
	if err != nil {
		return upload{}, err
	}
	defer file.Close()
	hash := sha256.New()
	size, err := io.Copy(hash, file)
	return upload{path: target, size: size, sha256: fmt.Sprintf("%x", hash.Sum(nil)), mode: 0o600, open: open}, err
}
