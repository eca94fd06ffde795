// Package report makes the audit report of a run from its journal. Start with New in build.go: replay.go fills a Report
// from the records, and sections.go lays it out as a present.Document.
package report

import (
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	formatName    = "kubehop-report"
	formatVersion = 1
)

// Status is how a run, a hop or a step stands.
type Status string

// The statuses. Their names are stable.
const (
	Done       Status = "done"
	Running    Status = "running"
	Failed     Status = "failed"
	Refused    Status = "refused"     // a run that ended before any change
	Stopped    Status = "stopped"     // a run, by the operator, a signal or the end of its window
	Killed     Status = "killed"      // a run whose process is gone and recorded no end
	Unfinished Status = "unfinished"  // a hop or a step with no recorded end
	NotStarted Status = "not-started" // a hop
)

// Summary is a run in one line. Its JSON keys, like all in this file, are a contract.
type Summary struct {
	Run      string          `json:"run"`
	Kind     string          `json:"kind"` // upgrade, rollback, maintain or renew
	Status   Status          `json:"status"`
	Cluster  Cluster         `json:"cluster"`
	Operator string          `json:"operator"` // user@host
	Started  time.Time       `json:"started"`
	Updated  time.Time       `json:"updated"` // of the last record
	Before   cluster.Release `json:"before"`
	After    cluster.Release `json:"after"`  // of the last hop that was finished
	Target   cluster.Release `json:"target"` // of the last hop that was planned
	// Simulated is set for a run of the demo.
	Simulated bool `json:"simulated,omitempty"`
}

type Cluster struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Endpoint string `json:"endpoint"`
}

type Report struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Summary
	Resumable  bool   `json:"resumable"`
	FollowedBy string `json:"followedBy,omitempty"`
	Inventory  string `json:"inventory"`
	Log        string `json:"log"`
	// Rehearsal is that of the run's path, if there was one when it began.
	Rehearsal *cluster.Rehearsal `json:"rehearsal,omitempty"`
	// Ticket is the first that the run was given. Each attempt has its own.
	Ticket string     `json:"ticket,omitempty"`
	Plan   *SavedPlan `json:"plan,omitempty"`
	// Options are those in force at the end, as flags.
	Options       []string       `json:"options"`
	Rollback      *Rollback      `json:"rollback,omitempty"`
	Hops          []Hop          `json:"hops"`
	Nodes         []Node         `json:"nodes"`
	Addons        []Addon        `json:"addons"`
	Releases      []Release      `json:"releases"`
	Attempts      []Attempt      `json:"attempts"`
	Confirmations []Confirmation `json:"confirmations"`
	Steps         []Step         `json:"steps"`
	Commands      []Command      `json:"commands"`
	Evictions     []Eviction     `json:"evictions"`
	Failures      []Failure      `json:"failures"`
	Skipped       []Skip         `json:"skipped"`
	Backups       []Backup       `json:"backups"`
	Gates         []Gate         `json:"gates"`
	Probes        []Probe        `json:"probes"`
	Certificates  []Certificate  `json:"certificates,omitempty"`
	// Todo is what the run's summary left to the operator.
	Todo []string `json:"todo,omitempty"`
}

// Rollback is what a run went back to.
type Rollback struct {
	RestoresEtcd bool    `json:"restoresEtcd"`
	Backup       *Backup `json:"backup,omitempty"`
}

type Hop struct {
	From     cluster.Release `json:"from"`
	To       cluster.Release `json:"to"`
	Status   Status          `json:"status"`
	Seconds  float64         `json:"seconds"` // from its confirmation to its end, pauses included; 0 unless it is done
	Moves    []cluster.Move  `json:"moves"`
	Runtimes []string        `json:"runtimes,omitempty"` // in words, one for the nodes that move alike
	LeftOut  []string        `json:"leftOut,omitempty"`
	Notes    []string        `json:"notes"`
}

// Node is what the run did to one machine.
type Node struct {
	Name string       `json:"name"`
	Role cluster.Role `json:"role"`
	// Kubelet is the last version that the run is known to have installed there.
	Kubelet cluster.Version `json:"kubelet,omitzero"`
	// Runtime is the last container runtime that the run installed and proved there, such as "containerd 2.3.9".
	Runtime string `json:"runtime,omitempty"`
}

// Attempt is one process's part in the run: the first, or a resume.
type Attempt struct {
	Operator string    `json:"operator"`
	Started  time.Time `json:"started"`
	Updated  time.Time `json:"updated"`
	Status   Status    `json:"status"`
	Exit     *int      `json:"exit"`
	Message  string    `json:"message,omitempty"`
	Ticket   string    `json:"ticket,omitempty"`
}

// Place says when and where in a run something happened.
type Place struct {
	Time time.Time        `json:"time"`
	Hop  int              `json:"hop"` // counted from 1
	Node string           `json:"node,omitempty"`
	Step cluster.StepKind `json:"step,omitempty"`
	Name string           `json:"name,omitempty"` // of the step
}

// Confirmation is the operator's consent to a hop, with the findings of that moment, or to one node's steps.
type Confirmation struct {
	Place
	Operator   string            `json:"operator"`
	Unattended bool              `json:"unattended"` // given by --yes
	Findings   []cluster.Finding `json:"findings"`
}

// Step is one try at a step, placed at its start.
type Step struct {
	Place
	Title   string  `json:"title"`
	Seconds float64 `json:"seconds"`
	Status  Status  `json:"status"`
}

// Command is one try at a command, placed at its start. Exit is nil if it was interrupted on the node.
type Command struct {
	Place
	Command string  `json:"command"`
	Seconds float64 `json:"seconds"`
	Exit    *int    `json:"exit"`
}

// Eviction is a pod that a drain asked to leave, or deleted past its disruption budget.
type Eviction struct {
	Place
	Pod     string `json:"pod"`
	Deleted bool   `json:"deleted"`
}

type Failure struct {
	Place
	Message string `json:"message"`
}

// Skip is a node that the run went on without.
type Skip struct {
	Place
	Reason string `json:"reason"`
}

// Backup is a backup as it was journaled. Files comes from its manifest, and is empty once Fault says why.
type Backup struct {
	cluster.Backup
	Files []cluster.SavedFile `json:"files"`
	Fault string              `json:"fault,omitempty"`
}

func (s Step) end() time.Time { return s.Time.Add(duration(s.Seconds)) }

func (c Command) succeeded() bool { return c.Exit != nil && *c.Exit == 0 }

func seconds(d time.Duration) float64 { return float64(max(0, d).Milliseconds()) / 1000 }

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
