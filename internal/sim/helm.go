package sim

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

type helm struct{ *Client }

func (c *Client) Helm() cluster.Helm { return helm{c} }

// release is a Helm release. Its Version is that of the newest revision's chart.
type release struct {
	cluster.AddonRelease
	addon *addon
	chart cluster.AddonChart `store:"-"`
	// deployed is the chart's version that was last ready, and deployedAs that revision.
	deployed   string
	deployedAs int
	// preflight is set while the objects of a preflight are in the cluster.
	preflight bool
}

const (
	statusDeployed = "deployed"
	statusPending  = "pending-upgrade"
	statusFailed   = "failed"
)

func newRelease(a *addon, chart cluster.AddonChart, version string) *release {
	described := cluster.AddonRelease{Name: chart.Name, Namespace: a.Namespace, Chart: chart.Name, Version: version, Revision: 1, Status: statusDeployed}
	return &release{AddonRelease: described, addon: a, chart: chart, deployed: version, deployedAs: 1}
}

func (c *Cluster) releaseOf(step cluster.ChartStep) (*release, error) {
	for _, a := range c.installed {
		if i := slices.IndexFunc(a.releases, func(r *release) bool { return r.String() == step.Release.String() }); i >= 0 {
			return a.releases[i], nil
		}
	}
	return nil, &cluster.Problem{What: "there is no Helm release " + step.Release.String(), Fix: "install it first"}
}

// app returns the version of the add-on that a version of the release's chart installs.
func (r *release) app(chart string) cluster.Version {
	for _, series := range r.addon.project.Series {
		if series.Chart == chart {
			return series.Latest
		}
	}
	return cluster.VersionOf(chart)
}

func (r *release) has(step cluster.ChartStep) bool {
	return r.Status == statusDeployed && !cluster.VersionOf(r.Version).Less(cluster.VersionOf(step.Version))
}

// WithdrawChart takes a version of a chart out of its repository.
func (c *Cluster) WithdrawChart(name, version string) {
	c.at(func() { c.withdrawn = append(c.withdrawn, name+" "+version) })
}

// StoreInRelease has the stored manifest of a release, as NAMESPACE/NAME, name an object in an old version of its API.
func (c *Cluster) StoreInRelease(release, groupVersion, kind string) {
	c.at(func() {
		c.helmObjects = append(c.helmObjects, cluster.APIUse{GroupVersion: groupVersion, Kind: kind, Name: path.Base(release), By: release})
	})
}

func (h helm) Review(ctx context.Context, turns []cluster.ChartTurn, _ cluster.Options) (reviews []cluster.ChartReview, err error) {
	err = h.onAPI(ctx, Op{Name: "Review"}, func() error {
		reviews = cluster.Map(turns, h.cluster.review)
		return nil
	})
	return reviews, err
}

func (c *Cluster) review(turn cluster.ChartTurn) cluster.ChartReview {
	review := cluster.ChartReview{Turn: turn, To: turn.Version}
	r, err := c.releaseOf(turn.ChartStep)
	switch {
	case err != nil:
		review.Faults = []cluster.ChartFault{{Finding: cluster.FindingChartRelease, What: cluster.Reason(err), Fix: "install it first"}}
	case slices.Contains(c.withdrawn, turn.Title()):
		review.Faults = []cluster.ChartFault{{Finding: cluster.FindingChartUnavailable, What: "its repository lacks " + turn.Title(), Fix: "use a mirror"}}
	default:
		review.From, review.App = r.Version, r.app(turn.Version).String()
		review.Passed = cluster.VersionOf(turn.Version).Less(cluster.VersionOf(r.Version))
		review.Images = []string{r.addon.image(r.app(turn.Version))}
	}
	return review
}

func (h helm) Done(ctx context.Context, step cluster.ChartStep, _ cluster.Options) (done bool, err error) {
	err = h.onRelease(ctx, "ChartDone", step, func(r *release) { done = r.has(step) && !r.preflight })
	return done, err
}

func (h helm) onRelease(ctx context.Context, name string, step cluster.ChartStep, effect func(*release)) error {
	return h.onAPI(ctx, Op{Name: name, Step: cluster.StepChart}, func() error {
		r, err := h.cluster.releaseOf(step)
		if err == nil {
			effect(r)
		}
		return err
	})
}

// Apply takes several operations, as the real one does, so that a crash between them leaves a release pending.
func (h helm) Apply(ctx context.Context, step cluster.ChartStep, run cluster.ChartRun) (result cluster.ChartResult, err error) {
	switch step.Action {
	case cluster.ChartCRDs:
		return result, h.onRelease(ctx, "ApplyCRDs", step, func(r *release) { r.addon.defined = step.Version })
	case cluster.ChartPreflight:
		return result, h.runPreflight(ctx, step)
	}
	if err := h.onRelease(ctx, "BeginUpgrade", step, func(r *release) { result = h.cluster.beginUpgrade(r, step) }); err != nil {
		return result, err
	}
	pending, err := h.awaitRelease(ctx, step, run)
	if err != nil {
		return result, err
	}
	if err := h.onRelease(ctx, "EndUpgrade", step, func(r *release) { h.cluster.endUpgrade(r, step, pending == "", &result) }); err != nil || pending == "" {
		return result, err
	}
	state := "the release stays at the failed revision"
	if result.RolledBackTo > 0 {
		state = fmt.Sprintf("the release is rolled back to revision %d", result.RolledBackTo)
	}
	return result, &cluster.Problem{What: fmt.Sprintf("waited %s for %s", run.Timeout, pending), State: state, Fix: "correct the cause, then resume"}
}

func (h helm) runPreflight(ctx context.Context, step cluster.ChartStep) error {
	if err := h.onRelease(ctx, "BeginPreflight", step, func(r *release) { r.preflight = true }); err != nil {
		return err
	}
	if err := h.cluster.spec.Clock.Sleep(ctx, h.cluster.scaled(25)); err != nil {
		return err
	}
	return h.onRelease(ctx, "EndPreflight", step, func(r *release) { r.preflight, r.addon.checked = false, step.Version })
}

func (c *Cluster) beginUpgrade(r *release, step cluster.ChartStep) cluster.ChartResult {
	result := cluster.ChartResult{From: r.deployed, To: step.Version}
	if r.Status == statusPending {
		result.Notes = []string{fmt.Sprintf("revision %d of %s was interrupted, and is now marked as failed", r.Revision, r)}
	}
	a, app := r.addon, r.app(step.Version)
	if r.chart.Main() && a.wanted != app {
		if len(r.chart.Preflight) > 0 && a.checked != step.Version || r.preflight {
			c.violate("a chart was upgraded without a finished preflight: %s", step.Title())
		}
		if a.SeparateCRDs && a.defined != step.Version {
			c.violate("a chart was upgraded before its CRDs: %s", step.Title())
		}
		c.rollOut(a, app)
	}
	r.Version, r.Status, r.Revision = step.Version, statusPending, r.Revision+1
	result.Revision = r.Revision
	return result
}

// awaitRelease returns what is still pending at the deadline.
func (h helm) awaitRelease(ctx context.Context, step cluster.ChartStep, run cluster.ChartRun) (pending string, err error) {
	clock := h.cluster.spec.Clock
	for deadline := clock.Now().Add(run.Timeout); !run.NoWait; {
		if err := h.onRelease(ctx, "PollRelease", step, func(r *release) {
			if pending = ""; r.chart.Main() && !r.addon.Operated {
				pending = r.addon.pending
			}
		}); err != nil || pending == "" || clock.Now().After(deadline) {
			return pending, err
		}
		if err := run.Waiting(pending); err != nil {
			return pending, err
		}
		if err := clock.Sleep(ctx, time.Second); err != nil {
			return pending, err
		}
	}
	return "", nil
}

func (c *Cluster) endUpgrade(r *release, step cluster.ChartStep, ready bool, result *cluster.ChartResult) {
	switch {
	case ready:
		r.Status, r.deployed, r.deployedAs = statusDeployed, step.Version, r.Revision
		c.log = append(c.log, "chart "+step.Title())
	case step.Rollback:
		r.Version, r.Status, r.Revision = r.deployed, statusDeployed, r.Revision+1
		result.Revision, result.RolledBackTo = r.Revision, r.deployedAs
		c.rollOut(r.addon, r.app(r.deployed))
	default:
		r.Status = statusFailed
	}
}

func (h helm) Repair(ctx context.Context, named cluster.AddonRelease) (objects []string, err error) {
	err = h.onAPI(ctx, Op{Name: "RepairRelease"}, func() error {
		c := h.cluster
		c.helmObjects = slices.DeleteFunc(c.helmObjects, func(use cluster.APIUse) bool {
			gone := use.By == named.String() && slices.ContainsFunc(cluster.RemovedAPIs(), func(api cluster.RemovedAPI) bool {
				return api.GroupVersion == use.GroupVersion && api.Kind == use.Kind && api.RemovedIn <= c.config.Minor()
			})
			if gone {
				objects = append(objects, use.Kind+" "+use.Name)
			}
			return gone
		})
		return nil
	})
	return objects, err
}
