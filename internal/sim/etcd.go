package sim

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

type etcd struct{ *Client }

func (etcd) Use([]*cluster.Host) {}

func (e etcd) Status(ctx context.Context) (status cluster.EtcdStatus) {
	status.Err = e.do(ctx, Op{Name: "EtcdStatus"}, func() error {
		c := e.cluster
		leader := slices.IndexFunc(c.controlPlanes(), func(n *node) bool { return n.answers() && n.runs(cluster.EtcdPod) })
		if leader < 0 {
			return cluster.Lost(errRefused)
		}
		for i, n := range c.controlPlanes() {
			member := cluster.EtcdMember{
				Name: n.name, Host: n.name, Endpoint: "https://" + n.address + ":2379", Leader: i == leader, DBSize: 48 << 20,
				Version: cluster.VersionOf(defaults(n.components[cluster.EtcdPod].version).Etcd).Core(),
			}
			if member.PeerURL = n.peerURL(); !n.isStatic(cluster.EtcdPod) {
				member.Version = n.etcd
			}
			if !n.answers() || !n.runs(cluster.EtcdPod) {
				member.Fault = errRefused.Error()
			} else if !c.hasQuorum() {
				member.Fault = "no leader"
			}
			status.Members = append(status.Members, member)
		}
		return nil
	})
	return status
}

func (n *node) peerURL() string { return "https://" + n.address + ":2380" }

// isStatic is false for an external etcd, which the simulator otherwise treats as one more component.
func (n *node) isStatic(name cluster.Component) bool {
	return name != cluster.EtcdPod || n.etcd.IsZero()
}

func (c *Cluster) moveEtcd(n *node, version cluster.Version) {
	for _, other := range c.controlPlanes() {
		if other != n && !other.runs(cluster.EtcdPod) {
			c.violate("two members of etcd down at once: %s", n.name, other.name)
		}
		if version.Minor() > other.etcd.Minor()+1 {
			c.violate("etcd skipped a minor: %s", n.name, other.name)
		}
	}
	n.etcd = version
	c.restart(n, n.components[cluster.EtcdPod], 4)
}

const snapshotText = "a simulated etcd at revision %d\n"

func (e etcd) Snapshot(ctx context.Context, to io.Writer) error {
	var data []byte
	if err := e.onAPI(ctx, Op{Name: "Snapshot"}, func() error { data = fmt.Appendf(nil, snapshotText, e.cluster.revision()); return nil }); err != nil {
		return err
	}
	sum := sha256.Sum256(data)
	_, err := to.Write(append(data, sum[:]...))
	return err
}

func (etcd) Revision(path string) (revision int64, err error) {
	data, err := os.ReadFile(path)
	if err == nil {
		_, err = fmt.Sscanf(string(data), snapshotText, &revision)
	}
	return revision, err
}
