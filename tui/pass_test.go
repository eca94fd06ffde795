package tui

import (
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func maintaining(t *testing.T, fake *fakeSession) *operator {
	fake.realPlans = true
	for _, node := range fake.facts.Nodes {
		node.Host = &cluster.Host{Name: node.Name, NodeName: node.Name}
	}
	return sitDown(t, fake, Config{Inventory: "hosts.ini", Maintain: true})
}

func unfinishedPass() *cluster.Run {
	return &cluster.Run{
		Procedure: cluster.ProcedureMaintain, Route: []cluster.Hop{cluster.PassAt(cluster.VersionOf("1.32.3"), "first")},
		Options: cluster.Options{Reboot: true},
	}
}

func TestAMaintenanceHasNoTargetAndStartsOnlyWithWork(t *testing.T) {
	o := maintaining(t, newFakeSession(2)).sees("[Cluster]").seesNo("Target").keys("enter").sees("No work is chosen").seesNo("Kubelets move")
	o.keys("enter").sees("[Plan]").keys("b").sees("Work: a reboot").sees("5 drains")
	o.keys("enter").sees("Nothing blocks the maintenance").keys("enter").sees("[Maintain]")
	if preview := await(t, o.fake.started); !preview.Options.Reboot || !preview.Plans[0].Hop.IsPass() {
		t.Errorf("%+v", preview.Options)
	}
}

func TestAnUnfinishedMaintenanceCanBeAbandonedInTheWizard(t *testing.T) {
	fake := newFakeSession(1)
	fake.unfinished = unfinishedPass()
	fake.unfinished.Updated = noon()
	o := sitDown(t, fake, Config{Inventory: "hosts.ini"}).sees("unfinished maintenance").sees("Work: a reboot")
	o.sees("stays cordoned").keys("X")
	if o.until("the summary", func() bool { return o.summary != nil }); !o.summary.Abandoned {
		t.Errorf("%+v", o.summary)
	}
}

func TestAMaintenanceWithoutItsJournalGoesOnOnlyThroughMaintain(t *testing.T) {
	fake := newFakeSession(1)
	fake.unfinished = unfinishedPass()
	sitDown(t, fake, Config{Inventory: "hosts.ini", Resume: true}).sees("The nodes show").seesNo("continue it")
	maintaining(t, fake).sees("The nodes show").keys("y").sees("[Cluster]")
}
