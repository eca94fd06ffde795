package preflight

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/containerd"
)

const idRuntimeConfig = "runtime-config"

// containerdStep is one upgrade of a node's containerd, and the hop that makes it.
type containerdStep struct {
	containerd.Step
	hop cluster.Version
}

// containerdSteps returns the steps that a node's containerd has yet to take on the route.
func containerdSteps(in Input, node *cluster.Node) (steps []containerdStep) {
	survey := node.Host.Survey
	ownImages := in.Options.Mirrors.Images != "" || !slices.Contains([]string{"", "registry.k8s.io", "k8s.gcr.io"}, in.Facts.Config.ImageRepository)
	step := containerd.Step{
		To: node.Host.RuntimeInstall.Version, Survey: survey.Containerd, Kernel: survey.Kernel,
		Offline: in.Options.Bundle != "" || ownImages, FromDocker: node.Host.Runtime.Kind() == cluster.Docker,
	}
	for _, hop := range in.Route {
		for _, move := range in.work.At(hop, node).Runtime {
			if move.Kind == cluster.Containerd && step.To.Less(move.To) {
				step.From, step.To = step.To, move.To
				steps = append(steps, containerdStep{step, hop.Kubernetes})
			}
		}
	}
	return steps
}

// reachingContainerd2 returns the hop at which a node's containerd goes from 1 to 2, if one does.
func reachingContainerd2(in Input, node *cluster.Node) (cluster.Version, bool) {
	for _, step := range containerdSteps(in, node) {
		if step.From.Major() < 2 && step.To.Major() >= 2 {
			return step.hop, true
		}
	}
	return cluster.Version{}, false
}

var runtimeConfig = check{
	id: idRuntimeConfig, severity: cluster.Blocker, title: "The new containerd would drop a setting, or read it differently",
	severities: anySeverity,
	loses:      cluster.LosesNothing,
	about: "containerd ignores what it does not know, and starts all the same. [The table](runtimes.md#what-a-new-containerd-changes) " +
		"has each case. It is information where kubehop keeps a default without being asked, and a warning where only another tool may go wrong.",
	repair: "Edits the lines concerned into a form that the old containerd and the new read alike. Comments stay, what is taken out " +
		"becomes one, and passwords do not leave the node.",
	repairsInfo: true,
	run: func(in Input) []finding {
		if in.Options.UpgradeRuntime == "" {
			return nil
		}
		images := slices.Sorted(maps.Keys(imagesInUse(in.Facts.Survey)))
		return onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
			return reviewContainerd(in, node, images)
		})(in)
	},
}

func reviewContainerd(in Input, node *cluster.Node, images []string) (found []finding) {
	steps := containerdSteps(in, node)
	if len(steps) == 0 {
		return nil
	}
	config, err := containerd.Load(node.Host.ContainerdFiles, node.Host.RuntimeInstall.Version)
	if err != nil {
		return []finding{notChecked(err.Error())}
	}
	seen := map[string]bool{}
	for _, step := range steps {
		step.Images = images
		// One repair may call for another, or make it needless.
		for {
			changes := cluster.Filter(config.Review(step.Step), func(change containerd.Change) bool { return !seen[change.Name+change.Detail] })
			if len(changes) == 0 {
				break
			}
			var f finding
			f, config = reportChange(in, node, config, changes[0])
			f.Hop, seen[changes[0].Name+changes[0].Detail] = step.hop, true
			found = append(found, f)
		}
	}
	return found
}

// reportChange also returns the configuration as it will be. Each repair holds those before it, as they edit the same files.
func reportChange(in Input, node *cluster.Node, config *containerd.Config, found containerd.Change) (finding, *containerd.Config) {
	f := finding{
		Severity: found.Severity, Objects: []string{found.Name}, Message: found.Message, Detail: node.Name + ": " + found.Detail,
		Fix: "On the node, " + found.Fix + ".",
	}
	if !found.HasRepair() {
		return f, config
	}
	repaired, err := config.Repaired(found)
	if err != nil {
		f.Severity, f.Detail = cluster.Blocker, f.Detail+"\nThere is no repair, as "+err.Error()+"."
		return f, config
	}
	earlier := config.Edits()
	for _, edit := range repaired.Edits() {
		if !slices.Contains(earlier, edit) {
			at := place{kind: cluster.EditContainerd, node: node.Name, path: edit.Path, text: edit.Before}
			f.changes = append(f.changes, change{place: at, summary: found.Fix, apply: func(string) (string, error) { return edit.After, nil }})
		}
	}
	if f.Severity == cluster.Info {
		f.Fix = "Nothing."
	}
	wanted := f.Severity == cluster.Info || slices.Contains(in.Options.Fix, idRuntimeConfig)
	if !wanted || in.Options.SinglesOut(idRuntimeConfig, found.Name) {
		return f, config
	}
	return f, repaired
}

// settleContainerdRepairs gives these repairs a preview of their own, and puts new files before the one that names them:
// once that is written, a resumed run finds nothing more to repair.
func settleContainerdRepairs(repairs []cluster.Repair) {
	isNewFile := func(repair cluster.Repair) bool {
		return repair.Kind == cluster.EditContainerd && strings.HasSuffix(repair.Path, "/hosts.toml")
	}
	for i, repair := range repairs {
		if repair.Kind == cluster.EditContainerd {
			repairs[i].Diff = cluster.Printable(containerd.Diff(cluster.FileEdit{Path: repair.Path, Before: repair.Before, After: repair.After}))
		}
	}
	copy(repairs, slices.Concat(cluster.Filter(repairs, isNewFile), slices.DeleteFunc(slices.Clone(repairs), isNewFile)))
}

var runtimeDefaults = check{
	id: "runtime-defaults", severity: cluster.Info, title: "containerd 2 has other defaults for pods",
	about: "Its default seccomp profile forbids `io_uring`. Any user of a pod with a network of its own may bind ports below 1024 and " +
		"send pings, and NRI and CDI are on, unless the configuration says otherwise.",
	run: onHosts(func(in Input, node *cluster.Node, _ *cluster.HostSurvey) []finding {
		hop, reached := reachingContainerd2(in, node)
		if !reached {
			return nil
		}
		return []finding{{
			Hop: hop, Message: "Under containerd 2, pods with the seccomp profile RuntimeDefault cannot use io_uring",
			Detail: "Unless its configuration says otherwise, it also lets any user in a pod bind ports below 1024, and turns NRI and CDI on.",
			Fix:    "Give a pod that needs io_uring a seccomp profile of its own.",
		}}
	}),
}
