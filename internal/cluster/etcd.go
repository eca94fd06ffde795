package cluster

import (
	"context"
	"io"
	"slices"
)

// Etcd is the cluster's etcd, stacked or external.
type Etcd interface {
	// Use names the hosts: etcd is reached through the control planes, and its members may run on any.
	Use(hosts []*Host)
	Status(ctx context.Context) EtcdStatus
	// Snapshot streams a snapshot, which ends with its own SHA-256.
	Snapshot(ctx context.Context, to io.Writer) error
	// Revision opens a saved snapshot, checks its structure and returns its latest revision.
	Revision(path string) (int64, error)
	// Raise writes a copy of a saved snapshot that is restored at a higher revision, with all before it compacted.
	Raise(from, to string, revision int64) error
	// Changes lists the objects that have changed since a saved snapshot. With an error it still returns the snapshot's Foreign.
	Changes(ctx context.Context, snapshot string) (Changes, error)
}

// HasQuorum reports whether etcd can be written to: a member is healthy only as part of a quorum.
func (s EtcdStatus) HasQuorum() bool {
	return slices.ContainsFunc(s.Members, func(member EtcdMember) bool { return member.Fault == "" && !member.Learner })
}
