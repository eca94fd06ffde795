package rehearse

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
)

// errReported ends the walk for a reason that is a finding already.
var errReported = errors.New("the hop cannot be rehearsed any further")

// begin restores a snapshot, and reads it with the present release. That tells what a hop drops from what is left over already.
func (w *walk) begin(ctx context.Context) error {
	w.noteLimitsOfPlan()
	w.etcd, w.apiServer = w.plan.Etcd, w.source.Host.Manifests[cluster.APIServer]
	w.tell(cluster.Version{}, "restore a snapshot on "+w.host.Name)
	if err := w.sandbox().TakeFiles(ctx, w.sandboxes[w.source.Host.Name], w.source.Host.Manifests); err != nil {
		return err
	}
	if err := w.sandbox().Restore(ctx, w.etcd, w.Etcd.Snapshot); err != nil {
		return err
	}
	w.tell(cluster.Version{}, "read every object with the present release")
	err := w.start(ctx, w.apiServer)
	if err == nil {
		w.present, err = w.copy.Read(ctx, nil)
	}
	if rejection, ok := errors.AsType[*cluster.Rejection](err); ok { // a repair may mend that, and otherwise the first hop shows it too
		w.presentFault = rejection.Words
		return w.stop(ctx)
	}
	w.known = w.present.Served
	return err
}

// hop returns how many objects its API server has read.
func (w *walk) hop(ctx context.Context, index int, hop plan.RehearsalHop) (int, error) {
	if err := w.applySteps(ctx, hop, hop.Before); err != nil {
		return 0, err
	}
	if err := w.awaitDownloads(ctx, index, hop); err != nil {
		return 0, err
	}
	if hop.TouchesNodes() || len(hop.Etcd) > 0 || w.copy == nil {
		if err := w.upgrade(ctx, hop); err != nil {
			return 0, err
		}
	}
	w.tell(hop.Kubernetes, "read every object")
	reading, err := w.copy.Read(ctx, w.known)
	if err != nil {
		return 0, w.noteNoStart(hop.Kubernetes, err)
	}
	w.noteReading(hop.Kubernetes, reading)
	w.known = append(w.known, cluster.Filter(reading.Served, func(each cluster.StoredResource) bool { return !slices.Contains(w.known, each) })...)
	w.present.Sealed = reading.Sealed
	return reading.Read, w.applySteps(ctx, hop, hop.After)
}

// awaitDownloads does without a host that is not needed for the copy.
func (w *walk) awaitDownloads(ctx context.Context, index int, hop plan.RehearsalHop) error {
	if len(hop.Downloads) > 0 {
		w.tell(hop.Kubernetes, "download programs and images")
	}
	for _, host := range slices.Sorted(maps.Keys(w.sandboxes)) {
		var err error
		select {
		case err = <-w.downloads[index][host]:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err = w.noteRejection(hop.Kubernetes, []string{host}, nil, err); err == nil {
			continue
		}
		if host == w.host.Name || host == w.source.Host.Name {
			return err
		}
		w.leaveOut(hop.Kubernetes, host, err)
	}
	return nil
}

// upgrade takes the copy to the hop's release.
func (w *walk) upgrade(ctx context.Context, hop plan.RehearsalHop) error {
	if err := w.stop(ctx); err != nil {
		return err
	}
	var next cluster.Manifests
	if hop.TouchesNodes() {
		var err error
		if next, err = w.tryPrograms(ctx, hop); err != nil {
			return err
		}
		w.apiServer = next[cluster.APIServer]
	}
	for _, step := range hop.Etcd {
		w.tell(hop.Kubernetes, "start etcd "+step.Etcd.Version.String()+" on the copy")
		if step.EtcdImage == "" {
			w.etcd = cluster.CopyEtcd{Release: step}
		} else {
			w.etcd.Manifest = strings.ReplaceAll(w.etcd.Manifest, imageOf(w.etcd.Manifest), step.EtcdImage)
		}
		if err := w.start(ctx, ""); err != nil {
			return w.noteNoStart(hop.Kubernetes, err)
		}
		if err := w.stop(ctx); err != nil {
			return err
		}
	}
	// kubeadm leaves an etcd alone that is ahead of its own.
	if manifest := next[cluster.EtcdPod]; manifest != "" && w.etcd.Manifest != "" && !isOlder(manifest, w.etcd.Manifest) {
		w.etcd.Manifest = manifest
	}
	w.tell(hop.Kubernetes, "start etcd and the API server on the copy")
	return w.noteNoStart(hop.Kubernetes, w.start(ctx, w.apiServer))
}

func imageOf(text string) string {
	manifest, err := cluster.ParseManifest(text)
	if err != nil {
		return text // no etcd starts from it
	}
	return manifest.Spec.Containers[0].Image
}

func isOlder(manifest, other string) bool {
	version := cluster.VersionOf(cluster.TagOf(imageOf(manifest))).Core()
	return !version.IsZero() && version.Less(cluster.VersionOf(cluster.TagOf(imageOf(other))).Core())
}

func (w *walk) start(ctx context.Context, apiServer string) (err error) {
	w.copy, err = w.sandbox().Start(ctx, cluster.CopySpec{Etcd: w.etcd, APIServer: apiServer, EncryptionConfig: w.source.Host.Survey.EncryptionConfig})
	return err
}

func (w *walk) stop(ctx context.Context) error {
	running := w.copy
	if w.copy = nil; running == nil {
		return nil
	}
	return running.Stop(ctx)
}
