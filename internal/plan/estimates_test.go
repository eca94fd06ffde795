package plan

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestEveryKindOfStepHasAUsualTime(t *testing.T) {
	for _, kind := range cluster.StepKinds() {
		if _, listed := usualTimes[kind]; !listed {
			t.Errorf("usualTimes lacks %s", kind)
		}
	}
}

func TestOnlyALongGracePeriodIsExpectedToBeUsedUp(t *testing.T) {
	for grace, want := range map[int64]time.Duration{30: 10 * time.Second, 300: 5 * time.Minute, 86400: 10 * time.Minute} {
		pods := []*corev1.Pod{{}, {Spec: corev1.PodSpec{TerminationGracePeriodSeconds: &grace}}}
		if got := stopTime(pods); got != want {
			t.Errorf("with a grace period of %d s the pods stop in %s, want %s", grace, got, want)
		}
	}
}
