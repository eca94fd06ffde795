package approval

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/preflight"
)

func masked(findings []cluster.Finding) []cluster.Finding {
	return append([]cluster.Finding{}, cluster.Map(findings, func(f cluster.Finding) cluster.Finding {
		f.Message, f.Detail = cluster.MaskLogins(f.Message), cluster.MaskLogins(f.Detail)
		f.Fix, f.Repair, f.Objects = cluster.MaskLogins(f.Fix), cluster.MaskLogins(f.Repair), cluster.Map(f.Objects, cluster.MaskLogins)
		return f
	})...)
}

// workloads maps the names of pods and of their workloads to the name that lasts. That is empty for work that runs to an end,
// such as a CronJob's, which has another name each time.
type workloads map[string]string

func workloadsOf(facts *cluster.Facts) workloads {
	all := workloads{}
	if facts.Survey == nil {
		return all
	}
	for i := range facts.Survey.Pods {
		pod := &facts.Survey.Pods[i]
		workload, lasting := cluster.WorkloadNameOf(pod), ""
		if policy := pod.Spec.RestartPolicy; policy != corev1.RestartPolicyNever && policy != corev1.RestartPolicyOnFailure {
			lasting = workload
		}
		all[workload] = max(all[workload], lasting)
		all[pod.Namespace+"/"+pod.Name] = max(all[pod.Namespace+"/"+pod.Name], lasting)
	}
	return all
}

// objects returns a finding's objects by the names that last, and whether any is a pod or a workload.
func (w workloads) objects(f cluster.Finding) (names []string, pods bool) {
	for _, object := range f.Objects {
		name, isPod := w[object]
		if !isPod {
			name = cluster.MaskLogins(object)
		}
		if pods = pods || isPod; name != "" {
			names = append(names, name)
		}
	}
	return names, pods
}

func named(id string, subjects []string) []string {
	names := cluster.Map(subjects, func(subject string) string { return id + ":" + subject })
	slices.Sort(names)
	return slices.Compact(names)
}

func approved(preview *cluster.Preview) []string {
	names, workloads := []string{}, workloadsOf(preview.Facts)
	for _, f := range preview.Findings {
		if f.Severity != cluster.Info {
			objects, _ := workloads.objects(f)
			names = append(append(names, f.ID), named(f.ID, slices.Concat(objects, f.Nodes))...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// NewFinding is a blocker or a warning, with those of its names that nobody has approved.
type NewFinding struct {
	cluster.Finding
	Names []string
}

// NewFindings returns what a preview has found beyond its plan, and beyond what has arisen in the run so far.
func NewFindings(approval *cluster.Approval, preview *cluster.Preview) (found []NewFinding) {
	known, workloads := slices.Concat(approval.Plan.Approved, approval.Arisen), workloadsOf(preview.Facts)
	for _, f := range preview.Findings {
		subjects, pods := workloads.objects(f)
		// Where the objects follow from pods, the nodes are only where those happen to be.
		if len(f.Objects) == 0 || !pods && !preflight.ReadsPods(f.ID) {
			subjects = append(subjects, f.Nodes...)
		}
		names := named(f.ID, subjects)
		if len(f.Objects)+len(f.Nodes) == 0 {
			names = []string{f.ID}
		}
		if names = cluster.Without(names, known); len(names) > 0 && f.Severity != cluster.Info {
			found = append(found, NewFinding{f, names})
		}
	}
	return found
}

// RehearsalBlockers returns the blockers of a rehearsal, if there is one, that a plan does not accept. No later check would find them.
func RehearsalBlockers(plan *cluster.SavedPlan, rehearsal *cluster.Rehearsal) []cluster.Finding {
	if rehearsal == nil {
		return nil
	}
	return cluster.Filter(rehearsal.Findings, func(f cluster.Finding) bool {
		all := func(names []string) bool {
			return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !plan.Options.Accepts(f.ID, name) })
		}
		return f.Blocks() && !slices.Contains(plan.Options.Ignore, f.ID) && !all(f.Objects) && !all(f.Nodes)
	})
}
