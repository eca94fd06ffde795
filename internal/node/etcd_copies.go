package node

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/script"
)

const copiesDir = "/etc/kubernetes/tmp"

// copyName is what kubeadm calls a copy. One that somebody has renamed was meant to stay.
var copyName = regexp.MustCompile(`^kubeadm-backup-etcd-\d{4}(-\d\d){5}$`)

// EtcdCopy is a copy of etcd's data that kubeadm has left on a control plane. It holds every Secret of the cluster.
type EtcdCopy struct {
	Path  string
	Taken time.Time
	Bytes int64
}

// EtcdCopies lists a host's copies, the oldest first.
func (h *Hosts) EtcdCopies(ctx context.Context, host string) ([]EtcdCopy, error) {
	found, err := h.probe(ctx, host, "probes/etcd-copies", script.Text("dir", copiesDir))
	if err != nil {
		return nil, err
	}
	var copies []EtcdCopy
	for name, text := range found {
		if !copyName.MatchString(name) {
			continue
		}
		var seconds, kibibytes int64
		if _, err := fmt.Sscan(text, &seconds, &kibibytes); err != nil {
			return nil, fmt.Errorf("the size of %s/%s cannot be read: %w", copiesDir, name, err)
		}
		copies = append(copies, EtcdCopy{path.Join(copiesDir, name), time.Unix(seconds, 0), kibibytes << 10})
	}
	slices.SortFunc(copies, func(a, b EtcdCopy) int { return a.Taken.Compare(b.Taken) })
	return copies, nil
}

// RemoveEtcdCopy deletes a copy that EtcdCopies has listed, unless a run or a kubeadm is at work on the host.
func (h *Hosts) RemoveEtcdCopy(ctx context.Context, host, copyPath string) error {
	if dir, name := path.Split(copyPath); dir != copiesDir+"/" || !copyName.MatchString(name) {
		return fmt.Errorf("%q is none of kubeadm's copies", copyPath)
	}
	output, err := h.output(ctx, host, "files/remove-etcd-copy", lockInputs(script.Text("copy", copyPath))...)
	if err == nil && output != "" {
		err = fmt.Errorf("kubeadm or a run of kubehop is at work on %s", host)
	}
	return err
}
