package cluster

import (
	"slices"
	"time"
)

// SavedPlan is what `plan --out` writes for approval. It is a stored format, and holds no secret.
type SavedPlan struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	// Digest covers everything else in the file, however that is laid out.
	Digest string `json:"digest"`
	// Kubehop is the version of the program that made it.
	Kubehop string    `json:"kubehop"`
	Made    time.Time `json:"made"`
	MadeBy  string    `json:"madeBy"`
	Ticket  string    `json:"ticket,omitempty"`
	// Inventory is where the inventory was. It only says how to connect, so another may take its place.
	Inventory string         `json:"inventory,omitempty"`
	Cluster   PlannedCluster `json:"cluster"`
	Catalog   string         `json:"catalog,omitempty"`
	From      Release        `json:"from"`
	Hops      []ApprovedHop  `json:"hops"`
	// Options has of the Settings only their File. Inputs stands for the rest.
	Options Options `json:"options"`
	// Salt keeps two plans from showing that an input is the same in both.
	Salt     string    `json:"salt"`
	Inputs   []Input   `json:"inputs"`
	Findings []Finding `json:"findings"`
	// Approved names what the blockers and warnings are about, as ID or ID:SUBJECT. A pod goes by its workload.
	Approved      []string   `json:"approved"`
	WindowSeconds int        `json:"windowSeconds,omitempty"`
	Sittings      []Sitting  `json:"sittings,omitempty"`
	Rehearsal     *Rehearsal `json:"rehearsal,omitempty"`
}

// PlannedCluster is the cluster that a plan was made for.
type PlannedCluster struct {
	ID            string        `json:"id"`
	Name          string        `json:"name"`
	Endpoint      string        `json:"endpoint"`
	ControlPlanes []Machine     `json:"controlPlanes"`
	Nodes         []PlannedNode `json:"nodes"`
	// KubeadmConfig is a digest, made as an Input's is.
	KubeadmConfig string `json:"kubeadmConfig"`
}

type PlannedNode struct {
	Name      string  `json:"name"`
	Role      Role    `json:"role"`
	Kubelet   Version `json:"kubelet,omitzero"`
	APIServer Version `json:"apiServer,omitzero"`
}

// ApprovedHop is a hop, with what it changes besides the control plane's version.
type ApprovedHop struct {
	Hop
	EstimateSeconds int      `json:"estimateSeconds"`
	Changes         []Change `json:"changes"`
}

// Change is one thing that a hop installs, applies or repairs, on these nodes or else in the cluster as a whole.
type Change struct {
	Step  StepKind `json:"step"`
	What  string   `json:"what,omitempty"`
	Nodes []string `json:"nodes,omitempty"`
	// Diff is a repair's, with secrets masked.
	Diff string `json:"diff,omitempty"`
}

// Input is a part of the configuration with the files that it names, or the bundle. Its Digest is keyed with a secret of
// the cluster, so that the plan alone lets nobody try guesses at a password in it.
type Input struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

func (p *SavedPlan) Route() []Hop { return Map(p.Hops, func(hop ApprovedHop) Hop { return hop.Hop }) }

// Passes reports whether one of the hops reaches a version of Kubernetes.
func (p *SavedPlan) Passes(version Version) bool {
	return slices.ContainsFunc(p.Hops, func(hop ApprovedHop) bool { return hop.Kubernetes == version })
}

// Approval ties a run to a saved plan.
type Approval struct {
	// File is where the plan was read from or written to. A run does not need it again, as its journal has the plan.
	File   string     `json:"file"`
	Digest string     `json:"digest"`
	Plan   *SavedPlan `json:"-"`
	// Arisen names, as the plan's Approved does, the warnings that came while the run was at work or that its operator accepted.
	Arisen []string `json:"arisen,omitempty"`
	// Left is set once the operator has released the run from the plan.
	Left bool `json:"left,omitempty"`
}

// ShortDigest is enough of the digest to tell plans apart.
func (a *Approval) ShortDigest() string { return a.Digest[:min(len(a.Digest), 16)] }

// Binds reports whether a run must keep to the plan. It is false for nil.
func (a *Approval) Binds() bool { return a != nil && a.Plan != nil && !a.Left }

// Sittings returns those that the run must keep to.
func (a *Approval) Sittings() []Sitting {
	if !a.Binds() {
		return nil
	}
	return a.Plan.Sittings
}
