package cluster

import (
	"slices"
	"time"
)

// Options are the operator's choices for a run. They are journaled, so they hold no secret.
type Options struct {
	// Ignore holds accepted findings, as ID or ID:OBJECT, and Fix the IDs of those to repair.
	Ignore  []string `json:"ignore,omitempty"`
	Fix     []string `json:"fix,omitempty"`
	Confirm Confirm  `json:"confirm"`
	// MaxUnavailable is how many workers may be drained at once.
	MaxUnavailable      Quota         `json:"maxUnavailable"`
	DrainTimeout        time.Duration `json:"drainTimeout"`
	DeleteEmptyDirData  bool          `json:"deleteEmptyDirData,omitempty"`
	DeleteUnmanagedPods bool          `json:"deleteUnmanagedPods,omitempty"`
	Mirrors             Mirrors       `json:"mirrors,omitzero"`
}

// Mirrors are sources that replace the public ones.
type Mirrors struct {
	// Binaries is laid out as https://dl.k8s.io/release is.
	Binaries string `json:"binaries,omitempty" yaml:"binaries"`
	// Images is an image repository, such as registry.example.com/kubernetes.
	Images string `json:"images,omitempty" yaml:"images"`
}

// Confirm is how often the operator is asked.
type Confirm string

// The values of --confirm.
const (
	ConfirmHop  Confirm = "hop"
	ConfirmNode Confirm = "node"
	ConfirmStep Confirm = "step"
)

// Quota is a number of nodes, or a percentage of them.
type Quota struct {
	Value   int  `json:"value"`
	Percent bool `json:"percent,omitempty"`
}

// Of returns the quota's share of total, at least 1.
func (q Quota) Of(total int) int {
	if q.Percent {
		return max(1, total*q.Value/100)
	}
	return max(1, q.Value)
}

// Accepts reports whether the operator accepted a finding as a whole, or for this object.
func (o Options) Accepts(id, object string) bool {
	return slices.Contains(o.Ignore, id) || slices.Contains(o.Ignore, id+":"+object)
}
