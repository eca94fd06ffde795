package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/kube"
)

// Apply carries a step out, and returns when its objects are ready.
func (c *Client) Apply(ctx context.Context, step cluster.ChartStep, run cluster.ChartRun) (result cluster.ChartResult, err error) {
	s, err := c.open(ctx, step.Release, run.Options)
	if err != nil {
		return result, err
	}
	s.run = run
	a := &application{session: s, step: step, state: unchanged}
	err = a.carryOut()
	if len(s.history) > 0 {
		a.result.Revision = s.history.last().Version
	}
	return a.result, s.problem(err, a.state)
}

// application is one call of Apply.
type application struct {
	*session
	step   cluster.ChartStep
	served apis
	result cluster.ChartResult
	// state says what a failure would leave.
	state string
}

func (a *application) note(format string, args ...any) {
	a.result.Notes = append(a.result.Notes, fmt.Sprintf(format, args...))
}

func (a *application) carryOut() error {
	standing, err := a.standing(a.step)
	if err != nil {
		return err
	}
	if a.served, err = a.link.readAPIs(); err != nil {
		return err
	}
	stored, err := a.stored(a.served)
	if err != nil {
		return err
	}
	a.result.From, a.result.To = stored.chart.Version, stored.chart.Version
	switch {
	case standing == reached && a.step.Action == cluster.ChartUpgrade:
		return a.awaitReady(stored.objects)
	case standing != due:
		return nil
	}
	target, pins, err := a.prepare(a.step, a.served, stored)
	if err != nil {
		return err
	}
	a.result.To = target.chart.Version
	if a.step.Action == cluster.ChartPreflight {
		return a.preflight(stored, target)
	}
	if err := a.applyDefinitions(stored, target); err != nil || a.step.Action == cluster.ChartCRDs {
		return err
	}
	if a.dropsPins() && len(pins) > 0 {
		a.note("dropped the values that pinned an image: %s", strings.Join(cluster.Map(pins, pin.String), ", "))
	}
	if err := a.clearTheWay(); err != nil {
		return err
	}
	return a.upgrade(target.values)
}

func (a *application) applyDefinitions(stored, target *rendering) error {
	crds, left, err := a.earlyCRDs(a.step, stored, target)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		a.note("%s", leftAlone(left))
	}
	if len(crds) > 0 {
		a.state = "some or all of the chart's CustomResourceDefinitions are applied; " + unchanged
	}
	if a.served, err = a.applyCRDs(crds, a.served); err != nil || a.step.Action == cluster.ChartCRDs {
		return err
	}
	return a.awaitSchemas(definedBy(crds, target.all()))
}

// clearTheWay deals with what would make Helm refuse: an earlier attempt's remains, and a stored manifest that it cannot read.
func (a *application) clearTheWay() error {
	// The definitions took a while, and what follows writes revisions back.
	newest := a.history.last().Version
	if err := a.reread(); err != nil {
		return err
	}
	if len(a.history) == 0 || a.history.last().Version != newest {
		return errOvertaken
	}
	if last := a.history.last(); last.Info.Status.IsPending() {
		if err := a.store.settle(last); err != nil {
			return err
		}
		a.note("revision %d was interrupted, and is marked as failed", last.Version)
	}
	changes, err := a.repair(a.served)
	for _, change := range changes {
		a.note("repaired the stored manifest: %s", change)
	}
	if err != nil || a.run.NoPods {
		return err
	}
	return a.clearHooks()
}

func (a *application) upgrade(values map[string]any) error {
	loaded, err := a.sources.load(a.ctx, a.step.ChartMove, a.options)
	if err != nil {
		return err
	}
	base, before := a.history.base(), a.history.last()
	upgrade := action.NewUpgrade(a.configuration(a.helmCluster(a.link), a.served))
	upgrade.Namespace, upgrade.ResetValues, upgrade.Description = a.release.Namespace, true, upgraded
	upgrade.WaitStrategy, upgrade.ForceConflicts = helmkube.StatusWatcherStrategy, a.forces(before)
	upgrade.DisableHooks = a.run.NoPods
	lost := a.link.transport.lost.Load()
	// With a context, Helm would return at its end and go on writing. The link ends the requests instead.
	_, failure := upgrade.Run(a.release.Name, loaded, copyOf(values))
	if failure != nil && a.link.transport.lost.Load() > lost && strings.Contains(failure.Error(), "unable to build kubernetes object") {
		failure = cluster.Lost(failure) // Helm reads a list of APIs that did not arrive as one without the kind
	}
	if err := a.conclude(failure); err != nil {
		return err
	}
	last := a.history.last()
	switch {
	case last.Version == before.Version:
		return cmp.Or(failure, errOvertaken)
	case last.Version > before.Version+1 || !ours(last):
		a.state = fmt.Sprintf("revision %d is not kubehop's, and is left as it is", last.Version)
		return errOvertaken
	case failure == nil:
		return nil
	}
	a.state = fmt.Sprintf("revision %d has failed and is not rolled back, so its objects may be partly those of %s", last.Version, a.result.To)
	if a.step.Rollback && base.Info.Status != common.StatusFailed && a.ctx.Err() == nil && a.stopped == nil && !kube.Passing(failure) {
		a.rollBack(base)
	}
	return failure
}

// forces reports whether fields are taken over. Only a release that is applied server-side has conflicts.
func (s *session) forces(revision *release.Release) bool {
	return serverSide(revision) && s.options.Forces()
}

func serverSide(revision *release.Release) bool {
	return revision.ApplyMethod == string(release.ApplyMethodServerSideApply)
}

// rollBack puts a revision back, and says in the state how that went. The upgrade's own error stays the one that is returned.
func (a *application) rollBack(base *release.Release) {
	client := a.helmCluster(a.link)
	client.keepCRDs = true
	rollback := action.NewRollback(a.configuration(client, a.served))
	rollback.Version, rollback.Description = base.Version, fmt.Sprintf("Rollback to %d by kubehop", base.Version)
	rollback.WaitStrategy, rollback.ForceConflicts = helmkube.StatusWatcherStrategy, a.forces(base)
	a.doing = "the rollback: "
	a.link.mapper.Reset() // the upgrade may have changed which kinds are served
	failure := rollback.Run(a.release.Name)
	if err := errors.Join(failure, a.conclude(failure)); err != nil {
		a.state = fmt.Sprintf("the rollback to revision %d failed too: %s", base.Version, a.secrets.mask(cluster.Reason(err)))
		return
	}
	a.result.RolledBackTo = base.Version
	a.state = fmt.Sprintf("rolled back to revision %d, with the chart %s; its definitions stay as the upgrade left them", base.Version, versionOf(base))
}
