package cluster

import "time"

// Step is one action, as data.
type Step struct {
	Kind StepKind `json:"kind"`
	// Name tells apart the steps of one kind on one node. It holds only letters, digits, dots and hyphens.
	Name    string  `json:"name,omitempty"`
	Node    string  `json:"node,omitempty"` // empty for a step of the whole cluster
	Host    string  `json:"host,omitempty"`
	Version Version `json:"version"`
	// Title says in a few words what the step does.
	Title string `json:"title"`
	// Estimate is the plan's guess, and Learned what like steps have taken on this cluster. Expected chooses between them.
	Estimate time.Duration `json:"estimate"`
	Learned  time.Duration `json:"learned,omitempty"`

	ControlPlane bool `json:"controlPlane,omitempty"`
	// Quorum marks a host that runs etcd or an API server: all the others must be well before it is disturbed.
	Quorum bool `json:"quorum,omitempty"`
	// OtherAPIServers marks a control plane that is not the only one.
	OtherAPIServers bool `json:"-"`
	// MayRestartKubelet is set by the executor where no workload would notice a restart of the node's kubelet.
	MayRestartKubelet bool `json:"-"`
	// Lead marks the control plane that runs `kubeadm upgrade apply`, and Last the one whose kubeadm moves the add-ons.
	Lead    bool    `json:"lead,omitempty"`
	Last    bool    `json:"last,omitempty"`
	Install Install `json:"install,omitzero"`
	// CoreDNS is the least version that kubeadm installs, where that is known.
	CoreDNS Version `json:"coreDNS,omitzero"`
	// BinarySource is where binaries are downloaded from, where the node takes no packages. It is empty with a Bundle.
	BinarySource string `json:"binarySource,omitempty"`
	// Bundle is the file on the bastion from which binaries and images are delivered.
	Bundle string `json:"bundle,omitempty"`
	Source Source `json:"source,omitzero"`
	// Early marks a step of `kubehop download`, and Downloaded a step of a hop that finds its files fetched by that.
	Early      bool `json:"-"`
	Downloaded bool `json:"downloaded,omitempty"`
	// Keep names the later releases whose downloads a clean-up leaves on the node.
	Keep []Version `json:"keep,omitempty"`
	// Exact wants just Version, and the packages in Install.Versions, even where that is a downgrade.
	Exact bool `json:"exact,omitempty"`
	// KeepsKubelet says that the kubelet is only restarted or left alone, so that its health is checked at any version.
	KeepsKubelet bool `json:"keepsKubelet,omitempty"`
	// AfterDrain says that the node has been drained, so that the pods which stayed on it may be starting again.
	AfterDrain bool `json:"afterDrain,omitempty"`
	// Behind names the nodes whose kubelets the hop leaves as they are.
	Behind []string `json:"behind,omitempty"`
	// ConfigMaps are those that are hidden from kubeadm.
	ConfigMaps []string `json:"configMaps,omitempty"`
	// Etcd is the member that the step moves, with the version that it is to reach.
	Etcd *EtcdService `json:"etcd,omitempty"`
	// EtcdImage is the image of that version, where the member is a static pod.
	EtcdImage string `json:"etcdImage,omitempty"`
	// Runtime is the step of the container runtime that is staged, made or undone.
	Runtime *RuntimeMove `json:"runtime,omitempty"`
	// ProofImage is on the node already. A pod of it shows that the new runtime works.
	ProofImage string `json:"proofImage,omitempty"`
	// PatchesDir is where the switch to cgroup v2 leaves the patch that keeps the kubelet's driver.
	PatchesDir string `json:"patchesDir,omitempty"`
	// BeforeCgroupV2 marks the trial of a kubelet that will only run once the node has left cgroup v1.
	BeforeCgroupV2 bool `json:"beforeCgroupV2,omitempty"`
	// Docker is set where the node leaves Docker in this hop.
	Docker *DockerMove `json:"docker,omitempty"`
	// SkipsTrial says that the operator has accepted whatever a start of the staged etcd would find.
	SkipsTrial bool   `json:"skipsTrial,omitempty"`
	Trial      *Trial `json:"-"`
	Hook       *Hook  `json:"hook,omitempty"`
	// Environment is a hook's context, as NAME=VALUE.
	Environment []string     `json:"environment,omitempty"`
	Addon       *AddonSource `json:"addon,omitempty"`
	Restore     *Restore     `json:"restore,omitempty"`
	// Move is the add-on's upgrade that the step is part of, and Chart what the step has Helm do.
	Move  *AddonMove `json:"move,omitempty"`
	Chart *ChartStep `json:"chart,omitempty"`
	// Release is the Helm release whose stored manifest is repaired.
	Release *AddonRelease `json:"release,omitempty"`
	// Distribution is the version that is recorded in the cluster.
	Distribution string `json:"distribution,omitempty"`
	// KubeadmFlags are added to kubeadm's command line.
	KubeadmFlags []string `json:"kubeadmFlags,omitempty"`
	// ImageRepository and SkipImages say which images a node stages; SkipImages holds names such as "coredns".
	ImageRepository string   `json:"imageRepository,omitempty"`
	SkipImages      []string `json:"skipImages,omitempty"`
	Repair          *Repair  `json:"repair,omitempty"`
	// Renewing is set on the steps of a renewal of certificates.
	Renewing *Renewing `json:"renewing,omitempty"`
}

// TrialFiles names the first of a trial's two steps, in which kubeadm writes the files that the second starts the programs with.
const TrialFiles = "files"

// Trial is what the hop's kubeadm needs to write a node's files for a trial. Its texts may hold secrets, so it is never stored.
type Trial struct {
	// ClusterConfiguration and KubeletConfiguration are the ConfigMaps' texts after the hop's repairs.
	ClusterConfiguration, KubeletConfiguration string
	PatchesDir                                 string
	// Phases are those of `kubeadm init` that write the files.
	Phases []string
}
