package cluster

import (
	"slices"
	"strings"
)

// Host is what one machine says about itself over SSH.
type Host struct {
	Name  string   // in the inventory
	Hints []string // the roles that the inventory gives it: control-plane, worker, etcd
	Err   error    // why it could not be inspected; the fields below are then empty

	// NodeName comes from the kubelet's own certificate. It is empty on a machine that has joined no cluster.
	NodeName string
	// CA and ServiceKey are digests of the cluster's public keys. Only control planes have the second.
	CA, ServiceKey string

	Kubeadm, Kubelet Binary
	// KubeletArgs is the command line of the running kubelet, without the program.
	KubeletArgs []string
	Install     Install
	// Manifests holds the text of the control plane's static pod manifests.
	Manifests map[Component]string
	// APIServer is the version in that component's manifest. It may not be running yet.
	APIServer Version
	// PatchesDir holds kubeadm patches, which must be passed again at every hop. It is empty if there are none.
	PatchesDir string
	// Managed is the newest kubeadm that kubehop has run here to the end.
	Managed Version
	// Jobs are the detached steps of hops that have not been tidied away yet.
	Jobs []Job
	// Torn is the version that a kubeadm was installing when it died between moving two manifests, if one did.
	Torn Version
	// Lock is the live record of a run, if there is one.
	Lock *Lock

	Survey *HostSurvey // nil until the checks need it
}

// Binary is a program on a host's disk.
type Binary struct {
	Path    string
	Version Version
}

// Method is the way in which a node gets its Kubernetes programs: whatever owns the running kubelet.
type Method string

// The install methods that are recognised.
const (
	Apt      Method = "apt"
	RPM      Method = "rpm"
	Binaries Method = "binaries"
)

// Install is how a node was set up, and so how it is upgraded.
type Install struct {
	Method Method `json:"method"`
	Arch   string `json:"arch"`
	// Dir holds the kubelet, where the method is Binaries.
	Dir string `json:"dir,omitempty"`
	// Packages are those of kubeadm, kubelet and kubectl that are installed, and Holds the held ones among them.
	Packages []string `json:"packages,omitempty"`
	Holds    []string `json:"holds,omitempty"`
	// SourceFile names the package source. The source itself stays on the node, as it may hold a password.
	SourceFile string `json:"sourceFile,omitempty"`
}

// TakesBinaries reports whether the node gets a version as plain binaries. A vendor's build is in no package source.
func (i Install) TakesBinaries(version Version) bool {
	return i.Method == Binaries || version.Build() != ""
}

// Component is a static pod of the control plane, named as its manifest is.
type Component string

// The control plane's components.
const (
	EtcdPod           Component = "etcd"
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
)

// VersionedComponents returns the components that carry Kubernetes' own version.
func VersionedComponents() []Component { return []Component{APIServer, ControllerManager, Scheduler} }

// Components returns all components, in the order in which kubeadm replaces them.
func Components() []Component { return append([]Component{EtcdPod}, VersionedComponents()...) }

// ControlPlane reports whether the host runs a control plane. One manifest may be missing after a crash.
func (h *Host) ControlPlane() bool {
	return slices.ContainsFunc(VersionedComponents(), func(c Component) bool { _, ok := h.Manifests[c]; return ok })
}

// KubeletWorks reports whether the kubelet on disk is whole, and one is running with its flags.
func (h *Host) KubeletWorks() bool { return !h.Kubelet.Version.IsZero() && len(h.KubeletArgs) > 0 }

// Job returns the state of a step's detached command.
func (h *Host) Job(version Version, kind StepKind) JobState {
	for _, job := range h.Jobs {
		if job.Version == version && job.Kind == kind {
			return job.State
		}
	}
	return JobAbsent
}

// Job is a step's command on a node. It outlives the connection that started it.
type Job struct {
	Version Version
	Kind    StepKind
	State   JobState
}

// JobState is how far a Job has come.
type JobState string

// The states of a Job.
const (
	JobAbsent      JobState = "absent"
	JobRunning     JobState = "running"
	JobSucceeded   JobState = "succeeded"
	JobFailed      JobState = "failed"
	JobInterrupted JobState = "interrupted" // it ended with no exit status: killed, or the power went
)

// Flag returns the last value of a flag on a command line, written as --name=value or --name value.
func Flag(args []string, name string) (value string) {
	for i, arg := range args {
		if rest, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			value = rest
		} else if arg == "--"+name && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}
