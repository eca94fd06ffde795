package cluster

import (
	"context"
	"io"
)

// Sandboxes are the places on the hosts in which a rehearsal works.
type Sandboxes interface {
	// Room only reads.
	Room(ctx context.Context, host *Host) (Room, error)
	// Open starts a host's sandbox with a cap on its memory, in bytes. It ends by itself when this process does, and when
	// the host has less than leastSpare bytes left.
	Open(ctx context.Context, host *Host, memory, leastSpare int64) (Sandbox, error)
}

// Room is what a host has to spare for a sandbox.
type Room struct {
	// Memory is what is available both by the kernel's account and by the kubelet's, in bytes. Capacity is all that the host has.
	Memory, Capacity int64
	// Staging is where programs are downloaded to, and Images where the runtime keeps those.
	Staging, Images Disk
	// Lacks names what any sandbox needs and the host does not have, and LacksForCopy what one with the copy needs more.
	Lacks, LacksForCopy []string
	// Locked is set while a run holds the cluster's lock there.
	Locked bool
}

// Sandbox runs programs on one host, where they cannot reach the cluster. All that it holds is in memory, but for downloads.
// A program that refuses to work gives a *Rejection. Download may be called while another method runs.
type Sandbox interface {
	// Download carries out a step that delivers or stages a release. Nothing else in a sandbox has a network.
	Download(ctx context.Context, step Step) error
	// Migrate returns the step's ClusterConfiguration as its kubeadm stores it.
	Migrate(ctx context.Context, step Step) (string, error)
	// WriteFiles has the hop's kubeadm write the node's files, and returns the manifests among them.
	WriteFiles(ctx context.Context, trial NodeTrial) (Manifests, error)
	// TryKubelet and TryControlPlane are the halves of a hop's own trial. They return what they had to leave out.
	TryKubelet(ctx context.Context, trial NodeTrial) (untried []string, err error)
	TryControlPlane(ctx context.Context, step Step, next, present Manifests) (untried []string, err error)
	// TryProxy has a kube-proxy load and validate its configuration.
	TryProxy(ctx context.Context, image, config string) error

	// TakeFiles replaces the files that the control plane's programs see here with copies of those that the manifests
	// mount on the host of another sandbox, or of this one.
	TakeFiles(ctx context.Context, from Sandbox, manifests ...Manifests) error
	// Restore makes the data of the copy from a snapshot.
	Restore(ctx context.Context, etcd CopyEtcd, snapshot func(context.Context, io.Writer) error) error
	// Start runs etcd on that data, and then the API server if the spec has one. One copy runs at a time.
	Start(ctx context.Context, spec CopySpec) (Copy, error)

	// Peak is the most memory that it has used, in bytes.
	Peak() int64
	// Throttled reports whether the cap on disk traffic is in force. Not every kernel and file system has one.
	Throttled() bool
	// Close ends every process and forgets every file.
	Close() error
}

// Rejection is a program's refusal to work.
type Rejection struct {
	// Words name the program, and quote it.
	Words string
}

func (r *Rejection) Error() string { return r.Words }

// Manifests are the texts of a control plane's static pods.
type Manifests = map[Component]string

// NodeTrial is a hop's trial on one node, as it would be after the repairs. Its texts may hold secrets, so it is never stored.
type NodeTrial struct {
	// Files and Start are the trial's two steps.
	Files, Start Step
	// Repaired take the place of the node's files with the same paths. Patches are all of kubeadm's.
	Repaired, Patches []File
	// Nodes names all that have this kubelet configuration.
	Nodes []string
}

// CopyEtcd is the etcd that runs on the copy.
type CopyEtcd struct {
	// Manifest is a stacked member's. The other fields are for an external etcd.
	Manifest string
	// Member, if set, has the program. Otherwise, or if it lacks the tool that restores, Release downloads it.
	Member  *Host
	Release Step
}

// CopySpec is what runs on the copy.
type CopySpec struct {
	Etcd CopyEtcd
	// APIServer is a manifest, and EncryptionConfig the text of the file that it names, if any.
	APIServer, EncryptionConfig string
}

// Copy is a running etcd and API server with the cluster's data. Its clients have credentials that the cluster would refuse.
type Copy interface {
	// Read has the API server read every stored object. Known are the resources that earlier ones have served.
	Read(ctx context.Context, known []StoredResource) (Reading, error)
	API() CopyAPI
	Helm() CopyHelm
	// Stop leaves the data for the next Start.
	Stop(ctx context.Context) error
}

// CopyAPI and CopyHelm are the parts of API and Helm that a rehearsal uses.
type (
	CopyAPI interface {
		EditConfigMap(ctx context.Context, repair Repair) error
		Apply(ctx context.Context, addon AddonSource, force bool) error
	}
	CopyHelm interface {
		Apply(ctx context.Context, step ChartStep, run ChartRun) (ChartResult, error)
		Repair(ctx context.Context, release AddonRelease) ([]string, error)
	}
)

// StoredResource is a resource and the place of its objects in etcd.
type StoredResource struct {
	Name   string // as kubectl takes it, such as deployments.apps
	Prefix string // below the API server's own
}

// Reading is what an API server makes of the stored objects. An object is named RESOURCE/NAMESPACE/NAME or RESOURCE/NAME.
type Reading struct {
	Served []StoredResource
	// Read counts the objects that it could read.
	Read       int
	Unreadable []UnreadableObject
	// Dropped are the objects of known resources that it does not serve.
	Dropped []string
	// Unserved are the API versions that its --runtime-config turns on, and that it does not serve.
	Unserved []string
	// NotReady names its checks that fail, if it does not become ready.
	NotReady []string

	// The rest names what needs the network. Converted are the resources with a conversion webhook, Aggregated the APIServices
	// of other servers, and Webhooks the configurations of admission webhooks.
	Converted, Aggregated, Webhooks []string
	// Sealed counts, by their place in etcd, the objects that only a KMS can decrypt. The copy does without them.
	Sealed map[string]int
}

type UnreadableObject struct {
	Name string
	Key  string // in etcd
	// Words are the API server's, unless they may quote a Secret.
	Words string
}
