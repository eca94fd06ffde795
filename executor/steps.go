package executor

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
)

// behaviour is what a kind of step means. done asks the live cluster; act returns once its result is verified.
type behaviour struct {
	done func(context.Context, cluster.Step) (bool, error)
	act  func(context.Context, cluster.Step) error
	// disturbs marks the steps that --confirm node and step ask about, and lasts those after which the cluster has changed.
	disturbs, lasts bool
}

func (r *run) behaviourOf(kind cluster.StepKind) behaviour {
	switch kind {
	case cluster.StepHook:
		return behaviour{done: r.hookDone, act: r.runHook, disturbs: true, lasts: true}
	case cluster.StepRepositoryKey, cluster.StepMoveSource: // one that is done is not planned again
		return behaviour{done: never, act: r.runJob}
	case cluster.StepDeliver:
		return behaviour{done: never, act: r.deliver} // it sends only what is missing
	case cluster.StepStage, cluster.StepStageEtcd, cluster.StepValidateFlags, cluster.StepRestorePrepare:
		return behaviour{done: r.jobSucceeded, act: r.runJob}
	case cluster.StepBackup:
		if r.goingBack {
			return behaviour{done: never, act: r.backUpPresent}
		}
		return behaviour{done: r.backedUp, act: r.backUp}
	case cluster.StepRepair:
		return behaviour{done: never, act: r.repair, disturbs: true, lasts: true} // one that is done is not planned again
	case cluster.StepEtcd:
		return behaviour{done: r.memberMoved, act: r.moveMember, disturbs: true, lasts: true}
	case cluster.StepAddon:
		return behaviour{done: r.finished, act: r.applyAddon, disturbs: true, lasts: true}
	case cluster.StepHideConfigMaps:
		return behaviour{done: r.hidden, act: r.hide, disturbs: true}
	case cluster.StepRestoreConfigMaps:
		return behaviour{done: r.unhidden, act: r.unhide}
	case cluster.StepRestoreAddonEdits:
		return behaviour{done: never, act: r.restoreAddonEdits}
	case cluster.StepUpgradeApply, cluster.StepUpgradeNode:
		return behaviour{done: r.kubeadmDone, act: r.runKubeadm, disturbs: true, lasts: true}
	case cluster.StepControlPlaneHealth:
		return behaviour{done: r.stillHealthy(r.controlPlanePending), act: r.awaitControlPlane}
	case cluster.StepRestartKubelet:
		return behaviour{done: r.jobSucceeded, act: r.runJob, disturbs: true}
	case cluster.StepTaint:
		return behaviour{done: never, act: r.steer} // every attempt begins with none
	case cluster.StepCordon:
		return behaviour{done: r.cordoned, act: r.cordon, disturbs: true}
	case cluster.StepDrain:
		return behaviour{done: r.drained, act: r.drain, disturbs: true}
	case cluster.StepKubelet:
		return behaviour{done: r.kubeletInstalled, act: r.installKubelet, disturbs: true, lasts: true}
	case cluster.StepReboot:
		return behaviour{done: r.rebooted, act: r.reboot, disturbs: true}
	case cluster.StepNodeHealth:
		return behaviour{done: r.stillHealthy(r.nodePending), act: r.awaitNode}
	case cluster.StepUncordon:
		return behaviour{done: r.uncordoned, act: r.uncordon}
	case cluster.StepSettle:
		return behaviour{done: r.finished, act: r.settle}
	case cluster.StepVerify:
		return behaviour{done: never, act: r.verify}
	case cluster.StepRecordDistribution:
		return behaviour{done: never, act: r.recordDistribution}
	case cluster.StepRestoreKubelet, cluster.StepRestoreStop, cluster.StepRestoreData, cluster.StepRestoreStart:
		return behaviour{done: r.restored, act: r.runJob, disturbs: true, lasts: true}
	case cluster.StepRestoreRelease, cluster.StepRecover:
		return behaviour{done: never, act: r.runJob}
	case cluster.StepKubeletHealth:
		return behaviour{done: never, act: r.awaitOldKubelet}
	case cluster.StepTidy:
		return behaviour{done: never, act: r.tidy} // a node with nothing to tidy is not in the plan
	}
	return behaviour{done: never, act: func(context.Context, cluster.Step) error { return fmt.Errorf("unknown step %q", kind) }}
}

func never(context.Context, cluster.Step) (bool, error) { return false, nil }

func (r *run) finished(_ context.Context, step cluster.Step) (bool, error) {
	return r.journal.Finished(step), nil
}

func (r *run) jobSucceeded(ctx context.Context, step cluster.Step) (bool, error) {
	state, err := r.config.Hosts.State(ctx, step)
	return state == cluster.JobSucceeded, err
}

func (r *run) deliver(ctx context.Context, step cluster.Step) error {
	return r.patiently(ctx, step, reconnectLimit, func() error { return r.config.Hosts.Deliver(ctx, step) })
}

func (r *run) repair(ctx context.Context, step cluster.Step) error {
	switch {
	case step.Repair.Kind == cluster.EditConfigMap:
		return r.patiently(ctx, step, reconnectLimit, func() error { return r.config.API.EditConfigMap(ctx, *step.Repair) })
	case step.Repair.Kind == cluster.WriteFile || !step.ControlPlane:
		return r.runJob(ctx, step)
	}
	// Moving a stray manifest and renewing certificates restart static pods.
	if err := r.repeatJob(ctx, step, func() error { return r.awaitOthers(ctx, step) }); err != nil {
		return err
	}
	return r.awaitCalm(ctx, step, func(ctx context.Context, step cluster.Step, node *cluster.Node) (string, error) {
		step.Version = node.Pods[cluster.APIServer].Version()
		return r.controlPlanePending(ctx, step, node)
	})
}

// kubeadmDone trusts kubeadm's exit status only as far as the cluster bears it out: it exits 0 when it skips the add-ons.
func (r *run) kubeadmDone(ctx context.Context, step cluster.Step) (bool, error) {
	if succeeded, err := r.jobSucceeded(ctx, step); !succeeded || !step.ControlPlane {
		return succeeded, err
	}
	node, err := r.config.API.Node(ctx, step.Node)
	if err != nil || !node.ControlPlaneAt(step.Version) || !step.Last {
		return err == nil && node.ControlPlaneAt(step.Version), err
	}
	addons, err := r.config.API.Addons(ctx)
	return !addons.KubeProxy.Lags(step.Version) && !addons.CoreDNS.Lags(step.CoreDNS), err
}

func (r *run) runKubeadm(ctx context.Context, step cluster.Step) error {
	return r.repeatJob(ctx, step, func() error {
		if !step.ControlPlane {
			return nil
		}
		if err := r.awaitOthers(ctx, step); err != nil {
			return err
		}
		// kubeadm needs this control plane too, which may be starting after a reboot, and the cluster's own address, which
		// may be moving to another. If either stays down, kubeadm says why.
		return r.waitAtMost(ctx, step, healthLimit, func() (string, error) {
			if pending := r.serversPending(ctx, isHost(step.Host)); pending != "" {
				return pending, nil
			}
			if err := r.config.API.EndpointReady(ctx, step.Host); errors.Is(err, cluster.ErrLost) {
				return "the cluster's address to answer: " + lostReason(err), nil
			}
			return "", nil
		})
	})
}

// kubeletInstalled looks at the program too: the operator may have put the old one back since.
func (r *run) kubeletInstalled(ctx context.Context, step cluster.Step) (bool, error) {
	step.Kind, step.Name = cluster.StepKubelet, ""
	if succeeded, err := r.jobSucceeded(ctx, step); !succeeded {
		return false, err
	}
	host, err := r.config.Hosts.Inspect(ctx, step.Host)
	return err == nil && !host.Kubelet.Version.Less(step.Version), err
}

func (r *run) installKubelet(ctx context.Context, step cluster.Step) error {
	return r.repeatJob(ctx, step, func() error { return r.awaitOthers(ctx, step) })
}

func (r *run) tidy(ctx context.Context, step cluster.Step) error {
	return r.patiently(ctx, step, reconnectLimit, func() error { return r.config.Hosts.Tidy(ctx, step.Host, r.stagedAhead(step.Version)) })
}

func describeStep(step cluster.Step) string {
	if step.Node == "" {
		return step.Title
	}
	return step.Node + ": " + step.Title
}
