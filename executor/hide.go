package executor

import (
	"context"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

// hidden is true once the kubeadm that must not see the ConfigMaps has run.
func (r *run) hidden(ctx context.Context, step cluster.Step) (bool, error) {
	return r.kubeadmDone(ctx, kubeadmOf(step))
}

func kubeadmOf(hide cluster.Step) cluster.Step {
	if hide.Kind = cluster.StepUpgradeNode; hide.Lead {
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
	return r.patiently(ctx, step, reconnectLimit, func() error { return r.setHidden(ctx, step, true) })
}

func (r *run) unhide(ctx context.Context, step cluster.Step) error {
	return r.patiently(ctx, step, reconnectLimit, func() error { return r.setHidden(ctx, step, false) })
}

func (r *run) setHidden(ctx context.Context, step cluster.Step, hidden bool) error {
	for _, name := range step.ConfigMaps {
		if err := r.config.API.Hide(ctx, name, hidden); err != nil {
			return err
		}
	}
	return nil
}

// unhideIfIdle puts the ConfigMaps back after a failure, unless kubeadm may still look for them.
func (r *run) unhideIfIdle(ctx context.Context, hide cluster.Step) {
	_ = r.patiently(ctx, hide, 30*time.Second, func() error { // what stays hidden is named in the error
		state, err := r.config.Hosts.State(ctx, kubeadmOf(hide))
		if err != nil || state == cluster.JobRunning {
			return err
		}
		return r.setHidden(ctx, hide, false)
	})
}
