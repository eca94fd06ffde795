package tui

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubehop/kubehop/internal/cluster"
)

// yearsOfFindings has one finding or more for each thing that an operator may have to do, in the order of the checks.
func yearsOfFindings() []cluster.Finding {
	var nodes []string
	for i := range 23 {
		nodes = append(nodes, fmt.Sprintf("worker-%02d.fra1.prod.example.com", i+1))
	}
	later := cluster.VersionOf("1.34.3")
	blocker := func(id, message string) cluster.Finding {
		return cluster.Finding{ID: id, Severity: cluster.Blocker, Message: message, Fix: "Correct it.", Nodes: nodes}
	}
	repaired := func(f cluster.Finding, loses string) cluster.Finding {
		f.Repair, f.RepairLoses = "edit it", loses
		return f
	}
	cgroups := repaired(blocker("cgroup-v1", "From 1.35 the kubelet does not start on cgroup v1"), "The nodes stay on cgroup v1.")
	cgroups.Remedy, cgroups.Hop = cluster.RemedyCgroups, later
	return []cluster.Finding{
		blocker("swap-on", "Swap is on, so the kubelet would not start again"),
		repaired(blocker("manifest-drift", "kubeadm would discard edits to the control plane's manifests"), cluster.LosesNothing),
		repaired(blocker("removed-admission-plugin", "kube-apiserver no longer has PodSecurityPolicy"), "What it enforced is no longer enforced."),
		repaired(blocker("undeclared", "Its repair does not say what it loses"), ""),
		sampleFindings()[1],
		cgroups,
		{ID: "containerd-1", Severity: cluster.Warning, Hop: later, Message: "containerd 1.x ends", Remedy: cluster.RemedyRuntime, Nodes: nodes},
		repaired(cluster.Finding{ID: "certificate-expiry", Severity: cluster.Warning, Message: "Certificates expire within 30 days"}, cluster.LosesNothing),
		{ID: "drain-outage", Severity: cluster.Warning, Objects: []string{"observability/prometheus-kube-state-metrics", "shop/a", "shop/b"},
			Message: "These workloads run on one node only, and are away until their evicted pods have started again"},
		sampleFindings()[3],
	}
}

func yearsBehind(t *testing.T) *operator {
	fake := newFakeSession(3)
	fake.findings = yearsOfFindings()
	return atCluster(t, fake).toFindings()
}

func TestFindingsAreGroupedByWhatTheOperatorMustDo(t *testing.T) {
	view, at := yearsBehind(t).viewAt(80, 70), 0
	for _, text := range []string{"repair these", "manifest-drift", "certificate-expiry", "upgrade more", "cgroup-v1", "containerd-1",
		"Decide", "removed-admission-plugin", "undeclared", "drain-emptydir", "yourself", "swap-on", "Read these", "drain-outage", "information", "addons"} {
		next := strings.Index(view[at:], text)
		if next < 0 {
			t.Fatalf("%q is out of its place:\n%s", text, view)
		}
		at += next
	}
}

func TestOneKeyTakesTheRepairsThatLoseNothingAndNoOther(t *testing.T) {
	o := yearsBehind(t).keys("F").sees("2 repairs are in the plan").seesNo("loses nothing")
	if !slices.Equal(o.options.Fix, []string{"manifest-drift", "certificate-expiry"}) || len(o.options.Ignore) > 0 || o.options.CgroupV2 {
		t.Errorf("%+v", o.options)
	}
}

func TestOneKeyTurnsOnTheOptionsThatResolveFindings(t *testing.T) {
	o := yearsBehind(t).keys("W").sees("reboots once").keys("n").sees("Also upgrade cgroups and the runtime")
	if o.options.CgroupV2 {
		t.Fatal("no was taken for yes")
	}
	o.keys("W").sees("--upgrade-runtime").keys("y").sees("must be settled")
	if got := o.options; !got.CgroupV2 || got.UpgradeRuntime != cluster.RuntimeAsNeeded || got.UpgradeAddons || len(got.Fix)+len(got.Ignore) > 0 {
		t.Errorf("%+v", got)
	}
}

func TestInMidRunTheRepairsAreOneAnswerAndNoOptionIsOffered(t *testing.T) {
	o := inRun(t, newFakeSession(3))
	answers := o.isAsked(cluster.FindingsQuestion{Hop: o.fake.route[1], Findings: yearsOfFindings()})
	o.sees("loses nothing").seesNo("lso upgrade").keys("F")
	if answer := await(t, answers); answer.Choice != cluster.Retry || len(answer.Fix) != 2 || len(answer.Ignore) > 0 {
		t.Errorf("%+v", answer)
	}
}

func TestEveryFindingKeepsItsPointItsIDAndItsObjectAtEightyColumns(t *testing.T) {
	o := yearsBehind(t)
	for _, f := range o.top().(*findingsScreen).agenda().findings {
		view := o.viewAt(80, 24)
		_, selected, _ := strings.Cut(view, "▸")
		row, _, _ := strings.Cut(selected, "───")
		point := f.Message
		if f.ID == "drain-outage" {
			point = "A workload will have an outage"
		}
		for _, text := range append(slices.Concat(f.Objects, f.Nodes, []string{""})[:1], f.ID, point) {
			if !strings.Contains(row, text) {
				t.Errorf("the row of %s lacks %q:\n%s", f.ID, text, view)
			}
		}
		o.keys("down")
	}
}

func TestARepairThatLosesSomethingSaysSoBeforeAndAtTheConfirmation(t *testing.T) {
	o := yearsBehind(t).keys("/", "admission", "enter", "f").sees("! What it enforced is no longer enforced.").keys("y").sees("to repair")
	findings := o.preview.Findings
	o = inRun(t, newFakeSession(3))
	question := o.hopQuestion(0)
	question.Findings, question.Options.Ignore = findings, []string{"swap-on:worker1"}
	o.isAsked(question)
	o.viewAt(132, 40)
	o.sees("What it enforced is no longer enforced.").sees("Accepted: Swap is on, and the kubelet will not restart (swap-on: worker1)").
		sees("A workload will have an outage: observability/").seesNo("drain-outage").seesNo("containerd")
}
