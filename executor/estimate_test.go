package executor

import (
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

// estimateTo returns the preview's estimate, as a new process works it out.
func (w *world) estimateTo(target string) time.Duration {
	w.Helper()
	session, err := w.open(process{})
	w.must(err)
	defer session.Close()
	preview, err := session.Preview(w.Context(), cluster.Target{Kubernetes: target}, cluster.DefaultOptions())
	w.must(err)
	return preview.Estimate()
}

func TestTheListOfTargetsThePreviewAndTheRunGiveOneEstimate(t *testing.T) {
	for _, kubelets := range []cluster.Kubelets{cluster.EveryHop, cluster.FewestDrains} {
		inWorld(t, 3, 20, func(w *world) {
			w.succeeds(w.upgrade("1.33", process{})) // so that there is something to have learned
			options := cluster.DefaultOptions().With(inWaves(5)).With(cluster.Options{Kubelets: kubelets})
			var planned []time.Duration
			session, err := w.open(process{
				ask: func(cluster.Question) cluster.Answer { return cluster.Answer{Choice: cluster.No} },
				on: func(_ *Session, event cluster.Event) {
					if event.Type == cluster.HopPlanned {
						planned = append(planned, event.Plan.Estimate()+event.Later)
					}
				},
			})
			w.must(err)
			defer session.Close()
			destinations, err := session.Destinations(w.Context())
			w.must(err)
			destinations = cluster.Filter(destinations, func(d cluster.Destination) bool { return d.Refusal == "" })
			estimate, err := session.Estimator(w.Context(), cluster.Map(destinations, func(d cluster.Destination) []cluster.Hop { return d.Route }), options)
			if w.must(err); len(destinations) < 2 {
				t.Fatalf("the destinations are %v", destinations)
			}
			for i, destination := range destinations {
				preview, err := session.Preview(w.Context(), cluster.Target{Kubernetes: destination.Kubernetes.String()}, options)
				w.must(err)
				_, _ = session.Upgrade(w.Context(), preview) // it is declined
				if listed := estimate(destination.Route); listed != preview.Estimate() || listed != planned[i] {
					t.Errorf("%s, %s: listed with %s, previewed with %s, run with %s", kubelets, destination, listed, preview.Estimate(), planned[i])
				}
			}
		})
	}
}

func TestTheEstimateLearnsFromAnEarlierRun(t *testing.T) {
	inPacedWorld(t, 3, 4, 6, func(w *world) {
		near := func(estimate, took time.Duration) bool { return (estimate - took).Abs() <= took/10 }
		first := w.estimateTo("1.33")
		if took := w.succeeds(w.upgrade("1.33", process{})).Took; near(first, took) {
			t.Fatalf("there is nothing to learn: %s were expected, and it took %s", first, took)
		}
		second := w.estimateTo("1.34")
		if took := w.succeeds(w.upgrade("1.34", process{})).Took; !near(second, took) {
			t.Errorf("%s were expected, and it took %s", second, took)
		}
	})
}

func TestAStepThatWasTakenUpHalfWayTeachesNothing(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		w.kill("1.33", "cp1", cluster.StepUpgradeApply)
		w.succeeds(w.resume(process{}))
		if learned := w.learnedKinds(); learned[cluster.StepUpgradeApply] || !learned[cluster.StepKubelet] {
			t.Errorf("it has learned %v", learned)
		}
	})
}

func TestAStepThatWaitedForTheOperatorTeachesNothing(t *testing.T) {
	inWorldOf(t, sim.Spec{ControlPlanes: 1, Workers: 1, Pace: 1}, func(w *world) {
		session, err := w.open(process{ask: func(cluster.Question) cluster.Answer { return cluster.Answer{Choice: cluster.Yes} }})
		w.must(err)
		defer session.Close()
		r, step := &run{Session: session, inJournal: true}, cluster.Step{Kind: cluster.StepDrain, Node: "worker1"}
		if r.timeStep(step)().Class == nil {
			t.Error("an undisturbed step is not timed")
		}
		ending := r.timeStep(step)
		_, err = r.ask(w.Context(), cluster.FindingsQuestion{}, cluster.No)
		if w.must(err); ending().Class != nil {
			t.Error("the time for an answer is taken as the step's")
		}
	})
}

func (w *world) learnedKinds() map[cluster.StepKind]bool {
	session, err := w.open(process{})
	w.must(err)
	defer session.Close()
	kinds := map[cluster.StepKind]bool{}
	for class := range session.journal.Pace() {
		kinds[class.Kind] = true
	}
	return kinds
}
