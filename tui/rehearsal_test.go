package tui

import (
	"context"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// Rehearse passes on any host but these: one has no room, one takes for ever, and on one an object cannot be read.
func (f *fakeSession) Rehearse(ctx context.Context, preview *cluster.Preview, request cluster.RehearsalRequest) (*cluster.Rehearsal, error) {
	request.Progress(preview.Plans[0].Hop.Kubernetes, "read every object")
	result := &cluster.Rehearsal{Host: "cp1", Started: noon(), Seconds: 95, MemoryCap: 1 << 30, MemoryPeak: 600 << 20}
	for _, hop := range preview.Route() {
		result.Hops = append(result.Hops, cluster.RehearsedHop{Release: hop.Release, Passed: true, Tried: true, Objects: 412, Seconds: 40})
	}
	switch request.On {
	case "small":
		return nil, cluster.Refusal("small has no room for the copy", "name another host")
	case "slow":
		<-ctx.Done()
		return nil, ctx.Err()
	case "unlucky":
		result.Hops[1].Passed = false
		result.Findings = []cluster.Finding{{ID: cluster.FindingUnreadable, Severity: cluster.Blocker, Message: "It cannot read 1 object"}}
	}
	return result, nil
}

func (o *operator) rehearsesOn(host string) *operator {
	return o.keys("h").sees("Rehearse 2 hops").keys("t", host, "enter").sees(host + ". The copy holds every Secret").keys("enter")
}

func TestTheWizardOffersARehearsalAndNamesItInTheFirstConfirmation(t *testing.T) {
	o := atCluster(t, newFakeSession(3)).toFindings().sees("h  Rehearse it first")
	o.keys("h").sees("The control plane with most room").keys("enter").sees("The path to v1.34.3 passed on the copy").sees("412")
	o.keys("enter").sees("The rehearsal passed").keys("enter").sees("[Upgrade]")
	o.isAsked(cluster.HopQuestion{Facts: o.fake.facts, Plan: o.fake.plan(o.fake.route[0]), First: true})
	o.sees("To start, type").sees("passed on 2026-03-0")
}

func TestARehearsalThatFailsStaysInSight(t *testing.T) {
	o := atCluster(t, newFakeSession(3)).toFindings().rehearsesOn("unlucky")
	o.sees("The hop to v1.34.3 did not pass").sees("It cannot read 1 object").keys("esc").sees("✗ The rehearsal failed")
	o.seesNo("Nothing blocks").keys("h").sees("It cannot read")
}

func TestARehearsalCanBeRefusedOrCancelled(t *testing.T) {
	atCluster(t, newFakeSession(3)).toFindings().rehearsesOn("small").sees("small has no room").keys("esc").sees("Rehearse 2 hops")
	o := atCluster(t, newFakeSession(3)).toFindings().rehearsesOn("slow")
	o.until("its progress", func() bool { return o.held() && strings.Contains(o.View(), "v1.33.4   read every object") }).keys("esc").sees("was cancelled")
	o.keys("esc").sees("h  Rehearse it first")
}
