package tui

import (
	"context"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func approvalOf(preview *cluster.Preview, path string) *cluster.Approval {
	saved := &cluster.SavedPlan{Digest: strings.Repeat("c0ffee12", 8), MadeBy: "ana@laptop", Kubehop: "v1.2.0", Made: noon(), Sittings: preview.Sittings}
	return &cluster.Approval{File: path, Digest: saved.Digest, Plan: saved}
}

func (f *fakeSession) SavePlan(_ context.Context, preview *cluster.Preview, path string) (*cluster.Approval, error) {
	return approvalOf(preview, path), f.refusal
}

func (f *fakeSession) PreviewSaved(ctx context.Context) (*cluster.Preview, error) {
	if f.refusal != nil {
		return nil, f.refusal
	}
	preview, err := f.Preview(ctx, cluster.Target{Kubernetes: "1.34.3"}, cluster.DefaultOptions())
	preview.Approval = approvalOf(preview, "plan.json")
	return preview, err
}

func TestASavedPlanLeavesNothingToChoose(t *testing.T) {
	fake := newFakeSession(2)
	o := sitDown(t, fake, Config{Inventory: "hosts.ini", Approval: approvalOf(&cluster.Preview{}, "plan.json"), Ticket: "CHG-7"})
	o.sees("as the saved plan has them").sees("c0ffee12c0ffee12").sees("ana@laptop").sees("CHG-7").seesNo("reboot")
	o.keys("b", "m", "enter").sees("[Upgrade]")
	if started := await(t, fake.started); started.Approval == nil || started.Options.Reboot {
		t.Errorf("started with %+v", started.Options)
	}
}

func TestARefusedPlanShowsTheDifferenceAndSetsTheExitCode(t *testing.T) {
	fake := newFakeSession(2)
	fake.refusal = &cluster.Problem{Outcome: cluster.Refused, What: "this is not what the plan approves", Log: []string{"nodes: w9: joined"}}
	o := sitDown(t, fake, Config{Inventory: "hosts.ini", Approval: approvalOf(&cluster.Preview{}, "plan.json")})
	o.sees("w9: joined").keys("q")
	if _, err := o.finish(); cluster.OutcomeOf(err) != cluster.Refused {
		t.Error(err)
	}
}

func TestAnotherUnfinishedRunIsNotResumedInPlaceOfThePlan(t *testing.T) {
	fake, saved := newFakeSession(2), approvalOf(&cluster.Preview{}, "plan.json")
	fake.unfinished = &cluster.Run{Route: fake.route}
	sitDown(t, fake, Config{Inventory: "hosts.ini", Approval: saved}).sees("as the saved plan has them")
	fake.unfinished.Approval, fake.unfinished.BetweenSittings = saved, true
	sitDown(t, fake, Config{Inventory: "hosts.ini", Approval: saved}).sees("between two sittings").seesNo("look at the cluster")
}
