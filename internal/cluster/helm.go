package cluster

import (
	"context"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// Helm upgrades the cluster's Helm releases. Values are secrets, so no result or error holds one. Any call may fail with
// ErrLost, and each is safe to repeat after that or after a crash, by a caller that holds the cluster's lock.
type Helm interface {
	// Review renders each turn as the turns before it leave its release, and changes nothing. It returns one review for each
	// turn, in order. What is wrong with a turn is in its review, and an error means that none could be made.
	Review(ctx context.Context, turns []ChartTurn, options Options) ([]ChartReview, error)
	// Done reports whether Apply would change nothing. That is also so once the release has a later chart.
	Done(ctx context.Context, step ChartStep, options Options) (bool, error)
	// Apply carries a step out, and returns when its objects are ready. It first settles an upgrade of kubehop's that was
	// interrupted. One that fails is rolled back if the step allows that; the result tells, whether or not there is an error.
	Apply(ctx context.Context, step ChartStep, run ChartRun) (ChartResult, error)
	// Repair rewrites the stored manifest of a release so that it names no API that the API server has ceased to serve. It
	// returns the objects that it rewrote or dropped, and touches no live one. Apply does the same before an upgrade.
	Repair(ctx context.Context, release AddonRelease) ([]string, error)
}

// ChartStep is one use of a chart, from the schedule or the configuration file. It is journaled, so it holds no values.
type ChartStep struct {
	// Its Chart may also be the absolute path of a directory or an archive. Version is then optional.
	ChartMove
	// Values is the absolute path of a file whose values go on top of the release's own.
	Values string `json:"values,omitempty"`
	// Rollback is set if a failed upgrade is to be undone.
	Rollback bool `json:"rollback"`
}

// Local reports whether the chart is a directory or an archive on the bastion.
func (m ChartMove) Local() bool { return filepath.IsAbs(m.Chart) }

// Title gives the chart's name and version, such as "cilium 1.17.4".
func (m ChartMove) Title() string { return strings.TrimSpace(path.Base(m.Chart) + " " + m.Version) }

// ChartSteps returns the steps of a move by AddonMoverHelm, in order.
func (m AddonMove) ChartSteps() []ChartStep {
	return Map(m.Charts, func(chart ChartMove) ChartStep { return ChartStep{ChartMove: chart, Rollback: m.Rollback} })
}

// ChartTurn is a step at its place in a route.
type ChartTurn struct {
	ChartStep
	// Addon names the add-on, and Hop is the Kubernetes version that the step's hop reaches.
	Addon string
	Hop   Version
	// Kubernetes is the version of the API servers when the step's turn comes.
	Kubernetes Version
}

// ChartRun is how Apply is to work.
type ChartRun struct {
	// Options gives the bundle, the mirror of charts, and whether other managers' fields are taken over.
	Options Options
	// Timeout is how long the objects may take to become ready. Each hook, and a rollback, may take as long.
	Timeout time.Duration
	// NoWait is set if the operator has accepted FindingNotReady for the add-on. Hooks are still waited for.
	NoWait bool
	// NoPods is set on a rehearsal's copy, where none ever starts. Hooks are then left out.
	NoPods bool
	// Waiting, if set, is told at each poll what is being waited for. An error from it ends Apply, with no rollback.
	Waiting func(what string) error
}

// ChartResult is what Apply did. Its versions are the chart's.
type ChartResult struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Revision is the release's newest.
	Revision int `json:"revision,omitempty"`
	// RolledBackTo is the revision that was put back after a failure.
	RolledBackTo int `json:"rolledBackTo,omitempty"`
	// Notes say what else was done: a stored manifest repaired, an interrupted upgrade settled.
	Notes []string `json:"notes,omitempty"`
}

// ChartReview is what rendering a turn showed.
type ChartReview struct {
	Turn ChartTurn
	// From is the version of the chart that the release has by then. To and App are the new chart's own, and its application's.
	From, To, App string
	// Passed is set if the release already has a later chart, so that the step will be skipped.
	Passed bool
	// Images and CSIDrivers are those that the rendered objects name.
	Images, CSIDrivers []string
	Faults             []ChartFault
	// Conflicts are the fields of other managers that the upgrade would change. Only a release's first turn has them.
	Conflicts []Conflict
	// ServerSide is set if the release is applied server-side, so that a conflict fails the upgrade. Otherwise Helm overwrites.
	ServerSide bool
}

// ChartFault is one thing that is wrong with a turn.
type ChartFault struct {
	// Finding is the ID of the finding that reports it.
	Finding   string
	Severity  Severity
	What, Fix string
}

// The findings of ChartFaults.
const (
	FindingChartUnavailable = "chart-unavailable"
	FindingChartRelease     = "chart-release"
	FindingChartFails       = "chart-fails"
	FindingChartRemovedAPI  = "chart-removed-api"
	FindingChartPinsImage   = "chart-pins-image"
	FindingChartAltered     = "chart-post-rendered"
	FindingChartDropsData   = "chart-deletes-data"
	FindingChartCRDs        = "chart-crds"
	FindingChartImages      = "chart-images"
)
