package preflight

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

var seLinuxMount = check{
	id: "selinux-mount", severity: cluster.Blocker, title: "Pods with different SELinux labels share a volume",
	severities: blockerOrWarning,
	about: "From 1.37 a node with SELinux mounts a volume with its pod's label, if the volume is iSCSI, Fibre Channel or of a CSI " +
		"driver with `seLinuxMount`. A second pod that needs another label or none, as privileged ones often do, then cannot start " +
		"on that node. It is a blocker where such pods are on one node now, and otherwise a warning. " +
		"The kubelet's feature gate `SELinuxMount=false` puts that off until 1.38, which is announced to lock it.",
	run: func(in Input) []finding {
		if !in.someKubeletReaches(37) && !in.someKubeletReaches(38) {
			return nil
		}
		kubelets, found := kubeletsOf(in)
		enabled, hop := beginLabelling(in, kubelets)
		if len(enabled) == 0 {
			return found
		}
		if unread := unreadParts(in, cluster.PartPods, cluster.PartVolumes, cluster.PartCSIDrivers); len(unread) > 0 {
			return append(found, unread...)
		}
		mounts := labelledMounts(in.Facts.Survey, enabled)
		for _, claim := range slices.Sorted(maps.Keys(mounts)) {
			if labelsDiffer(mounts[claim]) {
				found = append(found, labelConflict(hop, claim, mounts[claim]))
			}
		}
		return found
	},
}

// beginLabelling returns the nodes that begin to mount volumes with a label on the route, and the first hop at which one does.
func beginLabelling(in Input, kubelets []kubeletSetup) (nodes map[string]bool, first cluster.Version) {
	nodes = map[string]bool{}
	for _, kubelet := range kubelets {
		minor := 37
		if kubelet.gate("SELinuxMount") == "false" {
			minor = 38
		}
		if hop, reached := in.kubeletReaching(kubelet.node, minor); reached && kubelet.node.Host.Survey.SELinux {
			nodes[kubelet.node.Name] = true
			if first.IsZero() || hop.Less(first) {
				first = hop
			}
		}
	}
	return nodes, first
}

// labelledMount is a container's use of a volume. Its label is the zero value where the volume is mounted without one.
type labelledMount struct {
	node, workload string
	label          corev1.SELinuxOptions
}

// labelledMounts returns the mounts on the nodes, by claim, of the volumes that 1.37 begins to mount with a label.
func labelledMounts(survey *cluster.Survey, nodes map[string]bool) map[string][]labelledMount {
	claims := map[string]bool{}
	for _, volume := range survey.Volumes {
		spec := volume.Spec
		takesLabel := spec.ISCSI != nil || spec.FC != nil || spec.CSI != nil && slices.Contains(survey.SELinuxDrivers, spec.CSI.Driver)
		if takesLabel && spec.ClaimRef != nil {
			claims[spec.ClaimRef.Namespace+"/"+spec.ClaimRef.Name] = true
		}
	}
	mounts := map[string][]labelledMount{}
	for _, pod := range livePods(survey) {
		for _, volume := range pod.Spec.Volumes {
			if volume.PersistentVolumeClaim == nil || !nodes[pod.Spec.NodeName] {
				continue
			}
			if claim := pod.Namespace + "/" + volume.PersistentVolumeClaim.ClaimName; claims[claim] {
				mounts[claim] = append(mounts[claim], mountsOf(pod, volume.Name)...)
			}
		}
	}
	return mounts
}

// mountsOf returns a mount for each container that has a label for the volume, or else one without a label.
func mountsOf(pod *corev1.Pod, volume string) (mounts []labelledMount) {
	unlabelled := labelledMount{node: pod.Spec.NodeName, workload: cluster.WorkloadNameOf(pod)}
	ofPod := cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
	optedOut := ofPod.SELinuxChangePolicy != nil && *ofPod.SELinuxChangePolicy == corev1.SELinuxChangePolicyRecursive
	for _, container := range containersOf(&pod.Spec) {
		uses := slices.ContainsFunc(container.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume })
		options := cmp.Or(cmp.Or(container.SecurityContext, &corev1.SecurityContext{}).SELinuxOptions, ofPod.SELinuxOptions)
		// Without a level the runtime picks the label, so the kubelet cannot know it. A file's label takes no role or type from the pod.
		if uses && !optedOut && options != nil && options.Level != "" {
			mount := unlabelled
			mount.label = corev1.SELinuxOptions{User: cmp.Or(options.User, "system_u"), Level: options.Level}
			mounts = append(mounts, mount)
		}
	}
	if len(mounts) == 0 {
		return []labelledMount{unlabelled}
	}
	return mounts
}

func labelsDiffer(mounts []labelledMount) bool {
	return slices.ContainsFunc(mounts, func(m labelledMount) bool { return m.label != mounts[0].label })
}

func labelConflict(hop cluster.Version, claim string, mounts []labelledMount) finding {
	workloads := distinct(cluster.Map(mounts, func(m labelledMount) string { return m.workload }))
	f := finding{
		Severity: cluster.Warning, Hop: hop, Objects: []string{claim},
		Message: "From " + hop.Series() + " pods with different SELinux labels cannot share a volume on one node",
		Detail:  claim + " is mounted by " + cluster.List(workloads),
		Fix:     "Give them one label, or set securityContext.seLinuxChangePolicy: Recursive in each, which needs 1.33.",
	}
	for _, together := range cluster.Grouped(mounts, func(m labelledMount) string { return m.node }) {
		if labelsDiffer(together) {
			f.Severity, f.Nodes = cluster.Blocker, append(f.Nodes, together[0].node)
		}
	}
	return f
}
