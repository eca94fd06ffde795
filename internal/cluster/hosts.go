package cluster

import (
	"context"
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
	// Certificates reads a host's certificates and its clock. It needs no API, and no private key leaves the host.
	Certificates(ctx context.Context, host *Host) (*HostCertificates, error)
	// EtcdV2 looks at the member of etcd on a host.
	EtcdV2(ctx context.Context, host *Host) (EtcdV2, error)
	// Source says what the host needs to take a release's packages from its source as it is.
	Source(ctx context.Context, host *Host, version Version, options Options) (Source, error)
	// Offers lists the releases that the host's own source has, for minors first to last.
	Offers(ctx context.Context, host *Host, first, last int, options Options) (Offers, error)

	// Deliver copies to a host what a step needs from the bastion. What is there already, and whole, is not sent again.
	Deliver(ctx context.Context, step Step) error
	// RunHere runs a hook on the bastion, and returns its exit status.
	RunHere(ctx context.Context, step Step, output func(line string)) (int, error)

	// PauseImage returns the newest pause image that a host has, or nothing.
	PauseImage(ctx context.Context, host *Host) (string, error)
	// ReachFromPod resolves a Service's name and connects to it from a container's network, and ReachFromNode from the host's.
	ReachFromPod(ctx context.Context, host, container string) (NetworkResult, error)
	ReachFromNode(ctx context.Context, host string, resolver Resolver) (NetworkResult, error)
	// Probe tries a probe once, from a host or else from the bastion, and says why it failed. An error is the host's own.
	Probe(ctx context.Context, probe Probe, host string) (fault string, err error)

	// Script returns exactly what root runs for a step, or nothing for a step that only talks to the API.
	Script(step Step) string
	// Start runs a step's script detached, unless it is running or this attempt has been started before.
	Start(ctx context.Context, step Step, attempt string) error
	State(ctx context.Context, step Step) (JobState, error)
	// Follow waits a few seconds at most for the output that comes after offset.
	Follow(ctx context.Context, step Step, offset int64) (Progress, error)
	// Tidy removes kubehop's own files, but for the lock, the receipt behind Host.Managed, and what is staged for keep.
	Tidy(ctx context.Context, host string, keep ...Version) error
	// Logs returns the latest lines of the kubelet and of control-plane containers that are failing.
	Logs(ctx context.Context, host string) ([]string, error)
	// PlanSecret returns what only root on a control plane can know. It is the same on each, and keys a saved plan's digests.
	PlanSecret(ctx context.Context, host string) ([]byte, error)
	// Archive streams a gzipped tar of the host's Kubernetes configuration.
	Archive(ctx context.Context, host *Host, to io.Writer) error
	// EtcdDatabase streams the database file of the host's member of etcd, which need not be running.
	EtcdDatabase(ctx context.Context, host *Host, to io.Writer) error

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

type WallClock struct{}

func (WallClock) Now() time.Time { return time.Now() }

func (WallClock) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
