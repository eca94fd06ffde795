package tui

import (
	"context"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// beforeRollback returns an operator whose upgrade has failed, and who has run kubehop rollback.
func beforeRollback(t *testing.T, change func(*fakeSession)) *operator {
	fake := newFakeSession(1)
	fake.unfinished = unfinishedRun(fake)
	fake.rollback = &cluster.Rollback{
		ClusterName: "shop", Restores: true, Plan: fake.plan(hopBetween(release("1.34.3"), release("1.33.4"), "")),
		Backup: cluster.Backup{Dir: "/state/backups/before-v1.34.3", Taken: noon().Add(-3 * time.Hour)},
		Changes: cluster.Changes{
			Losses:      []cluster.Loss{{Kind: "PersistentVolume", Name: "pvc-71", Change: "created"}, {Kind: "Secret", Name: "shop/tls", Change: "changed"}},
			OtherLosses: []cluster.Loss{{Kind: "deployments", Name: "shop/web", Change: "changed"}},
		},
		Notes: []string{"worker9 has joined since, and must join again."},
	}
	change(fake)
	return sitDown(t, fake, Config{Inventory: "hosts.ini", Rollback: true})
}

func inRollback(t *testing.T) *operator {
	o := beforeRollback(t, func(*fakeSession) {}).sees("[Preview]").keys("shop", "enter")
	await(t, o.fake.started)
	o.fake.playUpTo("cp1", cluster.StepDrain, time.Minute)
	return o.sees("Going back: v1.34.3 → v1.33.4").sees("[Rollback]").sees("drain")
}

func TestARollbackTakesOnlyTheClustersNameTypedOnPurpose(t *testing.T) {
	o := beforeRollback(t, func(*fakeSession) {}).sees("3 hours ago")
	o.keys("enter", "yes", "enter").sees("Not started").pastes("shop").keys("enter", "y", "enter")
	if o.run != nil {
		t.Fatal("the rollback has started")
	}
	if summary, err := o.keys("esc").finish(); summary != nil || err != nil {
		t.Errorf("declining gives %v, %v", summary, err)
	}
}

func TestARollbackThatLosesNothingAsksForNoName(t *testing.T) {
	o := beforeRollback(t, func(fake *fakeSession) { fake.rollback.Restores, fake.rollback.Losses = false, nil })
	await(t, o.sees("nothing is lost").seesNo("API will be away").keys("y").fake.started)
	beforeRollback(t, func(fake *fakeSession) { fake.rollback.Plan.Phases = nil }).sees("nothing to undo").seesNo("type")
}

func TestLossesThatCannotBeListedAreNotTakenForNone(t *testing.T) {
	beforeRollback(t, func(fake *fakeSession) { fake.rollback.Losses, fake.rollback.LossesFault = nil, "no quorum" }).
		sees("cannot be listed").sees("quorum").seesNo("No volume")
}

func TestAnUnfinishedRollbackGoesOnWithNoSecondTyping(t *testing.T) {
	o := beforeRollback(t, func(fake *fakeSession) { fake.unfinished.Rollback = &fake.rollback.Backup })
	if await(t, o.sees("unfinished rollback").keys("y").fake.started); o.fake.previews.Load() != 0 {
		t.Error("it was previewed anew")
	}
}

func TestAnUnfinishedRollbackIsNotResumedForAnotherBackup(t *testing.T) {
	fake := newFakeSession(1)
	fake.unfinished = unfinishedRun(fake)
	fake.unfinished.Rollback = &cluster.Backup{Dir: "/state/backups/one"}
	sitDown(t, fake, Config{Inventory: "hosts.ini", Rollback: true, BackupDir: "/state/backups/other"}).sees("another backup").seesNo("Resume it?")
}

func TestARollbackThatNeverBeganIsNotResumedAsTheUpgrade(t *testing.T) {
	o := inRollback(t)
	o.fake.end <- &cluster.Problem{What: "the old programs cannot be had"}
	o.sees("cannot be had").seesNo("resume").keys("r").sees("type the cluster's name")
}

func (f *fakeSession) AbandonRollback(context.Context) (cluster.Summary, error) {
	run := *f.unfinished
	run.Closed, run.Abandoned = true, true
	return cluster.Summary{Run: run}, nil
}

func TestAnUnfinishedRollbackCanBeAbandoned(t *testing.T) {
	o := beforeRollback(t, func(fake *fakeSession) { fake.unfinished.Rollback = &fake.rollback.Backup })
	if summary, err := o.sees("returns to the upgrade").sees("X abandon it").keys("X").finish(); err != nil || summary == nil || !summary.Abandoned {
		t.Errorf("got %+v, %v", summary, err)
	}
}
