package preflight

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubehop/kubehop/internal/cluster"
)

// budget is a disruption budget with the pods whose eviction it decides on.
type budget struct {
	*policyv1.PodDisruptionBudget
	pods   []*corev1.Pod
	drains drains
	// managedBy names the Kubernetes operator, such as Rook, that relaxes the budget by itself once a node is cordoned.
	managedBy string
}

// budgetsOf returns the budgets that cover a pod which will be evicted.
func budgetsOf(in Input, index podIndex) (budgets []budget) {
	for i := range in.Facts.Survey.Budgets {
		b := budget{PodDisruptionBudget: &in.Facts.Survey.Budgets[i], drains: in.drains}
		b.pods = slices.DeleteFunc(index.matching(b.Namespace, b.Spec.Selector), func(pod *corev1.Pod) bool {
			return !in.drains.evicts(pod) || pod.Status.Phase == corev1.PodPending // no budget protects a pending pod
		})
		if len(b.pods) > 0 {
			b.managedBy = operatorOf(b.pods[0], index)
			budgets = append(budgets, b)
		}
	}
	return budgets
}

func budgetsByPod(budgets []budget) map[*corev1.Pod][]string {
	names := map[*corev1.Pod][]string{}
	for _, b := range budgets {
		for _, pod := range b.pods {
			names[pod] = append(names[pod], b.Name)
		}
	}
	return names
}

func operatorOf(pod *corev1.Pod, index podIndex) string {
	if database := pod.Labels["cnpg.io/cluster"]; database != "" && len(index[podLabel{pod.Namespace, "cnpg.io/cluster", database}]) > 1 {
		return "CloudNativePG" // it needs a second instance to switch over to
	}
	if pod.Labels["kubevirt.io"] == "virt-launcher" {
		return "KubeVirt"
	}
	return cluster.StorageOperatorOf(pod)
}

// about starts a finding for each node of the pods.
func (b budget) about(pods []*corev1.Pod, message, detail, fix string) (found []finding) {
	name := b.Namespace + "/" + b.Name
	for _, onNode := range cluster.Grouped(pods, nodeNameOf) {
		f := b.drains.about(onNode[0], name)
		f.Message, f.Detail, f.Fix = message, name+": "+detail, fix
		found = append(found, f)
	}
	return found
}

// slack is how many pods may be away when all are healthy.
func (b budget) slack() int { return int(b.Status.ExpectedPods - b.Status.DesiredHealthy) }

func (b budget) lacksPods() bool {
	return b.Status.CurrentHealthy < max(b.Status.DesiredHealthy, b.Status.ExpectedPods)
}

// counted reports whether the budget's controller has worked out its status, or tried to.
func (b budget) counted() bool {
	return b.Status.ExpectedPods > 0 || b.Status.ObservedGeneration > 0 || b.failed()
}

func (b budget) failed() bool {
	condition := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition)
	return condition != nil && condition.Reason == policyv1.SyncFailedReason
}

func (b budget) relaxCommand(pods int) string {
	patch := fmt.Sprintf(`{"spec":{"minAvailable":null,"maxUnavailable":%d}}`, pods)
	return command("kubectl", "-n", b.Namespace, "patch", "pdb", b.Name, "--type", "merge", "-p", patch)
}

var budgetNeverMet = check{
	id: "drain-budget", severity: cluster.Blocker, title: "A disruption budget can never be met",
	severities: blockerOrWarning,
	about: "It lets no pod go even when all are healthy; or more of a node's pods fit nowhere else than it lets go; " +
		"or it shares a pod with another budget; or Kubernetes cannot count its pods. The drain would time out. " +
		"It is a warning once `--delete-past-budget` names the pods' workload, " +
		"and where kubehop's own drain may be why pods are missing.",
	needs: append(schedulerParts(), cluster.PartBudgets),
	run: func(in Input) (found []finding) {
		index := indexPods(in.Facts.Survey)
		budgets, sched, recovering := budgetsOf(in, index), newScheduler(in, index), in.recovering()
		covering := budgetsByPod(budgets)
		for _, b := range budgets {
			if b.managedBy != "" {
				continue
			}
			workloads := distinct(cluster.Map(b.pods, cluster.WorkloadNameOf))
			unnamed := cluster.Without(workloads, in.Options.DeletePastBudget)
			for _, f := range b.neverMet(sched, covering) {
				if len(unnamed) == 0 {
					f.Severity, f.Fix = cluster.Warning, "You have consented to this with --delete-past-budget."
					f.Message = "These disruption budgets can never be met, so their pods will be deleted in spite of them"
				} else {
					f.Fix += "\n# or have its pods deleted in spite of it: --delete-past-budget " + strings.Join(unnamed, ",")
				}
				// With a plain number as minAvailable, the budget expects only the pods that exist now, so kubehop's own unfinished
				// drain can make it look impossible. Outside a hop, that is assumed only if the budget does lack pods.
				excused := recovering && (!f.Hop.IsZero() || b.lacksPods())
				if excused && b.Spec.MinAvailable != nil && b.Spec.MinAvailable.Type == intstr.Int {
					f.Severity = cluster.Warning
				}
				found = append(found, f)
			}
		}
		return found
	},
}

// neverMet reports why the budget would block a drain for ever. covering names all the budgets of each pod.
func (b budget) neverMet(sched *scheduler, covering map[*corev1.Pod][]string) (found []finding) {
	const message = "These disruption budgets can never be met, so a drain would wait for ever"
	remove := command("kubectl", "-n", b.Namespace, "delete", "pdb", b.Name)
	shared := cluster.Filter(b.pods, func(pod *corev1.Pod) bool { return len(covering[pod]) > 1 })
	if len(shared) > 0 {
		detail := "Kubernetes evicts no pod that has several budgets: " + strings.Join(covering[shared[0]], ", ")
		return b.about(shared, message, detail, remove+"  # keep one budget for each pod")
	}
	switch {
	case !b.counted():
		return nil
	case b.failed() || b.Status.ExpectedPods == 0:
		detail := "Kubernetes cannot count its pods, as they have no controller with a scale"
		return b.about(b.pods, message, detail, remove+"  # or give it a plain minAvailable")
	case b.slack() <= 0:
		detail := fmt.Sprintf("it needs %d of %d pods at all times", b.Status.DesiredHealthy, b.Status.ExpectedPods)
		return b.about(b.pods, message, detail, b.relaxCommand(1))
	}
	for node, pods := range cluster.Grouped(b.pods, nodeNameOf) {
		if len(pods) <= b.slack() {
			continue
		}
		stuck := cluster.Filter(pods, func(pod *corev1.Pod) bool { return sched.whyStuck(pod) != "" })
		if len(stuck) > b.slack() {
			detail := fmt.Sprintf("it lets %d go, but %d pods on %s cannot start elsewhere: %s", b.slack(), len(stuck), node, sched.whyStuck(stuck[0]))
			found = append(found, b.about(stuck, message, detail, b.relaxCommand(len(stuck)))...)
		}
	}
	return found
}

var budgetSpent = check{
	id: "drain-budget-spent", severity: cluster.Warning, title: "A disruption budget lets no pod go at present",
	about: "Some of its pods are not ready. A drain waits for them, and times out if they do not recover.",
	needs: []cluster.SurveyPart{cluster.PartPods, cluster.PartBudgets},
	run: func(in Input) (found []finding) {
		if in.recovering() {
			return nil
		}
		for _, b := range budgetsOf(in, indexPods(in.Facts.Survey)) {
			if b.managedBy != "" || b.Status.DisruptionsAllowed > 0 || b.counted() && b.slack() <= 0 {
				continue
			}
			detail := fmt.Sprintf("%d of %d pods are ready, and it needs %d", b.Status.CurrentHealthy, b.Status.ExpectedPods, b.Status.DesiredHealthy)
			if !b.counted() {
				detail = "the controller manager has not counted its pods yet"
			}
			fix := command("kubectl", "-n", b.Namespace, "get", "pods", "-o", "wide") + "  # and repair those that are not ready"
			found = append(found, b.about(b.pods, "These disruption budgets let no pod go at present, so a drain would wait", detail, fix)...)
		}
		return found
	},
}

var budgetManaged = check{
	id: "drain-budget-managed", severity: cluster.Info, title: "An operator manages a disruption budget",
	about: "Rook, Longhorn, CloudNativePG and KubeVirt hold a drain until they have moved what runs on the node, and then allow it.",
	needs: []cluster.SurveyPart{cluster.PartPods, cluster.PartBudgets},
	run: func(in Input) (found []finding) {
		for _, b := range budgetsOf(in, indexPods(in.Facts.Survey)) {
			if b.managedBy != "" && b.Status.DisruptionsAllowed == 0 {
				found = append(found, b.about(b.pods,
					"These disruption budgets hold a drain until their operator allows it", "managed by "+b.managedBy,
					"Check that the operator is healthy and that its data has a replica on another node.")...)
			}
		}
		return found
	},
}
