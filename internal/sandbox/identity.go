package sandbox

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// identity is one self-signed certificate that the copy's API server and its client both show, and the only one that either
// trusts. So a request that is meant for the copy cannot be sent to the cluster, wherever its connection may lead.
type identity struct{ certificate, key string }

func newIdentity() (identity, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return identity{}, err
	}
	const clockRoom = 7 * 24 * time.Hour // the host's clock may differ from the bastion's
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "kubehop-rehearsal", Organization: []string{"system:masters"}}, DNSNames: []string{"kubernetes"},
		NotBefore: time.Now().Add(-clockRoom), NotAfter: time.Now().Add(clockRoom), IsCA: true, BasicConstraintsValid: true,
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, errCertificate := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	private, errKey := x509.MarshalECPrivateKey(key)
	return identity{
		certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		key:         string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})),
	}, errors.Join(errCertificate, errKey)
}

func (i identity) kubeconfig() (string, error) {
	const name = "copy"
	text, err := clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://kubernetes", CertificateAuthorityData: []byte(i.certificate)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: []byte(i.certificate), ClientKeyData: []byte(i.key)}},
	})
	return string(text), err
}
