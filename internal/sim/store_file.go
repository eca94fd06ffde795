package sim

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/durable"
)

// FileName is that of the stored cluster in a state directory. Its lock and its next version have names that begin so.
const FileName = "simulation.json"

// saveEvery is how far the stored clock may fall behind while a run only waits.
const saveEvery = time.Minute

// readOnly are the operations after which there is nothing to store. One that is missing here only costs time.
var readOnly = []string{
	"Addons", "Archive", "Certificates", "Changes", "ChartDone", "ComponentReady", "Connect", "EndpointReady", "EtcdDatabase", "EtcdStatus", "EtcdV2",
	"Evictable", "Follow", "Heartbeat", "HostSurvey", "Inspect", "InstalledAddons", "Logs", "Node", "NonEvictable", "Objects", "Offers", "OpenSandbox",
	"PauseImage", "Pending", "PlanSecret", "PollRelease", "Probe", "ProofState", "ReachFromNode", "ReachFromPod", "Replicas", "Review", "Room",
	"Sandbox", "ServerVersion", "Snapshot", "Source", "State", "Stores", "Survey",
}

// file keeps a cluster on disk. Any number of processes may read it, and one at a time may change it.
type file struct {
	path string
	demo Demo
	lock *flock.Flock
	// text is what this process last read or wrote, and saved the cluster's time then.
	text  []byte
	saved time.Time
}

func newFile(dir string, demo Demo) *file {
	path := filepath.Join(dir, FileName)
	return &file{path: path, demo: demo, lock: flock.New(path+".lock", flock.SetPermissions(0o600))}
}

// KeepIn stores the cluster in a directory that has none: now, and before each later operation that changes it returns.
func (c *Cluster) KeepIn(dir string, demo Demo) (err error) {
	c.at(func() {
		c.file = newFile(dir, demo)
		if err = c.file.take(); err == nil {
			err = c.save()
		}
	})
	return err
}

// Load returns a client of the cluster that is kept in a directory, which goes on being kept there.
func Load(dir string) (Scenario, Demo, *Client, error) {
	path := filepath.Join(dir, FileName)
	text, err := os.ReadFile(path)
	if err != nil {
		return Scenario{}, Demo{}, nil, unreadable(path, err)
	}
	scenario, demo, client, err := decode(text)
	if err != nil {
		return Scenario{}, Demo{}, nil, unreadable(path, err)
	}
	client.cluster.file = newFile(dir, demo)
	client.cluster.file.text = text
	client.cluster.SetSpeed(Instant)
	return scenario, demo, client, nil
}

func unreadable(path string, err error) error {
	return cluster.InputError("the demo's cluster cannot be read: "+err.Error(),
		"start another demo, with `kubehop demo --state-dir` and a new directory").At(path)
}

// Hold keeps other processes from changing the stored cluster. The first change does so too.
func (c *Cluster) Hold() (err error) {
	c.at(func() {
		if c.file != nil {
			err = c.file.take()
		}
	})
	return err
}

// Release lets another process change the stored cluster.
func (c *Cluster) Release() (err error) {
	c.at(func() {
		if c.file != nil {
			err = c.file.lock.Unlock()
		}
	})
	return err
}

// kept runs an operation, and stores its effect before the caller can write that into a journal.
func (c *Cluster) kept(op Op, effect func() error) error {
	if c.file == nil {
		return effect()
	}
	writes, planned := !slices.Contains(readOnly, op.Name), len(c.timeline)
	if writes {
		if err := c.file.take(); err != nil {
			return err
		}
	}
	err := effect()
	if c.file.lock.Locked() && (writes || len(c.timeline) != planned || c.now.Sub(c.file.saved) >= saveEvery) {
		return cmp.Or(c.save(), err)
	}
	return err
}

// take locks the file, unless another process holds it, or has changed it since this one read it.
func (f *file) take() error {
	if f.lock.Locked() {
		return nil
	}
	taken, err := f.lock.TryLock()
	if err != nil {
		return f.unwritable(err)
	}
	busy := &cluster.Problem{Outcome: cluster.Locked, Where: f.path, What: "another kubehop is changing the demo's cluster", Fix: "wait for it to end"}
	if !taken {
		return busy
	}
	text, err := os.ReadFile(f.path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return errors.Join(unreadable(f.path, err), f.lock.Unlock())
	case !bytes.Equal(text, f.text):
		busy.What, busy.Fix = "another kubehop has changed the demo's cluster since this one started", "run the command again"
		return errors.Join(busy, f.lock.Unlock())
	}
	return nil
}

func (c *Cluster) save() error {
	text, err := c.encode(c.file.demo)
	if err == nil && !bytes.Equal(text, c.file.text) {
		err = c.file.replace(text)
	}
	if err != nil {
		return c.file.unwritable(err)
	}
	c.file.text, c.file.saved = text, c.now
	return nil
}

// replace leaves the old file or the new one, whenever the process dies. An instant demo does not wait for the disk.
func (f *file) replace(text []byte) error {
	next, err := os.OpenFile(f.path+".next", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = next.Write(text); err == nil && !f.demo.Instant {
		err = next.Sync()
	}
	if err := errors.Join(err, next.Close()); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), f.path); err != nil || f.demo.Instant {
		return err
	}
	return durable.SyncDirs(filepath.Dir(f.path), 1)
}

func (f *file) unwritable(err error) error {
	return &cluster.Problem{
		Where: f.path, What: "the demo's cluster cannot be stored: " + err.Error(), Err: err, Fix: "free some space or correct the directory's permissions",
	}
}
