package tui

import (
	"slices"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

func TestEveryConfirmationShowsEveryConsent(t *testing.T) {
	options := cluster.Options{
		DeletePastBudget: []string{"shop/billing-db"}, DeleteEmptyDirData: true, ForceConflicts: true,
		Ignore: []string{"drain-replicas:shop/web", "drain-unmanaged:shop/debug", "no-backup", "swap-on:w1", "swap-on:w2"},
	}
	for name, question := range map[string]func(*operator) cluster.Question{
		"the first hop": func(o *operator) cluster.Question { q := o.hopQuestion(0); q.Options = options; return q },
		"a later hop":   func(o *operator) cluster.Question { q := o.hopQuestion(1); q.Options = options; return q },
		"a node": func(*operator) cluster.Question {
			return cluster.StepsQuestion{Node: "worker2", Steps: []cluster.Step{{Kind: cluster.StepDrain, Title: "drain"}}, Options: options}
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := inRun(t, newFakeSession(3))
			o.isAsked(question(o))
			o.sees("their budget: shop/billing-db").sees("every replica: shop/web").sees("emptyDir data: any").sees("shop/debug").
				sees("take over").sees("no-backup").sees("will not restart (swap-on:").sees("w1,").sees("w2).")
		})
	}
}

func TestAnAcceptedBlockerIsStillCalledOne(t *testing.T) {
	o := withFindings(t).keys("a").sees("Accept this risk").keys("y").sees("1 blocker")
	o.keys("a").sees("lost for good").keys("y").sees("in spite of 2 blockers").seesNo("Nothing blocks")
}

func TestConsentToAnOutageSaysSoAndCoversOnlyItsWorkloads(t *testing.T) {
	o := inRun(t, newFakeSession(3))
	finding := cluster.Finding{ID: cluster.FindingReplicas, Severity: cluster.Blocker, Objects: []string{"shop/web"}, Nodes: []string{"w1"}}
	answers := o.isAsked(cluster.FindingsQuestion{Hop: o.fake.route[1], Findings: []cluster.Finding{finding}})
	o.sees("1 blocker").keys("a").sees("no ready pod").keys("y")
	if got := o.answered(answers, cluster.Retry).Ignore; !slices.Equal(got, []string{"drain-replicas:shop/web"}) {
		t.Errorf("accepted %v", got)
	}
}

func TestAStoppedDrainOffersToEvictAfterAsking(t *testing.T) {
	o, question := inRun(t, newFakeSession(3)), failureQuestion()
	question.Replicated = []string{"shop/web"}
	answers := o.isAsked(question)
	o.sees("evict anyway").keys("e").sees("Accept an outage of shop/web?").stillAsked("e alone").keys("y")
	if got := o.answered(answers, cluster.Retry).Ignore; !slices.Equal(got, []string{"drain-replicas:shop/web"}) {
		t.Errorf("accepted %v", got)
	}
}
