package preflight

import "github.com/kubehop/kubehop/internal/cluster"

var caExpiry = check{
	id: "ca-expiry", severity: cluster.Blocker, title: "A CA has expired, or will before a renewed certificate does",
	severities: blockerOrWarning,
	about: "Raised by `certs renew`: nothing that an expired CA signs is accepted, so the finding cannot be ignored. With less " +
		"than a year left it is a warning.",
}

func oldAuthorities(pki *cluster.PKI) (found []finding) {
	for _, c := range pki.All() {
		if c.Role != cluster.CertificateAuthority || !c.Vital() || c.NotAfter.After(pki.Time.AddDate(1, 0, 0)) {
			continue
		}
		f := about(c, cluster.Expiry(c.NotAfter, pki.Time))
		f.Message, f.Fix = "A CA has expired", "Rotate the CA by hand: https://kubernetes.io/docs/tasks/tls/manual-rotation-of-ca-certificates/"
		if c.Embedded {
			f.Fix = "The CA's own file lasts longer. Put that into the certificate-authority-data of each kubeconfig, also of admin.conf."
		}
		if !c.ExpiredAt(pki.Time) {
			f.Severity, f.Message = cluster.Warning, "A CA expires within a year, and the renewed certificates stop working then"
		}
		found = append(found, f)
	}
	return found
}

var caKeyMissing = check{
	id: "ca-key-missing", severity: cluster.Blocker, title: "A CA's key is missing",
	about: "Raised by `certs renew`: no host has the key of one of kubeadm's CAs, as under an external CA. A key that has a passphrase, " +
		"or is another CA's, does not count. The key of any other CA, such as an external etcd's, is needed only once a certificate " +
		"in use has less than two days left. The finding cannot be ignored.",
}

// essential reports whether a renewal that leaves out the certificate is pointless.
func essential(pki *cluster.PKI, c cluster.HostCertificate) bool {
	return c.KubeadmName != "" || urgent(pki, c)
}

func urgent(pki *cluster.PKI, c cluster.HostCertificate) bool {
	// A kubelet replaces its certificate by itself for as long as that is valid, however short its life.
	if c.Role == cluster.CertificateKubelet && !c.Embedded && pki.Of(c.Host.Name).Kubelet.Rotates {
		return c.Vital() && c.ExpiredAt(pki.Time)
	}
	return c.Vital() && c.NotAfter.Sub(pki.Time) < certificateUrgent
}

func missingKeys(pki *cluster.PKI) (found []finding) {
	for _, c := range pki.All() {
		if c.WhyNot != cluster.WhyNoKey || !essential(pki, c) {
			continue
		}
		f := about(c, "is signed by a CA whose key no host has")
		for _, ca := range pki.Of(c.Host.Name).With(cluster.CertificateAuthority) {
			if ca.KeyID == c.IssuerID {
				f = about(cluster.HostCertificate{Host: c.Host, Certificate: ca}, "has no usable key beside it")
				break
			}
		}
		f.Message = "A CA's key is missing"
		f.Fix = "Put the key on one of these hosts, as ca.key beside ca.crt or ca-key.pem beside ca.pem, with no passphrase. " +
			"If the CA is external, have it issue the certificates again."
		found = append(found, f)
	}
	return found
}

var notRenewable = check{
	id: cluster.FindingNotRenewable, severity: cluster.Blocker, title: "A renewal leaves a certificate as it is",
	severities: anySeverity,
	about: "Raised by `certs renew` for a certificate that [it cannot renew](certificates.md#what-cannot-be-renewed). It blocks if the " +
		"cluster needs that certificate and less than two days are left. It is a warning with less than 180 days, and otherwise an info.",
}

func leftAsTheyAre(pki *cluster.PKI) (found []finding) {
	for _, c := range pki.All() {
		reportedWithCA := (c.WhyNot == cluster.WhyNoKey || c.WhyNot == cluster.WhyNoOpenSSL) && essential(pki, c) ||
			c.WhyNot == cluster.WhyCAExpired && c.Vital()
		if c.Renewable() || c.Role == cluster.CertificateAuthority || c.WhyNot == cluster.WhyUsers || c.WhyNot == cluster.WhyForeignEtcd || reportedWithCA {
			continue
		}
		f := about(c, cluster.Expiry(c.NotAfter, pki.Time)+": "+string(c.WhyNot))
		f.Fix = "Have whoever issued it do so again, and restart the program that reads it."
		switch {
		case urgent(pki, c):
			f.Message = "The cluster needs certificates that cannot be renewed, and that have expired or will within two days"
		case c.NotAfter.Sub(pki.Time) < certificateLeft:
			f.Severity, f.Message = cluster.Warning, "Certificates that cannot be renewed have expired, or will within 180 days"
		default:
			f.Severity, f.Message = cluster.Info, "Some certificates cannot be renewed, and stay as they are"
		}
		found = append(found, f)
	}
	return found
}
