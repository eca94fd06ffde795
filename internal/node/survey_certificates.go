package node

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// homesLimit is how long the home directories get. They are often on NFS, where a dead server hangs every reader.
const homesLimit = 8 * time.Second

// askForCopies reads the users' kubeconfigs in a probe of its own, so that a hung mount costs nothing else.
func (h *Hosts) askForCopies(ctx context.Context, host string) (records, error) {
	ctx, cancel := context.WithTimeout(ctx, homesLimit)
	defer cancel()
	found, err := h.probe(ctx, host, "probes/user-kubeconfigs")
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("no answer in %s", homesLimit)
	}
	return found, err
}

// readCertificates keeps the certificates that the cluster depends on. Other files in those places, such as a user's
// kubeconfig for another cluster, are none of an upgrade's business.
func readCertificates(found records, pki string) (certificates []cluster.Certificate, unread []string) {
	ca := firstCertificate(found[path.Join(pki, "ca.crt")])
	for _, file := range found.files() {
		role := certificateRole(file.Path, pki)
		var newest time.Time // a bundle holds the old CA beside the new while it is rotated
		for block, rest := pem.Decode([]byte(file.Text)); block != nil && role != ""; block, rest = pem.Decode(rest) {
			certificate, err := x509.ParseCertificate(block.Bytes)
			if err != nil || role == cluster.CertificateCopy && (ca == nil || certificate.CheckSignatureFrom(ca) != nil) {
				continue
			}
			if certificate.NotAfter.After(newest) {
				newest = certificate.NotAfter
			}
			if role != cluster.CertificateAuthority {
				break // the rest is its chain
			}
		}
		if !newest.IsZero() {
			certificates = append(certificates, cluster.Certificate{Path: file.Path, Role: role, NotAfter: newest})
		} else if role != "" && role != cluster.CertificateCopy {
			unread = append(unread, file.Path)
		}
	}
	return certificates, unread
}

func certificateRole(file, pki string) cluster.CertificateRole {
	name := strings.TrimPrefix(strings.TrimPrefix(file, path.Clean(pki)+"/"), "/etc/kubernetes/")
	switch {
	case slices.Contains([]string{"ca.crt", "front-proxy-ca.crt", "etcd/ca.crt"}, name):
		return cluster.CertificateAuthority
	case slices.Contains([]string{"etcd/server.crt", "etcd/peer.crt", "etcd/healthcheck-client.crt"}, name):
		return cluster.CertificateEtcd
	case slices.Contains([]string{
		"apiserver.crt", "apiserver-kubelet-client.crt", "apiserver-etcd-client.crt", "front-proxy-client.crt",
		"admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf",
	}, name):
		return cluster.CertificateControlPlane
	case name == "kubelet.conf", path.Base(file) == "kubelet-client-current.pem":
		return cluster.CertificateKubelet
	case strings.HasSuffix(file, "/.kube/config"):
		return cluster.CertificateCopy
	}
	return ""
}
