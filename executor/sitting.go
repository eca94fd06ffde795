package executor

import (
	"errors"
	"fmt"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// All sittings of a route are one run, which stops at each one's end and stays open. So every hop is planned with the whole
// route in view, as it was approved: kubelets that wait, runtimes and add-ons move where the plan has them.

var (
	// errSittingOver ends a process with success.
	errSittingOver = errors.New("the sitting is over")
	// errSittingFull keeps one more worker from starting. It gives way to the failure of one that has started.
	errSittingFull = fmt.Errorf("the sitting has had its workers: %w", errStopped)
)

// sitting is this process's part of the route. Only the goroutine that starts tasks touches it.
type sitting struct {
	// end is zero for a process that goes to the end of the route.
	end           cluster.StopPoint
	chosen, begun bool
	// over is set once nothing more is to start.
	over bool
	// workers names those that are done in the hop that end splits, or have been started.
	workers []string
}

// sittingIsOver is asked with fresh facts before each attempt at a hop.
func (r *run) sittingIsOver(next cluster.Hop) (bool, error) {
	if r.current().Kind() != cluster.ProcedureUpgrade {
		return false, nil
	}
	if !r.sitting.chosen {
		if err := r.chooseSitting(next); err != nil {
			return false, err
		}
		r.sitting.chosen = true
	}
	r.sitting.workers = r.facts.WorkersAt(next.Kubernetes)
	return r.sitting.over || r.sitting.end.Precedes(next), nil
}

// chooseSitting goes by the flags, then by a sitting that was begun, and then takes the plan's next.
func (r *run) chooseSitting(next cluster.Hop) (err error) {
	current, s := r.current(), &r.sitting
	sittings, number := current.Approval.Sittings(), r.config.Sitting
	due := slices.IndexFunc(sittings, func(sitting cluster.Sitting) bool { return sitting.End == current.StopAfter })
	if due < 0 {
		due = slices.IndexFunc(sittings, func(sitting cluster.Sitting) bool { return !sitting.End.Passed(next, &r.facts.Objects) })
	}
	switch {
	case number > 0 && due >= 0 && number > due+1:
		return cluster.RefusalUnchanged(fmt.Sprintf("sitting %d is not finished, so sitting %d cannot begin", due+1, number),
			fmt.Sprintf("give --sitting %d", due+1)).Wrapping(errNeedsConsent)
	case number > 0 && due >= 0:
		s.end, s.over = sittings[number-1].End, number <= due
	case !r.config.StopAfter.IsZero():
		s.end, err = onRoute(r.config.StopAfter, current.Route)
		s.over = s.end != current.StopAfter && s.end.Passed(next, &r.facts.Objects)
	case !current.StopAfter.IsZero():
		s.end = current.StopAfter
	case due >= 0:
		s.end = sittings[due].End
	}
	return err
}

// onRoute gives a point the release that it names.
func onRoute(point cluster.StopPoint, hops []cluster.Hop) (cluster.StopPoint, error) {
	for _, hop := range slices.Backward(hops) {
		if cluster.Names(point.Kubernetes, hop.Kubernetes.String()) {
			point.Kubernetes = hop.Kubernetes.String()
			return point, nil
		}
	}
	if start := hops[0].From.Kubernetes; cluster.Names(point.Kubernetes, start.String()) || below(cluster.Target{Kubernetes: point.Kubernetes}, start) {
		return cluster.StopPoint{Kubernetes: start.String()}, nil
	}
	return cluster.StopPoint{}, cluster.InputError("--stop-after "+point.Kubernetes+" is no hop of this path: "+describeRoute(hops), "name one of those")
}

// beginSitting journals the end, so that a resume after a failure does not run on into the next sitting.
func (r *run) beginSitting() error {
	s := &r.sitting
	if s.begun || s.end.IsZero() {
		return nil
	}
	s.begun = true
	r.events.note(r.describeSitting())
	if !r.inJournal {
		r.draft.StopAfter = s.end
		return nil
	}
	return r.note(journal.Record{Type: journal.SittingBegun, StopAfter: s.end})
}

// describeSitting is empty for a process that goes to the end of the route.
func (r *run) describeSitting() string {
	switch end := r.sitting.end; {
	case end.IsZero():
		return ""
	case !end.Within:
		return r.sittingName() + " ends after the hop to " + end.Kubernetes
	case end.Workers == 0:
		return r.sittingName() + " ends once the control plane is at " + end.Kubernetes
	default:
		return fmt.Sprintf("%s ends once the control plane and %s are at %s", r.sittingName(), cluster.Count(end.Workers, "worker"), end.Kubernetes)
	}
}

// sittingNumber is 0 for a sitting that is none of the plan's.
func (r *run) sittingNumber() int {
	return 1 + slices.IndexFunc(r.current().Approval.Sittings(), func(sitting cluster.Sitting) bool { return sitting.End == r.sitting.end })
}

func (r *run) sittingName() string {
	if number := r.sittingNumber(); number > 0 {
		return fmt.Sprintf("sitting %d of %d", number, len(r.current().Approval.Sittings()))
	}
	return "this sitting"
}

func (r *run) endSitting() error {
	r.sitting.over = true
	if !r.inJournal || r.current().StopAfter != r.sitting.end { // it was asked for again
		r.events.note("nothing to do: " + r.sittingName() + " is done already")
		return errSittingOver
	}
	r.events.note(r.sittingName() + " is done")
	if err := r.note(journal.Record{Type: journal.SittingEnded}); err != nil {
		return err
	}
	return errSittingOver
}

// admitToSitting counts the workers' turns in a hop that the sitting splits. It goes on while one is left half done.
func (r *run) admitToSitting(task cluster.Task) error {
	s := &r.sitting
	if !task.DrainsWorker() || !s.end.Splits(task.Steps[0].Version) || slices.Contains(s.workers, task.Node) {
		return nil
	}
	halfDone := func(node *cluster.Node) bool { return node.OurCordon && !slices.Contains(s.workers, node.Name) }
	if len(s.workers) >= s.end.Workers && !slices.ContainsFunc(r.facts.Workers(), halfDone) {
		return errSittingFull
	}
	s.workers = append(s.workers, task.Node)
	return nil
}

// unlessSittingFull has the cluster checked once more before the sitting ends within a hop.
func (r *run) unlessSittingFull(err error) error {
	if errors.Is(err, errSittingFull) {
		r.sitting.over = true
		return errReplan
	}
	return err
}

// adviseOnSitting says how to go on after a sitting.
func (r *run) adviseOnSitting(summary *cluster.Summary) {
	current := r.current()
	if r.sitting.over && !r.inJournal {
		summary.BetweenSittings = true
	}
	if !r.sitting.over || !current.BetweenSittings {
		return
	}
	next := "kubehop resume"
	if number := r.sittingNumber(); number > 0 && r.sitting.begun {
		next = fmt.Sprintf("kubehop upgrade --plan %s --sitting %d", shellescape.Quote(current.Approval.File), number+1)
	}
	summary.Todo = append(summary.Todo, "In the next window, go on with `"+next+"`.")
}
