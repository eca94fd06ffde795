package tui

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

func (*fakeSession) CheckTarget(context.Context, cluster.Target, cluster.Options) error { return nil }

// twelveHops has 23 nodes with containerd 1.6 and cgroup v1, an old Calico, and twelve hops ahead.
func twelveHops() *fakeSession {
	fake := withRuntime(newFakeSession(20), "1.6.20")
	fake.facts.Survey.Installed, fake.route = withOldCalico().facts.Survey.Installed, nil
	for _, node := range fake.facts.Nodes {
		node.Kubelet, node.Host.Cgroup = cluster.VersionOf("1.25.12"), 1
		for component := range node.Pods {
			node.Pods[component] = cluster.StaticPod{Image: "example.com/image:v1.25.12"}
		}
	}
	for minor := 26; minor <= 37; minor++ {
		fake.route = append(fake.route, hopBetween(release(fmt.Sprintf("1.%d.12", minor-1)), release(fmt.Sprintf("1.%d.12", minor)), "2027-10-28"))
	}
	fake.findings = []cluster.Finding{
		{ID: "cgroup-v1", Severity: cluster.Blocker, Hop: cluster.VersionOf("1.35.12"), Message: "The kubelet does not start on cgroup v1"},
		{ID: "containerd-1", Severity: cluster.Warning, Hop: cluster.VersionOf("1.36.12"), Message: "containerd 1.x is not recommended"},
	}
	return fake
}

// atLongPath names the target, as the target screen would plan the way to each of twelve.
func atLongPath(t *testing.T, fake *fakeSession, options cluster.Options) *operator {
	fake.realPlans = true
	config := Config{Inventory: "hosts.ini", Target: cluster.Target{Kubernetes: "1.37.12"}, Options: options}
	return sitDown(t, fake, config).sees("[Cluster]").keys("enter").sees("[Path]")
}

func (o *operator) seesEveryHopWhole() *operator {
	o.t.Helper()
	for _, hop := range o.fake.route {
		o.sees(" " + hop.String() + " ")
	}
	return o.seesNo("…").seesNo(" of 12")
}

func TestTwelveHopsAndEverySettingFitASmallScreen(t *testing.T) {
	o := atLongPath(t, twelveHops(), cluster.Options{}).seesEveryHopWhole().sees("✗ cgroup-v1").sees("! containerd-1").sees("x no encryption")
	if count := strings.Count(o.View(), "skipped"); count != 1 {
		t.Errorf("the reason for the hops is given %d times:\n%s", count, o.View())
	}
	o.keys("W").sees("is on").keys("m").sees("fewest drains").sees("skew policy").seesEveryHopWhole()
}

func TestOneKeyMovesTheWholeStackAndTakesThatBack(t *testing.T) {
	fake := twelveHops()
	fake.findings = nil
	o := atLongPath(t, fake, cluster.Options{UpgradeRuntime: "2.3"}).keys("R").sees("Due on this path: etcd, runtime, cgroups, add-ons")
	o.keys("W").sees("--whole-stack is on").sees("runtime to 2.3").keys("W").sees("Due on this path: etcd, runtime, cgroups, add-ons")
	o.keys("C").sees("Due on this path: etcd, runtime, add-ons").keys("W").sees("is on").keys("enter", "enter")
	if got := await(t, fake.started).Options; got.UpgradeEtcd == "" || got.UpgradeRuntime != "2.3" || !got.CgroupV2 || !got.UpgradeAddons {
		t.Errorf("the run got the options %+v", got)
	}
}

func TestTheWholeStackIsNotOfferedWhereThePathOutgrowsNothing(t *testing.T) {
	fake := newFakeSession(1)
	fake.route = fake.route[:1]
	atPath(t, fake, Config{}).seesNo("whole-stack").seesNo("skipped")
}

func TestAHopOpensInFullAndLeadsToItsNeighbours(t *testing.T) {
	o := atLongPath(t, twelveHops(), cluster.Options{}).keys("G", "up", "o").sees("v1.35.12 → v1.36.12").sees("containerd 1.x is not recommended")
	o.keys("left").sees("cgroup-v1: The kubelet does not start").sees("kube-apiserver").keys("esc").sees("▸ 10")
}

// slowSession plans and estimates only when the test lets it.
type slowSession struct {
	*fakeSession
	gate    chan struct{}
	replans atomic.Int32
	// unreadable fails the reading for the estimates.
	unreadable error
}

func (s *slowSession) Replan(old *cluster.Preview, route []cluster.Hop, options cluster.Options) *cluster.Preview {
	s.replans.Add(1)
	<-s.gate
	return s.fakeSession.Replan(old, route, options)
}

func (s *slowSession) Estimator(ctx context.Context, routes [][]cluster.Hop, options cluster.Options) (func([]cluster.Hop) time.Duration, error) {
	timeOf, err := s.fakeSession.Estimator(ctx, routes, options)
	return func(route []cluster.Hop) time.Duration {
		<-s.gate
		return timeOf(route)
	}, errors.Join(err, s.unreadable)
}

func atSlowCluster(t *testing.T, target string, unreadable error) (*operator, *slowSession) {
	slow := &slowSession{fakeSession: newFakeSession(8), gate: make(chan struct{}), unreadable: unreadable}
	slow.realPlans = true
	open := func(context.Context, string, cluster.Asker, func(cluster.Event)) (Session, error) { return slow, nil }
	o := sitDown(t, slow.fakeSession, Config{Inventory: "hosts.ini", Target: cluster.Target{Kubernetes: target}, Open: open})
	t.Cleanup(func() { close(slow.gate) })
	return o.sees("[Cluster]").keys("enter"), slow
}

func (o *operator) seesMeanwhile(text string) *operator {
	o.t.Helper()
	return o.until(text, func() bool { return strings.Contains(o.View(), text) })
}

func TestSettingsAnswerWhileThePlanIsMadeAndNoOlderPlanGoesOn(t *testing.T) {
	o, slow := atSlowCluster(t, "1.34.3", nil)
	o.sees("[Path]").keys("+", "+", "b", "P").seesMeanwhile("Drain 3 workers").seesMeanwhile("planning…").keys("enter")
	slow.gate <- struct{}{}
	o.until("the second plan", func() bool { return slow.replans.Load() == 2 }).seesNo("[Findings]")
	slow.gate <- struct{}{}
	o.sees("[Findings]").keys("enter")
	got := await(t, slow.started).Options
	if got.MaxUnavailable != (cluster.Quota{Value: 3}) || !got.Reboot || got.Confirm != cluster.ConfirmNode || slow.replans.Load() != 2 {
		t.Errorf("after %d plans, the run got the options %+v", slow.replans.Load(), got)
	}
}

func TestAKeyThatWaitsForThePlanCanBeTakenBack(t *testing.T) {
	o, slow := atSlowCluster(t, "1.34.3", nil)
	o.sees("[Path]").keys("b", "enter", "esc")
	slow.gate <- struct{}{}
	o.sees("Reboot each drained node").sees("[Path]")
}

func TestATargetCanBeChosenBeforeItsTimeIsKnown(t *testing.T) {
	o, _ := atSlowCluster(t, "", nil)
	o.seesMeanwhile("2 hops  …").keys("enter").sees("[Path]")

	o, _ = atSlowCluster(t, "", errors.New("no answer"))
	o.sees("[Target]").seesNo(" min").keys("enter").sees("[Path]")
}

func TestTheTargetsTimeFollowsThePathsSettings(t *testing.T) {
	o := atPath(t, newFakeSession(8), Config{})
	before := present.Roughly(o.preview.Estimate())
	after := present.Roughly(o.keys("+", "+", "b").sees("(was ").preview.Estimate())
	o.keys("esc").sees("2 hops  " + after).seesNo("2 hops  " + before)
}

func TestAnUnknownTargetIsRefusedBeforeTheRenewalIsOffered(t *testing.T) {
	s := simulate(t)
	s.ExpireAndRestart()
	o := s.sitDown(Config{Target: cluster.Target{Kubernetes: "1.33.77"}}).sees("its certificates have expired")
	o.keys("enter").sees("v1.33.77 is not on offer").sees("--to v1.33.4").seesNo("Renewal of").keys("q")
	if _, err := o.finish(); cluster.OutcomeOf(err) != cluster.Refused {
		t.Errorf("the wizard ended with %v", err)
	}
}
