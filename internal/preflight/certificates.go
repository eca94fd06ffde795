package preflight

import (
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

const oneDay = 24 * time.Hour

// How long before its end a certificate is reported.
const (
	certificateUrgent = 2 * oneDay // it may not last through the run
	certificateSoon   = 30 * oneDay
	certificateLeft   = 180 * oneDay // for one that the upgrade leaves as it is
)

// onCertificates returns a run function that inspects each certificate, given the time that it has left.
// inspect sets only a finding's message and severity.
func onCertificates(inspect func(in Input, node *cluster.Node, c cluster.Certificate, left time.Duration) *finding) func(Input) []finding {
	return onHosts(func(in Input, node *cluster.Node, survey *cluster.HostSurvey) (found []finding) {
		if node.Host.ControlPlane() && len(survey.Certificates) == 0 {
			found = append(found, notChecked("no certificate could be read"))
		}
		for _, file := range survey.UnreadCertificates {
			found = append(found, notChecked(file+" holds no certificate that can be read"))
		}
		for _, c := range survey.Certificates {
			f := inspect(in, node, c, c.NotAfter.Sub(in.Facts.Time))
			if f == nil || c.Role == cluster.CertificateExternalEtcd && !usesEtcd(in, node) {
				continue
			}
			f.Objects = []string{c.Path}
			f.Detail = node.Name + ": " + c.Path + " " + cluster.Expiry(c.NotAfter, in.Facts.Time)
			f.Fix, f.changes = renewal(in, node, c)
			found = append(found, *f)
		}
		return found
	})
}

// usesEtcd is false for a worker that runs no member of the cluster's etcd. An etcd that it has serves something else.
func usesEtcd(in Input, node *cluster.Node) bool {
	return node.Host.ControlPlane() || slices.ContainsFunc(in.Facts.Etcd.Members, func(member cluster.EtcdMember) bool { return member.Host == node.Host.Name })
}

// renewedByKubeadm reports whether the certificate is one that kubeadm can renew in a hop.
func renewedByKubeadm(node *cluster.Node, c cluster.Certificate) bool {
	return node.Host.ControlPlane() && !node.Host.Survey.ExternalCA && (c.Role == cluster.CertificateControlPlane || c.Role == cluster.CertificateEtcd)
}

func holdsCAKey(node *cluster.Node) bool {
	return node.Host != nil && node.Host.Survey != nil && !node.Host.Survey.ExternalCA
}

// renewal offers the repair wherever a key may be. The survey does not show an external etcd's, so the executor asks before the hop.
func renewal(in Input, node *cluster.Node, c cluster.Certificate) (fix string, changes []change) {
	switch {
	case c.Role == cluster.CertificateAuthority:
		return "Rotate the CA: https://kubernetes.io/docs/tasks/tls/manual-rotation-of-ca-certificates/", nil
	case c.Role == cluster.CertificateCopy:
		return "After the upgrade: " + command("cp", "/etc/kubernetes/admin.conf", c.Path), nil
	case c.Role == cluster.CertificateOther:
		return "Have whoever issued it do so again, or see with `kubehop certs` whether it can be renewed.", nil
	case c.Role == cluster.CertificateExternalEtcd, slices.ContainsFunc(in.Facts.ControlPlanes(), holdsCAKey):
		return "Run `kubehop certs renew`.",
			[]change{{place: place{kind: cluster.RenewCertificates, node: node.Name}, summary: "renew the node's certificates"}}
	case c.Role == cluster.CertificateKubelet:
		return "Give the kubelet a new kubelet.conf that points at /var/lib/kubelet/pki/kubelet-client-current.pem: " +
			"https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/troubleshooting-kubeadm/#kubelet-client-cert", nil
	}
	return "No control plane has the CA's key. Have the CA issue the certificate again.", nil
}

// rotates reports whether the certificate is the one that a kubelet replaces by itself, however short its life.
func rotates(c cluster.Certificate) bool {
	return c.Role == cluster.CertificateKubelet && c.Path != "/etc/kubernetes/kubelet.conf"
}

// unusedCertificate reports whether the node runs without the certificate, as a worker does without a copy of admin.conf.
func unusedCertificate(node *cluster.Node, c cluster.Certificate) bool {
	return c.Role == cluster.CertificateCopy || c.Role == cluster.CertificateControlPlane && !node.Host.ControlPlane()
}

var certificateExpiry = check{
	id: cluster.FindingCertificateExpiry, severity: cluster.Blocker, title: "A certificate has expired, or soon will",
	severities: blockerOrWarning,
	loses:      cluster.LosesNothing,
	about: "A certificate of the control plane, etcd, a kubelet or a CA has less than two days left, and may not last through " +
		"the run. With less than 30 days it is a warning.",
	repair: "Renews the certificates of each such node as [`certs renew`](certificates.md) does, after the hop's backup. If one has expired " +
		"already, `upgrade` runs that whole renewal first, also on a cluster that is down. It cannot renew a CA, or anything under an external CA.",
	run: onCertificates(func(_ Input, node *cluster.Node, c cluster.Certificate, left time.Duration) *finding {
		switch {
		case unusedCertificate(node, c), left >= certificateSoon, rotates(c) && left > 0:
			return nil
		case left < certificateUrgent:
			return &finding{Message: "Certificates have expired, or will within two days"}
		}
		return &finding{Severity: cluster.Warning, Message: "Certificates expire within 30 days"}
	}),
}

var certificateNotRenewed = check{
	id: cluster.FindingNotRenewed, severity: cluster.Warning, title: "The upgrade will not renew a certificate",
	loses: cluster.LosesNothing,
	about: "kubeadm renews most certificates at every hop, but never a CA, anything under an external CA, or one that is written " +
		"into `kubelet.conf`, and etcd's only when it deals with etcd. Those with less than 180 days left are listed.",
	repair: "Renews the certificates of each such node as [`certs renew`](certificates.md) does, which covers etcd's and the kubelet's.",
	run: onCertificates(func(in Input, node *cluster.Node, c cluster.Certificate, left time.Duration) *finding {
		if unusedCertificate(node, c) || rotates(c) || left < certificateSoon || left >= certificateLeft ||
			renewedByKubeadm(node, c) && (c.Role != cluster.CertificateEtcd || renewsEtcd(in, node)) {
			return nil
		}
		return &finding{Message: "The upgrade will not renew certificates that expire within 180 days"}
	}),
}

// renewsEtcd reports whether kubeadm renews etcd's certificates. It skips an etcd newer than its own, and before 1.31 an equal one.
func renewsEtcd(in Input, node *cluster.Node) bool {
	config, _ := kubeadmconfig.Parse(in.Facts.Config.Text) // one that cannot be read pins nothing
	running := node.Pods[cluster.EtcdPod].Version().Core()
	return slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool {
		next := etcdOf(config, hop)
		return running.Less(next) || hop.Kubernetes.Minor() >= 31 && (next.IsZero() || next == running)
	})
}

var kubeconfigCopy = check{
	id: "kubeconfig-copy", severity: cluster.Warning, title: "A copy of admin.conf is about to expire",
	about: "The upgrade renews `admin.conf`, but not its copies. `~/.kube/config` of root and of the users under `/home` is " +
		"reported with less than 180 days left. kubehop itself uses `admin.conf`.",
	run: func(in Input) []finding { return append(onHosts(unreadCopies)(in), onCertificates(oldCopy)(in)...) },
}

func unreadCopies(_ Input, _ *cluster.Node, survey *cluster.HostSurvey) []finding {
	if survey.CopiesFault == "" {
		return nil
	}
	return []finding{notChecked("could not read the home directories: " + survey.CopiesFault)}
}

func oldCopy(_ Input, _ *cluster.Node, c cluster.Certificate, left time.Duration) *finding {
	if c.Role != cluster.CertificateCopy || left >= certificateLeft {
		return nil
	}
	return &finding{Message: "A copy of admin.conf is old, and the upgrade renews only the original"}
}
