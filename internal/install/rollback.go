package install

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// RestoreDir holds on a node what a rollback delivers and prepares. Its name is no version, as a node may go back to
// another than the control plane.
const RestoreDir = Root + "/restore"

func restoreScript(header variables, step cluster.Step) string {
	restore, member := step.Restore, step.Etcd
	if member == nil {
		member = &cluster.EtcdService{}
	}
	units := []string{member.Unit}
	if !restore.NoKubelet {
		units = append(units, "kubelet")
	}
	images := append(slices.Sorted(maps.Values(restore.Images)), restore.AddonImages...)
	for _, variable := range [][2]string{
		{"work", RestoreDir}, {"label", restore.Label}, {"managed", restore.Managed.String()}, {"held", strconv.FormatBool(restore.Hold)},
		{"abandon", strconv.FormatBool(restore.Abandon)},
		{"units", strings.TrimSpace(strings.Join(units, " "))}, {"images", strings.Join(images, " ")},
		{"member", member.Name}, {"peer_url", member.PeerURL}, {"peers", restore.Peers}, {"data", member.DataDir},
		{"etcd_image", restore.Images[cluster.EtcdPod]}, {"etcd_program", member.Path}, {"etcd_version", member.Version.String()},
	} {
		header.set(variable[0], variable[1])
	}
	switch step.Kind {
	case cluster.StepRestoreKubelet:
		return withMethod(header, step, "staged", "components", "steady", "restore", string(step.Kind))
	case cluster.StepRestorePrepare:
		return render(header, "common", "components", "runtime", "restore", string(step.Kind))
	}
	return render(header, "common", "components", "restore", string(step.Kind))
}
