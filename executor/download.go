package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/preflight"
)

// A download is no procedure: it has no journal, as it may come between two sittings of an open run, and running it again is its
// resume. It takes the lock, as an upgrade would tidy the same directories.

// Download fetches and verifies on every node what a preview's hops will need. It fails only if it cannot begin or is
// interrupted: a node that fails is in the result, and holds up no other.
func (s *Session) Download(ctx context.Context, preview *cluster.Preview, request cluster.DownloadRequest) (*cluster.Download, error) {
	began, phase := s.config.Clock.Now(), plan.Download(preview.Plans)
	result := &cluster.Download{Hops: []cluster.Version{}, Nodes: make([]cluster.NodeDownload, len(phase.Tasks))}
	if len(phase.Tasks) == 0 {
		return result, nil
	}
	if err := mayDownload(preview, request); err != nil {
		return nil, err
	}
	err := s.besideRuns(ctx, func(ctx context.Context, r *run) {
		var group errgroup.Group
		group.SetLimit(phase.Parallel)
		var mu sync.Mutex
		ended := 0
		for i, task := range phase.Tasks {
			group.Go(func() error {
				result.Nodes[i] = r.downloadTo(ctx, task)
				mu.Lock()
				defer mu.Unlock()
				if ended++; request.Progress != nil && ctx.Err() == nil {
					request.Progress(result.Nodes[i], ended, len(phase.Tasks))
				}
				return nil
			})
		}
		_ = group.Wait() // each node's failure is in its result
	})
	if err != nil {
		return nil, err
	}
	for _, node := range preview.Facts.Nodes {
		// Without a blocker, the operator has accepted that the upgrade does without this node.
		if node.Host == nil && slices.ContainsFunc(preview.Findings, cluster.Finding.Blocks) {
			result.Nodes = append(result.Nodes, cluster.NodeDownload{
				Node: node.Name, Releases: []cluster.Version{}, Fault: "no host that answers is this node", Fix: "`kubehop plan` says why",
			})
		}
	}
	result.Hops = slices.Compact(cluster.Map(preview.Route(), func(hop cluster.Hop) cluster.Version { return hop.Kubernetes }))
	result.Seconds = int(s.config.Clock.Now().Sub(began).Seconds())
	return result, nil
}

func mayDownload(preview *cluster.Preview, request cluster.DownloadRequest) error {
	room := preflight.DownloadRoom(preflight.Input{Facts: preview.Facts, Route: preview.Route(), Options: preview.Options}, request.LowDisk)
	if blockers := cluster.Filter(room, cluster.Finding.Blocks); len(blockers) > 0 {
		problem := blocked(blockers, "make room, or download fewer hops; if your kubelets are content with less than 15% free, add --allow-low-disk")
		problem.What, problem.State = "not every node is known to have room for the downloads of all hops", "nothing has changed"
		return problem
	}
	if keys := preview.KeysToTrust(); len(keys) > 0 && !request.TrustKeys {
		nodes := cluster.Map(keys, func(step cluster.Step) string { return step.Node })
		what := fmt.Sprintf("the repository's key %s must be trusted first, on %s", keys[0].Source.Fingerprint, cluster.List(nodes))
		return cluster.RefusalUnchanged(what, "add --trust-keys to make that change now, which the upgrade would make too")
	}
	return nil
}

// besideRuns does some work under the lock, with a run that is never journaled.
func (s *Session) besideRuns(ctx context.Context, work func(context.Context, *run)) error {
	if err := s.lock(ctx); err != nil {
		return err
	}
	defer s.unlock()
	if err := s.refuseOtherThanUpgrade(); err != nil {
		return err
	}
	for _, host := range s.found.Known() {
		if slices.ContainsFunc(host.Jobs, func(job cluster.Job) bool { return job.State == cluster.JobRunning && job.Kind != cluster.JobDownload }) {
			return cluster.RefusalUnchanged("a command of an earlier run is still running", "wait for it, or go on with `kubehop resume`").At(host.Name)
		}
	}
	ctx, leave := s.lease.guard(ctx)
	defer leave()
	optionsUsed, procedure := s.optionsUsed, s.procedure
	defer func() { s.optionsUsed, s.procedure = optionsUsed, procedure }()
	work(ctx, s.newUpgrade(cluster.Run{}, false, false).run)
	return context.Cause(ctx)
}

// downloadTo runs every step, also one that has succeeded before: that is how its files and images are verified.
func (r *run) downloadTo(ctx context.Context, task cluster.Task) cluster.NodeDownload {
	result := cluster.NodeDownload{Node: task.Node, Releases: []cluster.Version{}}
	for i, step := range task.Steps {
		if err := r.downloadStep(ctx, step); err != nil {
			problem := r.explain(ctx, step, err)
			result.Fault = fmt.Sprintf("%s, for %s: %s", step.Kind.Description().Label, step.Version, problem.What)
			if job, ok := errors.AsType[*jobError](err); ok && problem.What == job.Error() && len(problem.Log) > 0 {
				result.Fault += ": " + problem.Log[len(problem.Log)-1]
			}
			result.Fix = withoutResume(problem.Fix)
			break
		}
		if i == len(task.Steps)-1 || task.Steps[i+1].Version != step.Version {
			result.Releases = append(result.Releases, step.Version)
		}
	}
	return result
}

func (r *run) downloadStep(ctx context.Context, step cluster.Step) (err error) {
	defer cluster.RecoverPanic(&err)
	return r.actions[step.Kind].act(ctx, step)
}

func withoutResume(fix string) string {
	return strings.TrimSuffix(strings.TrimSuffix(fix, "; then resume"), ", then resume")
}

// RemoveDownloads removes the files that Download has left on the hosts. The images stay, for the kubelet to collect, and so
// does all of a hop that has begun.
func (s *Session) RemoveDownloads(ctx context.Context) (*cluster.Download, error) {
	began, result := s.config.Clock.Now(), &cluster.Download{Removed: true, Hops: []cluster.Version{}}
	err := s.besideRuns(ctx, func(ctx context.Context, r *run) {
		hosts := s.found.Known()
		result.Nodes = make([]cluster.NodeDownload, len(hosts))
		discover.ForEach(hosts, func(i int, host *cluster.Host) { result.Nodes[i] = r.removeDownloads(ctx, host) })
	})
	if err != nil {
		return nil, err
	}
	for _, node := range result.Nodes {
		result.Hops = append(result.Hops, node.Releases...)
	}
	slices.SortFunc(result.Hops, cluster.Version.Compare)
	result.Hops, result.Seconds = slices.Compact(result.Hops), int(s.config.Clock.Now().Sub(began).Seconds())
	return result, nil
}

func (r *run) removeDownloads(ctx context.Context, host *cluster.Host) cluster.NodeDownload {
	result := cluster.NodeDownload{Node: cmp.Or(host.NodeName, host.Name), Releases: []cluster.Version{}}
	downloads, begun := host.JobVersions()
	err := host.Err
	switch {
	case err != nil:
	case busy(host):
		result.Fault, result.Fix = "a download is still running", "wait for it to end"
	case host.NodeName != "" || host.Etcd != nil: // also without a receipt: a bundle's files are delivered before the first
		if err = r.retryCall(ctx, reconnectLimit, func() error { return r.config.Hosts.Tidy(ctx, host.Name, begun...) }); err == nil {
			result.Releases = append(result.Releases, downloads...)
		}
	}
	if err != nil {
		result.Fault, result.Fix = cluster.Printable(cluster.Reason(err)), "see that the host answers"
	}
	return result
}

// downloadsOn returns the releases that a host still has only downloads of. It asks again, as a hop may have begun since the facts.
func (r *run) downloadsOn(ctx context.Context, host *cluster.Host) ([]cluster.Version, error) {
	if !host.HasJob(cluster.JobDownload) {
		return nil, nil
	}
	now, err := r.config.Hosts.Inspect(ctx, host.Name)
	if err != nil {
		return nil, err
	}
	downloads, _ := now.JobVersions()
	return downloads, nil
}
