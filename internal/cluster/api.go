package cluster

import (
	"context"
	"errors"
	"time"
)

// API is the part of the Kubernetes API that an upgrade needs. Any call may fail with ErrLost.
type API interface {
	// Use names the control-plane hosts through which the API is reached.
	Use(controlPlanes []*Host)
	Objects(ctx context.Context) (Objects, error)
	// Survey gathers what the checks need for a route. What could not be had is recorded in the result.
	Survey(ctx context.Context, route []Hop, options Options) (*Survey, error)
	Addons(ctx context.Context) (Addons, error)
	// InstalledAddons recognises the built-in projects and the known ones, as Survey does, but may miss sidecars.
	InstalledAddons(ctx context.Context, known []AddonProject) ([]InstalledAddon, error)
	// ServerVersion asks one host's own API server, and fails unless that is ready.
	ServerVersion(ctx context.Context, host string) (Version, error)
	// EndpointReady asks the address in a control plane's admin.conf, as kubeadm will, and fails unless that is ready.
	EndpointReady(ctx context.Context, host string) error
	// ComponentReady asks a static pod on a host what its own probe will, and fails unless it is ready.
	ComponentReady(ctx context.Context, host string, component Component) error
	// LeaderLease returns a text that changes whenever a component's leader renews its lease, or nothing if it has none.
	LeaderLease(ctx context.Context, component Component) (string, error)
	// AwaitChange returns once a node or its pods have changed after since, or any if node is empty, and after limit at
	// the latest. While it cannot watch, it returns after a second.
	AwaitChange(ctx context.Context, node string, since time.Time, limit time.Duration) error

	// Node fails with ErrGone if there is no such node.
	Node(ctx context.Context, name string) (*Node, error)
	// Heartbeat returns a text that changes whenever a node's kubelet renews its lease.
	Heartbeat(ctx context.Context, node string) (string, error)
	// Evictable lists the pods that a drain removes, and NonEvictable those that it leaves: DaemonSets' and static pods.
	Evictable(ctx context.Context, node string) ([]Pod, error)
	NonEvictable(ctx context.Context, node string) ([]Pod, error)
	// Cordon marks the cordon as ours, unless the node is cordoned already.
	Cordon(ctx context.Context, node string) error
	// Uncordon lifts our own cordon, and no other. It lifts our taint too.
	Uncordon(ctx context.Context, node string) error
	// Taint sets or lifts a taint that makes new pods prefer other nodes.
	Taint(ctx context.Context, node string, away bool) error
	// NameSocket changes the annotation that tells kubeadm the socket of a node's runtime, if the Node has one.
	NameSocket(ctx context.Context, node, socket string) error
	// Evict fails with a *BudgetError while a disruption budget forbids it. A pod whose UID has gone counts as evicted.
	Evict(ctx context.Context, pod Pod) error
	// Delete removes a pod whatever its budget says. It keeps its grace period.
	Delete(ctx context.Context, pod Pod) error
	// Replicas returns a workload's pods, and how many it should have.
	Replicas(ctx context.Context, workload Workload) (Replicas, error)
	// Stores returns a storage system's objects with their health, or none if the cluster does not have that system.
	Stores(ctx context.Context, system StorageSystem) ([]Store, error)

	// StartProof creates a proof's pod unless it exists, and ProofState says whether that runs.
	StartProof(ctx context.Context, proof Proof) error
	ProofState(ctx context.Context, proof Proof) (ProofState, error)
	// RemoveProofs deletes a node's proofs, or all if none is named, and returns how many have yet to go.
	RemoveProofs(ctx context.Context, node string) (int, error)

	// EditConfigMap carries out a repair, unless the text has changed since it was planned.
	EditConfigMap(ctx context.Context, repair Repair) error
	// RestoreAddonEdits applies the edits that are saved under AddonEditsKey, and after the last kubeadm removes that.
	RestoreAddonEdits(ctx context.Context, last bool) error
	// Hide sets one of Addons.LeftoverConfigMaps aside in the cluster, or puts it back. Either is safe to repeat after any crash.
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
