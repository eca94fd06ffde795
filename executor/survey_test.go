package executor

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/sim"
)

// failsFirst fails the first calls of an operation on cp1.
func failsFirst(calls int32, name string) sim.Fault {
	var seen atomic.Int32
	return func(op sim.Op) error {
		if op == (sim.Op{Name: name, Node: "cp1"}) && seen.Add(1) <= calls {
			return cluster.Lost(errors.New("connection reset by peer"))
		}
		return nil
	}
}

const everyCall = 1 << 20

func TestAHostThatCannotBeSurveyedBlocks(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		p := process{fault: failsFirst(everyCall, "HostSurvey")}
		_, err := w.upgrade("1.33", p)
		w.ends(err, cluster.Refused, "not-checked", "connection reset by peer", "cp1")
		w.isAt("1.32.3")

		p.options.Ignore = []string{"not-checked:cp1"}
		w.succeeds(w.upgrade("1.33", p))
		w.isAt("1.33.4")
	})
}

// patchyAPI cannot list the pods in its first surveys.
type patchyAPI struct {
	cluster.API
	failures int
}

func (a *patchyAPI) Survey(ctx context.Context, route []cluster.Hop, options cluster.Options) (*cluster.Survey, error) {
	survey, err := a.API.Survey(ctx, route, options)
	if a.failures--; a.failures >= 0 && err == nil {
		survey.Pods, survey.Faults = nil, map[cluster.SurveyPart]string{cluster.PartPods: "etcdserver: request timed out"}
	}
	return survey, err
}

func TestEverySurveyIsTriedAgain(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		session, err := w.open(process{fault: failsFirst(2, "HostSurvey")})
		w.must(err)
		defer session.Close()
		session.found.API = &patchyAPI{API: session.found.API, failures: 2}
		preview, err := session.Preview(w.Context(), cluster.Target{Kubernetes: "1.33"}, cluster.DefaultOptions())
		w.must(err)
		for _, finding := range preview.Findings {
			if finding.ID == "not-checked" {
				t.Errorf("got %+v", finding)
			}
		}
	})
}

func TestAPodListThatKeepsFailingBlocks(t *testing.T) {
	inWorld(t, 1, 2, func(w *world) {
		session, err := w.open(process{})
		w.must(err)
		defer session.Close()
		session.found.API = &patchyAPI{API: session.found.API, failures: everyCall}
		_, err = session.Reach(w.Context(), cluster.Target{Kubernetes: "1.33"})
		w.ends(err, cluster.Refused, "not-checked", "request timed out")
		w.isAt("1.32.3")
	})
}

func TestATargetIsNotGuessedWhileTheSourceCannotBeAsked(t *testing.T) {
	inWorld(t, 1, 1, func(w *world) {
		_, err := w.upgrade("1.33", process{fault: failsFirst(everyCall, "Offers")})
		w.ends(err, cluster.Refused, "connection reset by peer", "cp1")
		w.succeeds(w.upgrade("1.33", process{fault: failsFirst(2, "Offers")}))
		w.isAt("1.33.4")

		w.succeeds(w.upgrade("1.34.3", process{fault: failsFirst(everyCall, "Offers")}))
		if !w.said(cluster.Noted, "connection reset by peer") {
			t.Error("the error was dropped")
		}
	})
}
