package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// A restarted kubelet leaves its pods' old status standing for some seconds, and may then restart them.
// So health counts only once it has lasted.
const (
	controlPlaneStableFor = 10 * time.Second
	workerStableFor       = 3 * time.Second
	// askedStableFor is for a control plane whose components answer for themselves.
	askedStableFor = 4 * time.Second
)

// healthTest says what a node still lacks.
type healthTest func(context.Context, cluster.Step, *cluster.Node) (pending string, err error)

// stillHealthy spares a resumed run the wait of a node that has passed it and is healthy now.
func (r *run) stillHealthy(test healthTest) func(context.Context, cluster.Step) (bool, error) {
	return func(ctx context.Context, step cluster.Step) (bool, error) {
		if !r.journal.Finished(step) {
			return false, nil
		}
		node, err := r.config.API.Node(ctx, step.Node)
		if err != nil {
			return false, err
		}
		pending, err := test(ctx, step, node)
		if _, notReady := errors.AsType[*notReadyError](err); notReady {
			return false, nil
		}
		return pending == "", err
	}
}

func (r *run) awaitControlPlane(ctx context.Context, step cluster.Step) error {
	return r.awaitStable(ctx, step, r.controlPlanePending)
}

func (r *run) awaitNode(ctx context.Context, step cluster.Step) error {
	return r.awaitStable(ctx, step, r.nodePending)
}

func (r *run) awaitStable(ctx context.Context, step cluster.Step, test healthTest) error {
	stable := workerStableFor
	switch {
	case step.ControlPlane && step.Kind == cluster.StepNodeHealth && step.KeepsKubelet && !step.AfterDrain:
		stable = 0 // nothing has disturbed it since the wait after its kubeadm
	case step.ControlPlane && asksComponents(step):
		return r.awaitLedAndStable(ctx, step, test)
	case step.ControlPlane:
		stable = controlPlaneStableFor
	}
	return r.awaitStableFor(ctx, step, stable, test)
}

func (r *run) awaitStableFor(ctx context.Context, step cluster.Step, period time.Duration, test healthTest) error {
	stable := stableTimer{clock: r.config.Clock, period: period}
	return r.watch(ctx, step, step.Node, time.Second, healthLimit, func() (pending string, err error) {
		if step.ControlPlane {
			if _, err := r.config.API.ServerVersion(ctx, step.Host); err != nil {
				_ = r.note(journal.Record{Type: journal.APIAway, Node: step.Node}) // if the journal fails, so does the next step
			}
		}
		node, err := r.config.API.Node(ctx, step.Node)
		if err == nil {
			pending, err = test(ctx, step, node)
		}
		if err != nil {
			stable.since = time.Time{}
			return "", err
		}
		return stable.pending(pending, instancesOn(node)), nil
	})
}

// instancesOn changes whenever one of the node's static pods restarts.
func instancesOn(node *cluster.Node) string {
	return fmt.Sprint(cluster.Map(cluster.Components(), func(component cluster.Component) string { return node.Pods[component].Instance }))
}

// stableTimer holds a wait up until nothing has been pending, and the same instances have run, for a period.
type stableTimer struct {
	clock     cluster.Clock
	period    time.Duration
	since     time.Time
	instances string
}

func (c *stableTimer) pending(pending, instances string) string {
	now := c.clock.Now()
	switch {
	case pending != "":
		c.since = time.Time{}
		return pending
	case c.since.IsZero() || instances != c.instances:
		c.since, c.instances = now, instances
	}
	if now.Sub(c.since) < c.period {
		return fmt.Sprintf("it to stay healthy for %s", c.period)
	}
	return ""
}

// asksComponents is false where the pods' readiness is itself what a step proves, as after a reboot or a new runtime.
func asksComponents(step cluster.Step) bool {
	return step.Kind == cluster.StepControlPlaneHealth || step.Kind == cluster.StepNodeHealth
}

// withAnswers returns the node with each static pod ready that says so itself, long before the kubelet's probes find out.
// The API server and etcd are left to the caller, which asks them in any case.
func (r *run) withAnswers(ctx context.Context, step cluster.Step, node *cluster.Node) *cluster.Node {
	answered := *node
	answered.Pods = maps.Clone(node.Pods)
	for _, component := range cluster.Components() {
		if pod, runs := node.Pods[component]; runs && !pod.Ready {
			pod.Ready = component == cluster.APIServer || component == cluster.EtcdPod || r.config.API.ComponentReady(ctx, step.Host, component) == nil
			answered.Pods[component] = pod
		}
	}
	return &answered
}

// controlPlanePending wants the static pods ready at the new version, and asks the API server and etcd themselves.
func (r *run) controlPlanePending(ctx context.Context, step cluster.Step, node *cluster.Node) (string, error) {
	if asksComponents(step) {
		node = r.withAnswers(ctx, step, node)
	}
	if pending := r.staticPodsPending(node, step.Version); pending != "" {
		return pending, nil
	}
	version, err := r.config.API.ServerVersion(ctx, step.Host)
	if err != nil {
		return "its API server to answer: " + cluster.Reason(err), nil
	}
	if version.Core() != step.Version.Core() {
		return fmt.Sprintf("its API server to be %s, not %s", step.Version, version), nil
	}
	return r.etcdPending(ctx, isHost(step.Host)), nil
}

func (r *run) staticPodsPending(node *cluster.Node, version cluster.Version) string {
	for _, component := range cluster.Components() {
		pod, runs := node.Pods[component]
		switch {
		case component == cluster.EtcdPod && !runs && r.facts.Config.ExternalEtcd:
		case !runs:
			return fmt.Sprintf("%s to start", component)
		case component != cluster.EtcdPod && pod.Version() != version:
			return fmt.Sprintf("%s to be %s, not %s", component, version, cluster.TagOf(pod.Image))
		case !pod.Ready:
			return fmt.Sprintf("%s to be ready", component)
		}
	}
	return ""
}

func kubeletPending(node *cluster.Node, version cluster.Version) string {
	switch {
	case node.Kubelet.Less(version):
		return fmt.Sprintf("the kubelet to report %s, not %s", version, node.Kubelet)
	case !node.Ready:
		return "the node to be Ready"
	}
	return ""
}

// nodePending wants the kubelet Ready at the new version, and the pods that stayed on the node ready again.
func (r *run) nodePending(ctx context.Context, step cluster.Step, node *cluster.Node) (string, error) {
	wanted := step.Version
	if step.KeepsKubelet {
		wanted = node.Kubelet
	}
	if pending := kubeletPending(node, wanted); pending != "" {
		return pending, nil
	}
	// Where the evicted pods have nowhere else to run, a DaemonSet may be waiting for one of them, and so for the uncordon.
	if (!step.KeepsKubelet || step.AfterDrain) && !r.facts.IsAlone(step.ControlPlane) {
		if pending, err := r.residentsPending(ctx, step); pending != "" || err != nil {
			return pending, err
		}
	}
	if step.ControlPlane {
		return r.controlPlanePending(ctx, step, node)
	}
	return "", nil
}

func (r *run) residentsPending(ctx context.Context, step cluster.Step) (string, error) {
	residents, err := r.config.API.NonEvictable(ctx, step.Node)
	if err != nil {
		return "", err
	}
	before, _ := r.journal.Baseline(step.Node)
	for _, pod := range residents {
		if step.ControlPlane && isComponent(pod, step.Node) {
			continue // the wait for the node's health asks it
		}
		if name := residentName(pod); !pod.Ready && !slices.Contains(before.Unready, name) && !r.accepts(cluster.FindingNotReady, name) {
			return "", &notReadyError{fmt.Sprintf("pod %s to be ready", pod), name}
		}
	}
	return "", nil
}

func isComponent(pod cluster.Pod, node string) bool {
	component, ofNode := strings.CutSuffix(pod.Name, "-"+node)
	return ofNode && pod.Namespace == "kube-system" && slices.Contains(cluster.Components(), cluster.Component(component))
}

// residentName stays the same when a DaemonSet replaces its pod.
func residentName(pod cluster.Pod) string {
	if pod.Owner.Kind == "DaemonSet" {
		return pod.Namespace + "/" + pod.Owner.Name
	}
	return pod.String()
}

func (r *run) accepts(id, object string) bool { return r.current().Options.Accepts(id, object) }

// awaitOthers holds a step back until every other API server and etcd member is well, so that two are never down.
func (r *run) awaitOthers(ctx context.Context, step cluster.Step) error {
	if !step.Quorum {
		return nil
	}
	if err := r.wait(ctx, step, healthLimit, func() (string, error) {
		return r.serversPending(ctx, func(host string) bool { return host != step.Host }), r.control.stopRequested()
	}); err != nil {
		return err
	}
	return r.requireNoAlarm(ctx, step)
}

// requireNoAlarm fails while etcd has an alarm. A member with one still answers, and so seems healthy.
func (r *run) requireNoAlarm(ctx context.Context, step cluster.Step) error {
	const patience = 30 * time.Second
	var alarms []string
	err := r.wait(ctx, step, patience, func() (string, error) {
		status := r.config.Etcd.Status(ctx)
		alarms = slices.DeleteFunc(status.Alarms, func(alarm string) bool { return r.accepts(cluster.FindingEtcdAlarm, alarm) })
		if len(alarms) == 0 && !status.HasQuorum() {
			return "etcd to list its alarms", r.control.stopRequested()
		}
		return "", nil
	})
	if _, late := errors.AsType[*timeoutError](err); late && len(r.facts.Etcd.Members) < 2 {
		return nil // the only member is down, and this step may be what starts it
	}
	if err != nil || len(alarms) == 0 {
		return err
	}
	return &cluster.Problem{
		What: "etcd has raised the alarm " + cluster.List(alarms),
		Fix:  "repair etcd and disarm the alarm, as `kubehop plan` describes, then resume; to go on with it, add --ignore " + cluster.FindingEtcdAlarm,
	}
}

func isHost(name string) func(string) bool { return func(host string) bool { return host == name } }

// serversPending names an API server or etcd member on the chosen hosts that is not well.
func (r *run) serversPending(ctx context.Context, chosen func(host string) bool) string {
	hosts := cluster.Map(r.facts.ControlPlanes(), func(node *cluster.Node) *cluster.Host { return node.Host })
	hosts = cluster.Filter(hosts, func(host *cluster.Host) bool { return host != nil && chosen(host.Name) })
	if len(hosts) == 0 && !r.facts.Config.ExternalEtcd && len(r.facts.Etcd.Members) < 2 {
		return "" // the only control plane has no others
	}
	pending := make([]string, len(hosts))
	var asked sync.WaitGroup
	for i, host := range hosts {
		asked.Go(func() {
			if _, err := r.config.API.ServerVersion(ctx, host.Name); err != nil {
				pending[i] = fmt.Sprintf("the API server on %s: %s", host.NodeName, cluster.Reason(err))
			}
		})
	}
	members := r.etcdPending(ctx, chosen)
	asked.Wait()
	return cmp.Or(members, cmp.Or(pending...))
}

// etcdPending names a member on the chosen hosts that is not well. Where a member's host is unknown, it always counts.
func (r *run) etcdPending(ctx context.Context, chosen func(host string) bool) string {
	status := r.config.Etcd.Status(ctx)
	if status.Err != nil {
		return "etcd to answer: " + cluster.Reason(status.Err)
	}
	for _, member := range status.Members {
		if member.Fault != "" && (member.Host == "" || chosen(member.Host)) {
			return fmt.Sprintf("etcd member %s: %s", member.Name, member.Fault)
		}
	}
	return ""
}
