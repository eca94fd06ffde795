package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/resource"

	"github.com/kubehop/kubehop/internal/cluster"
)

// movablePods returns, by node, the pods that a drain evicts.
func movablePods(survey *cluster.Survey) map[string][]*corev1.Pod {
	pods := map[string][]*corev1.Pod{}
	if survey == nil {
		return pods
	}
	for i := range survey.Pods {
		if pod := &survey.Pods[i]; pod.Spec.NodeName != "" && !cluster.StaysOnNode(pod) {
			pods[pod.Spec.NodeName] = append(pods[pod.Spec.NodeName], pod)
		}
	}
	return pods
}

// shares collects what each node takes while it is drained, and how much there is to take.
type shares struct {
	limits map[string]int64
	takes  map[string]map[string]int64 // by node
}

func (s shares) take(node, limit string, amount int64) {
	if takes := s.takes[node]; takes != nil && amount > 0 {
		takes[limit] += amount
	}
}

// withinLimits lets nodes run together only as far as groups, disruption budgets, spare capacity and zones allow.
func (p planner) withinLimits(phase cluster.Phase) cluster.Phase {
	if phase.Parallel < 2 {
		return phase
	}
	if !knowsLimits(p.Facts.Survey) {
		phase.Parallel = 1
		return phase
	}
	s := shares{map[string]int64{}, map[string]map[string]int64{}}
	for _, task := range phase.Tasks {
		s.takes[task.Node] = map[string]int64{}
	}
	p.limitGroups(s)
	p.limitWorkloads(s)
	p.limitSelected(s)
	p.limitCapacity(s)
	zones := map[string]string{}
	for _, node := range p.workers {
		zones[node.Name] = zoneOf(node)
	}
	phase.Limits = map[string]int64{}
	for i, task := range phase.Tasks {
		phase.Tasks[i].Takes, phase.Tasks[i].Zone = s.takes[task.Node], zones[task.Node]
		for limit := range s.takes[task.Node] {
			phase.Limits[limit] = s.limits[limit]
		}
	}
	return phase
}

// knowsLimits is false if a list that the limits come from is missing, or incomplete. One node at a time is within them all.
func knowsLimits(survey *cluster.Survey) bool {
	parts := []cluster.SurveyPart{cluster.PartPods, cluster.PartBudgets, cluster.PartNodes}
	return survey != nil && !slices.ContainsFunc(parts, func(part cluster.SurveyPart) bool {
		_, failed := survey.Faults[part]
		return failed
	})
}

func (p planner) limitGroups(s shares) {
	for _, group := range p.Options.Groups {
		members, limit := p.Facts.Matching(group.Nodes...), "group "+group.Name
		s.limits[limit] = int64(group.MaxUnavailable.Of(len(members)))
		for node := range members {
			s.take(node, limit, 1)
		}
	}
}

// limitWorkloads keeps within each budget, and never lets a workload without one lose all its replicas to one wave.
func (p planner) limitWorkloads(s shares) {
	budgets, replicas := indexBudgets(p.Facts.Survey, s), map[cluster.Workload]int64{}
	for node, pods := range p.movable {
		for _, pod := range pods {
			limit := budgets.of(pod)
			if limit == "" {
				workload := cluster.WorkloadOf(pod)
				replicas[workload]++
				limit = workload.String()
				s.limits[limit] = replicas[workload] - 1
			}
			s.take(node, limit, 1)
		}
	}
	for _, takes := range s.takes {
		for limit, amount := range takes {
			// What one node exceeds by itself it cannot share. Its drain then goes pod by pod, beside nodes with other workloads.
			s.limits[limit] = max(1, s.limits[limit])
			takes[limit] = min(amount, s.limits[limit])
		}
	}
}

// limitSelected keeps one of the nodes that a node selector chooses open, as the pods of the others can go nowhere else.
func (p planner) limitSelected(s shares) {
	for node, pods := range p.movable {
		for _, pod := range pods {
			if len(pod.Spec.NodeSelector) == 0 || s.takes[node] == nil {
				continue
			}
			selector := labels.Set(pod.Spec.NodeSelector).String()
			limit := "nodes with " + selector
			if _, known := s.limits[limit]; !known {
				s.limits[limit] = int64(max(1, len(p.Facts.Matching(selector))-1))
			}
			s.takes[node][limit] = 1
		}
	}
}

// budgetIndex finds a pod's budget among the few that ask for one of its labels, and those that ask for none.
type budgetIndex map[budgetKey][]budget

type budgetKey struct{ namespace, label, value string }

type budget struct {
	limit    string
	selector labels.Selector
}

func indexBudgets(survey *cluster.Survey, s shares) budgetIndex {
	index := budgetIndex{}
	for _, written := range survey.Budgets {
		selector, err := metav1.LabelSelectorAsSelector(written.Spec.Selector)
		if err != nil || written.Spec.Selector == nil {
			continue // it guards no pod
		}
		key, limit := budgetKey{namespace: written.Namespace}, "budget "+written.Namespace+"/"+written.Name
		for label, value := range written.Spec.Selector.MatchLabels {
			key.label, key.value = label, value
		}
		index[key], s.limits[limit] = append(index[key], budget{limit, selector}), int64(written.Status.DisruptionsAllowed)
	}
	return index
}

func (index budgetIndex) of(pod *corev1.Pod) string {
	candidates := index[budgetKey{namespace: pod.Namespace}]
	for label, value := range pod.Labels {
		candidates = append(slices.Clip(candidates), index[budgetKey{pod.Namespace, label, value}]...)
	}
	for _, candidate := range candidates {
		if candidate.selector.Matches(labels.Set(pod.Labels)) {
			return candidate.limit
		}
	}
	return ""
}

// limitCapacity counts the free room among the nodes with the same taints. A drained node takes its own free room out of
// that, and its pods need theirs: together all that it offers them, wherever the pods are by then.
func (p planner) limitCapacity(s shares) {
	used, resident := map[string]room{}, map[string]room{}
	for i := range p.Facts.Survey.Pods {
		pod := &p.Facts.Survey.Pods[i]
		needs := roomOf(resource.PodRequests(pod, resource.PodResourcesOptions{}))
		needs[podSlots] = 1
		used[pod.Spec.NodeName] = used[pod.Spec.NodeName].plus(needs)
		if cluster.StaysOnNode(pod) {
			resident[pod.Spec.NodeName] = resident[pod.Spec.NodeName].plus(needs)
		}
	}
	for _, node := range p.Facts.Survey.Nodes {
		if node.Spec.Unschedulable {
			continue
		}
		for kind, offered := range roomOf(node.Status.Allocatable) {
			limit := fmt.Sprintf("free %s%s", [...]string{"cpu", "memory", "pods"}[kind], poolOf(node))
			s.limits[limit] += max(0, offered-used[node.Name][kind])
			s.take(node.Name, limit, offered-resident[node.Name][kind])
		}
	}
}

// room is thousandths of a processor, bytes and pods.
type room [3]int64

const podSlots = 2

func roomOf(list corev1.ResourceList) room {
	return room{list.Cpu().MilliValue(), list.Memory().Value(), list.Pods().Value()}
}

func (r room) plus(other room) room { return room{r[0] + other[0], r[1] + other[1], r[2] + other[2]} }

func poolOf(node corev1.Node) (pool string) {
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule {
			pool += " " + taint.ToString()
		}
	}
	return pool
}
