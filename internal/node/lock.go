package node

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/script"
)

// lockInputs adds the inputs of lock/record to those of a script that uses it.
func lockInputs(own ...script.Input) []script.Input {
	return append(own, script.Text("root", script.Root), script.Number("lock_seconds", int(cluster.LockLifetime.Seconds())))
}

// Claim writes the lock record unless a live one of another holder is there, and returns the record that stands.
func (h *Hosts) Claim(ctx context.Context, host string, lock cluster.Lock, takeOver bool) (cluster.Lock, error) {
	record, err := json.Marshal(lock)
	if err != nil {
		return cluster.Lock{}, err
	}
	output, err := h.output(ctx, host, "lock/claim", lockInputs(script.Text("token", lock.Token), script.Text("state_dir", lock.StateDir),
		script.Bool("take_over", takeOver), script.Text("record", string(record)))...)
	if err != nil {
		return cluster.Lock{}, err
	}
	var standing cluster.Lock
	if err := json.Unmarshal([]byte(output), &standing); err != nil {
		return cluster.Lock{}, fmt.Errorf("%s/lock on %s cannot be read, and expires by itself: %w", script.Root, host, err)
	}
	return standing, nil
}

// Release removes the lock record if it is this one.
func (h *Hosts) Release(ctx context.Context, host string, lock cluster.Lock) error {
	_, err := h.output(ctx, host, "lock/release", lockInputs(script.Text("token", lock.Token))...)
	return err
}
