package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
)

// PreviewRollback works out the return to a backup, by default the one from before the latest hop.
// It changes nothing, and needs neither the API nor etcd.
func (s *Session) PreviewRollback(ctx context.Context, backupDir string) (*cluster.Rollback, error) {
	s.found.Inspect(ctx, discover.WorthAsking)
	if err := cmp.Or(s.passUnfinished(), s.renewalUnfinished()); err != nil && s.rollingBack() == nil {
		return nil, err
	}
	hosts, err := s.hostsToRollBack(s.rollbackOptions(nil))
	if err != nil {
		return nil, err
	}
	running, latest := s.latestHop()
	stored, err := s.backupFor(backupDir, running, latest)
	if err != nil {
		return nil, err
	}
	back := plan.RollbackInput{Options: s.rollbackOptions(stored), Label: "rollback"}
	back.Hop = cluster.Hop{Release: cluster.Release{Kubernetes: running}, From: cluster.Release{Kubernetes: latest}, Reason: "a rollback"}
	if stored != nil {
		back.Hop.Release, back.Hop.From.Kubernetes = stored.From, stored.Hop
		if back.Saved, err = s.decrypt(ctx, stored, back.Options); err != nil {
			return nil, err
		}
	}
	if back.Facts, err = s.factsForRollback(ctx, back.Saved, hosts); err != nil {
		return nil, err
	}
	var preview *cluster.Rollback
	if stored != nil && s.needsRestore(stored, back.Facts) {
		back.Snapshot = filepath.Join(back.Saved.Dir, back.Saved.Snapshot.Name)
		preview, err = s.previewRestore(ctx, back, nil)
	} else {
		preview, err = s.previewUndo(ctx, back, cmp.Or(s.journal.Run(), &cluster.Run{}).Written)
	}
	if err == nil && stored != nil {
		preview.Backup = stored.Backup()
	}
	return preview, err
}

// rollbackOptions keeps the upgrade's mirrors, its accepted findings, which pods it was allowed to evict, and the keys
// to which backups are encrypted.
func (s *Session) rollbackOptions(stored *cluster.Saved) cluster.Options {
	options := cluster.DefaultOptions()
	if last := s.journal.Run(); last != nil {
		options.DeleteEmptyDirData, options.DeleteUnmanagedPods = last.Options.DeleteEmptyDirData, last.Options.DeleteUnmanagedPods
		options.Ignore, options.Mirrors = last.Options.Ignore, last.Options.Mirrors
		options.Identities, options.BackupRecipients = last.Options.Identities, last.Options.Recipients()
	}
	options = options.With(s.config.Options)
	options.BackupRecipients = options.Recipients()
	if stored != nil {
		options = options.With(cluster.Options{BackupRecipients: stored.Recipients})
	}
	options.Settings = cluster.Settings{Mirrors: options.Mirrors}
	return options
}

// decryptedBackup is the copy in clear of an encrypted backup. A session keeps it, so that a passphrase is asked for once.
type decryptedBackup struct {
	of     string
	plain  *cluster.Saved
	remove func()
}

// storedAs returns the directory by which the journal knows a backup that may be the copy.
func (d *decryptedBackup) storedAs(saved *cluster.Saved) string {
	if saved == d.plain {
		return d.of
	}
	return saved.Dir
}

func (d *decryptedBackup) close() {
	if d.remove != nil {
		d.remove()
	}
	*d = decryptedBackup{}
}

func (s *Session) decrypt(ctx context.Context, stored *cluster.Saved, options cluster.Options) (*cluster.Saved, error) {
	if s.decrypted.of == stored.Dir {
		return s.decrypted.plain, nil
	}
	s.decrypted.close()
	plain, remove, err := backup.Decrypt(ctx, stored, options.Identities, s.config.Ask)
	if err == nil && stored.Encrypted() {
		s.decrypted = decryptedBackup{stored.Dir, plain, remove}
	}
	return plain, err
}

func newPreview(back plan.RollbackInput) *cluster.Rollback {
	return &cluster.Rollback{
		ClusterName: cmp.Or(back.Facts.Config.ClusterName, "kubernetes"), Options: back.Options, Notes: []string{},
		Changes: cluster.Changes{Losses: []cluster.Loss{}, OtherLosses: []cluster.Loss{}},
	}
}

// previewRestore plans and checks a rollback that restores etcd. Once the control plane is being stopped there is no
// other way on, and only the machines are checked.
func (s *Session) previewRestore(ctx context.Context, back plan.RollbackInput, stopped []string) (preview *cluster.Rollback, err error) {
	preview = newPreview(back)
	if preview.Notes, err = preflight.Rollback(back.Saved, back.Facts, back.Options, stopped); err != nil {
		return nil, err
	}
	expired, err := backup.ExpiredSince(back.Saved, back.Facts.Time)
	if err != nil {
		return nil, err
	}
	if back.Renews = len(expired) > 0; back.Renews {
		preview.Notes = append(preview.Notes, renewalNote(expired))
	}
	if !back.Stopping {
		notes, err := s.addonsGoingBack(s.decrypted.storedAs(back.Saved), back.Options)
		if err != nil && !anyStopped(back.Facts.Hosts) {
			return nil, err
		}
		preview.Notes = append(preview.Notes, notes...)
		back.Sources = s.found.Sources(ctx, plan.PackagesToRestore(back), back.Options)
	}
	preview.Restores, preview.Plan = true, s.journal.Pace().Apply(plan.Rollback(back))
	if back.Stopping {
		return preview, nil
	}
	if err := s.listLosses(ctx, back, preview); err != nil || anyStopped(back.Facts.Hosts) {
		return preview, err
	}
	if err := cmp.Or(requireSameEndpoint(back), s.checkRestoredCertificates(ctx, back, expired)); err != nil {
		return nil, err
	}
	return preview, s.checkRollback(ctx, back, preview)
}

// listLosses compares etcd with the snapshot. It refuses an etcd that holds more than this cluster.
func (s *Session) listLosses(ctx context.Context, back plan.RollbackInput, preview *cluster.Rollback) error {
	var changes cluster.Changes
	var fault error
	_ = s.retryCall(ctx, discover.APIPatience/2, func() error { // fault keeps the error without the wait around it
		changes, fault = s.config.Etcd.Changes(ctx, filepath.Join(back.Saved.Dir, back.Saved.Snapshot.Name))
		return fault
	})
	preview.Losses, preview.OtherLosses = append([]cluster.Loss{}, changes.Losses...), append([]cluster.Loss{}, changes.OtherLosses...)
	preview.Foreign, preview.LossesFault = changes.Foreign, ""
	if fault != nil {
		preview.LossesFault = cluster.Printable(cluster.Reason(fault))
	}
	unaccepted := slices.DeleteFunc(slices.Clone(changes.Foreign), func(key string) bool { return back.Options.Accepts(cluster.FindingSharedEtcd, key) })
	if len(unaccepted) == 0 || anyStopped(back.Facts.Hosts) {
		return context.Cause(ctx)
	}
	return cluster.RefusalUnchanged("etcd holds keys that are not this cluster's, and a restore would take them back too: "+cluster.List(unaccepted),
		"find out what uses them; if it may lose its changes since the backup, add --ignore "+cluster.FindingSharedEtcd)
}

// requireSameEndpoint tells a backup from that of another cluster with the same keys and addresses.
func requireSameEndpoint(back plan.RollbackInput) error {
	config, err := savedConfig(back.Saved)
	if err != nil || config.Endpoint == back.Facts.Config.Endpoint {
		return err
	}
	endpoint := back.Facts.Config.Endpoint
	what := fmt.Sprintf("the backup is of a cluster with the endpoint %q, and this one's is %q", config.Endpoint, endpoint)
	return cluster.RefusalUnchanged(what, anotherBackup)
}

func savedConfig(saved *cluster.Saved) (cluster.KubeadmConfig, error) {
	text, err := backup.ConfigMap(saved, cluster.KubeadmConfigKey)
	if err != nil {
		return cluster.KubeadmConfig{}, err
	}
	return cluster.ParseKubeadmConfig(text)
}

// checkRollback refuses a rollback that would stop half-way: at a drain, or at its backup of the present state.
func (s *Session) checkRollback(ctx context.Context, back plan.RollbackInput, preview *cluster.Rollback) error {
	var findings []cluster.Finding
	if preview.LossesFault == "" {
		findings = preflight.UnencryptedBackup(back.Facts, back.Options)
	}
	drained := preview.Terms(time.Time{}).Drained
	if len(drained) > 0 {
		if err := s.surveyForRollback(ctx, back.Facts); err != nil {
			return err
		}
		findings = append(findings, preflight.Drains(back.Facts, back.Options, drained)...)
	}
	blockers := slices.DeleteFunc(findings, func(finding cluster.Finding) bool { return !finding.Blocks() })
	if len(blockers) == 0 {
		return nil
	}
	problem := blocked(blockers, correctOrAccept)
	problem.State = "nothing has changed"
	if len(drained) > 0 {
		problem.Fix += "; --ignore " + cluster.FindingNoDrain + "[:NODE] stops a kubelet in place of draining its node"
	}
	return problem
}

func (s *Session) surveyForRollback(ctx context.Context, facts *cluster.Facts) error {
	if err := s.retryCall(ctx, discover.APIPatience, func() (err error) {
		facts.Survey, err = s.config.API.Survey(ctx, nil, cluster.Options{})
		return err
	}); err != nil {
		return s.found.APIProblem(ctx, err)
	}
	return nil
}

func anyStopped(hosts []*cluster.Host) bool {
	return slices.ContainsFunc(hosts, func(host *cluster.Host) bool { return host.HasJob(cluster.StepRestoreStop) })
}

// isLeftAlone is true for a host that cannot be reached and that the operator will do without.
func isLeftAlone(host *cluster.Host, options cluster.Options) bool {
	return host.Err != nil && options.Accepts(cluster.FindingUnreachable, host.Name)
}

const withoutAHost = "to go back without a worker, or a control plane that the rollback has stopped, add --ignore " + cluster.FindingUnreachable + ":HOST"

func (s *Session) hostsToRollBack(options cluster.Options) ([]*cluster.Host, error) {
	hosts := slices.DeleteFunc(s.found.Known(), func(host *cluster.Host) bool { return isLeftAlone(host, options) })
	if err := discover.RequireHosts(hosts); err != nil {
		return nil, fmt.Errorf("%w\n  %s", err, withoutAHost)
	}
	return hosts, nil
}

// latestHop returns the newest API server on any host's disk, and the version of the hop that was begun last.
func (s *Session) latestHop() (running, latest cluster.Version) {
	for _, host := range s.found.Known() {
		if running.Less(host.APIServer) {
			running = host.APIServer
		}
	}
	versions := []cluster.Version{running, s.begunHop()}
	if current := s.journaled(); current != nil && current.Rollback != nil {
		versions = append(versions, current.Route[0].From.Kubernetes)
	} else if current != nil && current.Confirmed {
		versions = append(versions, current.Left()[0].Kubernetes)
	}
	return running, slices.MaxFunc(versions, cluster.Version.Compare)
}

const anotherBackup = "name another with --backup; `kubehop backups` lists them"

// backupFor returns a backup that is proven whole and this cluster's, or nil if there is no hop that needs one.
func (s *Session) backupFor(dir string, running, latest cluster.Version) (*cluster.Saved, error) {
	refuse := func(what, fix string) (*cluster.Saved, error) {
		return nil, cluster.RefusalUnchanged(what, fix).At(dir)
	}
	if dir == "" {
		if last := s.journal.Run(); last != nil && last.Rollback != nil && last.Closed && !last.Abandoned {
			return nil, nil // the same command again must not go back another hop
		}
		all, err := backup.List(s.backupDir())
		if err != nil {
			return nil, errors.Join(err, errors.New("  to use one that can be read, name it with --backup"))
		}
		chosen := backup.ForRollback(all, s.found.ID, latest)
		current := s.journaled()
		unbegun := running != latest && s.begunHop().IsZero()
		switch {
		case unbegun && (chosen == nil || current != nil && current.Rollback == nil && len(backupsOfHop(current)) == 0):
			return nil, nil // an earlier run's backup would undo what the operator has done since
		case chosen != nil:
			dir = chosen.Dir
		default:
			return refuse(fmt.Sprintf("%s holds no backup from before the hop to %s; one from the middle of it is no way back", s.backupDir(), latest),
				"resume the upgrade, or name a backup from another bastion with --backup")
		}
	}
	saved, err := backup.Open(dir)
	switch {
	case err != nil:
		return nil, err
	case saved.Cluster != s.found.ID:
		what := fmt.Sprintf("this backup is another cluster's: its keys give %s, and these hosts' give %s", saved.Cluster, s.found.ID)
		return refuse(cluster.Printable(what), anotherBackup)
	case saved.BeforeRenewal:
		return refuse("this backup was taken before a renewal of certificates, so it is no way back to an older version", anotherBackup)
	case saved.MidHop:
		return refuse("this backup was taken in the middle of a hop, so it is no way back to the old version", anotherBackup)
	case saved.Hop.Less(running), running.Less(saved.From.Kubernetes):
		return refuse(fmt.Sprintf("this backup is from before the hop to %s, and the cluster is at %s", saved.Hop, running),
			"go back one hop at a time: "+anotherBackup)
	}
	return saved, backup.Verify(saved)
}

// factsForRollback asks the API, unless a rollback has stopped it. Without it the hosts and the backup must do. As no
// node can be drained then, an API whose etcd is well gets time to come back.
func (s *Session) factsForRollback(ctx context.Context, saved *cluster.Saved, hosts []*cluster.Host) (*cluster.Facts, error) {
	if saved == nil {
		return s.found.Gather(ctx, hosts, discover.APIPatience)
	}
	facts := cluster.Facts{ID: s.found.ID, Time: s.config.Clock.Now(), Hosts: hosts, APIDown: true}
	if !anyStopped(hosts) {
		facts.Etcd = s.config.Etcd.Status(ctx) // a member knows the others even without a quorum
		patience := discover.APIPatience / 2
		if facts.Etcd.HasQuorum() {
			patience = time.Minute
		}
		limited, cancel := context.WithTimeout(ctx, patience+discover.APIPatience)
		defer cancel()
		if live, err := s.found.Gather(limited, hosts, patience); err == nil {
			return withUnlistedNodes(*live, saved), nil
		} else if _, aboutHosts := errors.AsType[*cluster.Problem](err); aboutHosts && len(live.Nodes) > 0 {
			return nil, err
		}
	}
	var err error
	facts.Config, err = savedConfig(saved)
	return withUnlistedNodes(facts, saved), cmp.Or(context.Cause(ctx), err)
}

// withUnlistedNodes adds the hosts that the API does not list, where it is down or where the snapshot will list them.
func withUnlistedNodes(facts cluster.Facts, saved *cluster.Saved) *cluster.Facts {
	listed := map[string]bool{}
	for _, node := range facts.Nodes {
		listed[node.Name] = true
	}
	facts.Nodes, facts.Hosts = slices.Clone(facts.Nodes), slices.Clone(facts.Hosts)
	for i, host := range facts.Hosts {
		was := saved.Node(host)
		if host.NodeName == "" && was != nil && len(was.Images) > 0 { // a control plane whose kubelet.conf is damaged
			host = new(*host)
			host.NodeName, facts.Hosts[i] = was.Name, host
			facts.Nodes = slices.DeleteFunc(facts.Nodes, func(node *cluster.Node) bool { return node.Name == was.Name })
			delete(listed, was.Name)
		}
		if host.NodeName != "" && !listed[host.NodeName] && (was != nil || facts.APIDown) {
			facts.Nodes = append(facts.Nodes, &cluster.Node{Name: host.NodeName, Host: host, Kubelet: host.Kubelet.Version})
		}
	}
	return &facts
}

// needsRestore reports whether anything has moved that only a snapshot brings back.
func (s *Session) needsRestore(saved *cluster.Saved, facts *cluster.Facts) bool {
	if last := s.journal.Run(); last != nil && last.Applied || facts.Config.Version != saved.From.Kubernetes {
		return true
	}
	if slices.ContainsFunc(s.journal.MovesSince(saved.Dir), func(move cluster.AddonMove) bool { return move.By == cluster.AddonMoverHelm }) {
		return true
	}
	return slices.ContainsFunc(facts.Hosts, func(host *cluster.Host) bool {
		was := saved.Node(host)
		return was != nil && (!maps.Equal(host.Images(), was.Images) || host.Kubelet.Version != was.Kubelet ||
			host.Etcd != nil && was.Etcd != nil && host.Etcd.Version != was.Etcd.Version ||
			host.HasJob(cluster.StepKubelet) || host.RollingBack() ||
			// kubeadm puts the manifests back when it fails, which is not always enough.
			facts.APIDown && host.HasJob(cluster.StepUpgradeApply, cluster.StepUpgradeNode, cluster.StepEtcd))
	})
}
