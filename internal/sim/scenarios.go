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
	// Starts are the minors to which From can move it. A scenario that is about particular releases has none.
	Starts Minors
	// KeepsStart is set where it is not to start from a supported release by default.
	KeepsStart bool
	// StackedEtcd is a later patch than kubeadm's own, if the cluster runs one.
	StackedEtcd cluster.Version
	// ExternalEtcd is a version, or empty where etcd is stacked.
	ExternalEtcd string
	Runtime      Runtime
	// Settings stand in for a configuration file.
	Settings cluster.Settings
	// Maintain is set for a scenario of `kubehop maintain`, and holds the work that it asks for.
	Maintain *cluster.Options
	// Renew is set for a scenario of `kubehop certs renew`.
	Renew bool
	// Rollback is set for a scenario of `kubehop rollback`. Its first hop fails.
	Rollback bool
	// prepare sets the cluster up, and may give the client a fault that then watches every operation.
	prepare func(*Cluster, *Client)
}

// Scenarios returns the demo's scenarios, the default first.
func Scenarios() []Scenario {
	fixed := func(name, about string, prepare func(*Cluster, *Client)) Scenario {
		return Scenario{
			Name: name, About: about, prepare: prepare, Version: "1.31.4", Target: cluster.Target{Kubernetes: "1.33"},
			Offers: []string{"1.31.4", "1.31.14", "1.32.3", "1.32.13", "1.33.4", "1.33.13"},
		}
	}
	scenario := func(name, about string, prepare func(*Cluster, *Client)) Scenario {
		s := fixed(name, about, prepare)
		s.Starts = KnownMinors()
		return s
	}
	externalEtcd := fixed("external-etcd", "etcd 3.4 runs under systemd; --upgrade-etcd moves it", func(*Cluster, *Client) {})
	externalEtcd.ExternalEtcd = "3.4.13"
	oldEtcd := fixed("old-etcd", "a stacked etcd needs a later patch before 1.34 and 1.37; --upgrade-etcd installs them", func(*Cluster, *Client) {})
	oldEtcd.Version, oldEtcd.Target.Kubernetes = "1.33.13", "1.37"
	oldEtcd.Offers = []string{"1.33.13", "1.34.11", "1.35.9", "1.36.4", "1.37.4"}
	oldRuntime := fixed("old-runtime", "containerd 1.6 must reach 2.3; --upgrade-runtime moves it, and --fix runtime-unavailable from upstream's archive",
		func(*Cluster, *Client) {})
	oldRuntime.Version, oldRuntime.Target.Kubernetes, oldRuntime.Offers = "1.34.11", "1.36", []string{"1.34.11", "1.35.9", "1.36.4"}
	oldRuntime.Runtime = Runtime{Version: cluster.VersionOf("1.6.20"), Packages: []cluster.Version{cluster.VersionOf("1.7.24")}}
	badRuntime := oldRuntime
	badRuntime.Name, badRuntime.About = "failed-runtime", "with --upgrade-runtime, a worker's new containerd starts no pod, and the old one is put back"
	badRuntime.Runtime = Runtime{Version: cluster.VersionOf("1.7.24"), Origin: cluster.OriginDocker, Packages: []cluster.Version{cluster.VersionOf("2.3.9")}}
	badRuntime.prepare = func(c *Cluster, _ *Client) {
		c.BreakRuntime(c.lastNode(), cluster.VersionOf("2.3.9"), RuntimeStartsNoPods)
	}
	cgroupV1 := fixed("cgroup-v1", "the nodes have cgroup v1, which 1.35 refuses; --cgroup-v2 switches them", func(c *Cluster, _ *Client) {
		c.UseCgroupV1()
	})
	cgroupV1.Version, cgroupV1.Target.Kubernetes, cgroupV1.Offers = "1.34.11", "1.35", []string{"1.34.11", "1.35.9"}
	conflict := scenario("addon-conflict", "another manager owns a field of an add-on; --force-conflicts takes it", func(c *Cluster, _ *Client) {
		c.Contest("ingress", cluster.Conflict{Kind: "ClusterRole", Name: "ingress-nginx", Fields: []string{".rules"}, Manager: "Go-http-client"})
	})
	conflict.Settings = cluster.Settings{File: "simulated.yaml", Addons: []cluster.AddonSource{
		{Name: "ingress", Path: "/simulated/ingress", At: cluster.AfterControlPlane, Timeout: 5 * time.Minute},
	}}
	movingAddons, failedChart := addonScenarios(fixed("", "", nil))
	renewal := scenario("renew", "kubehop certs renew on a live cluster whose certificates end in a week", func(c *Cluster, _ *Client) {
		c.CertificatesEndIn(7 * 24 * time.Hour)
	})
	renewal.Renew = true
	failedNode := scenario("failed-node", "a worker's install fails once, and can be retried or skipped", func(c *Cluster, _ *Client) {
		c.FailNext(c.lastNode(), cluster.StepKubelet,
			"Unpacking kubelet ...", "dpkg: error processing archive kubelet.deb (--unpack):", " failed to write: No space left on device")
	})
	rollback := failedNode
	rollback.Name, rollback.About, rollback.Rollback = "rollback", "a hop has failed at the last worker, and kubehop rollback undoes it", true
	rollback.Starts.Last--
	return []Scenario{
		scenario("healthy", "a cluster with nothing in the way", func(*Cluster, *Client) {}),
		yearsBehind(),
		expired(yearsBehind()),
		scenario("blocked-drain", "a disruption budget holds a drain back for minutes", func(c *Cluster, _ *Client) {
			c.Deploy("ledger", c.spec.Workers+1, c.spec.Workers, 150)
		}),
		failedNode,
		rollback,
		scenario("lost-connection", "SSH to a control plane drops in the middle of kubeadm", func(c *Cluster, client *Client) {
			var once sync.Once
			client.fault = func(op Op) error {
				if op.Name == "Start" && op.Step == cluster.StepUpgradeApply && op.After {
					once.Do(func() { c.Disconnect(op.Node, 120) })
				}
				return nil
			}
		}),
		scenario("blocker", "a disruption budget can never be met", func(c *Cluster, _ *Client) {
			c.Deploy("billing-db", 1, 1, 10)
		}),
		scenario("no-budget", "two replicas share a node and have no budget, so they leave one at a time", func(c *Cluster, _ *Client) {
			c.AddWorkload(Workload{Name: "gateway", Replicas: 2, StartSeconds: 30, On: []string{c.lastNode(), c.lastNode()}})
		}),
		scenario("pinned-replicas", "two replicas can run on one node only; their outage needs consent", func(c *Cluster, _ *Client) {
			c.AddWorkload(Workload{Name: "scanner", Replicas: 2, StartSeconds: 10, Pinned: c.lastNode()})
		}),
		scenario("encrypted-secrets", "the cluster encrypts its Secrets, so its backups need a public key", func(c *Cluster, _ *Client) {
			c.encryptionSettings = "apiServer: {extraArgs: [{name: encryption-provider-config, value: /etc/kubernetes/pki/encryption.yaml}]}\n"
			c.encryptionConfig = "resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: demo, secret: c2ltdWxhdGVkIGtleSAwMQ==}]}}]}]\n"
		}),
		scenario("storage", "each drain waits until Longhorn, Ceph and CloudNativePG have recovered from the last", withStorage),
		withProbes(scenario("failing-probe", "a probe fails in the soak after the canary, which stops the run; it recovers later", nil)),
		scenario("expired-certificates", "the certificates have expired and the cluster is down; --fix certificate-expiry renews them first",
			func(c *Cluster, _ *Client) { c.ExpireAndRestart() }),
		renewal,
		unreadableScenario(fixed("", "", nil)),
		externalEtcd,
		oldEtcd,
		oldRuntime,
		badRuntime,
		oldSettingsScenario(oldRuntime),
		dockerScenario(),
		cgroupV1,
		movingAddons,
		failedChart,
		conflict,
		asMaintenance(scenario("maintain", "kubehop maintain patches and reboots each node, with no change of Kubernetes", func(*Cluster, *Client) {})),
		{
			Name: "distribution", About: "a distribution's releases set the path", Catalog: "kfd",
			Version: "1.29.3", Offers: []string{"1.29.3", "1.29.10", "1.30.6", "1.30.11"}, Target: cluster.Target{Distribution: "1.30.0"},
			prepare: func(c *Cluster, _ *Client) {
				c.distribution = []cluster.DistributionRecord{{Name: "KFD", Version: "v1.29.3", Source: "Secret kube-system/furyctl-config"}}
			},
		},
	}
}

func ScenarioNamed(name string) (Scenario, bool) {
	for _, s := range Scenarios() {
		if s.Name == name {
			return s, true
		}
	}
	return Scenario{}, false
}

// Build returns a client of the scenario's cluster. The spec gives its size and its clock.
func (s Scenario) Build(spec Spec) (*Cluster, *Client) {
	spec.Version, spec.ExternalEtcd = cluster.VersionOf(s.Version), cluster.VersionOf(s.ExternalEtcd)
	spec.Offers, spec.Runtime, spec.StackedEtcd = cluster.Map(s.Offers, cluster.VersionOf), s.Runtime, s.StackedEtcd
	c := New(spec)
	client := c.Connect(nil)
	s.prepare(c, client)
	return c, client
}

func (c *Cluster) lastNode() string { return c.nodes[len(c.nodes)-1].name }
