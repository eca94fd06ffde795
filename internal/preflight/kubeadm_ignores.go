package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// KubeadmIgnores returns the names for kubeadm's --ignore-preflight-errors at a hop: those of its checks that would
// refuse what the operator has accepted, or what is only a warning here.
func KubeadmIgnores(findings []cluster.Finding, hop cluster.Hop) []string {
	const system = "SystemVerification"
	theirs := map[string]string{
		idKernelTooOld: system, idKernelConfig: system, idCgroupV1: system, idCgroupV1Kept: system,
		idImageUnavailable: "ImagePull",
	}
	var names []string
	for _, finding := range findings {
		name := theirs[finding.ID]
		consented := finding.Accepted || name == system && !finding.Blocks()
		if name != "" && consented && !hop.Kubernetes.Less(finding.Hop) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
