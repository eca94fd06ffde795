package kubeadmconfig

import (
	"cmp"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// The public image repositories. The old one was frozen in April 2023.
const (
	OldRegistry = "k8s.gcr.io"
	Registry    = "registry.k8s.io"
)

// defaultRepository returns the repository that a kubeadm regards as its own.
func defaultRepository(kubeadm cluster.Version) string {
	firstPatch, moved := map[int]int{22: 17, 23: 15, 24: 9}[kubeadm.Minor()]
	if kubeadm.Minor() >= 25 || moved && kubeadm.Patch() >= firstPatch {
		return Registry
	}
	return OldRegistry
}

// Repository returns where a hop's images come from, once kubeadm or the repair has brought kubeadm-config up to date.
func Repository(stored string, mirrors cluster.Mirrors, target cluster.Version) string {
	if mirrors.Images == "" && (stored == "" || stored == OldRegistry) {
		return defaultRepository(target)
	}
	return strings.TrimSuffix(cmp.Or(mirrors.Images, stored), "/")
}

// CoreDNSImage returns CoreDNS's image without a tag. Only kubeadm's own repository keeps it in a directory.
func (c Config) CoreDNSImage(repository string, kubeadm cluster.Version) string {
	repository = cmp.Or(c.DNS.ImageRepository, repository)
	if repository == defaultRepository(kubeadm) && kubeadm.Minor() >= 21 {
		repository += "/coredns"
	}
	return repository + "/coredns"
}
