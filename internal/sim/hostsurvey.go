package sim

import (
	"context"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Survey describes a healthy machine that can get whatever the cluster's source offers.
func (h hosts) Survey(ctx context.Context, host *cluster.Host, _ *cluster.Facts, _ []cluster.Hop, options cluster.Options) (*cluster.HostSurvey, error) {
	var certificates []cluster.Certificate
	if err := h.onHost(ctx, Op{Name: "HostSurvey", Node: host.Name}, func(n *node) { certificates = n.surveyedCertificates() }); err != nil {
		return nil, err
	}
	disk := cluster.Disk{Mount: "/", Free: 62 << 30}
	survey := &cluster.HostSurvey{
		OS: "Simulated Linux", Kernel: "6.8.0", KernelConfig: true, Cgroup: 2, KubeletProgram: host.Kubelet.Path,
		Disks:          map[cluster.DiskUse]cluster.Disk{cluster.DiskStaging: disk, cluster.DiskPrograms: disk, cluster.DiskImages: disk},
		KubeletConfig:  cluster.File{Path: cluster.KubeletConfigFile, Text: storedKubeletConfig},
		InstanceConfig: cluster.File{Path: cluster.InstanceConfigFile, Text: "containerRuntimeEndpoint: unix:///run/containerd/containerd.sock\n"},
		Offers:         cluster.Offers{Source: "the package source of " + host.NodeName, Versions: h.cluster.spec.Offers},
	}
	survey.Runtime, survey.Certificates = h.cluster.spec.Runtime.supply(), certificates
	surveyBundle(options.Bundle, host, survey)
	surveyCgroups(host, survey)
	surveyDocker(host, survey)
	if host.ControlPlane() {
		survey.EncryptionConfig = h.cluster.encryptionConfig
		survey.Disks[cluster.DiskEtcdCopy], survey.EtcdBytes = disk, 310<<20
		survey.ExternalCA = !slices.ContainsFunc(certificates, func(file cluster.Certificate) bool { return file.KeyPath != "" })
	}
	return survey, nil
}
