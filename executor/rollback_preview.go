package executor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/backup"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
)

// PreviewRollback works out the return to a backup, by default the one from before the latest hop.
// It changes nothing, and needs neither the API nor etcd.
func (s *Session) PreviewRollback(ctx context.Context, backupDir string) (*cluster.Rollback, error) {
	options := s.rollbackOptions()
	s.inspect(ctx, worthAsking)
	hosts, err := s.hostsToRollBack(options)
	if err != nil {
		return nil, err
	}
	running, latest := s.latestHop()
	saved, err := s.backupFor(backupDir, running, latest)
	if err != nil {
		return nil, err
	}
	facts, err := s.factsForRollback(ctx, saved, hosts)
	if err != nil {
		return nil, err
	}
	preview := &cluster.Rollback{ClusterName: cmp.Or(facts.Config.ClusterName, "kubernetes"), Losses: []cluster.Loss{}, Notes: []string{}}
	back := plan.Return{Facts: facts, Options: options, Saved: saved, Label: "rollback"}
	back.Hop = cluster.Hop{Release: cluster.Release{Kubernetes: running}, From: cluster.Release{Kubernetes: latest}, Reason: "a rollback"}
	if saved != nil {
		back.Hop.Release, back.Hop.From.Kubernetes, preview.Backup = saved.From, saved.Hop, saved.Backup()
		preview.Restores = s.needsRestore(saved, facts)
	}
	if !preview.Restores {
		back.Repairs, err = s.configMapsToUndo(ctx, saved, facts)
		preview.Plan = plan.Undo(back)
		return preview, err
	}
	if preview.Notes, err = checkRollback(saved, facts, options); err != nil {
		return nil, err
	}
	back.Snapshot = filepath.Join(saved.Dir, saved.Snapshot.Name)
	preview.Plan = plan.Rollback(back)
	losses, err := s.config.Etcd.Losses(ctx, back.Snapshot)
	if preview.Losses = append(preview.Losses, losses...); err != nil {
		preview.LossesFault = cluster.Printable(lostReason(err))
	}
	return preview, ctx.Err()
}

// checkRollback leaves the certificates alone once the control plane has been stopped: there is no other way on then.
func checkRollback(saved *cluster.Saved, facts *cluster.Facts, options cluster.Options) (notes []string, err error) {
	if notes, err = preflight.Rollback(saved, facts, options); err != nil || anyStopped(facts.Hosts) {
		return notes, err
	}
	return notes, backup.CheckCertificates(saved, facts.Time)
}

func anyStopped(hosts []*cluster.Host) bool {
	return slices.ContainsFunc(hosts, func(host *cluster.Host) bool { return host.HasJob(cluster.StepStop) })
}

// isLeftAlone is true for a host that cannot be reached and that the operator will do without.
func isLeftAlone(host *cluster.Host, options cluster.Options) bool {
	return host.Err != nil && options.Accepts(cluster.FindingUnreachable, host.Name)
}

const withoutAWorker = "to go back without a worker, add --ignore " + cluster.FindingUnreachable + ":HOST"

func (s *Session) hostsToRollBack(options cluster.Options) ([]*cluster.Host, error) {
	hosts := slices.DeleteFunc(s.knownHosts(), func(host *cluster.Host) bool { return isLeftAlone(host, options) })
	if err := requireHosts(hosts); err != nil {
		return nil, fmt.Errorf("%w\n  %s", err, withoutAWorker)
	}
	return hosts, nil
}

// latestHop returns the newest API server on any host's disk, and the version of the hop that was begun last.
func (s *Session) latestHop() (running, latest cluster.Version) {
	for _, host := range s.knownHosts() {
		if running.Less(host.APIServer) {
			running = host.APIServer
		}
	}
	versions := []cluster.Version{running, s.begunHop()}
	if story := s.journaled(); story != nil && story.Rollback != nil {
		versions = append(versions, story.Route[0].From.Kubernetes)
	} else if story != nil && story.Confirmed {
		versions = append(versions, story.Left()[0].Kubernetes)
	}
	return running, slices.MaxFunc(versions, cluster.Version.Compare)
}

// backupFor returns a backup that is proven whole and this cluster's, or nil if there is no hop that needs one.
func (s *Session) backupFor(dir string, running, latest cluster.Version) (*cluster.Saved, error) {
	refuse := func(what, fix string) (*cluster.Saved, error) {
		return nil, &cluster.Problem{Outcome: cluster.Refused, Where: dir, What: what, State: "nothing has changed", Fix: fix}
	}
	const another = "name another with --backup; `kubehop backups` lists them"
	if dir == "" {
		if last := s.journal.Run(); last != nil && last.Rollback != nil && last.Closed {
			return nil, nil // the same command again must not go back another hop
		}
		all, _ := backup.List(s.config.Store.BackupDir(s.id)) // one that cannot be read is no way back
		all = slices.DeleteFunc(all, func(saved *cluster.Saved) bool { return saved.Hop != latest || saved.MidHop })
		story := s.journaled()
		unbegun := running != latest && s.begunHop().IsZero()
		switch {
		case unbegun && (len(all) == 0 || story != nil && story.Rollback == nil && len(backupsOfHop(story)) == 0):
			return nil, nil // an earlier run's backup would undo what the operator has done since
		case len(all) > 0:
			dir = all[len(all)-1].Dir
		default:
			return refuse(fmt.Sprintf("%s holds no backup from before the hop to %s; one from the middle of it is no way back", s.config.Store.BackupDir(s.id), latest),
				"resume the upgrade, or name a backup from another bastion with --backup")
		}
	}
	saved, err := backup.Open(dir)
	switch {
	case err != nil:
		return nil, err
	case saved.Cluster != s.id:
		return refuse(fmt.Sprintf("this backup is another cluster's: its keys give %s, and these hosts' give %s", cluster.Printable(saved.Cluster), s.id), another)
	case saved.MidHop:
		return refuse("this backup was taken in the middle of a hop, so it is no way back to the old version", another)
	case saved.Hop.Less(running), running.Less(saved.From.Kubernetes):
		return refuse(fmt.Sprintf("this backup is from before the hop to %s, and the cluster is at %s", saved.Hop, running), "go back one hop at a time: "+another)
	}
	return saved, backup.Verify(saved)
}

// factsForRollback asks the API briefly, unless a rollback has stopped it. Without it the hosts and the backup must do.
func (s *Session) factsForRollback(ctx context.Context, saved *cluster.Saved, hosts []*cluster.Host) (*cluster.Facts, error) {
	if saved == nil {
		return s.gather(ctx, hosts, apiPatience)
	}
	stopped := anyStopped(hosts)
	if !stopped {
		limited, cancel := context.WithTimeout(ctx, 2*apiPatience)
		defer cancel()
		if facts, err := s.gather(limited, hosts, apiPatience/2); err == nil {
			return withUnlistedNodes(*facts, saved), nil
		}
	}
	facts := cluster.Facts{ID: s.id, Time: s.config.Clock.Now(), Hosts: hosts, APIDown: true}
	if !stopped {
		facts.Etcd = s.config.Etcd.Status(ctx) // a member knows the others even without a quorum
	}
	text, err := backup.ConfigMap(saved, cluster.KubeadmConfigKey)
	if err == nil {
		facts.Config, err = cluster.ParseKubeadmConfig(text)
	}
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
	return slices.ContainsFunc(facts.Hosts, func(host *cluster.Host) bool {
		was := saved.Node(host)
		return was != nil && (!maps.Equal(host.Images(), was.Images) || host.Kubelet.Version != was.Kubelet ||
			host.Etcd != nil && was.Etcd != nil && host.Etcd.Version != was.Etcd.Version ||
			host.HasJob(cluster.StepKubelet) || host.RollingBack() ||
			// kubeadm puts the manifests back when it fails, which is not always enough.
			facts.APIDown && host.HasJob(cluster.StepUpgradeApply, cluster.StepUpgradeNode, cluster.StepEtcd))
	})
}

// configMapsToUndo returns the edits that take back an unfinished hop's repairs.
func (s *Session) configMapsToUndo(ctx context.Context, saved *cluster.Saved, facts *cluster.Facts) (repairs []cluster.Repair, err error) {
	if saved == nil || s.journaled() == nil {
		return nil, nil
	}
	present := *facts
	if err := s.patiently(ctx, cluster.Step{}, apiPatience+10*time.Second, func() (err error) {
		present.Survey, err = s.config.API.Survey(ctx, nil, cluster.Options{})
		return err
	}); err != nil {
		return nil, s.apiProblem(ctx, err)
	}
	now := present.ConfigMaps()
	for _, path := range slices.Sorted(maps.Keys(saved.ConfigMaps)) {
		was, err := backup.ConfigMap(saved, path)
		if err != nil {
			return nil, err
		}
		if text, there := now[path]; there && text != was {
			repairs = append(repairs, cluster.Repair{Kind: cluster.EditConfigMap, Path: path, Summary: "put back " + path, Before: text, After: was})
		}
	}
	return repairs, nil
}
