package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/diagnose"
	"github.com/kubehop/kubehop/internal/journal"
)

type stepError struct {
	step cluster.Step
	err  error
}

func (e *stepError) Error() string { return e.err.Error() }
func (e *stepError) Unwrap() error { return e.err }

// failed records a step's failure. Being stopped is none.
func (r *run) failed(ctx context.Context, step cluster.Step, err error) error {
	if errors.Is(err, errStopped) || ctx.Err() != nil || r.vanished(ctx, step) {
		return err
	}
	problem := r.explain(ctx, step, err)
	// The error is dropped, as the journal may be what failed.
	_ = r.note(journal.Record{Type: journal.StepFailed, Node: step.Node, Step: step.Kind, Name: step.Name, Message: problem.What, Move: step.Move})
	r.events.about(step, cluster.StepFailed, problem.What)
	return &stepError{step, problem}
}

// explain says where, what failed and what to do, with the relevant lines of the command's or the node's logs.
func (r *run) explain(ctx context.Context, step cluster.Step, err error) *cluster.Problem {
	where := fmt.Sprintf("%s (%s)", describeStep(step), r.procedure.goal(step))
	job, isJob := errors.AsType[*jobError](err)
	_, isLate := errors.AsType[*timeoutError](err)
	notReady, _ := errors.AsType[*notReadyError](err)
	if known, ok := errors.AsType[*cluster.Problem](err); ok && (!isLate || known == err) { //nolint:errorlint // the outermost explanation wins
		return &cluster.Problem{Where: where, What: cluster.Printable(known.What), Fix: known.Fix, Log: known.Log, Err: err}
	}
	problem := &cluster.Problem{Where: where, What: cluster.Printable(err.Error()), Fix: "correct the cause, then resume", Err: err}
	evidence := []string{problem.What}
	if isJob {
		evidence, problem.Log = job.output, diagnose.RelevantLines(job.output)
	}
	if step.Kind.Description().ShowsNodeLogs && (step.ControlPlane || !step.Kind.RunsKubeadm()) {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
		defer cancel()
		logs, _ := r.config.Hosts.Logs(ctx, step.Host) // the host may be what failed
		if cause, ok := diagnose.Explain(logs); ok && !cause.Transient || !isJob {
			evidence, problem.Log = slices.Concat(evidence, logs), slices.Concat(problem.Log, diagnose.RelevantLines(logs))
		}
	}
	known, ok := diagnose.Explain(evidence)
	if step.ControlPlane && known.OnControlPlane != "" {
		known.Remedy += "; " + known.OnControlPlane
	}
	switch {
	case errors.Is(err, cluster.ErrLost):
		problem.Fix = "bring the host or the API back, then resume"
	case ok && isJob:
		problem.What, problem.Fix = known.Cause, known.Remedy+"; then resume"
	case ok && !known.Transient:
		problem.What, problem.Fix = problem.What+": "+known.Cause, known.Remedy+"; then resume"
	case notReady != nil:
		problem.Fix = "correct it and resume; to go on without it, resume with --ignore " + notReady.waiver()
	}
	return problem
}

// offerRetry shows a failure with the cluster's state, and returns nil if the hop is to be tried again.
func (r *run) offerRetry(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*stepError](err)
	if !ok || ctx.Err() != nil {
		return err
	}
	problem, explained := failure.err.(*cluster.Problem) //nolint:errorlint // one deeper down is only the cause
	if !explained {
		problem = r.explain(ctx, failure.step, failure.err)
	}
	problem.State = r.procedure.describeState(ctx)
	if r.control.stopRequested() != nil {
		return &stepError{failure.step, problem}
	}
	step := failure.step
	canSkip := r.inJournal && r.canGoOnWithout(step)
	question := cluster.FailureQuestion{Step: step, Problem: problem, CanSkip: canSkip}
	if gate, ok := errors.AsType[*gateError](problem); ok {
		question.Waiver, question.CanSkip = gate.waiver, false // the next node's gate would wait for the same
	}
	if blocked, ok := errors.AsType[*blockedError](problem); ok {
		question.Blocked, question.Replicated = blocked.workloads, blocked.replicated
	}
	answer, err := r.ask(ctx, question, cluster.No)
	switch {
	case err != nil:
		return err
	case answer.Choice == cluster.Retry && len(answer.Ignore) > 0:
		return r.addOptions(cluster.Options{Ignore: answer.Ignore})
	case answer.Choice == cluster.Retry:
		return nil
	case answer.Choice == cluster.Delete:
		return r.addOptions(cluster.Options{DeletePastBudget: question.Blocked})
	case answer.Choice == cluster.Skip && canSkip:
		r.events.about(step, cluster.NodeSkipped, "skipped by the operator")
		return r.note(journal.Record{Type: journal.Skipped, Node: step.Node, Operator: r.operator()})
	}
	return &stepError{step, problem}
}

// describeState says in one line how far the cluster has come.
func (r *run) describeState(ctx context.Context) string {
	var objects cluster.Objects
	if err := r.callAtTheEnd(ctx, func(ctx context.Context) (err error) {
		objects, err = r.config.API.Objects(ctx)
		return err
	}); err != nil {
		return "the API does not answer; running pods are not affected by that"
	}
	version := r.current().Left()[0].Kubernetes
	named := func(test func(*cluster.Node) bool) []string {
		return cluster.Map(cluster.Filter(objects.Nodes, test), func(node *cluster.Node) string { return node.Name })
	}
	planes := named(func(node *cluster.Node) bool { return node.ControlPlaneAt(version) })
	kubelets := named(func(node *cluster.Node) bool { return node.Kubelet == version })
	cordoned := named(func(node *cluster.Node) bool { return node.OurCordon })
	unready := named(func(node *cluster.Node) bool { return !node.Ready })
	state := fmt.Sprintf("%d of %d control planes and %d of %d kubelets are at %s",
		len(planes), len(objects.ControlPlanes()), len(kubelets), len(objects.Nodes), version)
	if r.current().IsPass() {
		state = r.describePass()
	}
	state += "; left cordoned: " + cmp.Or(cluster.List(cordoned), "none")
	if len(unready) > 0 {
		state += "; not Ready: " + cluster.List(unready)
	}
	if len(objects.Hidden) > 0 {
		state += "; still hidden from kubeadm, so resume soon: the ConfigMap " + cluster.List(objects.Hidden)
	}
	return state
}
