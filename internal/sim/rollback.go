package sim

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"

	"github.com/kubehop/kubehop/internal/cluster"
)

func (etcd) Raise(from, to string, revision int64) error {
	data := fmt.Appendf(nil, snapshotText, revision)
	sum := sha256.Sum256(data)
	if _, err := os.Stat(from); err != nil {
		return err
	}
	return os.WriteFile(to, append(data, sum[:]...), 0o600)
}

// Losses finds none, as the simulated cluster has no volumes or Secrets.
func (e etcd) Losses(ctx context.Context, _ string) ([]cluster.Loss, error) {
	return nil, e.onAPI(ctx, Op{Name: "Losses"}, func() error { return nil })
}

// restoreScript plays the steps of a rollback.
func (c *Cluster) restoreScript(n *node, step cluster.Step) []act {
	effect := func() {}
	switch step.Kind {
	case cluster.StepPrepare:
		effect = func() { n.prepared = step.Restore.Label }
	case cluster.StepDowngrade:
		effect = func() { c.downgrade(n, step) }
	case cluster.StepStop:
		effect = func() { c.stopControlPlane(n) }
	case cluster.StepRestore:
		effect = func() { c.restore(n, step) }
	case cluster.StepStart:
		effect = func() { c.startRestored(n, step.Restore.Label) }
	}
	return []act{{3, step.Title, does(effect)}, {1, "", nil}}
}

func (c *Cluster) downgrade(n *node, step cluster.Step) {
	if n.held = step.Restore.Hold; !n.held {
		c.beginInstall(n)
	}
	n.installed = step.Version
	c.startKubelet(n)
}

func (c *Cluster) stopControlPlane(n *node) {
	n.held, n.kubeletUp, n.restored = true, false, ""
	for _, part := range n.components {
		part.ready = false
		part.restarts++
	}
}

func (c *Cluster) restore(n *node, step cluster.Step) {
	if n.managed = step.Restore.Managed; step.Restore.Snapshot == "" {
		return
	}
	for _, other := range c.controlPlanes() {
		if other.runs(cluster.EtcdPod) || other.runs(cluster.APIServer) {
			c.violate("etcd was restored beside a running control plane: %s", n.name, other.name)
		}
	}
	n.Restores++
	for _, part := range n.components {
		part.version, part.movedOut = step.Version, cluster.Version{}
	}
	n.etcd, n.restored = step.Etcd.Version, n.prepared
	c.config, c.coreDNS, c.proxyHidden = step.Version, defaults(step.Version).CoreDNS, false
	if !c.proxy.IsZero() {
		c.proxy = step.Version
	}
}

func (c *Cluster) startRestored(n *node, label string) {
	for _, other := range c.nodes {
		if other.controlPlane && other.restored != label || other.installed.Minor() > c.config.Minor() && other.kubeletUp {
			c.violate("a restored control plane started too early for %s", other.name)
		}
	}
	n.held = false
	c.startKubelet(n)
}
