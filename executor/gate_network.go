package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/journal"
)

// networkPod is the check on one node: a pause pod, from whose network the node then asks.
type networkPod struct {
	cluster.Proof
	host    string
	created bool
	// refused says that admission has refused a dry run of it, so that a second refusal is final.
	refused bool
	result  cluster.NetworkResult
	// wanted is the stage that it must reach.
	wanted cluster.NetworkStage
}

func (p *networkPod) pending() string {
	return fmt.Sprintf("a new pod on %s to %s: %s", p.Node, p.result.Stage.Next(), p.result.Fault)
}

func (r *run) networkPods(ctx context.Context, step cluster.Step) (pods []*networkPod, err error) {
	current := r.current()
	options := current.Options
	for _, name := range current.Skipped {
		options.Ignore = append(slices.Clip(options.Ignore), cluster.FindingNetwork+":"+name)
	}
	for _, node := range r.facts.NetworkSample(current.Left()[0], options) {
		pod := &networkPod{Proof: cluster.Proof{Node: node.Name, ClusterDNS: true}, host: node.Host.Name, wanted: cluster.NetworkReaches}
		pod.Name, pod.result.Node = newPodName("network"), node.Name
		err := r.retry(ctx, cluster.Step{Kind: step.Kind}, reconnectLimit, func() (err error) {
			if _, err = r.config.API.Node(ctx, node.Name); err != nil {
				return err
			}
			host, err := r.config.Hosts.Inspect(ctx, pod.host) // the hop may have changed its runtime
			if err == nil {
				pod.Image, err = r.config.Hosts.PauseImage(ctx, host)
			}
			return err
		})
		switch pod.Image = cmp.Or(pod.Image, step.ProofImage); {
		case err == nil:
			pods = append(pods, pod)
		case !errors.Is(err, cluster.ErrGone):
			return nil, err
		}
	}
	return pods, nil
}

// advance takes a check as far as it goes now.
func (r *run) advance(ctx context.Context, pod *networkPod) (err error) {
	if !pod.created {
		if err := r.config.API.StartProof(ctx, pod.Proof); errors.Is(err, cluster.ErrLost) {
			return err
		} else if err != nil {
			pod.result.Fault = err.Error()
			if pod.refused {
				pod.wanted = cluster.NetworkNothing
			}
			return nil
		}
		pod.created = true
	}
	state, err := r.config.API.ProofState(ctx, pod.Proof)
	if err != nil || state.Pending != "" {
		pod.result.Stage, pod.result.Fault = cluster.NetworkNothing, cmp.Or(state.Pending, pod.result.Fault)
		if state.NoRoom { // a full node is no fault of the network
			pod.wanted = cluster.NetworkNothing
		}
		return err
	}
	result, err := r.config.Hosts.ReachFromPod(ctx, pod.host, state.Container)
	if err == nil {
		pod.result.Stage, pod.result.Fault = result.Stage, result.Fault
	}
	return err
}

// runNetworkPods waits until each pod has come as far as it must, and removes them all.
func (r *run) runNetworkPods(ctx context.Context, step cluster.Step, pods []*networkPod, limit time.Duration) error {
	err := r.wait(ctx, step, limit, func() (pending string, _ error) {
		for _, pod := range pods {
			if pod.result.Stage >= pod.wanted {
				continue
			}
			if err := r.advance(ctx, pod); err != nil {
				return "", err
			}
			if pod.result.Stage < pod.wanted {
				pending = cmp.Or(pending, pod.pending())
			}
		}
		if pending == "" {
			return "", nil
		}
		return pending, r.control.stopRequested()
	})
	last := step.Kind == cluster.StepNetwork && len(r.current().Left()) < 2 // only the run's last check waits for its pods to go
	r.removeProofs(ctx, step, "", 15*time.Second, err == nil && last)
	return cmp.Or(context.Cause(ctx), err)
}

// networkBefore finds how far a new pod comes before the run.
func (r *run) networkBefore(ctx context.Context, step cluster.Step) ([]cluster.NetworkResult, error) {
	pods, err := r.networkPods(ctx, step)
	if err != nil {
		return nil, err
	}
	for _, pod := range pods {
		pod.refused = r.facts.Survey != nil && r.facts.Survey.ProofRefusal != ""
	}
	err = r.runNetworkPods(ctx, step, pods, min(time.Minute, r.current().Options.NetworkLimit())) // nothing is restarting yet
	if _, late := errors.AsType[*timeoutError](err); err != nil && (!late || errors.Is(err, cluster.ErrLost)) {
		return nil, err
	}
	for _, pod := range pods {
		if result := pod.result; result.Stage < cluster.NetworkReaches {
			r.events.warn(fmt.Sprintf("even before the run a new pod on %s does not %s, so no hop is held to that: %s",
				pod.Node, result.Stage.Next(), result.Fault))
		}
	}
	return cluster.Map(pods, func(pod *networkPod) cluster.NetworkResult { return pod.result }), nil
}

// stageBefore returns how far a pod on a node came before the run. A node that was not tried then is held to the best of the others.
func stageBefore(before []cluster.NetworkResult, node string) cluster.NetworkStage {
	if len(before) == 0 {
		return cluster.NetworkReaches
	}
	if i := slices.IndexFunc(before, func(result cluster.NetworkResult) bool { return result.Node == node }); i >= 0 {
		return before[i].Stage
	}
	return slices.Max(cluster.Map(before, func(result cluster.NetworkResult) cluster.NetworkStage { return result.Stage }))
}

// checkNetwork wants a new pod to come as far as one did before the run.
func (r *run) checkNetwork(ctx context.Context, step cluster.Step) error {
	began := r.config.Clock.Now()
	pods, err := r.networkPods(ctx, step)
	if err != nil {
		return err
	}
	standing, _ := r.journal.Standing()
	for _, pod := range pods {
		pod.wanted = stageBefore(standing.Network, pod.Node)
	}
	err = r.runNetworkPods(ctx, step, pods, r.current().Options.NetworkLimit())
	if _, late := errors.AsType[*timeoutError](err); late && !errors.Is(err, cluster.ErrLost) {
		what := err.Error()
		if len(standing.Network) > 0 {
			what += "; that worked before the run"
		}
		const fix = "look at the network plugin, the proxy and the cluster's DNS, then resume, with a longer --network-timeout if they need that"
		return gateProblem(what, fix, cluster.FindingNetwork)
	}
	if err != nil {
		return err
	}
	outcome := describeNetwork(pods)
	r.events.about(step, cluster.StepOutput, outcome)
	return cmp.Or(r.noteGate(step, began, outcome), r.raiseStanding(func(standing *journal.Standing) (changed bool) {
		for _, pod := range pods {
			i := slices.IndexFunc(standing.Network, func(before cluster.NetworkResult) bool { return before.Node == pod.Node })
			if i >= 0 && standing.Network[i].Stage < pod.result.Stage {
				standing.Network[i], changed = pod.result, true
			}
		}
		return changed
	}))
}

func describeNetwork(pods []*networkPod) string {
	var sentences []string
	for stage, alike := range cluster.Grouped(pods, func(pod *networkPod) cluster.NetworkStage { return pod.result.Stage }) {
		nodes := cluster.List(cluster.Map(alike, func(pod *networkPod) string { return pod.Node }))
		if stage == cluster.NetworkReaches {
			sentences = append(sentences, "a new pod resolves a name and reaches a Service on "+nodes)
		} else {
			const reason = "as before the run, or as the node is full"
			sentences = append(sentences, fmt.Sprintf("not proven on %s: a new pod does not %s, %s", nodes, stage.Next(), reason))
		}
	}
	return cmp.Or(strings.Join(sentences, "; "), "not proven: no node is left to check it on")
}

// removeLeftPods removes what a process that was killed in a check has left, where this one has made no such check.
func (r *run) removeLeftPods(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, _ = r.config.API.RemoveProofs(ctx, "") // such a pod ends by itself within an hour, and the next check removes it
}
