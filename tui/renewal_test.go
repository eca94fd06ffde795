package tui

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/kubehop/kubehop/executor"
	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
	"github.com/kubehop/kubehop/internal/sim"
)

// The fake session has no certificates. These tests use the real one, on a simulated cluster.

func (*fakeSession) RenewsFirst(context.Context, cluster.Options) bool { return false }

func (*fakeSession) PreviewRenewal(context.Context, cluster.Options) (*cluster.Preview, error) {
	return nil, errors.ErrUnsupported
}

func (*fakeSession) RenewCertificates(context.Context, cluster.Options) (cluster.Summary, error) {
	return cluster.Summary{}, errors.ErrUnsupported
}

func (*fakeSession) AbandonRenewal(context.Context) (cluster.Summary, error) {
	return cluster.Summary{}, errors.ErrUnsupported
}

type simulated struct {
	*sim.Cluster
	t     *testing.T
	clock cluster.Clock
	store journal.Store
}

// marchClock is an InstantClock that starts on a fixed day, for the dates in golden files.
type marchClock struct {
	sim.InstantClock
	began time.Time
}

func (c *marchClock) Now() time.Time {
	return time.Date(2026, 3, 7, 12, 0, 0, 0, time.UTC).Add(c.InstantClock.Now().Sub(c.began))
}

func atExpiredCluster(t *testing.T) *operator {
	s := simulate(t)
	s.ExpireAndRestart()
	return s.sitDown(Config{}).sees("its certificates have expired")
}

func simulate(t *testing.T) simulated {
	clock, offers := &marchClock{began: time.Now()}, []cluster.Version{cluster.VersionOf("1.32.3"), cluster.VersionOf("1.33.4")}
	c := sim.New(sim.Spec{ControlPlanes: 3, Workers: 1, Version: offers[0], Offers: offers, Clock: clock})
	return simulated{c, t, clock, journal.Store{Dir: t.TempDir(), Volatile: true}}
}

func (s simulated) open(ctx context.Context, _ string, ask cluster.Asker, emit func(cluster.Event)) (Session, error) {
	client := s.Connect(nil)
	return executor.Open(ctx, executor.Config{
		Hosts: client.Hosts(), API: client.API(), Etcd: client.Etcd(), Clock: s.clock, Store: s.store, Inventory: s.Inventory(), Ask: ask, Emit: emit,
	})
}

func (s simulated) sitDown(config Config) *operator {
	config.Inventory, config.Open = "hosts.ini", s.open
	o := sitDown(s.t, nil, config)
	o.width, o.height = 120, 40
	return o
}

func (o *operator) confirms() *operator { return o.sees("To start, type").keys("yes", "enter") }

func TestADeadClusterIsOfferedARenewalAndTheUpgradeIsConfirmedAfterIt(t *testing.T) {
	s := simulate(t)
	s.ExpireAndRestart()
	o := s.sitDown(Config{Target: cluster.Target{Kubernetes: "1.33"}}).sees("its certificates have expired").sees("etcd, control plane, kubelet")
	o.keys("enter").sees("Renewal of 32 certificates").sees("/etc/kubernetes/admin.conf").keys("enter").sees("and are asked again").confirms()
	if o.sees("are renewed. Kubernetes is still v1.32.3").sees("stale copy"); s.State().Config != cluster.VersionOf("1.32.3") {
		t.Fatal("the upgrade did not wait for its own confirmation")
	}
	o.keys("enter").sees("[Cluster]").sees("nodes ready 4/4").keys("enter").sees("[Path]").keys("enter").sees("[Findings]").keys("enter")
	o.sees("Hop 1 of 1").confirms().sees("went from v1.32.3 to v1.33.4")
	if summary, err := o.finish(); err != nil || !strings.Contains(strings.Join(summary.Todo, "\n"), "stale copy") {
		t.Errorf("%+v, %v", summary, err)
	}
}

func TestTheRepairGoesStraightToTheRenewalAlsoWhileTheAPIAnswers(t *testing.T) {
	s := simulate(t)
	s.ExpireAndRestart("worker1")
	o := s.sitDown(Config{Options: cluster.Options{Fix: []string{cluster.FindingCertificateExpiry}}})
	o.sees("Renewal of").keys("enter").confirms().sees("go on to the upgrade").keys("q")
	if summary, err := o.finish(); err != nil || !summary.IsRenewal() || len(summary.Done) != 1 {
		t.Errorf("%+v, %v", summary, err)
	}
}

func TestADeclinedRenewalChangesNothing(t *testing.T) {
	s := simulate(t)
	s.ExpireAndRestart()
	o := s.sitDown(Config{Renew: true}).sees("Renewal of").keys("enter").sees("To start, type").seesNo("asked again").keys("esc").sees("[Plan]")
	if summary, err := o.finish(); summary != nil || err != nil || s.Certificates()[0].Renewals > 0 {
		t.Errorf("%+v, %v", summary, err)
	}
}

func TestAnExpiredCAGetsItsReasonInPlaceOfTheOffer(t *testing.T) {
	s := simulate(t)
	s.ExpireAndRestart()
	s.ExpireCA()
	o := s.sitDown(Config{}).sees("A CA has expired").seesNo("plan the renewal").keys("enter").sees("ca-expiry").seesNo("enter continue").keys("q")
	if _, err := o.finish(); cluster.OutcomeOf(err) != cluster.Refused {
		t.Error(err)
	}
}

func TestAnUpgradeThatExpiredCertificatesHaveStoppedGoesOnAfterTheirRenewal(t *testing.T) {
	s := simulate(t)
	s.FailNext("worker1", cluster.StepKubelet, "error: no space left")
	first := s.sitDown(Config{Target: cluster.Target{Kubernetes: "1.33"}}).sees("[Cluster]").keys("enter").sees("[Path]").keys("enter")
	first.sees("[Findings]").keys("enter").confirms().sees("a step has failed").keys("q").until("the end", func() bool { return first.summary != nil })
	if _, err := first.finish(); err == nil {
		t.Fatal("the upgrade did not fail")
	}
	s.ExpireAndRestart()
	o := s.sitDown(Config{Resume: true}).sees("unfinished upgrade").keys("y").sees("renew the certificates").keys("enter")
	o.sees("takes the place of the unfinished run").keys("enter").confirms().sees("go on to the upgrade").keys("enter")
	o.sees("unfinished upgrade").keys("y").confirms().sees("to v1.33.4 in")
}

func TestAFailedRenewalIsResumedOrAbandonedInTheWizard(t *testing.T) {
	for _, key := range []string{"y", "X"} {
		s := simulate(t)
		s.ExpireAndRestart()
		s.FailNext("worker1", cluster.StepRenew, "error: no space left")
		first := s.sitDown(Config{Renew: true}).sees("Renewal of").keys("enter").confirms().sees("a step has failed").seesNo("rollback").keys("q")
		first.until("the end", func() bool { return first.summary != nil })
		if _, err := first.finish(); cluster.OutcomeOf(err) != cluster.Failed {
			t.Fatal(err)
		}
		o := s.sitDown(Config{Renew: true}).sees("unfinished renewal").sees("stay old").keys(key)
		if key == "y" {
			o.confirms().sees("are renewed").seesNo("go on to")
		}
		if o.until("the summary", func() bool { return o.summary != nil }); o.summary.Abandoned != (key == "X") {
			t.Errorf("%+v", o.summary)
		}
	}
}
