package cluster

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"
)

// The findings of a rehearsal, beside FindingRejected.
const (
	FindingNoStart      = "copy-does-not-start"
	FindingUnreadable   = "object-unreadable"
	FindingDropped      = "object-dropped"
	FindingFailsOnCopy  = "fails-on-copy"
	FindingNotRehearsed = "not-rehearsed"
)

// RehearsalRequest is the operator's choices for a rehearsal. Its zero value leaves them all to kubehop.
type RehearsalRequest struct {
	// On names the host or node that gets the copy of the data.
	On string
	// Memory is the cap on that host, in bytes.
	Memory int64
	// Progress, if set, is told what begins, one call at a time. The hop is zero before the first.
	Progress func(hop Version, doing string)
}

// Rehearsal is the result of walking a route on a copy of the cluster's data. It holds no secret, and may be stored.
type Rehearsal struct {
	Cluster string    `json:"cluster"` // as Facts.ID
	Host    string    `json:"host"`    // which held the copy
	Started time.Time `json:"started"`
	Seconds int       `json:"seconds"`
	// MemoryCap and MemoryPeak are in bytes. The peak leaves out cached files, which the kernel can drop.
	MemoryCap  int64 `json:"memoryCap"`
	MemoryPeak int64 `json:"memoryPeak"`
	// Basis is the RehearsalBasis of the preview that was rehearsed.
	Basis    string         `json:"basis"`
	Hops     []RehearsedHop `json:"hops"`
	Findings []Finding      `json:"findings"` // the gravest first
}

// RehearsedHop is one hop of a Rehearsal.
type RehearsedHop struct {
	Release
	// Passed is set if the hop was rehearsed to its end, and no blocker applies to it or to an earlier one.
	Passed bool `json:"passed"`
	// Tried is false for a hop that the rehearsal did not reach.
	Tried bool `json:"tried"`
	// Objects counts those that its API server has read.
	Objects int `json:"objects"`
	Seconds int `json:"seconds"`
}

// Passed reports whether every hop has.
func (r *Rehearsal) Passed() bool {
	return !slices.ContainsFunc(r.Hops, func(hop RehearsedHop) bool { return !hop.Passed })
}

// Covers reports whether the rehearsal was of this cluster, route and configuration. The cluster's objects may have changed since.
func (r *Rehearsal) Covers(preview *Preview) bool {
	return r != nil && r.Cluster == preview.Facts.ID && r.Basis == RehearsalBasis(preview)
}

// RehearsalBasis is a digest of what a rehearsal's result depends on, but for the data: the route, the settings of the
// control plane and the kubelets, and the steps that change those settings, etcd or an add-on.
func RehearsalBasis(preview *Preview) string {
	hash := sha256.New()
	add := func(texts ...string) { fmt.Fprintf(hash, "%q\n", texts) }
	add(preview.Facts.Config.Text)
	if survey := preview.Facts.Survey; survey != nil {
		add(survey.KubeletConfig, survey.KubeProxyConfig)
	}
	for _, node := range preview.Facts.ControlPlanes() {
		if node.Host != nil {
			add(Map(Components(), func(component Component) string { return node.Host.Manifests[component] })...)
		}
	}
	for _, plan := range preview.Plans {
		add(plan.Hop.From.String(), plan.Hop.String())
		var steps []string
		for step := range plan.Steps() {
			switch {
			case step.Repair != nil:
				steps = append(steps, step.Repair.Node+step.Repair.Path+step.Repair.After)
			case step.Kind == StepEtcd, step.ChangesAddon():
				steps = append(steps, step.Title)
			}
		}
		slices.Sort(steps) // etcd's members take their turns by who leads
		add(steps...)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// ChangesAddon reports whether the step applies an add-on or a chart, or repairs a Helm release.
func (s Step) ChangesAddon() bool { return s.Addon != nil || s.Chart != nil || s.Release != nil }
