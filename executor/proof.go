package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// provePod starts a new pod of step.ProofImage on the step's node, which may be cordoned, and removes it again.
func (r *run) provePod(ctx context.Context, step cluster.Step) error {
	if r.accepts(cluster.FindingProof, step.Node) {
		return nil
	}
	proof := cluster.Proof{Name: newPodName("proof"), Node: step.Node, Image: step.ProofImage, HostNetwork: r.facts.IsAlone(step.ControlPlane)}
	r.events.about(step, cluster.StepOutput, "starting the pod kube-system/"+proof.Name)
	err := r.retry(ctx, step, healthLimit, func() error { return r.config.API.StartProof(ctx, proof) })
	if err == nil {
		err = r.watch(ctx, step, step.Node, time.Second, healthLimit, func() (string, error) {
			state, err := r.config.API.ProofState(ctx, proof)
			if state.Pending == "" {
				return "", err
			}
			return "a new pod to start: " + state.Pending, err
		})
	}
	r.removeProofs(ctx, step, step.Node, 30*time.Second, err == nil) // the runtime should not restart while it stops the pod
	return cmp.Or(context.Cause(ctx), err)
}

// newPodName gives another name each time, so that no pod from before a change can stand in.
func newPodName(purpose string) string {
	return "kubehop-" + purpose + "-" + strings.ToLower(rand.Text()[:10])
}

// removeProofs deletes our pods on a node, or on all if none is named, with those of a process that was killed.
// It reports no failure: a pod that stays does no harm, and the next call removes it.
func (r *run) removeProofs(ctx context.Context, step cluster.Step, node string, limit time.Duration, untilGone bool) {
	_ = r.watch(ctx, step, node, time.Second, limit, func() (string, error) {
		left, err := r.config.API.RemoveProofs(ctx, node)
		if left == 0 || !untilGone {
			return "", err
		}
		return "the test pod to go", err
	})
}

// proveUnchanged runs the proof before a change. What the node still has is named in the error.
func (r *run) proveUnchanged(ctx context.Context, step cluster.Step, present string) error {
	err := r.provePod(ctx, step)
	if err == nil || ctx.Err() != nil || errors.Is(err, cluster.ErrLost) || errors.Is(err, cluster.ErrGone) {
		return err
	}
	return &cluster.Problem{
		What: fmt.Sprintf("no new pod starts on the node even with %s, which was left as it is: %v", present, err), Err: err,
		Fix: fmt.Sprintf("correct that and resume; to do without this proof, resume with --ignore %s:%s", cluster.FindingProof, step.Node),
	}
}
