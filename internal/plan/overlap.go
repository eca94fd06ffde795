package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/kubehop/kubehop/internal/cluster"
)

// overlap marks the phases of a hop that need not wait for the one before them.
func (p planner) overlap(phases []cluster.Phase) []cluster.Phase {
	p.overlapBackup(phases)
	p.overlapWorkers(phases)
	return phases
}

// overlapBackup lets the backup run beside the downloads before it, or else beside the trials after it. Neither changes what it holds.
func (p planner) overlapBackup(phases []cluster.Phase) {
	for i, phase := range phases {
		switch {
		case !only(phase, cluster.StepBackup):
		case i > 0 && p.downloadsAtOnce(phases[i-1]):
			phases[i].Beside = true
		case i+1 < len(phases) && only(phases[i+1], cluster.StepValidateFlags):
			phases[i+1].Beside = true
		}
	}
}

// downloadsAtOnce is true for a phase that has something to download, and does nothing else. In one with several rounds the
// backup would grow old.
func (p planner) downloadsAtOnce(phase cluster.Phase) bool {
	due := func(task cluster.Task) bool {
		node := p.reached(task.Node)
		return node == nil || !slices.ContainsFunc(task.Steps, func(step cluster.Step) bool {
			return step.Downloaded || node.Host.Job(p.version, step.Kind) == cluster.JobSucceeded
		})
	}
	downloads := only(phase, cluster.StepDeliver, cluster.StepStage, cluster.StepImportImages, cluster.StepStageEtcd, cluster.StepStageRuntime)
	return downloads && len(phase.Tasks) <= phase.Parallel && slices.ContainsFunc(phase.Tasks, due)
}

func only(phase cluster.Phase, kinds ...cluster.StepKind) bool {
	return !phase.Has(func(step cluster.Step) bool { return !slices.Contains(kinds, step.Kind) })
}

// overlapWorkers lets the workers' turns run beside the control planes': by then every API server is new, which is all that a
// kubelet needs. The executor keeps their evictions apart from a control plane's restart.
func (p planner) overlapWorkers(phases []cluster.Phase) {
	first := slices.IndexFunc(phases, func(phase cluster.Phase) bool { return phase.Name == phaseControlPlaneKubelets })
	if first < 0 {
		return
	}
	end := first + 1
	for i := end; i < len(phases); i++ {
		if slices.ContainsFunc(phases[i].Tasks, cluster.Task.DrainsWorker) {
			end = i + 1
		}
	}
	turns := phases[first:end]
	if len(turns) < 2 || !p.apiOutlastsRestarts() || !p.onlyMovesKubelets(turns) || !p.haveRoomTogether(turns[0], turns[1:]) {
		return
	}
	if only(turns[1], cluster.StepTaint) { // so that the canary is not late for the first control plane
		turns[0], turns[1] = turns[1], turns[0]
		turns = turns[1:]
	}
	for i := range turns[1:] {
		turns[1+i].Beside = true
	}
}

// apiOutlastsRestarts reports whether the nodes keep their API while any one control plane restarts. An address that a control
// plane holds goes away with it, or moves.
func (p planner) apiOutlastsRestarts() bool {
	planes := p.Facts.ControlPlanes()
	return len(planes) >= 3 && !slices.ContainsFunc(planes, func(node *cluster.Node) bool { return node.Host == nil || node.Host.HoldsEndpoint })
}

// onlyMovesKubelets is false where a turn does more, or where something may count on one node at a time: a hook, replicated
// data, or an operator who confirms each node.
func (p planner) onlyMovesKubelets(turns []cluster.Phase) bool {
	if p.Options.Confirm == cluster.ConfirmNode || p.Options.Confirm == cluster.ConfirmStep {
		return false
	}
	installs := func(step cluster.Step) bool { return step.Kind == cluster.StepKubelet }
	return turns[0].Has(installs) && !cluster.HopPlan{Phases: turns}.Has(func(step cluster.Step) bool {
		more := step.Hook != nil || step.Kind.Description().ChangesNode && !installs(step)
		return more || p.storageNodes[step.Node] || step.Quorum && !step.ControlPlane
	})
}

// haveRoomTogether reports whether any control plane may be drained beside any wave of workers. Its pods must fit on the other
// control planes, and a budget, group or node selector that it shares with workers must have room for both.
func (p planner) haveRoomTogether(planes cluster.Phase, workers []cluster.Phase) bool {
	if !knowsLimits(p.Facts.Survey) || !p.keptForControlPlanes() {
		return false
	}
	s, width := shares{map[string]int64{}, map[string]map[string]int64{}}, 1
	var drained []string
	for _, phase := range workers {
		for _, task := range cluster.Filter(phase.Tasks, cluster.Task.DrainsWorker) {
			s.takes[task.Node], drained, width = map[string]int64{}, append(drained, task.Node), max(width, phase.Parallel)
		}
	}
	for _, task := range planes.Tasks {
		s.takes[task.Node] = map[string]int64{}
	}
	p.limitWorkloads(s)
	for _, task := range planes.Tasks {
		for limit := range s.takes[task.Node] {
			// Replicas without a budget, such as CoreDNS's, are given to one node at a time as the drains find them.
			if !strings.HasPrefix(limit, "budget ") {
				delete(s.takes[task.Node], limit)
			}
		}
	}
	p.limitGroups(s)
	p.limitSelected(s)
	p.limitCapacity(s)
	for _, task := range planes.Tasks {
		for limit, amount := range s.takes[task.Node] {
			taken := cluster.Map(drained, func(node string) int64 { return s.takes[node][limit] })
			slices.Sort(taken)
			for _, more := range taken[max(0, len(taken)-width):] {
				amount += more
			}
			if amount > s.limits[limit] {
				return false
			}
		}
	}
	return true
}

// keptForControlPlanes reports whether every control plane has a taint that keeps ordinary pods away, and runs only pods that
// tolerate it. One that takes ordinary pods is a worker too, and --max-unavailable would not count it.
func (p planner) keptForControlPlanes() bool {
	for _, plane := range p.Facts.ControlPlanes() {
		i := slices.IndexFunc(p.Facts.Survey.Nodes, func(node corev1.Node) bool { return node.Name == plane.Name })
		if i < 0 {
			return false
		}
		taints := cluster.Filter(p.Facts.Survey.Nodes[i].Spec.Taints, func(taint corev1.Taint) bool {
			passing := strings.HasPrefix(taint.Key, "node.kubernetes.io/") // as a cordon's is
			return taint.Effect != corev1.TaintEffectPreferNoSchedule && !passing
		})
		if len(taints) == 0 || slices.ContainsFunc(p.movable[plane.Name], func(pod *corev1.Pod) bool { return !tolerates(pod, taints) }) {
			return false
		}
	}
	return true
}

func tolerates(pod *corev1.Pod, taints []corev1.Taint) bool {
	return !slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
		return !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(klog.Background(), &taint, false) })
	})
}
