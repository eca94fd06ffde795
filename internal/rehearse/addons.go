package rehearse

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
)

// chartLimit is for the API server to take a chart's objects and serve its definitions. No pod is waited for.
const chartLimit = 30 * time.Second

// applySteps carries out repairs and the steps of add-ons on the copy.
func (w *walk) applySteps(ctx context.Context, hop plan.RehearsalHop, steps []cluster.Step) error {
	for _, step := range steps {
		name := nameOf(step)
		if slices.Contains(w.failedAddons, name) {
			continue
		}
		if severity, why := w.whyNotApplied(step); why != "" {
			if step.Repair == nil { // a repair's text has gone into the trial
				w.noteUnapplied(severity, hop.Kubernetes, name, why)
			}
			continue
		}
		err := w.retried(ctx, func() error { return w.apply(ctx, hop, step) })
		switch {
		case err == nil:
			continue
		case strings.Contains(err.Error(), "conversion webhook for"):
			w.noteUnapplied(cluster.Warning, hop.Kubernetes, name, "its objects need a conversion webhook")
		case w.needsAggregated(err):
			w.noteUnapplied(cluster.Warning, hop.Kubernetes, name, "its objects belong to an aggregated API")
		case ctx.Err() != nil, errors.Is(err, cluster.ErrLost):
			return err
		default:
			w.noteFailure(hop.Kubernetes, name, step, err)
		}
		w.failedAddons = append(w.failedAddons, name)
	}
	return nil
}

func nameOf(step cluster.Step) string {
	switch {
	case step.Repair != nil:
		return step.Repair.Path
	case step.Release != nil:
		return step.Release.String()
	}
	return cmp.Or(step.AddonName(), step.Name)
}

func chartOf(step cluster.Step) *cluster.ChartStep {
	if step.Chart == nil && step.Addon != nil {
		return step.Addon.Helm
	}
	return step.Chart
}

func (w *walk) whyNotApplied(step cluster.Step) (cluster.Severity, string) {
	chart := chartOf(step)
	switch {
	case step.Repair == nil && !step.ChangesAddon():
		return cluster.Info, "kubehop only waits for that upgrade"
	case chart != nil && chart.Action == cluster.ChartPreflight:
		return cluster.Info, "the chart's preflight check needs pods"
	case w.copy == nil:
		return cluster.Blocker, "the present release does not start on the copy"
	case (chart != nil || step.Release != nil) && w.present.Sealed["secrets"] > 0:
		return cluster.Warning, "Helm keeps its releases in Secrets, which need the KMS"
	}
	return "", ""
}

func (w *walk) needsAggregated(err error) bool {
	return len(w.present.Aggregated) > 0 && strings.Contains(err.Error(), "the server is currently unable to handle the request")
}

func (w *walk) apply(ctx context.Context, hop plan.RehearsalHop, step cluster.Step) (err error) {
	if step.Repair != nil {
		// Each hop's repair of a ConfigMap starts from the cluster's own text, and holds the earlier ones.
		repair := *step.Repair
		repair.Before = cmp.Or(w.repaired[repair.Path], repair.Before)
		if repair.Before == repair.After {
			return nil
		}
		w.tell(hop.Kubernetes, "repair the copy: "+step.Title)
		if err = w.copy.API().EditConfigMap(ctx, repair); err == nil {
			w.repaired[repair.Path] = repair.After
		}
		return err
	}
	w.tell(hop.Kubernetes, step.Title+" on the copy")
	switch chart := chartOf(step); {
	case chart != nil:
		w.noteHooks(hop.Kubernetes, nameOf(step))
		own := *chart
		own.Rollback = false
		_, err = w.copy.Helm().Apply(ctx, own, cluster.ChartRun{Options: w.options, Timeout: chartLimit, NoWait: true, NoPods: true})
	case step.Release != nil:
		_, err = w.copy.Helm().Repair(ctx, *step.Release)
	default:
		err = w.copy.API().Apply(ctx, *step.Addon, w.options.Forces())
	}
	return err
}
