package sim

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// State is the cluster's real state, for tests to check.
type State struct {
	Config, KubeProxy cluster.Version
	Nodes             []NodeState
	// Violations are the rules that were broken at any time.
	Violations []string
	// Log holds the hooks that ran and the add-ons that were applied, in order.
	Log []string
	// Evictions counts pods, and MostCordoned the nodes that bore our cordon at one time.
	Evictions, MostCordoned int
	// MostCordonedOf is that for each role by itself.
	MostCordonedOf ByRole
	// APILost counts the times that a job or an expiry has left no API server with a quorum behind it.
	APILost int
	Hidden  bool
	Partial *cluster.PartialRun
}

type NodeState struct {
	Name               string
	Kubelet, Installed cluster.Version
	Managed, Etcd      cluster.Version
	Runtime            cluster.Version
	RuntimeOrigin      cluster.RuntimeOrigin
	// OnDocker says what the kubelet is set up for, and Socket what the Node's annotation names.
	OnDocker               bool
	Socket, ContainerdFile string
	// Components holds the versions of a control plane's static pods.
	Components                   []cluster.Version
	Ready                        bool
	Cordoned, OurCordon, Tainted bool
	// Files counts kubehop's temporary files.
	Files int
	Tally
}

func (c *Cluster) State() (state State) {
	c.at(func() {
		state = State{Config: c.config, KubeProxy: c.proxy, Violations: slices.Clone(c.violations), Log: slices.Clone(c.log),
			Evictions: c.evictions, MostCordoned: c.mostCordoned, Hidden: c.proxyHidden, Partial: c.partial, APILost: c.apiLost,
			MostCordonedOf: c.mostOf,
		}
		for _, n := range c.nodes {
			described := NodeState{
				Name: n.name, Kubelet: n.kubelet, Installed: n.installed, Managed: n.managed, Etcd: n.etcd, Tainted: n.tainted, Ready: n.ready(),
				Cordoned: n.cordoned, OurCordon: n.ours, Files: len(n.jobs), Tally: n.Tally,
				OnDocker: n.docker.used, Socket: n.docker.annotation, ContainerdFile: n.containerdFile,
				Runtime: n.runtime.installed.Version, RuntimeOrigin: n.runtime.installed.Origin,
			}
			for _, name := range cluster.Components() {
				if part := n.components[name]; part != nil {
					described.Components = append(described.Components, part.version)
					described.Ready = described.Ready && part.ready
				}
			}
			state.Nodes = append(state.Nodes, described)
		}
	})
	return state
}

// FewestReady returns the lowest number of ready replicas that an eviction has left a workload with.
func (c *Cluster) FewestReady(name string) (count int) {
	c.at(func() {
		count = c.workloads[slices.IndexFunc(c.workloads, func(w *workload) bool { return w.Name == name })].fewestReady
	})
	return count
}

// Changes counts what has happened in the cluster by itself, as time went by.
func (c *Cluster) Changes() (count int) {
	c.at(func() { count = c.changes })
	return count
}
