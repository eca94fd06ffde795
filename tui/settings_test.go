package tui

import (
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// atPath returns an operator who looks at the real planner's way to the newest release.
func atPath(t *testing.T, fake *fakeSession, config Config) *operator {
	fake.realPlans, config.Inventory = true, "hosts.ini"
	return sitDown(t, fake, config).sees("[Cluster]").keys("enter").sees("[Target]").keys("enter").sees("[Path]")
}

// withExternalEtcd moves etcd to three hosts that are no nodes.
func withExternalEtcd(fake *fakeSession) *fakeSession {
	fake.facts.Config.ExternalEtcd, fake.facts.Etcd.Members = true, nil
	for _, name := range []string{"db1", "db2", "db3"} {
		fake.facts.Hosts = append(fake.facts.Hosts, &cluster.Host{Name: name, Etcd: &cluster.EtcdService{Name: name}})
		fake.facts.Etcd.Members = append(fake.facts.Etcd.Members, cluster.EtcdMember{Name: name, Host: name, Version: cluster.VersionOf("3.4.13")})
	}
	return fake
}

func afterPartialRun(target string) *fakeSession {
	fake := newFakeSession(3)
	fake.facts.InventoryVersions.Kubernetes = "1.34"
	fake.facts.Partial = &cluster.PartialRun{Version: cluster.VersionOf("1.32.3"), Target: cluster.Target{Kubernetes: target}, Left: 3,
		Operator: "root@bastion", Time: noon()}
	return fake
}

// inMixedRun has begun a run with hooks, add-ons, reboots and an external etcd, which keeps worker1's kubelet and leaves worker2 out.
func inMixedRun(t *testing.T) (*operator, cluster.HopPlan) {
	options := cluster.Options{Kubelets: cluster.FewestDrains, Nodes: []string{"worker1"}, Reboot: true,
		UpgradeEtcd: cluster.EtcdAsNeeded, Settings: cluster.Settings{
			File:   "/srv/kubehop.yaml",
			Hooks:  []cluster.Hook{{Name: "silence", At: cluster.BeforeHop, Run: "curl -H hunter2"}},
			Addons: []cluster.AddonSource{{Name: "calico", Path: "/srv/calico", At: cluster.AfterControlPlane}},
		}}
	o := atPath(t, withExternalEtcd(newFakeSession(2)), Config{Options: options, StopBy: noon().Add(5 * time.Hour)}).keys("enter", "enter").sees("[Upgrade]")
	return o, await(t, o.fake.started).Plans[0]
}

func confirmingExtras(t *testing.T) *operator {
	o, plan := inMixedRun(t)
	o.isAsked(cluster.HopQuestion{Facts: o.fake.facts, Plan: plan, BackupDir: "/state/backups", First: true})
	return o
}

func mixedHopDone(t *testing.T) *operator {
	o, plan := inMixedRun(t)
	o.fake.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &plan})
	for step := range plan.Steps() {
		o.fake.emit(cluster.Event{Type: cluster.StepStarted, Time: noon(), Node: step.Node, Step: step.Kind})
		if step.Kind == cluster.StepVerify {
			break
		}
		o.fake.emit(cluster.Event{Type: cluster.StepDone, Time: noon(), Node: step.Node, Step: step.Kind})
	}
	return o.sees("verify every component")
}

func blockedQuestion() cluster.FailureQuestion {
	question := failureQuestion()
	question.Blocked = []string{"shop/billing-db", "shop/ledger"}
	return question
}

func TestSettingsShowTheirCostAtOnceAndReachTheRun(t *testing.T) {
	o := atPath(t, newFakeSession(8), Config{}).sees("22 drains").seesNo("etcd is left alone")
	before := o.preview.Estimate()
	if o.keys("-", "+", "+", "+", "-").sees("Drain 3 workers at a time").sees("(was "); o.preview.Estimate() >= before {
		t.Errorf("larger waves take %s, and single nodes %s", o.preview.Estimate(), before)
	}
	o.keys("m").sees("11 drains").sees("saves 11 drains").sees("skew policy permits this").keys("b").sees("Reboot each drained node").keys("enter", "enter")

	run := await(t, o.fake.started)
	if got := run.Options; got.Kubelets != cluster.FewestDrains || got.MaxUnavailable != (cluster.Quota{Value: 3}) || !got.Reboot ||
		run.Plans[0].Deferred != 8 {
		t.Errorf("the run got the options %+v", got)
	}
	if asked := o.fake.previews.Load(); asked != 1 {
		t.Errorf("the cluster was asked %d times", asked)
	}
}

func TestAWaveIsNoLargerThanTheWorkers(t *testing.T) {
	atPath(t, newFakeSession(3), Config{}).keys("+++++").sees("Drain 3 workers at a time (2 can)").keys("-").sees("Drain 2 workers")
	atPath(t, newFakeSession(0), Config{}).keys("+", "m").seesNo("Drain").seesNo("(was")
}

func TestTheModeTakesANewPreviewWhereTheRouteDependsOnIt(t *testing.T) {
	lagging := newFakeSession(3)
	lagging.facts.Nodes[4].Kubelet = cluster.VersionOf("1.31.4")
	for name, o := range map[string]*operator{
		"a partial run":     atPath(t, newFakeSession(3), Config{Options: cluster.Options{ControlPlaneOnly: true}}),
		"a lagging kubelet": atPath(t, lagging, Config{}),
	} {
		if o.keys("m").sees("only when they must"); o.fake.previews.Load() != 2 {
			t.Errorf("with %s, the old route was kept", name)
		}
	}
}

func TestSwitchingEtcdOffAndOnKeepsTheVersionFromTheFlag(t *testing.T) {
	o := atPath(t, withExternalEtcd(newFakeSession(1)), Config{Options: cluster.Options{UpgradeEtcd: "3.5.32"}})
	o.sees("member moves to v3.5.32").keys("E").sees("is left alone").seesNo("member moves").keys("E").sees("etcd moves to 3.5.32")
}

func TestAPartialRunsTargetComesBeforeTheInventorys(t *testing.T) {
	for target, want := range map[string]string{"1.33": "▸ v1.33.4", "v1.33.2": "▸ v1.33.2", "latest": "▸ v1.34.3"} {
		atCluster(t, afterPartialRun(target)).sees("left 3 nodes behind").keys("enter").sees(want).sees("the partial run's target")
	}
}

func TestPodsAreDeletedOnlyAfterTheirWorkloadsWereNamed(t *testing.T) {
	o := inRun(t, newFakeSession(3))
	answers := o.isAsked(failureQuestion())
	o.sees("retry").keys("d").seesNo("elete").keys("r").answered(answers, cluster.Retry)

	answers = o.isAsked(blockedQuestion())
	o.sees("delete pods").keys("d", "y").stillAsked("keys typed ahead").sees("shop/billing-db, shop/ledger").keys("n").stillAsked("no")
	o.sees("delete pods").keys("d").sees("delete them").keys("y").answered(answers, cluster.Delete)
}

func TestAHooksTextIsNeverShown(t *testing.T) {
	confirmingExtras(t).sees("silence").keys("tab").sees("Your hook runs on this machine").seesNo("hunter2")
}

func TestAHookAfterAFailureDoesNotHideIt(t *testing.T) {
	o := draining(t, 3, "worker1")
	o.fake.emit(cluster.Event{Type: cluster.StepFailed, Node: "worker1", Step: cluster.StepDrain})
	o.fake.emit(cluster.Event{Type: cluster.StepStarted, Node: "worker1", Step: cluster.StepHook, Message: "run the hook page"})
	o.fake.emit(cluster.Event{Type: cluster.StepDone, Node: "worker1", Step: cluster.StepHook, Message: "run the hook page"})
	o.sees("step-done: run the hook page").sees("failed to drain")
}

func TestTheSummaryCountsTheKubeletsThatAreStillOlder(t *testing.T) {
	o := mixedHopDone(t)
	o.fake.emit(cluster.Event{Type: cluster.HopDone})
	o.fake.end <- nil
	o.sees("The control plane of shop went").sees("older on 5 nodes") // three control planes and two workers
}

func TestAWindowTooShortToBeginIsExplained(t *testing.T) {
	o := atPath(t, newFakeSession(3), Config{StopBy: noon().Add(time.Minute)}).sees("Not all of this is expected to end by 12:01").keys("enter", "enter")
	o.fake.end <- &cluster.Problem{Outcome: cluster.Stopped, What: "stopped: the window ends at 12:01"}
	o.sees("the window ends at 12:01")
}
