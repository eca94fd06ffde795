package cluster

import "strings"

// FileEdit is a new text for a file on a node. Before is empty for a new file. In containerd's files both texts have their
// logins blanked, but they may hold other secrets, so they are never stored.
type FileEdit struct{ Path, Before, After string }

// ContainerdSocket is where a node that leaves Docker finds containerd.
const ContainerdSocket = "unix:///run/containerd/containerd.sock"

// SocketAnnotation on a Node tells a kubeadm before 1.34 the socket of its runtime.
const SocketAnnotation = "kubeadm.alpha.kubernetes.io/cri-socket"

// FindingDockershim is a node that runs Docker. Repairing it moves the node to containerd.
const FindingDockershim = "dockershim"

// ContainerdSurvey is what a new containerd would meet on a host beside its configuration. It is only surveyed with
// --upgrade-runtime.
type ContainerdSurvey struct {
	// DefaultSandbox is the pause image that the installed program uses unless it is told another.
	DefaultSandbox string
	// HostsFiles are those in /etc/containerd/certs.d that kubehop has not written.
	HostsFiles []string
	// SchemaOne are the images that containerd has labelled as converted from schema 1. MaybeSchemaOne only look so.
	SchemaOne, MaybeSchemaOne []string
	ImagesFault               string
}

// DockerSetup is what a host's Docker does for its kubelet. It may hold secrets, so it is never stored.
type DockerSetup struct {
	// Fault says why Docker could not be asked. The other fields are then empty.
	Fault string
	// Missing lists the programs of containerd that the host lacks.
	Missing []string
	// ShimArgs is the command line of cri-dockerd, where that runs.
	ShimArgs []string

	CgroupDriver, StorageDriver, LogDriver, DefaultRuntime string
	Runtimes                                               map[string]DockerRuntime
	LogOptions                                             map[string]string
	SELinux                                                bool
	// Sandbox is the image of the pods' pause containers.
	Sandbox string
	// Root is the data directory, and OwnDisk says that containerd's is on another file system.
	Root    string
	OwnDisk bool
	// Insecure holds registries and address ranges. Certificates are the files below /etc/docker/certs.d.
	Mirrors, Insecure, Certificates []string
	// Logins are the registries to which root has logged in.
	Logins []string
	// Proxies are those of daemon.json, as NAME=VALUE. The unit's stay on the node.
	Proxies []string
	// Settings names every key of daemon.json and every flag of dockerd.
	Settings []string
	// Containers are the running ones that are not the kubelet's.
	Containers []string
	// HostsFiles are the hosts.toml files of containerd that kubehop has not written.
	HostsFiles []string
	// CNI is the text of the network configuration in force.
	CNI string
	// KubeletFlagFiles are its unit, drop-ins and environment files, and KubeletConfigs its configuration files and patches.
	KubeletFlagFiles, KubeletConfigs []File
}

// DockerRuntime is a program that Docker runs in place of runc.
type DockerRuntime struct {
	Path string
	Args []string `json:"runtimeArgs"`
	Type string   `json:"runtimeType"`
}

// DockerMove is what the steps that take a node from Docker to containerd need from the plan.
type DockerMove struct {
	// Earlier is set in a rehearsal for a move that an earlier hop makes, as the node is still on Docker.
	Earlier bool `json:"-"`
	// Dockershim is set where the kubelet itself talks to Docker, and not cri-dockerd.
	Dockershim bool `json:"dockershim,omitempty"`
	// Subnets are those of the Services and the pods, between commas.
	Subnets string `json:"subnets,omitempty"`
}

// UsesDockershim reports whether the node uses the kubelet's built-in Docker support. cri-dockerd reports docker:// too.
func (n *Node) UsesDockershim() bool {
	endpoint := Flag(n.Host.KubeletArgs, "container-runtime-endpoint")
	return strings.HasPrefix(n.Runtime, "docker://") && n.Kubelet.Minor() < 24 && (endpoint == "" || strings.HasSuffix(endpoint, "dockershim.sock"))
}
