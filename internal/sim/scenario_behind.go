package sim

import (
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/route"
	"github.com/kubehop/kubehop/internal/schedule"
)

// yearsBehind is a cluster in which nothing has been upgraded since 1.26.
func yearsBehind() Scenario {
	s := Scenario{
		Name: "years-behind", About: "1.26 with expiring certificates, containerd 1.6, cgroup v1 and old add-ons; --whole-stack moves them all",
		Starts: Minors{26, cluster.FirstMinorWithoutCgroupV1 - 1}, KeepsStart: true,
		Runtime: Runtime{Version: cluster.VersionOf("1.6.20"), Origin: cluster.OriginDocker},
	}
	s.Runtime.Packages = cluster.Filter(route.ContainerdReleases(), func(v cluster.Version) bool { return route.SeriesOfContainerd(v).LongTerm })
	s.prepare = func(c *Cluster, _ *Client) {
		c.UseCgroupV1()
		c.kubeadmCertificatesEndIn(12 * 24 * time.Hour)
		// Of the networks and the stores in the tables, these have a release for every minor up to the newest.
		c.Install(Addon{Name: "Calico", Version: oldestFor("Calico", c.spec.Version), Namespace: "calico-system", Workload: "calico-node"})
		c.Install(Addon{Name: "Longhorn", Version: oldestFor("Longhorn", c.spec.Version), Namespace: "longhorn-system", Workload: "longhorn-manager"})
	}
	return s.From(LastPatch(s.Starts.First), KnownMinors().Last)
}

// expired lets a scenario's certificates run out, so that its cluster is down.
func expired(s Scenario) Scenario {
	prepare := s.prepare
	s.Name, s.About = s.Name+"-expired", "the same after the certificates have expired; --fix certificate-expiry renews them first"
	s.prepare = func(c *Cluster, client *Client) {
		prepare(c, client)
		c.ExpireAndRestart()
	}
	return s
}

// oldestFor returns the oldest release of an add-on that its project has tested with a version of Kubernetes.
func oldestFor(name string, kubernetes cluster.Version) string {
	all := schedule.Project(nil, name).Series
	return all[slices.IndexFunc(all, func(s cluster.AddonSeries) bool { return int(s.Newest) >= kubernetes.Minor() })].Latest.String()
}

// kubeadmCertificatesEndIn leaves out the kubelets' certificates, which rotate by themselves.
func (c *Cluster) kubeadmCertificatesEndIn(left time.Duration) {
	c.at(func() {
		end := c.now.Add(left)
		for _, n := range c.controlPlanes() {
			n.date(end, func(file cluster.Certificate) bool {
				return file.KubeadmName != "" || file.Role == cluster.CertificateCopy
			})
			for name, part := range n.components {
				part.held.end = n.certificatesEnd(name)
			}
		}
		c.expireAt(end)
	})
}
