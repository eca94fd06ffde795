package rehearse

import (
	"context"
	"errors"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
	"github.com/kubehop/kubehop/internal/plan"
)

// migration is the ClusterConfiguration on its way along the route.
type migration struct {
	// from is the cluster's own after the repairs so far, and text what the kubeadm of each of the steps has made of that in turn.
	from, text string
	steps      []cluster.Step
}

// migrate returns the ClusterConfiguration that the step's kubeadm stores. A new repair is an edit of the cluster's own text,
// which then goes through the earlier hops again.
func (w *walk) migrate(ctx context.Context, step cluster.Step) (string, error) {
	m := &w.migration
	m.steps = append(m.steps, step)
	due := []cluster.Step{step}
	if repaired := step.Trial.ClusterConfiguration; repaired != m.from {
		m.from, m.text, due = repaired, repaired, m.steps
	}
	for _, each := range due {
		each.Trial = &cluster.Trial{ClusterConfiguration: m.text}
		text, err := w.sandboxes[w.source.Host.Name].Migrate(ctx, each)
		if rejection, ok := errors.AsType[*cluster.Rejection](err); ok {
			// This command is stricter than an upgrade, which only warns of an unknown field. Writing the files decides.
			w.noteUnmigrated(each.Version, rejection.Words)
			text, err = inFormatOf(each.Version, m.text), nil
		}
		if err != nil {
			return "", err
		}
		m.text = text
	}
	return m.text, nil
}

// inFormatOf returns a ClusterConfiguration in the format that a kubeadm stores, if that kubeadm can read it.
func inFormatOf(kubeadm cluster.Version, text string) string {
	config, _ := kubeadmconfig.Parse(text) // one that cannot be read has no format
	formats := kubeadmconfig.Formats()
	i := slices.IndexFunc(formats, func(format kubeadmconfig.Format) bool { return format.APIVersion == config.APIVersion })
	if i < 0 || i == len(formats)-1 || kubeadm.Minor() < formats[i+1].WrittenFrom || kubeadm.Minor() >= formats[i].UnreadFrom {
		return text
	}
	if migrated, err := kubeadmconfig.Migrate(text); err == nil {
		return migrated
	}
	return text
}

// tryPrograms is the hop's own trial, on empty data. It returns the manifests that kubeadm writes for the source.
func (w *walk) tryPrograms(ctx context.Context, hop plan.RehearsalHop) (next cluster.Manifests, err error) {
	version, source := hop.Kubernetes, []string{w.source.Name}
	w.tell(version, "let kubeadm migrate the configuration and write the manifests")
	config, err := w.migrate(ctx, hop.Nodes[0].Files)
	if err != nil {
		return nil, err
	}
	for i, node := range hop.Nodes {
		files := *node.Files.Trial
		node.Files.Trial, files.ClusterConfiguration = &files, config
		written, err := w.tryNode(ctx, node)
		switch {
		case i == 0 && err != nil:
			return nil, err
		case i == 0:
			next = written
		case err != nil && !errors.Is(err, errReported):
			w.leaveOut(version, node.Files.Host, err)
		}
	}

	w.tell(version, "try the control plane on empty data")
	present := w.source.Host.Manifests
	if err := w.sandbox().TakeFiles(ctx, w.sandboxes[w.source.Host.Name], next, present); err != nil {
		return nil, err
	}
	untried, err := w.sandbox().TryControlPlane(ctx, hop.ControlPlane, next, present)
	if err := w.noteRejection(version, source, untried, err); err != nil || hop.ProxyImage == "" {
		return next, err
	}
	if hop.ProxyConfig == "" {
		return next, w.noteRejection(version, nil, []string{"kube-proxy was not tried, as its ConfigMap has no config.conf or could not be read"}, nil)
	}
	w.tell(version, "try kube-proxy")
	return next, w.noteRejection(version, nil, nil, w.sandbox().TryProxy(ctx, hop.ProxyImage, hop.ProxyConfig))
}

// tryNode has kubeadm write a node's files, and its kubelet load them. If kubeadm refuses, the error is errReported.
func (w *walk) tryNode(ctx context.Context, node cluster.NodeTrial) (cluster.Manifests, error) {
	sandbox, version := w.sandboxes[node.Files.Host], node.Files.Version
	if sandbox == nil || w.said[leftOutKey(node.Files.Host)] {
		return nil, nil
	}
	written, err := sandbox.WriteFiles(ctx, node)
	if _, rejected := errors.AsType[*cluster.Rejection](err); rejected {
		return nil, errors.Join(w.noteRejection(version, []string{node.Files.Node}, nil, err), errReported)
	} else if err != nil || node.Start.KeepsKubelet {
		return written, err
	}
	w.tell(version, "try the kubelet of "+cluster.ListUpTo(node.Nodes, 3))
	untried, err := sandbox.TryKubelet(ctx, node)
	for _, words := range untried { // unlike a control plane, a kubelet has no reason to need the network
		w.once("untried "+words, notRehearsed(cluster.Blocker, version, sentence(words), "", node.Nodes))
	}
	return written, w.noteRejection(version, node.Nodes, nil, err)
}
