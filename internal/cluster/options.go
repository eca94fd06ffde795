package cluster

import (
	"cmp"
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

// DefaultOptions returns the options that apply where the operator gives none.
func DefaultOptions() Options {
	return Options{Confirm: ConfirmHop, MaxUnavailable: Quota{Value: 10, Percent: true}, DrainTimeout: 15 * time.Minute}
}

// With returns the options with those that are set in other added or put in their place.
func (o Options) With(other Options) Options {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	return Options{
		Ignore:              union(o.Ignore, other.Ignore),
		Fix:                 union(o.Fix, other.Fix),
		Confirm:             cmp.Or(other.Confirm, o.Confirm),
		MaxUnavailable:      cmp.Or(other.MaxUnavailable, o.MaxUnavailable),
		DrainTimeout:        cmp.Or(other.DrainTimeout, o.DrainTimeout),
		DeleteEmptyDirData:  o.DeleteEmptyDirData || other.DeleteEmptyDirData,
		DeleteUnmanagedPods: o.DeleteUnmanagedPods || other.DeleteUnmanagedPods,
		Mirrors:             cmp.Or(other.Mirrors, o.Mirrors),
	}
}

// Accepts reports whether the operator accepted a finding as a whole, or for this object.
func (o Options) Accepts(id, object string) bool {
	return slices.Contains(o.Ignore, id) || slices.Contains(o.Ignore, id+":"+object)
}
