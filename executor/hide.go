package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/discover"
)

// hidden is true once the kubeadm that must not see the ConfigMaps has run.
func (r *run) hidden(ctx context.Context, step cluster.Step) (bool, error) {
	return r.kubeadmDone(ctx, kubeadmOf(step))
}

func kubeadmOf(hide cluster.Step) cluster.Step {
	hide.Kind = cluster.StepUpgradeNode
	if hide.Lead {
		hide.Kind = cluster.StepUpgradeApply
	}
	return hide
}

func (r *run) unhidden(ctx context.Context, _ cluster.Step) (bool, error) {
	addons, err := r.config.API.Addons(ctx)
	return err == nil && len(addons.Hidden) == 0, err
}

func (r *run) hide(ctx context.Context, step cluster.Step) error {
	if err := r.awaitOthers(ctx, step); err != nil {
		return err
	}
	return r.retry(ctx, step, reconnectLimit, func() error { return r.setHidden(ctx, step, true) })
}

func (r *run) unhide(ctx context.Context, step cluster.Step) error {
	return r.retry(ctx, step, reconnectLimit, func() error { return r.setHidden(ctx, step, false) })
}

func (r *run) setHidden(ctx context.Context, step cluster.Step, hidden bool) error {
	for _, name := range step.ConfigMaps {
		if err := r.config.API.Hide(ctx, name, hidden); err != nil {
			return err
		}
	}
	return nil
}

// A DNS pod cannot start while its ConfigMap is hidden. So it is put back as soon as no kubeadm can see it: when a
// process takes the lock, after a failure, and at every exit.

var (
	errKubeadmMayRun = errors.New("kubeadm may still be running")
	errStaysHidden   = errors.New("a ConfigMap stays hidden")
)

// restoreHidden puts back whatever is hidden. It returns nil only if nothing is hidden any more.
func (s *Session) restoreHidden(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, discover.APIPatience)
	defer cancel()
	addons, err := s.config.API.Addons(ctx)
	if err != nil || len(addons.Hidden) == 0 {
		return err
	}
	if slices.ContainsFunc(s.found.Inspect(ctx, (*cluster.Host).MayBeControlPlane), s.mayRunKubeadm) {
		return stillHidden(addons.Hidden, errKubeadmMayRun)
	}
	for _, name := range addons.Hidden {
		if err := s.config.API.Hide(ctx, name, false); errors.Is(err, cluster.ErrLost) {
			return stillHidden(addons.Hidden, err)
		} else if err != nil {
			return stillHidden(addons.Hidden, fmt.Errorf("%w: %w", errStaysHidden, err))
		}
		s.events.note("the hidden ConfigMap " + name + " is back")
	}
	return nil
}

func stillHidden(names []string, cause error) error {
	return &cluster.Problem{
		What: fmt.Sprintf("the ConfigMap %s is hidden, so no pod that needs it can start: %v", cluster.List(names), cause),
		Fix:  "resume soon, which puts it back first", Err: cause,
	}
}

// mayRunKubeadm goes by the journal for a control plane that does not answer.
func (s *Session) mayRunKubeadm(host *cluster.Host) bool {
	if host.Err != nil {
		return host.MayBeControlPlane() && (s.journaled() == nil || s.kubeadmUnfinished(host))
	}
	return slices.ContainsFunc(host.Jobs, func(job cluster.Job) bool { return job.Kind.RunsKubeadm() && job.State == cluster.JobRunning })
}

func (s *Session) kubeadmUnfinished(host *cluster.Host) bool {
	return slices.ContainsFunc([]cluster.StepKind{cluster.StepUpgradeApply, cluster.StepUpgradeNode}, func(kind cluster.StepKind) bool {
		step := cluster.Step{Kind: kind, Node: s.journal.NodeOf(host.Name)}
		return s.journal.Started(step) && !s.journal.Finished(step)
	})
}

// restoreHiddenSoon waits a little for an API that kubeadm has just restarted.
func (r *run) restoreHiddenSoon(ctx context.Context) error {
	if !r.inJournal || !r.journal.Hiding() {
		return nil
	}
	return r.retryCall(ctx, 30*time.Second, func() error { return r.restoreHidden(ctx) })
}

// restoreHiddenBeforeHop lets each attempt at a hop begin with nothing hidden.
func (r *run) restoreHiddenBeforeHop(ctx context.Context) error {
	if len(r.facts.Hidden) == 0 {
		return nil
	}
	r.facts.Hidden = nil
	return r.retryCall(ctx, reconnectLimit, func() error { return r.restoreHidden(ctx) })
}

// restoreHiddenAtExit returns what the operator must know if a ConfigMap is left hidden, or may be.
func (r *run) restoreHiddenAtExit(ctx context.Context) error {
	if !r.inJournal || !r.journal.Hiding() || cluster.OutcomeOf(context.Cause(ctx)) == cluster.Locked {
		return nil
	}
	var err error
	switch {
	case ctx.Err() == nil:
		err = r.restoreHiddenSoon(ctx)
	case slices.ContainsFunc(r.found.Known(), r.kubeadmUnfinished): // its start may be on its way to the node just now
		err = errKubeadmMayRun
	default:
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		err = r.restoreHidden(brief)
	}
	if _, explained := errors.AsType[*cluster.Problem](err); err == nil || explained && !errors.Is(err, cluster.ErrLost) {
		return err
	}
	return stillHidden([]string{"coredns or kube-proxy"}, errors.New(cluster.Reason(err)))
}
