package node

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"al.essio.dev/pkg/shellescape"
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

// The stamp in a name is in the node's own time zone, so the time comes from the directory.
const listCopies = `
for copy in "$dir"/kubeadm-backup-etcd-*; do
	[ -d "$copy" ] && [ ! -L "$copy" ] || continue
	echo "$(stat -c %Y "$copy") $(du -skx "$copy" | cut -f 1)" | put "${copy##*/}"
done
`

// A run may have begun since the copies were listed, and kubeadm restores from its copy when etcd does not come up.
const removeCopy = `
if lock_is_live || grep -qsx kubeadm /proc/[0-9]*/comm; then
	echo busy
elif [ ! -L "$copy" ]; then
	rm -rf --one-file-system -- "$copy"
fi
`

// EtcdCopies lists a host's copies, the oldest first.
func (h *Hosts) EtcdCopies(ctx context.Context, host string) ([]EtcdCopy, error) {
	found, err := h.probe(ctx, host, "dir="+copiesDir+listCopies)
	if err != nil {
		return nil, err
	}
	return readCopies(found)
}

func readCopies(found records) (copies []EtcdCopy, err error) {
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
	output, err := h.output(ctx, host, lockFunctions()+"copy="+shellescape.Quote(copyPath)+removeCopy)
	if err == nil && output != "" {
		err = fmt.Errorf("kubeadm or a run of kubehop is at work on %s", host)
	}
	return err
}
