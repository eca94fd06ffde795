package cluster

import (
	"slices"
	"time"
)

// Facts is everything known about a cluster at one moment.
type Facts struct {
	// ID is derived from the cluster's keys, so it is the same from every bastion and while the API is down.
	ID    string
	Time  time.Time
	Hosts []*Host // in the inventory's order, those outside the cluster too
	Objects
	// APIDown marks facts for a rollback whose Objects come from the hosts and the backup. No node is Ready then.
	APIDown bool
	Etcd    EtcdStatus
	// InventoryVersions holds the versions that the inventory names, as written.
	InventoryVersions struct{ Kubernetes, Distribution string }

	// StateDisk is where the backups go. Its Mount is empty if the free space is unknown.
	StateDisk Disk
	Survey    *Survey // nil until the checks need it
	// EtcdV2 is surveyed, by host, where the route takes etcd beyond 3.5.
	EtcdV2 map[string]EtcdV2
	// Probes says, by name, why each of the operator's probes fails. It is empty for one that passes.
	Probes map[string]string
	// Network is how far the nodes of the NetworkSample come by themselves. NetworkNothing means that one could not be asked.
	Network []NetworkResult
}

// Objects is what the API says.
type Objects struct {
	Nodes  []*Node // by name
	Config KubeadmConfig
	Addons
	// Distributions are the records of a distribution's version: kubehop's own first, then other tools'.
	Distributions []DistributionRecord
	// Partial is the record of a run that left nodes behind on purpose, if there is one.
	Partial *PartialRun
}

// PartialRun tells a later run, from any bastion, that the nodes which lag were left so on purpose.
type PartialRun struct {
	Version  Version   `json:"version"` // which the control plane had reached
	Target   Target    `json:"target"`
	Left     int       `json:"left"` // nodes
	Operator string    `json:"operator"`
	Time     time.Time `json:"time"`
}

// Addons are kubeadm's two add-ons. One that the cluster does not run, or that another tool keeps, is nil.
type Addons struct {
	CoreDNS, KubeProxy *Addon
	Corefile           string
	// OwnDNS says why the cluster's DNS is not kubeadm's, and is empty if it is or if there is none.
	OwnDNS string
	// LeftoverConfigMaps are the ConfigMaps, coredns or kube-proxy, that would make a kubeadm before 1.32 install an add-on which is
	// nil here. Hidden are those among them that kubehop has set aside, and must put back.
	LeftoverConfigMaps, Hidden []string
	// Reconciled names, by ConfigMap, the tool that would create one of the LeftoverConfigMaps again while it is hidden: Argo CD or Flux.
	Reconciled map[string]string
}

// Addon is CoreDNS or kube-proxy.
type Addon struct {
	Name  string // of its Deployment or DaemonSet
	Image string
	// Pending says what its rollout still waits for, and is empty when that is complete.
	Pending string
}

// DistributionRecord is a distribution version that is stored in the cluster.
type DistributionRecord struct {
	Name    string // the catalog's, such as KFD
	Version string
	Source  string // the object that holds it
	Ours    bool
}

// Node is a Node object with its static pods.
type Node struct {
	Name    string
	Host    *Host  // nil if no host of the inventory is this node
	Address string // its internal address, or else its external one
	Kubelet Version
	Ready   bool
	// Cordoned is set by anyone's cordon, and OurCordon only by one that kubehop made and must lift.
	Cordoned, OurCordon bool
	// Tainted is set while kubehop's taint keeps evicted pods away.
	Tainted             bool
	Labels, Annotations map[string]string
	Runtime             string // such as containerd://1.7.24
	// Pods are the control plane's mirror pods.
	Pods map[Component]StaticPod
}

type StaticPod struct {
	Image string
	Ready bool
	// Instance changes whenever the container restarts.
	Instance string
}

// Version returns the version in the image's tag.
func (p StaticPod) Version() Version { return VersionOf(TagOf(p.Image)) }

// ControlPlane reports whether the node runs an API server, or should.
func (n *Node) ControlPlane() bool {
	_, runs := n.Pods[APIServer]
	return runs || n.Host != nil && n.Host.ControlPlane()
}

func (n *Node) Role() Role {
	if n.ControlPlane() {
		return RoleControlPlane
	}
	return RoleWorker
}

// ControlPlaneAt reports whether the API server, controller manager and scheduler all run the version.
func (n *Node) ControlPlaneAt(version Version) bool {
	return !slices.ContainsFunc(VersionedComponents(), func(c Component) bool { return n.Pods[c].Version() != version })
}

// MidHop reports whether kubehop has begun to change the node for the version, and has not finished.
func (n *Node) MidHop(version Version) bool {
	return n.OurCordon || n.Host != nil && slices.ContainsFunc(n.Host.Jobs, func(job Job) bool {
		fetches := job.Kind == StepStage || job.Kind == JobDownload // the hop before may have staged it
		return job.Version == version && job.Kind != StepBeginPass && !job.Kind.OfRenewal() && !fetches
	})
}

// Version returns the version in the add-on's image tag. It is zero for an add-on that is nil.
func (a *Addon) Version() Version {
	if a == nil {
		return Version{}
	}
	return VersionOf(TagOf(a.Image))
}

// Lags reports whether the add-on runs an image from before the version. A tag that is no version does not lag.
func (a *Addon) Lags(version Version) bool {
	running := a.Version()
	return !running.IsZero() && running.Core().Less(version.Core())
}

func (o *Objects) ControlPlanes() []*Node {
	return slices.DeleteFunc(slices.Clone(o.Nodes), func(n *Node) bool { return !n.ControlPlane() })
}

func (o *Objects) Workers() []*Node {
	return slices.DeleteFunc(slices.Clone(o.Nodes), (*Node).ControlPlane)
}

// APIServers returns the oldest and the newest version among the running API servers.
func (o *Objects) APIServers() (oldest, newest Version) {
	for _, node := range o.Nodes {
		version := node.Pods[APIServer].Version()
		if version.IsZero() {
			continue
		}
		if oldest.IsZero() || version.Less(oldest) {
			oldest = version
		}
		if newest.Less(version) {
			newest = version
		}
	}
	return oldest, newest
}

// Machines returns the nodes that have a host, and a stand-in for each host that only runs etcd.
func (f *Facts) Machines() []*Node {
	nodes := slices.DeleteFunc(slices.Clone(f.Nodes), func(node *Node) bool { return node.Host == nil })
	for _, host := range f.Hosts {
		if host.Etcd != nil && host.NodeName == "" {
			nodes = append(nodes, &Node{Name: host.Name, Host: host})
		}
	}
	return nodes
}

// EtcdVersions returns the oldest and the newest member's version. One that is down counts as its program or manifest on disk.
func (f *Facts) EtcdVersions() (oldest, newest Version) {
	var versions []Version
	for _, member := range f.Etcd.Members {
		if host := f.HostOf(member); host != nil && member.Version.IsZero() {
			member.Version = VersionOf(TagOf(host.Images()[EtcdPod]))
			if host.Etcd != nil {
				member.Version = host.Etcd.Version
			}
		}
		if !member.Version.IsZero() {
			versions = append(versions, member.Version.Core())
		}
	}
	if len(versions) == 0 {
		return oldest, newest
	}
	return slices.MinFunc(versions, Version.Compare), slices.MaxFunc(versions, Version.Compare)
}

// HostOf returns the host that runs a member of etcd, or nil if it is not in the inventory.
func (f *Facts) HostOf(member EtcdMember) *Host {
	if i := slices.IndexFunc(f.Hosts, func(host *Host) bool { return host.Name == member.Host }); i >= 0 {
		return f.Hosts[i]
	}
	return nil
}

// EtcdV2 is what a member has of the v2 API, which ends with etcd 3.5.
type EtcdV2 struct {
	// Served is set if the API is turned on, and Keys if its last snapshot holds any. Written is set if only its log shows some.
	Served, Keys, Written bool
	Err                   error // why that is not known
}

// EtcdStatus is the state of the etcd cluster, stacked or external.
type EtcdStatus struct {
	Members []EtcdMember
	Alarms  []string
	Err     error // why no member could be asked
}

type EtcdMember struct {
	Name            string // usually the node's name, where etcd is stacked
	Host            string // the host that runs it; empty if that is not in the inventory
	Endpoint        string
	PeerURL         string
	Version         Version
	Leader, Learner bool
	DBSize          int64
	// Fault says why the member is not healthy, and is empty if it is.
	Fault string
}
