package sim

import (
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// withStorage gives a scenario one store of each system, with copies on the first three workers.
func withStorage(c *Cluster, _ *Client) {
	workers := cluster.Map(c.nodes[c.spec.ControlPlanes:], func(n *node) string { return n.name })
	workers = workers[:min(3, len(workers))]
	c.AddStore(Store{System: cluster.Longhorn, Name: "longhorn-system/pvc-orders", On: workers, RecoverSeconds: 90})
	c.AddStore(Store{System: cluster.Ceph, Name: "rook-ceph/rook-ceph", On: workers, RecoverSeconds: 150, CheckSeconds: 60})
	c.AddStore(Store{System: cluster.CloudNativePG, Name: "shop/ledger", On: workers, RecoverSeconds: 40})
	c.AddStore(Store{System: cluster.Longhorn, Name: "longhorn-system/pvc-archive", On: workers, Lacks: 1, RecoverSeconds: 60})
}

// withProbes makes the application fail some time after the first worker is upgraded, and recover two minutes later.
func withProbes(s Scenario) Scenario {
	probe := func(name string, kind cluster.ProbeKind, address string) cluster.Probe {
		return cluster.Probe{Name: name, Kind: kind, Address: address, Target: address, Interval: 5 * time.Second, Timeout: 5 * time.Second, Failures: 3}
	}
	s.Settings = cluster.Settings{File: "simulated.yaml", Soak: 3 * time.Minute, Probes: []cluster.Probe{
		probe("shop", cluster.ProbeHTTP, "https://shop.demo.invalid"), probe("ledger", cluster.ProbeTCP, "db.demo.invalid:5432"),
	}}
	s.prepare = func(c *Cluster, _ *Client) {
		upgraded := &c.gates.firstUpgraded
		c.AnswerProbe("shop", func(string) string {
			for _, n := range c.nodes[c.spec.ControlPlanes:] {
				if upgraded.IsZero() && n.kubelet != c.spec.Version && !n.cordoned {
					*upgraded = c.now
				}
			}
			if since := c.now.Sub(*upgraded); !upgraded.IsZero() && since > 90*time.Second && since < 210*time.Second {
				return "HTTP 502 Bad Gateway"
			}
			return ""
		})
	}
	return s
}
