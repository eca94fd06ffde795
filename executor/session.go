// Package executor runs procedures on a cluster: an upgrade, a rollback or a maintenance.
//
// A Session is the connection to one cluster, and a run is one process's part in a procedure. Start at run.go, which is
// the loop that all procedures share, and then read upgrade.go, rollback.go or maintain.go. The order of the steps
// is in internal/plan, and actions.go says how each kind of step is carried out.
//
// The package never prints. What happens goes out as events, and questions go to an Asker.
package executor

import (
	"cmp"
	"context"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/preflight"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/inventory"
)

// Config is a cluster, real or simulated, and the operator in front of it.
type Config struct {
	Hosts cluster.Hosts
	API   cluster.API
	Etcd  cluster.Etcd
	Helm  cluster.Helm
	Clock cluster.Clock
	Store journal.Store
	// Simulated marks the runs of a demo. BuiltInSettings are those of its scenario, whose File does not exist.
	Simulated       bool
	BuiltInSettings cluster.Settings
	// Sandboxes are only for a rehearsal.
	Sandboxes cluster.Sandboxes

	Inventory     *inventory.Inventory
	InventoryPath string
	// Catalog is a file or a built-in name, and Distribution the operator's word on the installed release.
	Catalog, Distribution string
	// Options holds only what the operator gave. A resumed run keeps the rest of its own.
	Options cluster.Options
	// Markers lists published releases, for when the nodes' own source cannot be asked. It may be nil.
	Markers func(ctx context.Context, firstMinor int) (*cluster.Offers, error)
	// Kubeconfigs are the files of this machine that may be copies of admin.conf.
	Kubeconfigs []string

	// AcceptDataLoss is the operator's word that an unattended rollback may lose whatever has changed since its backup.
	AcceptDataLoss bool

	// StopBy is the end of the maintenance window, if it has one. A resumed run does not inherit it.
	StopBy time.Time

	// Approval is the saved plan that FollowPlan and PreviewSaved go by, and Sitting the number of one of its sittings, or 0.
	Approval *cluster.Approval
	Sitting  int
	// StopAfter is where the operator wants this sitting to end.
	StopAfter cluster.StopPoint
	// OffPlan releases a resumed run from its saved plan.
	OffPlan bool
	// Ticket goes into the journal, and Kubehop, this program's version, into a saved plan.
	Ticket, Kubehop string

	// HealthInterval is the time, on the wall clock, between two looks at the API servers and etcd. Zero means none.
	HealthInterval time.Duration

	// User and Bastion name the operator in the lock and the journal.
	User, Bastion string
	// Ask is nil when unattended: confirmations are then given, and a failure or a blocker ends the run.
	Ask cluster.Asker
	// Emit is called from many goroutines, one at a time, and must not block.
	Emit func(cluster.Event)
}

type Session struct {
	config  Config
	catalog *route.Catalog
	found   *discover.Cluster
	// place names the cluster's directory in the store. It is its ID, unless another cluster has the same keys.
	place   string
	journal *journal.Journal
	lease   *lease
	check   func(preflight.Input) []cluster.Finding
	// optionsUsed is set once a run has taken up Config.Options. The wizard may have changed them since.
	optionsUsed bool
	// settlesUntil is how long a cluster that this session has brought back may still be starting its pods.
	settlesUntil time.Time
	// procedure is that of the latest run, or nil.
	procedure procedure
	// secret keys the digests of a saved plan. It is read when it is first needed.
	secret []byte
	// decrypted is the backup that a rollback has opened.
	decrypted decryptedBackup
	control   control
	events    events
}

// Open connects to the hosts and finds out which cluster they are. It needs no API, and changes nothing.
func Open(ctx context.Context, config Config) (*Session, error) {
	s := &Session{config: config, check: preflight.Run, events: events{clock: config.Clock, deliver: config.Emit}}
	err := s.useCatalog(config.Catalog)
	if err != nil {
		return nil, err
	}
	s.found = &discover.Cluster{
		Hosts: config.Hosts, API: config.API, Etcd: config.Etcd, Helm: config.Helm, Clock: config.Clock, Inventory: config.Inventory,
		Markers: config.Markers, StateDisk: config.Store.Disk, Emit: s.events.emit, Retry: s.retryCall, Advise: s.adviseOnAPI,
		Kubeconfigs: config.Kubeconfigs,
	}
	if err := s.found.Connect(ctx); err != nil {
		return nil, err
	}
	if err := s.openJournal(); err != nil {
		return nil, err
	}
	return s, nil
}

// Status returns fresh facts. With an error it still returns what could be had.
func (s *Session) Status(ctx context.Context) (*cluster.Facts, error) { return s.found.Status(ctx) }

// Certificates reads the certificates of every host. It needs no API.
func (s *Session) Certificates(ctx context.Context) *cluster.PKI {
	return s.found.Certificates(ctx, s.found.Known())
}

// Gather returns fresh facts, with each host's prerequisites.
func (s *Session) Gather(ctx context.Context) (*cluster.Facts, error) {
	facts, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	s.found.SurveyHosts(ctx, facts, nil, s.config.Options)
	return facts, nil
}

func (s *Session) adviseOnAPI(fix string) string {
	switch {
	case s.Unfinished() == nil:
		return fix
	case s.Unfinished().IsPass():
		return fix + "; then `kubehop resume` continues the unfinished maintenance"
	case s.lease == nil:
		return "an upgrade is unfinished; `kubehop resume` works while the API is down"
	}
	return fix + "; the manifests from before the hop are in /etc/kubernetes/tmp/kubeadm-backup-manifests-* there"
}

func (s *Session) useCatalog(name string) (err error) {
	if name != "" {
		s.catalog, err = route.LoadCatalog(name)
	}
	return err
}

// Close gives up the lock, if it was taken.
func (s *Session) Close() error {
	s.unlock()
	s.journal.Close()
	s.decrypted.close()
	return nil
}

// Script returns exactly what root runs for a step, or nothing for a step that runs no script.
func (s *Session) Script(step cluster.Step) string { return s.config.Hosts.Script(step) }

// Logs returns the latest lines of a node's kubelet and of its failing control-plane containers.
func (s *Session) Logs(ctx context.Context, node string) ([]string, error) {
	for _, host := range s.found.Known() {
		if cmp.Or(host.NodeName, host.Name) == node {
			return s.config.Hosts.Logs(ctx, host.Name)
		}
	}
	return nil, &cluster.Problem{Where: node, What: "no host of the inventory is this node"}
}

// Inspected returns the cluster's name in the store, its hosts as they were last inspected, and the way to them. It needs no API.
func (s *Session) Inspected() (id string, hosts []*cluster.Host, via cluster.Hosts) {
	return s.place, s.found.Known(), s.config.Hosts
}

// Pause holds the run at the next safe point, or lets it go on.
func (s *Session) Pause(on bool) { s.control.pause(on) }

// Stop ends the run at the next safe point. To leave at once, cancel its context: commands on the nodes go on.
func (s *Session) Stop() { s.control.stop() }

func (s *Session) backupDir() string { return s.config.Store.BackupDir(s.place) }

func (s *Session) operator() string { return s.config.User + "@" + s.config.Bastion }

func (s *Session) unlock() {
	if s.lease != nil {
		s.lease.release()
		s.lease = nil
	}
}
