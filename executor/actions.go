package executor

import (
	"context"
	"errors"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/work"
)

// action is how a kind of step is carried out. done asks the live cluster whether there is anything left to do, and act
// returns once its result is verified. What else is known of a kind is in internal/cluster/stepkind.go.
type action struct {
	done func(context.Context, cluster.Step) (bool, error)
	act  func(context.Context, cluster.Step) error
}

// sharedActions returns the actions that any procedure may use. A step that is `never` done is harmless to repeat, or is
// left out of the plan once it has been done.
func (r *run) sharedActions() map[cluster.StepKind]action {
	return map[cluster.StepKind]action{
		cluster.StepHook:               {r.hookDone, r.runHook},
		cluster.StepRepositoryKey:      {never, r.runJob},
		cluster.StepDeliver:            {never, r.deliver},
		cluster.StepImportImages:       {never, r.runJob},
		cluster.StepStage:              {r.jobSucceeded, r.runJob},
		cluster.StepStageEtcd:          {r.jobSucceeded, r.runJob},
		cluster.StepStageRuntime:       {r.jobSucceeded, r.runJob},
		cluster.StepRepair:             {never, r.repair},
		cluster.StepValidateFlags:      {r.trialPassed, r.runJob},
		cluster.StepEtcd:               {r.memberMoved, r.moveMember},
		cluster.StepAddon:              {r.finished, r.applyAddon},
		cluster.StepChart:              {r.chartDone, r.applyChart},
		cluster.StepAwaitAddon:         {r.addonBegun, r.awaitAddon},
		cluster.StepAddonHealth:        {never, r.awaitAddonHealth},
		cluster.StepRepairRelease:      {never, r.repairRelease},
		cluster.StepCordon:             {r.cordoned, r.cordon},
		cluster.StepHideConfigMaps:     {r.hidden, r.hide},
		cluster.StepUpgradeApply:       {r.kubeadmDone, r.runKubeadm},
		cluster.StepUpgradeNode:        {r.kubeadmDone, r.runKubeadm},
		cluster.StepRestoreConfigMaps:  {r.unhidden, r.unhide},
		cluster.StepRestoreAddonEdits:  {never, r.restoreAddonEdits},
		cluster.StepControlPlaneHealth: {r.stillHealthy(r.controlPlanePending), r.awaitControlPlane},
		cluster.StepRestartKubelet:     {r.kubeletRestarted, r.restartKubelet},
		cluster.StepTaint:              {never, r.taint},
		cluster.StepDrain:              {r.drained, r.drain},
		cluster.StepStageContainerd:    {r.jobSucceeded, r.runJob},
		cluster.StepToContainerd:       {r.leftDocker, r.leaveDocker},
		cluster.StepDockerBack:         {never, r.runJob},
		cluster.StepRuntime:            {r.runtimeMoved, r.moveRuntime},
		cluster.StepRuntimeBack:        {never, r.runJob},
		cluster.StepCgroup:             {r.jobSucceeded, r.editCgroups},
		cluster.StepCgroupBoot:         {r.cgroupsSwitched, r.bootCgroups},
		cluster.StepCgroupBack:         {never, r.undoCgroups},
		cluster.StepMoveSource:         {never, r.runJob},
		cluster.StepKubelet:            {r.kubeletInstalled, r.installKubelet},
		cluster.StepReboot:             {r.rebooted, r.reboot},
		cluster.StepNodeHealth:         {r.stillHealthy(r.nodePending), r.awaitNode},
		cluster.StepUncordon:           {r.uncordoned, r.uncordon},
		cluster.StepSettle:             {r.finished, r.settle},
		cluster.StepBaseline:           {r.baselineTaken, r.takeBaseline},
		cluster.StepStorage:            {r.storageRecovered, r.awaitStorage},
		cluster.StepProbes:             {never, r.awaitProbes},
		cluster.StepNetwork:            {never, r.checkNetwork},
		cluster.StepSoak:               {r.finished, r.soak},
		cluster.StepVerify:             {never, r.verify},
		cluster.StepRecordDistribution: {never, r.recordDistribution},
		cluster.StepTidy:               {never, r.tidy},
		cluster.StepBeginPass:          {r.jobSucceeded, r.beginPass},
		cluster.StepNodeDone:           {r.jobSucceeded, r.runJob},
		cluster.StepRecover:            {never, r.runJob},
		cluster.StepRenew:              {never, r.renew},
		cluster.StepRevive:             {r.doneSinceRenewal, r.revive},
		cluster.StepReload:             {r.doneSinceRenewal, r.reload},
		cluster.StepRenewalHealth:      {r.doneSinceRenewal, r.awaitRenewed},
	}
}

func never(context.Context, cluster.Step) (bool, error) { return false, nil }

func (r *run) finished(_ context.Context, step cluster.Step) (bool, error) {
	return r.journal.Finished(step), nil
}

func (r *run) jobSucceeded(ctx context.Context, step cluster.Step) (bool, error) {
	state, err := r.config.Hosts.State(ctx, step)
	return state == cluster.JobSucceeded, err
}

// trialPassed goes by the second of a trial's steps. Until that has passed, the files are written anew: the operator may
// have corrected a setting.
func (r *run) trialPassed(ctx context.Context, step cluster.Step) (bool, error) {
	step.Name = ""
	return r.jobSucceeded(ctx, step)
}

func (r *run) deliver(ctx context.Context, step cluster.Step) error {
	return r.retry(ctx, step, reconnectLimit, func() error { return r.config.Hosts.Deliver(ctx, step) })
}

func (r *run) repair(ctx context.Context, step cluster.Step) error {
	switch {
	case step.Repair.Kind == cluster.EditConfigMap:
		return r.retry(ctx, step, reconnectLimit, func() error { return r.config.API.EditConfigMap(ctx, *step.Repair) })
	case step.Repair.Kind == cluster.WriteFile || step.Repair.Kind == cluster.EditContainerd || !step.ControlPlane:
		return r.runJob(ctx, step)
	}
	// Moving a stray manifest restarts static pods.
	if err := r.repeatJob(ctx, step, func() error { return r.awaitOthers(ctx, step) }); err != nil {
		return err
	}
	return r.awaitStable(ctx, step, func(ctx context.Context, step cluster.Step, node *cluster.Node) (string, error) {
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
	if !step.ControlPlane {
		return r.runJob(ctx, step)
	}
	if err := r.awaitOthers(ctx, step); err != nil {
		return err
	}
	if err := r.spreadCoreDNS(ctx, step); err != nil {
		return err
	}
	step.MayRestartKubelet = r.mayRestartKubelet(ctx, step)
	return r.repeatJob(ctx, step, func() error {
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
				return "the cluster's address to answer: " + cluster.Reason(err), nil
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
	if err := r.awaitEvictions(ctx, step); err != nil {
		return err
	}
	return r.repeatJob(ctx, step, func() error { return r.awaitOthers(ctx, step) })
}

func (r *run) tidy(ctx context.Context, step cluster.Step) error {
	next, _ := work.After(r.current().Left(), step.Version) // what has been staged ahead for it stays
	keep := append(slices.Clip(step.Keep), next.Kubernetes)
	return r.retry(ctx, step, reconnectLimit, func() error { return r.config.Hosts.Tidy(ctx, step.Host, keep...) })
}

// beginPass first removes the receipts of earlier runs, which would pass for this one's.
func (r *run) beginPass(ctx context.Context, step cluster.Step) error {
	if err := r.tidy(ctx, step); err != nil {
		return err
	}
	return r.runJob(ctx, step)
}

func describeStep(step cluster.Step) string {
	if step.Node == "" {
		return step.Title
	}
	return step.Node + ": " + step.Title
}
