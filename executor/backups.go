package executor

import "github.com/kubehop/kubehop/internal/cluster"

// Reached returns the cluster's ID, its hosts as they were last inspected, and the way to them. It needs no API.
func (s *Session) Reached() (id string, hosts []*cluster.Host, via cluster.Hosts) {
	return s.id, s.knownHosts(), s.config.Hosts
}
