package sim

import (
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Scenario is a cluster and a fault that `kubehop demo` can show.
type Scenario struct {
	Name, About string
	Version     string
	Offers      []string
	Target      cluster.Target
	Catalog     string
	// ExternalEtcd is a version, or empty where etcd is stacked.
	ExternalEtcd string
	// Settings stand in for a configuration file.
	Settings cluster.Settings
	// Prepare sets the cluster up, and returns the fault that then watches every operation, if any.
	Prepare func(*Cluster) Fault
}

// Scenarios returns the demo's scenarios, the default first.
func Scenarios() []Scenario {
	scenario := func(name, about string, prepare func(*Cluster) Fault) Scenario {
		return Scenario{
			Name: name, About: about, Prepare: prepare, Version: "1.31.4", Target: cluster.Target{Kubernetes: "1.33"},
			Offers: []string{"1.31.4", "1.31.14", "1.32.3", "1.32.13", "1.33.4", "1.33.13"},
		}
	}
	externalEtcd := scenario("external-etcd", "etcd 3.4 runs under systemd; --upgrade-etcd moves it", func(*Cluster) Fault { return nil })
	externalEtcd.ExternalEtcd = "3.4.13"
	conflict := scenario("addon-conflict", "another manager owns a field of an add-on; --force-conflicts takes it", func(c *Cluster) Fault {
		c.Contest("ingress", cluster.Conflict{Kind: "ClusterRole", Name: "ingress-nginx", Fields: []string{".rules"}, Manager: "Go-http-client"})
		return nil
	})
	conflict.Settings = cluster.Settings{File: "simulated.yaml", Addons: []cluster.AddonSource{
		{Name: "ingress", Path: "/simulated/ingress", At: cluster.AfterControlPlane, Timeout: 5 * time.Minute},
	}}
	return []Scenario{
		scenario("healthy", "two hops with nothing in the way", func(*Cluster) Fault { return nil }),
		scenario("blocked-drain", "a disruption budget holds a drain back for minutes", func(c *Cluster) Fault {
			c.Deploy("ledger", c.spec.Workers+1, c.spec.Workers, 150)
			return nil
		}),
		scenario("failed-node", "a worker's install fails once, and can be retried or skipped", func(c *Cluster) Fault {
			c.FailNext(c.lastNode(), cluster.StepKubelet,
				"Unpacking kubelet ...", "dpkg: error processing archive kubelet.deb (--unpack):", " failed to write: No space left on device")
			return nil
		}),
		scenario("lost-connection", "SSH to a control plane drops in the middle of kubeadm", func(c *Cluster) Fault {
			var once sync.Once
			return func(op Op) error {
				if op.Name == "Start" && op.Step == cluster.StepUpgradeApply && op.After {
					once.Do(func() { c.Disconnect(op.Node, 120) })
				}
				return nil
			}
		}),
		scenario("blocker", "a disruption budget can never be met", func(c *Cluster) Fault {
			c.Deploy("billing-db", 1, 1, 10)
			return nil
		}),
		scenario("no-budget", "two replicas share a node and have no budget, so they leave one at a time", func(c *Cluster) Fault {
			c.AddWorkload(Workload{Name: "gateway", Replicas: 2, StartSeconds: 30, On: []string{c.lastNode(), c.lastNode()}})
			return nil
		}),
		scenario("pinned-replicas", "two replicas can run on one node only; their outage needs consent", func(c *Cluster) Fault {
			c.AddWorkload(Workload{Name: "scanner", Replicas: 2, StartSeconds: 10, Pinned: c.lastNode()})
			return nil
		}),
		scenario("encrypted-secrets", "the cluster encrypts its Secrets, so its backups need a public key", func(c *Cluster) Fault {
			c.spec.EncryptsSecrets = true
			return nil
		}),
		externalEtcd,
		conflict,
		{
			Name: "distribution", About: "a distribution's releases set the path", Catalog: "kfd",
			Version: "1.29.3", Offers: []string{"1.29.3", "1.29.10", "1.30.6", "1.30.11"}, Target: cluster.Target{Distribution: "1.30.0"},
			Prepare: func(c *Cluster) Fault {
				c.RecordDistribution(cluster.DistributionRecord{Name: "KFD", Version: "v1.29.3", Source: "Secret kube-system/furyctl-config"})
				return nil
			},
		},
	}
}

// Build returns a client of the scenario's cluster. The spec gives its size and its clock.
func (s Scenario) Build(spec Spec) (*Cluster, *Client) {
	spec.Version, spec.ExternalEtcd = cluster.VersionOf(s.Version), cluster.VersionOf(s.ExternalEtcd)
	spec.Offers = cluster.Map(s.Offers, cluster.VersionOf)
	c := New(spec)
	return c, c.Connect(s.Prepare(c))
}

func (c *Cluster) lastNode() string { return c.nodes[len(c.nodes)-1].name }
