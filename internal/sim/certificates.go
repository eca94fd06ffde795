package sim

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The KeyIDs of the simulated CAs.
const clusterCA, etcdCA = "simulated", "simulated-etcd"

// nodeCertificates are a host's certificates, and what its kubelet has made of them.
type nodeCertificates struct {
	files []cluster.Certificate
	// delivered holds, by path, when each certificate of a rollback's backup ends.
	delivered map[string]time.Time
	kubelet   heldCertificates
	// kubeletExits is set while the kubelet ends at each start, and systemd starts it again.
	kubeletExits       bool
	renewals, restarts int
}

// heldCertificates are those that a program has read at its start.
type heldCertificates struct {
	end time.Time
	// stale is set once a renewal has replaced one of them, and rejected while the program runs and nobody accepts them.
	stale, rejected bool
}

// issueCertificates gives a host kubeadm's files, and Kubespray's for an external etcd.
func (c *Cluster) issueCertificates(n *node) {
	const dir = cluster.DefaultCertificatesDir + "/"
	const externalDir = "/etc/ssl/etcd/ssl/"
	add := func(role cluster.CertificateRole, issuer, path, kubeadmName string, users ...cluster.Component) *cluster.Certificate {
		n.certificates.files = append(n.certificates.files, cluster.Certificate{
			Path: path, Role: role, IssuerID: issuer, KubeadmName: kubeadmName, UsedBy: users, CommonName: "system:node:" + n.name, KeyType: "RSA-2048",
		})
		return &n.certificates.files[len(n.certificates.files)-1]
	}
	authority := func(id, path, key string, users ...cluster.Component) {
		ca := add(cluster.CertificateAuthority, id, path, "", users...)
		ca.KeyID, ca.KeyPath, ca.SelfSigned, ca.NotBefore, ca.NotAfter = id, key, true, c.now.AddDate(-2, 0, 0), c.now.AddDate(8, 0, 0)
	}
	kubeconfig := func(role cluster.CertificateRole, path, kubeadmName string, users ...cluster.Component) {
		file := add(role, clusterCA, path, kubeadmName, users...)
		file.Embedded, file.Kubeconfig = true, path
	}
	add(cluster.CertificateKubelet, clusterCA, cluster.KubeletCertificatesDir+"/kubelet-client-current.pem", "", cluster.UserKubelet)
	add(cluster.CertificateServing, "", cluster.KubeletCertificatesDir+"/kubelet.crt", "", cluster.UserKubelet).SelfSigned = true
	if !n.controlPlane {
		authority(clusterCA, dir+"ca.crt", "", cluster.UserKubelet)
		return
	}
	authority(clusterCA, dir+"ca.crt", dir+"ca.key", cluster.APIServer, cluster.UserKubelet)
	add(cluster.CertificateControlPlane, clusterCA, dir+"apiserver.crt", "apiserver", cluster.APIServer)
	add(cluster.CertificateControlPlane, clusterCA, dir+"apiserver-kubelet-client.crt", "apiserver-kubelet-client", cluster.APIServer)
	kubeconfig(cluster.CertificateControlPlane, cluster.AdminKubeconfig, "admin.conf")
	kubeconfig(cluster.CertificateControlPlane, "/etc/kubernetes/controller-manager.conf", "controller-manager.conf", cluster.ControllerManager)
	kubeconfig(cluster.CertificateControlPlane, "/etc/kubernetes/scheduler.conf", "scheduler.conf", cluster.Scheduler)
	if n == c.nodes[0] {
		kubeconfig(cluster.CertificateCopy, "/root/.kube/config", "")
	}
	if !n.isStatic(cluster.EtcdPod) {
		authority(etcdCA, externalDir+"ca.pem", externalDir+"ca-key.pem", cluster.APIServer, cluster.EtcdPod)
		add(cluster.CertificateExternalEtcd, etcdCA, externalDir+"member-"+n.name+".pem", "", cluster.EtcdPod)
		add(cluster.CertificateExternalEtcd, etcdCA, externalDir+"node-"+n.name+".pem", "", cluster.APIServer)
		return
	}
	authority(etcdCA, dir+"etcd/ca.crt", dir+"etcd/ca.key", cluster.APIServer, cluster.EtcdPod)
	add(cluster.CertificateControlPlane, etcdCA, dir+"apiserver-etcd-client.crt", "apiserver-etcd-client", cluster.APIServer)
	add(cluster.CertificateEtcd, etcdCA, dir+"etcd/server.crt", "etcd-server", cluster.EtcdPod)
	add(cluster.CertificateEtcd, etcdCA, dir+"etcd/peer.crt", "etcd-peer", cluster.EtcdPod)
}

// date makes the chosen certificates those of one year that ends then.
func (n *node) date(end time.Time, chosen func(cluster.Certificate) bool) {
	end = end.Truncate(time.Second)
	for i, file := range n.certificates.files {
		if chosen(file) {
			file.NotBefore, file.NotAfter, file.Fingerprint = end.AddDate(-1, 0, 0), end, end.UTC().String()
			n.certificates.files[i] = file
		}
	}
}

func isLeaf(file cluster.Certificate) bool { return file.Role != cluster.CertificateAuthority }

// certificatesEnd returns when the first of the files ends that a program cannot do without.
func (n *node) certificatesEnd(program cluster.Component) (end time.Time) {
	for _, file := range n.certificates.files {
		if file.Vital() && file.UsedByAny(program) && (end.IsZero() || file.NotAfter.Before(end)) {
			end = file.NotAfter
		}
	}
	return end
}

// accepted reports whether a component's certificates are valid. etcd and the API server read new files by themselves.
func (c *Cluster) accepted(n *node, part *component) bool {
	if part.name == cluster.EtcdPod || part.name == cluster.APIServer {
		return !c.now.After(n.certificatesEnd(part.name))
	}
	return !c.now.After(part.held.end)
}

// dateLeaves makes every certificate of the hosts but the CAs end at one time, also in the programs that run.
func (c *Cluster) dateLeaves(nodes []*node, end time.Time) {
	for _, n := range nodes {
		n.date(end, isLeaf)
		n.certificates.kubelet.end = n.certificatesEnd(cluster.UserKubelet)
		for name, part := range n.components {
			part.held.end = n.certificatesEnd(name)
		}
	}
	c.expireAt(end)
}

func (c *Cluster) expireAt(end time.Time) {
	if end.Before(c.now) {
		c.rejectExpired()
	} else {
		c.insert(change{at: end.Add(time.Second), apply: c.rejectExpired, expiry: true})
	}
}

// rejectExpired takes out of service whatever runs with a certificate that has ended.
func (c *Cluster) rejectExpired() {
	for _, n := range c.nodes {
		if kubelet := &n.certificates.kubelet; n.kubeletUp && c.now.After(kubelet.end) {
			n.kubeletUp, kubelet.rejected = false, true
		}
		for _, part := range n.components {
			if part.ready && !c.accepted(n, part) {
				part.ready, part.held.rejected = false, true
			}
		}
	}
	c.diedOfExpiry = c.diedOfExpiry || !c.apiUp()
}

// kubeletReadsCertificates is false for a kubelet that exits, as its client certificate has expired.
func (c *Cluster) kubeletReadsCertificates(n *node) bool {
	n.certificates.kubelet = heldCertificates{end: n.certificatesEnd(cluster.UserKubelet)}
	n.certificates.kubeletExits = c.now.After(n.certificates.kubelet.end)
	return !n.certificates.kubeletExits
}

func (h hosts) Certificates(ctx context.Context, host *cluster.Host) (found *cluster.HostCertificates, err error) {
	err = h.onHost(ctx, Op{Name: "Certificates", Node: host.Name}, func(n *node) {
		found = &cluster.HostCertificates{
			Host: host, HasOpenSSL: true, Certificates: n.sortedCertificates(),
			Kubelet: cluster.KubeletCredentials{
				Kubeconfig: cluster.KubeletKubeconfig, Server: "https://api.demo.invalid:6443", Dir: cluster.KubeletCertificatesDir, Rotates: true,
			},
		}
		if n.controlPlane {
			found.Dir = cluster.DefaultCertificatesDir
		}
	})
	return found, err
}

func (n *node) sortedCertificates() []cluster.Certificate {
	return slices.SortedFunc(slices.Values(n.certificates.files), func(a, b cluster.Certificate) int { return cmp.Compare(a.Path, b.Path) })
}

// surveyedCertificates are those that an upgrade's checks get to see.
func (n *node) surveyedCertificates() []cluster.Certificate {
	return cluster.Filter(n.sortedCertificates(), func(file cluster.Certificate) bool {
		return file.Role != cluster.CertificateServing && file.Role != cluster.CertificateExternalEtcd
	})
}

func (c *Cluster) named(names []string) []*node {
	return cluster.Filter(c.nodes, func(n *node) bool { return len(names) == 0 || slices.Contains(names, n.name) })
}

// CertificatesEndIn makes every certificate but the CAs end after some time, or before now if that is negative, on these
// hosts or on all. What holds one goes on running, and is refused from then on.
func (c *Cluster) CertificatesEndIn(left time.Duration, names ...string) {
	c.at(func() { c.dateLeaves(c.named(names), c.now.Add(left)) })
}

// ExpireAndRestart leaves these hosts, or all, as a boot some days after the expiry does: no kubelet stays up, so no static pod runs.
func (c *Cluster) ExpireAndRestart(names ...string) {
	c.at(func() {
		nodes := c.named(names)
		c.dateLeaves(nodes, c.now.AddDate(0, 0, -12))
		for _, n := range nodes {
			n.stopPods()
			c.startKubelet(n)
		}
	})
}

// ExpireCA makes the cluster's CA one that ended yesterday.
func (c *Cluster) ExpireCA() {
	c.at(func() {
		for _, n := range c.nodes {
			n.date(c.now.AddDate(0, 0, -1), func(file cluster.Certificate) bool { return file.KeyID == clusterCA })
		}
		c.rejectExpired()
	})
}

// RemoveCAKeys takes the keys of all CAs away from these hosts, or from all.
func (c *Cluster) RemoveCAKeys(names ...string) {
	c.at(func() {
		for _, n := range c.named(names) {
			for i := range n.certificates.files {
				n.certificates.files[i].KeyPath = ""
			}
		}
	})
}

// CertificateState is how a host's certificates stand.
type CertificateState struct {
	Name string
	// End is when the first of its certificates ends, apart from users' copies. HeldEnd is the same of what its programs hold.
	End, HeldEnd time.Time
	// Renewals counts the jobs that have replaced files, and Restarts the programs that a renewal has restarted.
	Renewals, Restarts int
}

func (c *Cluster) Certificates() (states []CertificateState) {
	c.at(func() {
		for _, n := range c.nodes {
			own := cluster.Filter(n.certificates.files, func(file cluster.Certificate) bool { return file.Role != cluster.CertificateCopy })
			held := []time.Time{n.certificates.kubelet.end}
			for _, part := range n.components {
				held = append(held, part.held.end)
			}
			states = append(states, CertificateState{
				Name: n.name, HeldEnd: slices.MinFunc(held, time.Time.Compare), Renewals: n.certificates.renewals, Restarts: n.certificates.restarts,
				End: slices.MinFunc(own, func(a, b cluster.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter,
			})
		}
	})
	return states
}
