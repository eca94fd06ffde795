package sim

import (
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kubeadmconfig"
)

// encryptionSettings returns the part of kubeadm-config that turns encryption at rest on, if the cluster has that.
func (c *Cluster) encryptionSettings() string {
	if !c.spec.EncryptsSecrets {
		return ""
	}
	return "apiServer: {extraArgs: [{name: encryption-provider-config, value: /etc/kubernetes/pki/encryption.yaml}]}\n"
}

// encryptionConfig returns the file that those settings name.
func (c *Cluster) encryptionConfig() string {
	if !c.spec.EncryptsSecrets {
		return ""
	}
	return "resources: [{resources: [secrets], providers: [{aescbc: {keys: [{name: demo, secret: c2ltdWxhdGVkIGtleSAwMQ==}]}}]}]\n"
}

// manifest returns a node's static pod as kubeadm would write it from the cluster's settings, so that the checks find no drift.
func (c *Cluster) manifest(n *node, name cluster.Component, version cluster.Version) string {
	config, _ := kubeadmconfig.Parse("apiVersion: kubeadm.k8s.io/v1beta4\nclusterName: demo\n" + c.encryptionSettings()) // the text is valid
	return config.Stock(name, kubeadmconfig.Machine{Name: n.name, Address: n.address, Port: "6443"}, image(name, version))
}
