package cluster

import (
	"crypto/sha256"
	"fmt"
	"time"
)

// Preview is what an upgrade would do. Making one changes nothing.
type Preview struct {
	Facts   *Facts
	Target  Target
	Options Options
	// Plans holds one plan a hop, and is empty if there is nothing to do. Each is made again just before its hop.
	Plans    []HopPlan
	Findings []Finding // the gravest first
	// Schedule is whole, whether or not the options have the run follow it.
	Schedule AddonSchedule
	// BackupDir is where the backups will go.
	BackupDir string
	Booking
	// Rehearsal is the latest in the state directory if that covers this preview, and else nil.
	Rehearsal *Rehearsal
}

// Booking is what a change request says beyond the plan itself. All of it is optional.
type Booking struct {
	Ticket   string
	Window   time.Duration
	Sittings []Sitting
	// Approval is set for a preview that has been saved, or was made from a saved plan.
	Approval *Approval
	// Command carries out a saved plan that has no Sittings.
	Command string
}

func (p *Preview) Route() []Hop {
	route := make([]Hop, len(p.Plans))
	for i, plan := range p.Plans {
		route[i] = plan.Hop
	}
	return route
}

func (p *Preview) Estimate() (total time.Duration) {
	for _, plan := range p.Plans {
		total += plan.Estimate()
	}
	return total
}

// Run is one upgrade, rollback or pass of maintenance, finished or not, as its journal has it.
type Run struct {
	ID          string `json:"id"`
	Cluster     string `json:"cluster"` // its directory in the state directory
	ClusterName string `json:"clusterName"`
	Endpoint    string `json:"endpoint"`
	// ControlPlanes tell this cluster from another that was built with the same keys.
	ControlPlanes []Machine `json:"controlPlanes,omitempty"`
	Inventory     string    `json:"inventory"`         // absolute path
	Catalog       string    `json:"catalog,omitempty"` // absolute path, or a built-in name
	Operator      string    `json:"operator"`          // user@host
	Started       time.Time `json:"started"`
	Target        Target    `json:"target"`
	Route         []Hop     `json:"route"`
	Options       Options   `json:"options"`
	// Simulated is set for a run of the demo.
	Simulated bool `json:"simulated,omitempty"`
	// Procedure is empty for an upgrade and a rollback. Kind tells all apart.
	Procedure Procedure `json:"procedure,omitempty"`
	// Rollback is set for a run that goes back to this backup. Its Route is the one hop that leads there.
	Rollback *Backup `json:"rollback,omitempty"`
	// Restores is false for a rollback that leaves etcd alone.
	Restores bool `json:"restores,omitempty"`
	// Continues is the ID of the upgrade that this run takes up, after a rollback of it was abandoned.
	Continues string `json:"continues,omitempty"`
	// Ticket is the first that the run was given.
	Ticket   string    `json:"ticket,omitempty"`
	Approval *Approval `json:"plan,omitempty"`
	// StopAfter is the end of the sitting that has begun. BetweenSittings is set from its end until the next is confirmed.
	StopAfter       StopPoint `json:"stopAfter,omitzero"`
	BetweenSittings bool      `json:"betweenSittings,omitempty"`
	// Rehearsal is that of its route, if there was one when the run began.
	Rehearsal *Rehearsal `json:"rehearsal,omitempty"`

	// Done holds the time that each finished hop took; the next hop is Route[len(Done)].
	Done []time.Duration `json:"done,omitempty"`
	// LastStep is the step that was begun last, in words.
	LastStep string    `json:"lastStep,omitempty"`
	Updated  time.Time `json:"updated,omitzero"`
	// ResumedAt is when the run last went on after a long pause.
	ResumedAt time.Time `json:"woken,omitzero"`
	// Confirmed is set once the operator has confirmed the next hop.
	Confirmed bool     `json:"confirmed,omitempty"`
	Backups   []Backup `json:"backups,omitempty"`
	Skipped   []string `json:"skipped,omitempty"` // workers that the operator skipped
	// Applied is set once an add-on has been applied since the latest backup from before a hop.
	Applied bool `json:"applied,omitempty"`
	// Moved holds the finished upgrades of recognised add-ons. The records of their steps give it.
	Moved []AddonMove `json:"-"`
	// Written holds what the present hop's repairs have written.
	Written []Written `json:"written,omitempty"`
	// Closed is set when the run has reached its end, was declined between two hops, or was Abandoned.
	Closed    bool `json:"closed,omitempty"`
	Abandoned bool `json:"abandoned,omitempty"`
}

// Machine is a node, and the address that its API server advertises. The address is empty where it is not known.
type Machine struct {
	Node    string `json:"node"`
	Address string `json:"address,omitempty"`
}

// MayBe reports whether nothing tells two machines apart.
func (m Machine) MayBe(other Machine) bool {
	return m.Node == other.Node && (m.Address == other.Address || m.Address == "" || other.Address == "")
}

// Written is the digest of a text that a repair has put in a node's file, or in a ConfigMap if Node is empty.
type Written struct {
	Node   string `json:"node,omitempty"`
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

func WrittenAs(node, path, text string) Written {
	return Written{Node: node, Path: path, SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
}

func (r *Run) Left() []Hop { return r.Route[len(r.Done):] }

// Follows reports whether the run is bound by this very plan. It is false for nil.
func (r *Run) Follows(approval *Approval) bool {
	return r != nil && r.Approval.Binds() && r.Approval.Digest == approval.Digest
}

// LeavesDistribution reports whether a hop reaches a distribution's version whose own changes nobody has configured.
func (r *Run) LeavesDistribution(hop Hop) bool {
	return hop.Distribution != hop.From.Distribution && r.Rollback == nil && !r.Options.Applies(hop)
}

// RefuseOtherBackup fails if this run is a rollback, and the operator has named another backup than its own.
func (r *Run) RefuseOtherBackup(dir string) error {
	if r.Rollback == nil || dir == "" || dir == r.Rollback.Dir {
		return nil
	}
	return Refusal("a rollback to another backup is unfinished: "+r.Rollback.Dir, "finish it without --backup, or end it with --abandon")
}

// Backup is a verified backup on the bastion. It holds every Secret of the cluster.
type Backup struct {
	Dir string `json:"dir"`
	// From and Hop are the ends of the hop that it precedes.
	From  Release   `json:"from,omitzero"`
	Hop   Version   `json:"hop"`
	Taken time.Time `json:"taken"`
	Bytes int64     `json:"bytes"`
	// SHA256 is the snapshot's.
	SHA256 string `json:"sha256"`
	// MidHop marks a backup of a half-upgraded cluster, which is no way back to the old version.
	MidHop    bool `json:"midHop,omitempty"`
	Encrypted bool `json:"encrypted,omitempty"`
	// BeforeRenewal marks the backup of a renewal of certificates. It is MidHop too, as no rollback returns to it.
	BeforeRenewal bool `json:"beforeRenewal,omitempty"`
}

type Summary struct {
	Run
	Before, After Release
	Took          time.Duration
	// Todo is what the operator must still do by hand.
	Todo []string
	// Next lists the releases that are allowed from After.
	Next []Release
	// OldKubelets counts the nodes whose kubelet is still older than After.
	OldKubelets []KubeletCount
}

// KubeletCount says how many nodes run one version of the kubelet.
type KubeletCount struct {
	Version Version
	Nodes   int
}
