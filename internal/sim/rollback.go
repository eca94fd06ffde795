package sim

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"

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

// Changes lists the Secrets that were created since a snapshot.
func (e etcd) Changes(ctx context.Context, snapshot string) (changes cluster.Changes, err error) {
	file, err := os.ReadFile(snapshot)
	if err != nil {
		return changes, err
	}
	var taken int
	if _, err := fmt.Sscanf(string(file), snapshotText, &taken); err != nil {
		return changes, err
	}
	err = e.do(ctx, Op{Name: "Changes"}, func() error {
		if changes.Foreign = e.cluster.foreignKeys; !e.cluster.hasQuorum() {
			return cluster.Lost(errRefused)
		}
		for _, secret := range e.cluster.secrets {
			if secret.revision > taken {
				changes.Losses = append(changes.Losses, cluster.Loss{Kind: "Secret", Name: secret.name, Change: "created"})
			}
		}
		return nil
	})
	return changes, err
}

type secret struct {
	name     string
	revision int
}

// revision grows with every object that is created.
func (c *Cluster) revision() int { return c.podsMade + len(c.secrets) }

// CreateSecret adds a Secret, as NAMESPACE/NAME.
func (c *Cluster) CreateSecret(name string) {
	c.at(func() { c.secrets = append(c.secrets, secret{name, c.revision() + 1}) })
}

// ShareEtcd lets somebody else keep keys in the cluster's etcd.
func (c *Cluster) ShareEtcd(prefix string) {
	c.at(func() { c.foreignKeys = append(c.foreignKeys, prefix) })
}

// restoreScript plays the steps of a rollback.
func (c *Cluster) restoreScript(n *node, step cluster.Step) []act {
	var effect func()
	switch step.Kind {
	case cluster.StepRestorePrepare:
		effect = func() { n.prepared = step.Restore.Label }
	case cluster.StepRestoreKubelet:
		effect = func() { c.downgrade(n, step) }
	case cluster.StepRestoreStop:
		effect = func() { c.stopControlPlane(n) }
	case cluster.StepRestoreData:
		effect = func() { c.restore(n, step) }
	case cluster.StepRestoreStart:
		effect = func() { c.startRestored(n, step.Restore.Label) }
	case cluster.StepRestoreRelease:
		effect = func() { c.release(n) }
	default:
		return []act{{0, "", func() string { return "error: the simulator does not know the step " + string(step.Kind) }}}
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

func (c *Cluster) release(n *node) {
	if n.controlPlane && slices.ContainsFunc(c.controlPlanes(), func(plane *node) bool { return plane.held && plane.restored != "" }) {
		c.violate("a control plane was started on its old data beside a restored one: %s", n.name)
	}
	maps.DeleteFunc(n.jobs, func(key jobKey, _ *job) bool { return key.kind == cluster.StepRestoreStop })
	if n.held = false; !n.kubeletUp {
		c.startKubelet(n)
	}
}

func (c *Cluster) restore(n *node, step cluster.Step) {
	if n.managed = step.Restore.Managed; step.Restore.Snapshot == "" {
		return
	}
	for _, other := range c.controlPlanes() {
		if (other.runs(cluster.EtcdPod) || other.runs(cluster.APIServer)) && (other == n || other.restored != n.prepared) {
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
		unrestored := other.controlPlane && other.restored != label
		if unrestored && (other == n || !other.held) || other.installed.Minor() > c.config.Minor() && other.kubeletUp {
			c.violate("a restored control plane started too early for %s", other.name)
		}
	}
	n.held = false
	c.startKubelet(n)
}

// LiftHold is an operator who removes a rollback's hold by hand, and starts the kubelet.
func (c *Cluster) LiftHold(name string) {
	c.at(func() {
		c.byName[name].held = false
		c.startKubelet(c.byName[name])
	})
}
