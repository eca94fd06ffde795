package cluster

import (
	"iter"
	"time"
)

// StepKind names what a step does. The names are stable: journals and events carry them.
type StepKind string

// The kinds of step.
const (
	StepStage              StepKind = "stage"
	StepBackup             StepKind = "backup"
	StepRepair             StepKind = "repair"
	StepJudge              StepKind = "judge"
	StepUpgradeApply       StepKind = "upgrade-apply"
	StepUpgradeNode        StepKind = "upgrade-node"
	StepControlPlaneHealth StepKind = "control-plane-health"
	StepCordon             StepKind = "cordon"
	StepDrain              StepKind = "drain"
	StepKubelet            StepKind = "kubelet"
	StepNodeHealth         StepKind = "node-health"
	StepUncordon           StepKind = "uncordon"
	StepSettle             StepKind = "settle"
	StepVerify             StepKind = "verify"
	StepTidy               StepKind = "tidy"
	// StepMend is in no plan: it puts back what an interrupted command left broken, before the API is needed.
	StepMend StepKind = "mend"
)

// RunsKubeadm reports whether the step is `kubeadm upgrade`.
func (k StepKind) RunsKubeadm() bool { return k == StepUpgradeApply || k == StepUpgradeNode }

// Upgrades reports whether the step moves a node to the new version. Until one has begun, a hop can be given up.
func (k StepKind) Upgrades() bool { return k.RunsKubeadm() || k == StepKubelet }

// Step is one action, as data.
type Step struct {
	Kind    StepKind `json:"kind"`
	Node    string   `json:"node,omitempty"` // empty for a step of the whole cluster
	Host    string   `json:"host,omitempty"`
	Version Version  `json:"version"`
	// Title says in a few words what the step does.
	Title    string        `json:"title"`
	Estimate time.Duration `json:"estimate"`

	ControlPlane bool `json:"controlPlane,omitempty"`
	// Quorum marks a host that runs etcd or an API server: all the others must be well before it is disturbed.
	Quorum bool `json:"quorum,omitempty"`
	// Lead marks the control plane that runs `kubeadm upgrade apply`, and Last the one whose kubeadm moves the add-ons.
	Lead    bool    `json:"lead,omitempty"`
	Last    bool    `json:"last,omitempty"`
	Install Install `json:"install,omitzero"`
	// CoreDNS is the least version that kubeadm installs, where that is known.
	CoreDNS Version `json:"coreDNS,omitzero"`
	// BinarySource is where binaries are downloaded from, where the node takes no packages.
	BinarySource string `json:"binarySource,omitempty"`
	// KubeadmFlags are added to kubeadm's command line.
	KubeadmFlags []string `json:"kubeadmFlags,omitempty"`
	// ImageRepository and SkipImages say which images a node stages; SkipImages holds names such as "coredns".
	ImageRepository string   `json:"imageRepository,omitempty"`
	SkipImages      []string `json:"skipImages,omitempty"`
	Repair          *Repair  `json:"repair,omitempty"`
}

// HopPlan is every step of one hop. Preview, confirmation, run and journal all read this one value.
type HopPlan struct {
	Hop    Hop     `json:"hop"`
	Phases []Phase `json:"phases"`
}

// Phase is a set of tasks that all end before the next phase begins.
type Phase struct {
	Name     string `json:"name"`
	Parallel int    `json:"parallel"` // how many tasks may run at once
	Tasks    []Task `json:"tasks"`
}

// Task is one node's steps within a phase, in order.
type Task struct {
	Node  string `json:"node,omitempty"`
	Steps []Step `json:"steps"`
}

// Steps yields the plan's steps in order.
func (p HopPlan) Steps() iter.Seq[Step] {
	return func(yield func(Step) bool) {
		for _, phase := range p.Phases {
			for _, task := range phase.Tasks {
				for _, step := range task.Steps {
					if !yield(step) {
						return
					}
				}
			}
		}
	}
}

// Estimate returns how long the hop may take.
func (p HopPlan) Estimate() (total time.Duration) {
	for _, phase := range p.Phases {
		var sum, longest time.Duration
		for _, task := range phase.Tasks {
			var took time.Duration
			for _, step := range task.Steps {
				took += step.Estimate
			}
			sum, longest = sum+took, max(longest, took)
		}
		total += max(longest, sum/time.Duration(max(1, phase.Parallel)))
	}
	return total
}
