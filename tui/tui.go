// Package tui is the wizard: it draws a session's events and answers its questions.
//
// Start with wizard.go, which holds the stack of screens. Each screen has a file, in the order start, connect, cluster,
// target, path, findings, confirm, progress and summary. What the terminal and Markdown also say comes from package present.
package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/inventory"
)

// Session is a cluster that has been connected to. *executor.Session is one.
type Session interface {
	// Unfinished returns the run that can be resumed, or nil. It works while the API is down.
	Unfinished() *cluster.Run
	Gather(ctx context.Context) (*cluster.Facts, error)
	Destinations(ctx context.Context) ([]cluster.Destination, error)
	Preview(ctx context.Context, target cluster.Target, options cluster.Options) (*cluster.Preview, error)
	// Replan is Preview for other options, on the same route. It asks nothing of the cluster.
	Replan(old *cluster.Preview, route []cluster.Hop, options cluster.Options) *cluster.Preview
	// Estimator reads the cluster once for all the routes. Its function gives the estimate of a route's preview, and asks nothing.
	Estimator(ctx context.Context, routes [][]cluster.Hop, options cluster.Options) (func([]cluster.Hop) time.Duration, error)
	// Rehearse changes nothing in the cluster. Later previews that it covers carry its result.
	Rehearse(ctx context.Context, preview *cluster.Preview, request cluster.RehearsalRequest) (*cluster.Rehearsal, error)
	// Download only puts the preview's programs and images on the nodes.
	Download(ctx context.Context, preview *cluster.Preview, request cluster.DownloadRequest) (*cluster.Download, error)
	// Upgrade asks a HopQuestion before every hop. Like Resume, it returns a summary even with an error.
	Upgrade(ctx context.Context, preview *cluster.Preview) (cluster.Summary, error)
	Resume(ctx context.Context) (cluster.Summary, error)
	// SavePlan writes a preview for approval. PreviewSaved is Preview for Config.Approval, and refuses whatever differs from that.
	SavePlan(ctx context.Context, preview *cluster.Preview, path string) (*cluster.Approval, error)
	PreviewSaved(ctx context.Context) (*cluster.Preview, error)
	// PreviewPass and Maintain are Preview and Upgrade for a maintenance. Its preview always has one plan.
	PreviewPass(ctx context.Context, options cluster.Options) (*cluster.Preview, error)
	Maintain(ctx context.Context, preview *cluster.Preview) (cluster.Summary, error)
	AbandonPass(ctx context.Context) (cluster.Summary, error)
	// PreviewRollback changes nothing, and works while the API is down. RollBack asks a RollbackQuestion if it has grown since.
	PreviewRollback(ctx context.Context, backupDir string) (*cluster.Rollback, error)
	RollBack(ctx context.Context, preview *cluster.Rollback) (cluster.Summary, error)
	AbandonRollback(ctx context.Context) (cluster.Summary, error)
	// PreviewRenewal and RenewCertificates need no API. The preview has one plan, with no phases if nothing is due.
	PreviewRenewal(ctx context.Context, options cluster.Options) (*cluster.Preview, error)
	RenewCertificates(ctx context.Context, options cluster.Options) (cluster.Summary, error)
	AbandonRenewal(ctx context.Context) (cluster.Summary, error)
	// CheckTarget refuses a target that is not on offer. It needs no API.
	CheckTarget(ctx context.Context, target cluster.Target, options cluster.Options) error
	// RenewsFirst reports whether the options ask for a renewal of expired certificates before the upgrade.
	RenewsFirst(ctx context.Context, options cluster.Options) bool
	// Script returns what root runs for a step, or nothing if the step only talks to the API.
	Script(step cluster.Step) string
	Logs(ctx context.Context, node string) ([]string, error)
	// Pause and Stop take effect at the next safe point.
	Pause(on bool)
	Stop()
	Close() error
}

// Config is what the flags have settled, and the wizard's ways to the world. It asks for the rest.
type Config struct {
	Inventory string
	Target    cluster.Target
	Options   cluster.Options
	// StopBy is the end of the maintenance window, if it has one. The session enforces it.
	StopBy time.Time
	// Approval is the saved plan that the operator came to carry out. It settles the target and the options.
	Approval *cluster.Approval
	Ticket   string
	// Resume says that the operator came to continue a run, not to start one.
	Resume bool
	// Rollback says that the operator came to go back, to BackupDir or else to the backup from before the latest hop.
	Rollback  bool
	BackupDir string
	// Maintain says that the operator came for a maintenance, which has no target.
	Maintain bool
	// Renew says that the operator came to renew the certificates.
	Renew bool
	// Simulated labels every screen as a simulation.
	Simulated bool
	// UpgradeCommand takes the place of "kubehop upgrade" in the command that carries out a saved plan.
	UpgradeCommand string
	// Unfinished are the runs that the start screen offers to resume.
	Unfinished []cluster.Run

	// Open loads an inventory and connects to its hosts. Calls to emit never block.
	Open func(ctx context.Context, inventoryPath string, ask cluster.Asker, emit func(cluster.Event)) (Session, error)
	// Discover asks one control plane, given as [USER@]HOST, for its cluster's nodes.
	Discover func(ctx context.Context, login string, ask cluster.Asker) (*inventory.Inventory, error)
	// Now reads the clock that stamps the session's events.
	Now func() time.Time
	// Interrupts carries SIGINT, SIGTERM and SIGHUP.
	Interrupts <-chan os.Signal
}

// Run shows the wizard on standard input and output, which must be a terminal, until the operator leaves.
// The summary is nil if no run began. The caller prints both results, so that they stay in the scrollback.
func Run(ctx context.Context, config Config) (*cluster.Summary, error) {
	w := newWizard(ctx, config, newTheme(lipgloss.DefaultRenderer(), localeIsUTF8()))
	w.terminal = os.Stdout
	// Bubble Tea's own handler would report SIGTERM as success, and leave SIGHUP to kill the process.
	program := tea.NewProgram(w, tea.WithAltScreen(), tea.WithoutSignalHandler())
	go w.work.handleSignals(config.Interrupts)

	_, screenErr := program.Run()
	summary, err := w.finish()
	if screenErr != nil && !w.work.interrupted() {
		err = errors.Join(err, fmt.Errorf("the terminal failed: %w", screenErr))
	}
	return summary, err
}
