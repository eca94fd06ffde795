package node

import (
	"context"
	"encoding/json"
	"fmt"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/install"
)

// A record's age is judged by the node's own clock, so bastions need not agree on the time.
func lockFunctions() string {
	return fmt.Sprintf(`
root=%s
lock_is_live() { [ -s "$root/lock" ] && [ $(($(date +%%s) - $(stat -c %%Y "$root/lock"))) -lt %.0f ]; }
lock_has() { grep -qF "\"$1\":\"$2\"" "$root/lock" 2>/dev/null; }
`, install.Root, cluster.LockLifetime.Seconds())
}

const claimLock = `set -e
mkdir -p -m 755 "$root"
exec 9<"$root"
flock 9
if ! lock_is_live || lock_has token "$token" || { $take_over && lock_has stateDir "$state_dir"; }; then
	printf '%s\n' "$record" >"$root/lock.new"
	mv "$root/lock.new" "$root/lock"
fi
cat "$root/lock"
`

const releaseLock = `
[ -d "$root" ] || exit 0
exec 9<"$root"
flock 9
! lock_has token "$token" || rm "$root/lock"
rmdir "$root" 2>/dev/null || true
`

// Claim writes the lock record unless a live one of another holder is there, and returns the record that stands.
func (h *Hosts) Claim(ctx context.Context, host string, lock cluster.Lock, takeOver bool) (cluster.Lock, error) {
	record, err := json.Marshal(lock)
	if err != nil {
		return cluster.Lock{}, err
	}
	values := fmt.Sprintf("token=%s state_dir=%s take_over=%t record=%s\n",
		shellescape.Quote(lock.Token), shellescape.Quote(lock.StateDir), takeOver, shellescape.Quote(string(record)))
	output, err := h.output(ctx, host, lockFunctions()+values+claimLock)
	if err != nil {
		return cluster.Lock{}, err
	}
	var standing cluster.Lock
	if err := json.Unmarshal([]byte(output), &standing); err != nil {
		return cluster.Lock{}, fmt.Errorf("%s/lock on %s cannot be read, and expires by itself: %w", install.Root, host, err)
	}
	return standing, nil
}

// Release removes the lock record if it is this one.
func (h *Hosts) Release(ctx context.Context, host string, lock cluster.Lock) error {
	_, err := h.output(ctx, host, lockFunctions()+"token="+shellescape.Quote(lock.Token)+releaseLock)
	return err
}
