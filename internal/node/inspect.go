package node

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	_ "embed"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

//go:embed inspect.sh
var inspectScript string

// Inspect asks a host about itself, in one round trip.
func (h *Hosts) Inspect(ctx context.Context, name string) (*cluster.Host, error) {
	found, err := h.strictProbe(ctx, name, jobFunctions+lockFunctions()+inspectScript+inspectInstallScript+inspectEtcdScript)
	if err != nil {
		return nil, err
	}
	host := readHost(name, found)
	if host.Etcd, err = readEtcd(found.under("etcd/")); err != nil {
		return nil, err
	}
	return host, nil
}

func readHost(name string, found records) *cluster.Host {
	host := &cluster.Host{
		Name:          name,
		Kubeadm:       cluster.Binary{Path: found.word("kubeadm-path"), Version: cluster.VersionOf(found.word("kubeadm-version"))},
		Kubelet:       cluster.Binary{Path: found.word("kubelet-path"), Version: cluster.VersionOf(found.word("kubelet-version"))},
		Install:       readInstall(found),
		Staged:        readStaged(found),
		Manifests:     map[cluster.Component]string{},
		PatchesDir:    found.word("patches"),
		Managed:       cluster.VersionOf(found.word("managed")),
		HoldsEndpoint: found.has("holds-endpoint"),
		Rebooting:     found.has("rebooting"),
		Jobs:          readJobs(found.under("job/")),
	}
	host.KubeletArgs = strings.Split(found.word("kubelet-args"), "\n")[1:]
	if certificate := firstCertificate(found.text("kubelet-certificate")); certificate != nil {
		host.NodeName = cluster.Printable(strings.TrimPrefix(certificate.Subject.CommonName, "system:node:"))
	}
	if ca := firstCertificate(found.text("ca")); ca != nil {
		host.CA = digest(ca.RawSubjectPublicKeyInfo)
	}
	if key, _ := pem.Decode([]byte(found.text("service-key"))); key != nil {
		host.ServiceKey = digest(key.Bytes)
	}
	for component, text := range found.under("manifest/") {
		host.Manifests[cluster.Component(component)] = text
	}
	host.APIServer, host.InterruptedAt = versionIn(host.Manifests[cluster.APIServer]), versionIn(found.text("torn"))
	if lock := new(cluster.Lock); json.Unmarshal([]byte(found.text("lock")), lock) == nil {
		host.Lock = lock
	}
	return host
}

func versionIn(manifestText string) cluster.Version {
	manifest, err := cluster.ParseManifest(manifestText)
	if err != nil {
		return cluster.Version{}
	}
	return cluster.VersionOf(cluster.TagOf(manifest.Spec.Containers[0].Image))
}

func readJobs(states records) (jobs []cluster.Job) {
	for _, name := range slices.Sorted(maps.Keys(states)) {
		tag, dir, _ := strings.Cut(name, "/jobs/")
		kind, stepName, _ := strings.Cut(dir, ".")
		if version := cluster.VersionOf(tag); !version.IsZero() {
			jobs = append(jobs, cluster.Job{Version: version, Kind: cluster.StepKind(kind), Name: stepName, State: cluster.JobState(states.word(name))})
		}
	}
	return jobs
}

func firstCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
