package preflight

import (
	"testing"
	"time"

	"github.com/kubehop/kubehop/internal/cluster"
)

func withDryRun(dryRun cluster.DryRun) Input {
	in := healthy("1.31.4", "1.32.3", "1.33.4")
	in.Options.Addons, in.Facts.Survey.DryRuns = []cluster.AddonSource{dryRun.Addon}, []cluster.DryRun{dryRun}
	return in
}

func TestAConflictAtALaterHopStopsTheWholeRouteUnlessForced(t *testing.T) {
	in := withDryRun(cluster.DryRun{Addon: cluster.AddonSource{Name: "logging"}, Hop: cluster.VersionOf("1.33.4"), Conflicts: []cluster.Conflict{
		{Kind: "ClusterRole", Name: "fluentd", Fields: []string{".rules"}, Manager: "Go-http-client", Written: time.Date(2023, 4, 5, 6, 7, 0, 0, time.UTC)},
		{Kind: "Deployment", Namespace: "logs", Name: "ui", Fields: []string{".spec.replicas"}, Manager: "kubectl-edit"},
	}})
	found := fires(t, in, cluster.FindingConflict, cluster.Blocker, `ClusterRole fluentd: .rules: owned by "Go-http-client"`, "2023-04-05",
		"set no user agent", "Deployment logs/ui", "`kubectl edit`", "kubectl get deployment ui --show-managed-fields -o yaml -n logs")
	if len(cluster.BlockersUpTo([]cluster.Finding{found}, in.Route[0].Kubernetes)) != 1 || found.Repair == "" {
		t.Errorf("the first hop may start, or no repair is offered: %+v", found)
	}
	in.Options.ForceConflicts = true
	fires(t, in, cluster.FindingConflict, cluster.Warning, "take over")
	in.Options.ForceConflicts, in.Options.Fix = false, []string{cluster.FindingConflict}
	if found := fires(t, in, cluster.FindingConflict, cluster.Warning, "take over"); !found.Repairing || Validate(in.Options) != nil {
		t.Errorf("--fix is not taken: %+v", found)
	}

	in.Options.Fix, in.Route = nil, in.Route[:1]
	in.Route[0].Release = cluster.Release{Kubernetes: in.Route[0].From.Kubernetes, Distribution: "v1.31.1"}
	fires(t, in, cluster.FindingConflict, cluster.Blocker)
}

func TestARejectionBlocksOnlyWhereTheAPIWillBeTheSame(t *testing.T) {
	for addon, severity := range map[cluster.AddonSource]cluster.Severity{
		{At: cluster.BeforeControlPlane}: cluster.Blocker,
		{At: cluster.AfterWorkers}:       cluster.Warning,
		{At: cluster.BeforeControlPlane, Scope: cluster.Scope{Kubernetes: "1.33"}}: cluster.Warning,
	} {
		in := withDryRun(cluster.DryRun{Addon: addon, Rejections: []string{"Job migrate: field is immutable"}})
		fires(t, in, "addon-rejected", severity, "Job migrate")
		silent(t, in, cluster.FindingConflict)
	}
}
