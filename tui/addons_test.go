package tui

import (
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/kubehop/kubehop/internal/cluster"
)

// withOldCalico has a Calico from manifests that the path outgrows.
func withOldCalico() *fakeSession {
	fake := newFakeSession(1)
	fake.facts.Survey.Installed = []cluster.InstalledAddon{{
		Name: "Calico", Network: true, Version: cluster.VersionOf("3.29.7"), Kind: "DaemonSet", Namespace: "kube-system", Workload: "calico-node",
		Method: cluster.AddonByManifest,
	}}
	return fake
}

func TestAddonsAreOfferedOnlyWhereThePathOutgrowsOne(t *testing.T) {
	atPath(t, newFakeSession(1), Config{}).seesNo("Add-ons")
	o := atPath(t, withOldCalico(), Config{}).sees("Add-ons stay (1 upgrade due)").sees("Not upgraded  Calico 3.29 → 3.31")
	o.keys("A").sees("Add-ons move as needed").sees("by you: the run waits").seesNo("Not upgraded").keys("enter", "enter")
	if run := await(t, o.fake.started); !run.Options.UpgradeAddons {
		t.Errorf("the run got the options %+v", run.Options)
	}
}

// awaitingCalico returns an operator whose run has begun that step.
func awaitingCalico(t *testing.T, why string) (*operator, cluster.Step) {
	o := atPath(t, withOldCalico(), Config{Options: cluster.Options{UpgradeAddons: true}}).keys("enter", "enter").sees("[Upgrade]")
	plan := await(t, o.fake.started).Plans[0]
	steps := slices.Collect(plan.Steps())
	step := steps[slices.IndexFunc(steps, func(step cluster.Step) bool { return step.Kind == cluster.StepAwaitAddon })]
	step.Move.Why = why
	o.fake.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &plan})
	o.fake.emit(cluster.Event{Type: cluster.StepStarted, Time: noon(), Step: step.Kind})
	return o.sees("! Upgrade Calico from v3.29.7 to v3.31.7"), step
}

func TestTheRequestForAnUpgradeStaysOnTheScreenWhileTheRunWaits(t *testing.T) {
	o, step := awaitingCalico(t, strings.Repeat("there is much to do by hand; ", 20))
	o.Update(tea.WindowSizeMsg{Width: 50, Height: 14})
	if o.sees("Upgrade Calico"); strings.Count(o.View(), "\n") >= 14 {
		t.Error("the screen overflows:\n" + o.View())
	}
	o.fake.emit(cluster.Event{Type: cluster.StepDone, Time: noon(), Step: step.Kind})
	o.until("the request to go", func() bool { return !strings.Contains(o.View(), "! Upgrade Calico") })
}

func TestAnAwaitedAddonCanBeLeftAsItIs(t *testing.T) {
	o, step := awaitingCalico(t, "it was installed from manifests")
	answers := o.isAsked(cluster.FailureQuestion{Step: step, Problem: &cluster.Problem{What: "Calico 3.31 is needed now"}})
	o.sees("Retry to go on waiting").seesNo("kubehop rollback").keys("s").sees("It is the network plugin").keys("y")
	if answer := await(t, answers); answer.Choice != cluster.Retry || !slices.Equal(answer.Ignore, []string{"addon-move:Calico"}) {
		t.Errorf("%+v", answer)
	}
}
