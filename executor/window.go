package executor

import (
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// windowError ends a run whose next piece of work would outlast --stop-by.
type windowError struct {
	work     string
	expected time.Duration
	stopBy   time.Time
}

func (e *windowError) Error() string {
	return fmt.Sprintf("the window ends at %s, and %s is expected to take %s, with a quarter more kept in reserve",
		e.stopBy.Format("15:04"), e.work, e.expected.Round(time.Second))
}

func (*windowError) Unwrap() error { return errStopped }

func (r *run) fits(work string, phases ...cluster.Phase) error {
	if r.config.StopBy.IsZero() {
		return nil
	}
	expected := cluster.HopPlan{Phases: phases}.EstimateBy(r.journal.Pace().Expect)
	if expected > cluster.Usable(r.config.StopBy.Sub(r.config.Clock.Now())) {
		return &windowError{work, expected, r.config.StopBy}
	}
	return nil
}

// hopFits wants time for everything up to the last API server, so that they are not left at two versions for days.
func (r *run) hopFits(plan cluster.HopPlan) error {
	i := slices.IndexFunc(plan.Phases, func(phase cluster.Phase) bool { return phase.Has(isKind(cluster.StepUpgradeApply)) })
	if r.begunHop() == plan.Hop.Kubernetes {
		i = -1
	}
	if plan.Hop.IsPass() { // it would be left unfinished with nothing done
		i = slices.IndexFunc(plan.Phases, func(phase cluster.Phase) bool { return phase.Has(isKind(cluster.StepDrain)) })
		if i < 0 || !r.underWay().IsZero() {
			return nil
		}
		return r.fits("the work up to the end of the first node", append(slices.Clone(plan.Phases[:i]), cluster.Phase{Tasks: plan.Phases[i].Tasks[:1]})...)
	}
	return r.fits("the control plane's hop to "+plan.Hop.Kubernetes.String(), plan.Phases[:i+1]...)
}

// taskFits does not stop between two members of etcd or two API servers, nor before the add-ons that these need.
func (r *run) taskFits(task cluster.Task, first bool) error {
	if r.changed.Load() && slices.ContainsFunc(task.Steps, func(step cluster.Step) bool {
		movesServer := step.Kind == cluster.StepEtcd || step.ControlPlane && step.Kind.RunsKubeadm()
		return movesServer && !first || step.Addon != nil && step.Addon.At == cluster.AfterControlPlane ||
			step.Move != nil && step.Move.At == cluster.AfterControlPlane
	}) {
		return nil
	}
	i := slices.IndexFunc(task.Steps, func(step cluster.Step) bool { return step.Kind.Disrupts() })
	if i < 0 {
		return nil
	}
	return r.fits(describeStep(task.Steps[i]), cluster.Phase{Tasks: []cluster.Task{task}})
}
