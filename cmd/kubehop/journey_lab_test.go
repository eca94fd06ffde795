package main

import (
	"testing"

	"github.com/kubehop/kubehop/internal/sim"
	"github.com/kubehop/kubehop/test/journey"
)

// These play the keys of the lab's scenarios in the wizard. They stand or fall with test/mission_test.go and test/wizard_test.go.

func TestJourneyOfTheLabFromYearsBehind(t *testing.T) {
	t.Parallel()
	const killedIn = 3
	var versions []string
	for minor := 29; minor <= sim.KnownMinors().Last; minor++ {
		versions = append(versions, sim.LastPatch(minor).String())
	}
	hops := len(versions) - 1
	demo := "demo --scenario years-behind-expired --from 1.29 --control-planes 1 --workers 1 --instant --state-dir " + t.TempDir()

	wizard := journey.On(t, startOnTerminal(t, 80, 24, demo))
	wizard.RenewsExpiredCertificates(versions[0])
	wizard.GoesOnToTheUpgrade()
	wizard.ChoosesNewest(versions[0], versions[hops])
	wizard.MovesAllButCgroups()
	wizard.AcceptsTheFindings()
	wizard.StartsHop(1, hops)
	wizard.GoesOnTo(versions[2:killedIn]...)
	wizard.IsAskedToGoOn(versions[killedIn]).IsKilled() // a hop of this demo takes no time

	wizard = journey.On(t, startOnTerminal(t, 80, 24, demo))
	wizard.Resumes(killedIn, hops)
	wizard.GoesOnTo(versions[killedIn+1:]...)
	wizard.Finishes(versions[0], versions[hops])
}

func TestJourneyOfTheLabOverTwoHops(t *testing.T) {
	t.Parallel()
	wizard := journey.On(t, startOnTerminal(t, 80, 24, "demo --instant --workers 2"))
	wizard.Shows("[Cluster]", "3 control planes")
	wizard.ChoosesNewest("v1.31.4", "v1.33.13")
	wizard.Shows("v1.32.13").TakesThePath()
	wizard.AcceptsTheFindings()
	wizard.StartsHop(1, 2)
	wizard.IsAskedToGoOn("v1.33.13").Shows("Hop 2 of 2")
	wizard.GoesOnTo("v1.33.13")
	wizard.Finishes("v1.31.4", "v1.33.13")
}
