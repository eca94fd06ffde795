package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// Hosts is the machines of an inventory, by their names there. Any call may fail with ErrLost.
type Hosts interface {
	// Connect reaches every host and reports each result as it arrives.
	Connect(ctx context.Context, report func(host string, err error)) error
	Inspect(ctx context.Context, host string) (*Host, error)
	// Survey gathers what the checks need for a route. What could not be had is recorded in the result.
	Survey(ctx context.Context, host *Host, facts *Facts, route []Hop, options Options) (*HostSurvey, error)
	// Offers lists the releases that the host's own source has, for minors first to last.
	Offers(ctx context.Context, host *Host, first, last int, options Options) (Offers, error)

	// Deliver copies to a host what a step needs from the bastion. What is there already, and whole, is not sent again.
	Deliver(ctx context.Context, step Step) error
	// RunHere runs a hook on the bastion, and returns its exit status.
	RunHere(ctx context.Context, step Step, output func(line string)) (int, error)

	// Script returns exactly what root runs for a step, or nothing for a step that only talks to the API.
	Script(step Step) string
	// Start runs a step's script detached, unless it is running or this attempt has been started before.
	Start(ctx context.Context, step Step, attempt string) error
	State(ctx context.Context, step Step) (JobState, error)
	// Follow waits a few seconds at most for the output that comes after offset.
	Follow(ctx context.Context, step Step, offset int64) (Progress, error)
	// Tidy removes kubehop's own files, but for the lock, the receipt behind Host.Managed, and what is staged for keep.
	Tidy(ctx context.Context, host string, keep Version) error
	// Logs returns the latest lines of the kubelet and of control-plane containers that are failing.
	Logs(ctx context.Context, host string) ([]string, error)
	// Archive streams a gzipped tar of the host's Kubernetes configuration.
	Archive(ctx context.Context, host *Host, to io.Writer) error

	// Claim writes the lock record unless a live one of another holder is there, and returns the record that stands.
	// With takeOver, a record from the same state directory does not count as another holder's.
	Claim(ctx context.Context, host string, lock Lock, takeOver bool) (Lock, error)
	// Release removes the lock record if it is this one.
	Release(ctx context.Context, host string, lock Lock) error
}

// Progress is the next piece of a Job's output.
type Progress struct {
	Lines  []string
	Offset int64
	// State is JobRunning until the last line has been handed over.
	State JobState
	// Exit is the exit status, once the job has succeeded or failed.
	Exit int
}

// Lock is the record that a run keeps on the control-plane hosts.
type Lock struct {
	Token    string    `json:"token"`    // unique to the process
	StateDir string    `json:"stateDir"` // a digest of the bastion and its state directory
	User     string    `json:"user"`
	Host     string    `json:"host"`
	Started  time.Time `json:"started"`
}

// LockLifetime is how long a record stands without being renewed.
const LockLifetime = 90 * time.Second

// API is the part of the Kubernetes API that an upgrade needs. Any call may fail with ErrLost.
type API interface {
	// Use names the control-plane hosts through which the API is reached.
	Use(controlPlanes []*Host)
	Objects(ctx context.Context) (Objects, error)
	// Survey gathers what the checks need for a route. What could not be had is recorded in the result.
	Survey(ctx context.Context, route []Hop, options Options) (*Survey, error)
	Addons(ctx context.Context) (Addons, error)
	// ServerVersion asks one host's own API server, and fails unless that is ready.
	ServerVersion(ctx context.Context, host string) (Version, error)
	// EndpointReady asks the address in a control plane's admin.conf, as kubeadm will, and fails unless that is ready.
	EndpointReady(ctx context.Context, host string) error
	// AwaitChange returns once a node or its pods have changed after since, or any if node is empty, and after limit at
	// the latest. While it cannot watch, it returns after a second.
	AwaitChange(ctx context.Context, node string, since time.Time, limit time.Duration) error

	// Node fails with ErrGone if there is no such node.
	Node(ctx context.Context, name string) (*Node, error)
	// Heartbeat returns a text that changes whenever a node's kubelet renews its lease.
	Heartbeat(ctx context.Context, node string) (string, error)
	// Evictable lists the pods that a drain removes, and Residents those that it leaves: DaemonSets' and static pods.
	Evictable(ctx context.Context, node string) ([]Pod, error)
	Residents(ctx context.Context, node string) ([]Pod, error)
	// Cordon marks the cordon as ours, unless the node is cordoned already.
	Cordon(ctx context.Context, node string) error
	// Uncordon lifts our own cordon, and no other. It ends the node's steering too.
	Uncordon(ctx context.Context, node string) error
	// Steer sets or lifts a taint that makes new pods prefer other nodes.
	Steer(ctx context.Context, node string, away bool) error
	// Evict fails with a *BudgetError while a disruption budget forbids it.
	Evict(ctx context.Context, pod Pod) error
	// Delete removes a pod whatever its budget says. It keeps its grace period.
	Delete(ctx context.Context, pod Pod) error
	// Missing returns how many replicas of a workload are not ready.
	Missing(ctx context.Context, workload Workload) (int, error)

	// EditConfigMap carries out a repair, unless the text has changed since it was planned.
	EditConfigMap(ctx context.Context, repair Repair) error
	// Hide sets one of Addons.Lures aside in the cluster, or puts it back. Either is safe to repeat after any crash.
	Hide(ctx context.Context, configMap string, hidden bool) error

	// Apply applies an add-on server-side. Without force, a field of another manager fails it before anything is written.
	Apply(ctx context.Context, addon AddonSource, force bool) error
	// Pending names an object of an add-on that is not ready yet, if there is one.
	Pending(ctx context.Context, addon AddonSource) (string, error)
	// RecordDistribution stores a distribution's version in the cluster.
	RecordDistribution(ctx context.Context, record DistributionRecord) error
	// RecordPartial stores the record of a partial run in the cluster. Nil removes it.
	RecordPartial(ctx context.Context, partial *PartialRun) error
}

// ErrGone says that a Node no longer exists.
var ErrGone = errors.New("the node no longer exists")

// BudgetError is an eviction that was put off.
type BudgetError struct{ Reason string }

func (e *BudgetError) Error() string { return e.Reason }

// Etcd is the cluster's etcd, stacked or external.
type Etcd interface {
	// Use names the hosts: etcd is reached through the control planes, and its members may run on any.
	Use(hosts []*Host)
	Status(ctx context.Context) EtcdStatus
	// Snapshot streams a snapshot, which ends with its own SHA-256.
	Snapshot(ctx context.Context, to io.Writer) error
	// Revision opens a saved snapshot, checks its structure and returns its latest revision.
	Revision(path string) (int64, error)
	// Raise writes a copy of a saved snapshot that is restored at a higher revision, with all before it compacted.
	Raise(from, to string, revision int64) error
	// Losses lists the volumes, Secrets and namespaces that have changed since a saved snapshot.
	Losses(ctx context.Context, snapshot string) ([]Loss, error)
}

// Tunnel is how the clients of the API and of etcd get their credentials and their connections.
type Tunnel interface {
	ReadFiles(ctx context.Context, host string, paths ...string) ([]string, error)
	Dial(ctx context.Context, host, address string) (net.Conn, error)
}

// Clock lets the simulator run an hour's upgrade in seconds.
type Clock interface {
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

// WallClock is the real time.
type WallClock struct{}

// Now returns the time.
func (WallClock) Now() time.Time { return time.Now() }

// Sleep waits for d, or until ctx ends.
func (WallClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
