package preflight

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

var unmanagedPods = check{
	id: cluster.FindingUnmanaged, severity: cluster.Blocker, title: "A pod has no controller",
	severities: blockerOrWarning,
	about: "Nothing starts it again after a drain. With `--delete-unmanaged-pods` this is a warning. " +
		"Accepting the finding, whole or for one pod as `NAMESPACE/NAME`, also consents to the loss.",
	needs: []cluster.SurveyPart{cluster.PartPods}, objectsOnly: true,
	run: func(in Input) []finding {
		return losses(in, in.Options.DeleteUnmanagedPods,
			"These pods have no controller, so a drain deletes them for good",
			"Run them under a Deployment or a Job, or consent to their loss with --delete-unmanaged-pods.",
			func(pod *corev1.Pod) bool { return metav1.GetControllerOfNoCopy(pod) == nil })
	},
}

var emptyDirPods = check{
	id: cluster.FindingEmptyDir, severity: cluster.Blocker, title: "A pod keeps data in an emptyDir",
	severities: blockerOrWarning,
	about: "A drain deletes that data. With `--delete-emptydir-data` this is a warning. " +
		"Accepting the finding, whole or for one workload as `NAMESPACE/NAME`, also consents to the loss.",
	needs: []cluster.SurveyPart{cluster.PartPods}, objectsOnly: true,
	run: func(in Input) []finding {
		return losses(in, in.Options.DeleteEmptyDirData,
			"These pods keep data in emptyDir volumes, which a drain deletes",
			"Copy out what matters. Caches and scratch space can go: consent with --delete-emptydir-data.",
			func(pod *corev1.Pod) bool {
				return slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil })
			})
	},
}

// losses reports each evicted pod for which loses is true: as a blocker, or as a warning if the operator has consented.
func losses(in Input, consented bool, message, fix string, loses func(*corev1.Pod) bool) (found []finding) {
	for _, pod := range in.drains.evicted(in) {
		if !loses(pod) {
			continue
		}
		f := in.drains.about(pod, podName(pod))
		f.Message, f.Fix = message, fix
		if workload := cluster.WorkloadNameOf(pod); workload != podName(pod) {
			f.Objects, f.Detail = []string{workload}, "pod "+podName(pod)
		}
		if consented {
			f.Severity, f.Fix = cluster.Warning, "You have consented to this. Copy out what matters first."
		}
		found = append(found, f)
	}
	return found
}
