package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/schedule"
)

func noon() time.Time { return time.Date(2026, 3, 7, 12, 0, 0, 0, time.Local) }

// fakeSession gives fixed answers, and lets the test itself play the part of the run.
type fakeSession struct {
	facts      *cluster.Facts
	route      []cluster.Hop
	findings   []cluster.Finding
	unfinished *cluster.Run
	rollback   *cluster.Rollback
	// refusal ends a resume before it begins.
	refusal error
	// realPlans has the real planner make every preview.
	realPlans bool
	previews  atomic.Int32

	emit            func(cluster.Event)
	started         chan *cluster.Preview
	end             chan error
	paused, stopped atomic.Bool
	closed          atomic.Bool
}

func release(version string) cluster.Release {
	return cluster.Release{Kubernetes: cluster.VersionOf(version)}
}

func hopBetween(from, to cluster.Release, endOfLife string) cluster.Hop {
	hop := cluster.Hop{Release: to, From: from, Reason: "the target", Source: "the package source of cp1", EndOfLife: endOfLife}
	for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet"} {
		hop.Moves = append(hop.Moves, cluster.Move{Component: component, From: from.Kubernetes.String(), To: to.Kubernetes.String()})
	}
	hop.Moves = append(hop.Moves, cluster.Move{Component: "etcd", From: "3.5.16", To: "3.5.21"})
	return hop
}

func newFakeSession(workers int) *fakeSession {
	running := cluster.VersionOf("1.32.3")
	facts := &cluster.Facts{Survey: &cluster.Survey{}}
	facts.Config = cluster.KubeadmConfig{ClusterName: "shop", Endpoint: "api.example.com:6443", Version: running}
	for i := range 3 + workers {
		node := &cluster.Node{Name: fmt.Sprintf("worker%d", i-2), Kubelet: running, Ready: true}
		if i < 3 {
			node.Name, node.Pods = fmt.Sprintf("cp%d", i+1), map[cluster.Component]cluster.StaticPod{}
			for _, component := range cluster.VersionedComponents() {
				node.Pods[component] = cluster.StaticPod{Image: "example.com/image:v1.32.3"}
			}
			facts.Etcd.Members = append(facts.Etcd.Members, cluster.EtcdMember{Name: node.Name, Version: cluster.VersionOf("3.5.16")})
		}
		node.Host = &cluster.Host{Name: node.Name, NodeName: node.Name, Install: cluster.Install{Method: cluster.Apt}}
		facts.Nodes, facts.Hosts = append(facts.Nodes, node), append(facts.Hosts, node.Host)
	}
	return &fakeSession{facts: facts, started: make(chan *cluster.Preview, 4), end: make(chan error, 1), route: []cluster.Hop{
		hopBetween(release("1.32.3"), release("1.33.4"), "2026-06-28"), hopBetween(release("1.33.4"), release("1.34.3"), "2026-10-27")}}
}

func (f *fakeSession) plan(hop cluster.Hop) cluster.HopPlan {
	step := func(node *cluster.Node, kind cluster.StepKind, title string) cluster.Step {
		return cluster.Step{Kind: kind, Node: node.Name, Version: hop.Kubernetes, Title: title, Estimate: time.Minute, ControlPlane: node.ControlPlane()}
	}
	backup := cluster.Phase{Name: "back up", Parallel: 1,
		Tasks: []cluster.Task{{Steps: []cluster.Step{step(&cluster.Node{}, cluster.StepBackup, "back up etcd")}}}}
	planes, kubelets := cluster.Phase{Name: "control planes", Parallel: 1}, cluster.Phase{Name: "kubelets", Parallel: 1}
	for _, node := range f.facts.Nodes {
		if node.ControlPlane() {
			planes.Tasks = append(planes.Tasks, cluster.Task{Node: node.Name,
				Steps: []cluster.Step{step(node, cluster.StepUpgradeApply, "upgrade the control plane")}})
		}
		kubelets.Tasks = append(kubelets.Tasks, cluster.Task{Node: node.Name, Steps: []cluster.Step{
			step(node, cluster.StepCordon, "cordon"), step(node, cluster.StepDrain, "drain"),
			step(node, cluster.StepKubelet, "upgrade the kubelet"), step(node, cluster.StepUncordon, "uncordon")}})
	}
	return cluster.HopPlan{Hop: hop, Phases: []cluster.Phase{backup, planes, kubelets}}
}

func (f *fakeSession) Unfinished() *cluster.Run                       { return f.unfinished }
func (f *fakeSession) Gather(context.Context) (*cluster.Facts, error) { return f.facts, nil }
func (f *fakeSession) Pause(on bool)                                  { f.paused.Store(on) }
func (f *fakeSession) Stop()                                          { f.stopped.Store(true) }
func (f *fakeSession) Close() error                                   { f.closed.Store(true); return nil }

func (f *fakeSession) Destinations(context.Context) (all []cluster.Destination, _ error) {
	for i, hop := range slices.Backward(f.route) {
		all = append(all, cluster.Destination{Release: hop.Release, Route: f.route[:i+1], EndOfLife: hop.EndOfLife})
	}
	return append(all, cluster.Destination{Release: release("1.35.0"), Refusal: "cannot migrate CoreDNS from 1.12.1 to 1.11.0: it would go down"}), nil
}

func (f *fakeSession) Preview(_ context.Context, target cluster.Target, options cluster.Options) (*cluster.Preview, error) {
	last := slices.IndexFunc(f.route, func(hop cluster.Hop) bool {
		return hop.Kubernetes == cluster.VersionOf(target.Kubernetes) && hop.Distribution == target.Distribution
	})
	if last < 0 {
		return nil, &cluster.Problem{Outcome: cluster.Refused, What: target.Kubernetes + " is not on offer", Fix: "choose v1.34.3"}
	}
	f.previews.Add(1)
	preview := &cluster.Preview{Facts: f.facts, Options: options}
	for _, hop := range f.route[:last+1] {
		preview.Plans = append(preview.Plans, f.plan(hop))
	}
	if f.realPlans {
		preview = f.Replan(preview, preview.Route(), options)
	}
	for _, finding := range f.findings {
		finding.Accepted, finding.Repairing = slices.ContainsFunc(options.Ignore,
			func(entry string) bool { return strings.HasPrefix(entry, finding.ID) }), slices.Contains(options.Fix, finding.ID)
		if !f.route[last].Kubernetes.Less(finding.Hop) {
			preview.Findings = append(preview.Findings, finding)
		}
	}
	return preview, nil
}

// Replan uses the real planner, so that what the settings do is the real thing.
func (f *fakeSession) Replan(old *cluster.Preview, route []cluster.Hop, options cluster.Options) *cluster.Preview {
	preview := &cluster.Preview{Facts: old.Facts, Findings: old.Findings, Options: options, Schedule: schedule.Of(old.Facts, route, options)}
	for _, hop := range route {
		preview.Plans = append(preview.Plans, plan.Hop(plan.Input{Facts: old.Facts, Hop: hop, Route: route, Options: options}))
	}
	return preview
}

func (f *fakeSession) Estimator(_ context.Context, _ [][]cluster.Hop, options cluster.Options) (func([]cluster.Hop) time.Duration, error) {
	return func(route []cluster.Hop) time.Duration {
		if f.realPlans {
			return f.Replan(&cluster.Preview{Facts: f.facts}, route, options).Estimate()
		}
		return (&cluster.Preview{Plans: cluster.Map(route, f.plan)}).Estimate()
	}, nil
}

func (f *fakeSession) Upgrade(ctx context.Context, preview *cluster.Preview) (cluster.Summary, error) {
	summary := cluster.Summary{Before: f.route[0].From, After: f.route[1].Release, Took: 41 * time.Minute,
		Next: []cluster.Release{release("1.35.1")}, Todo: []string{"Set the version in the inventory to v1.34.3."},
		Run: cluster.Run{Route: f.route, Done: []time.Duration{22 * time.Minute, 19 * time.Minute},
			Backups: []cluster.Backup{{Dir: "/state/backups/before-v1.33.4"}, {Dir: "/state/backups/before-v1.34.3"}}}}
	f.started <- preview
	select {
	case err := <-f.end:
		return summary, err
	case <-ctx.Done():
		return summary, &cluster.Problem{Outcome: cluster.Stopped, What: "stopped"}
	}
}

func (f *fakeSession) Resume(ctx context.Context) (cluster.Summary, error) {
	if f.refusal != nil {
		return cluster.Summary{}, f.refusal
	}
	return f.Upgrade(ctx, nil)
}

func (f *fakeSession) PreviewRollback(context.Context, string) (*cluster.Rollback, error) {
	f.previews.Add(1)
	return f.rollback, nil
}

func (f *fakeSession) RollBack(ctx context.Context, preview *cluster.Rollback) (cluster.Summary, error) {
	hop := preview.Plan.Hop
	_, err := f.Upgrade(ctx, nil)
	run := cluster.Run{Route: []cluster.Hop{hop}, Done: []time.Duration{9 * time.Minute}, Rollback: &preview.Backup}
	return cluster.Summary{Run: run, Before: hop.From, After: hop.Release, Took: 9 * time.Minute}, err
}

func (f *fakeSession) Script(step cluster.Step) string {
	if step.Kind != cluster.StepUpgradeApply {
		return ""
	}
	return "set -eu\nkubeadm upgrade apply " + step.Version.String() + " --yes\n"
}

func (f *fakeSession) Logs(_ context.Context, node string) ([]string, error) {
	return []string{"kubelet on " + node + ": unknown flag"}, nil
}

// playUpTo tells of a first hop that has come as far as starting one step, with each earlier one taking the given time.
func (f *fakeSession) playUpTo(node string, kind cluster.StepKind, each time.Duration) {
	plan := f.plan(f.route[0])
	f.emit(cluster.Event{Type: cluster.HopPlanned, Plan: &plan, Later: (&cluster.Preview{Plans: cluster.Map(f.route[1:], f.plan)}).Estimate()})
	f.emit(cluster.Event{Type: cluster.HopStarted, Time: noon()})
	f.emit(cluster.Event{Type: cluster.HealthSeen, Health: &cluster.Health{APIServersUp: 3, APIServers: 3, EtcdUp: 3, EtcdMembers: 3}})
	for step := range plan.Steps() {
		event := cluster.Event{Type: cluster.StepStarted, Time: noon().Add(-each), Hop: "v1.33.4", Node: step.Node, Step: step.Kind}
		f.emit(event)
		if step.Node == node && step.Kind == kind {
			return
		}
		event.Type, event.Time, event.Learned = cluster.StepDone, noon(), each
		f.emit(event)
	}
}

func sampleFindings() []cluster.Finding {
	return []cluster.Finding{
		{ID: "removed-feature-gate", Severity: cluster.Blocker, Hop: cluster.VersionOf("1.34.3"), Nodes: []string{"cp1", "cp2", "cp3"},
			Message: "kube-apiserver sets the feature gate OldGate, which 1.34 has removed", Fix: "kubectl -n kube-system edit configmap kubeadm-config",
			Repair: "remove OldGate from kubeadm-config"},
		{ID: cluster.FindingEmptyDir, Severity: cluster.Blocker, Objects: []string{"shop/cache-0", "shop/cache-1"},
			Message: "2 pods keep data in emptyDir volumes, which a drain deletes", Fix: "pass --delete-emptydir-data"},
		{ID: "drain-outage", Severity: cluster.Warning, Objects: []string{"shop/search"}, Message: "A workload has one replica", Fix: "scale it up"},
		{ID: "addons", Severity: cluster.Info, Message: "Calico v3.29.1 is installed"},
	}
}

func (f *fakeSession) PreviewPass(_ context.Context, options cluster.Options) (*cluster.Preview, error) {
	return f.Replan(&cluster.Preview{Facts: f.facts}, []cluster.Hop{cluster.PassAt(f.facts.Config.Version, "first")}, options), nil
}

func (f *fakeSession) Maintain(ctx context.Context, preview *cluster.Preview) (cluster.Summary, error) {
	return f.Upgrade(ctx, preview)
}

func (f *fakeSession) AbandonPass(context.Context) (cluster.Summary, error) {
	return cluster.Summary{Run: cluster.Run{Procedure: cluster.ProcedureMaintain, Abandoned: true}}, nil
}
