package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/schedule"
)

// The steps of add-ons: those that the schedule asks for, and those of the operator's configuration.

// movesOf returns the moves that the run makes in a hop, in order.
func movesOf(in Input, hops []cluster.Hop) []cluster.AddonMove {
	return cluster.Filter(schedule.Followed(in.Facts, hops, in.Options).Moves, func(move cluster.AddonMove) bool { return move.Hop == in.Hop.Release })
}

// ChartTurns returns every use of a chart on a route, in the order of its steps.
func ChartTurns(facts *cluster.Facts, hops []cluster.Hop, options cluster.Options) (turns []cluster.ChartTurn) {
	serving, _ := facts.APIServers()
	for _, hop := range hops {
		p := newPlanner(Input{Facts: facts, Hop: hop, Route: hops, Options: options})
		for _, moment := range []cluster.Moment{cluster.BeforeControlPlane, cluster.AfterControlPlane, cluster.AfterWorkers} {
			if moment != cluster.BeforeControlPlane || serving.IsZero() {
				serving = hop.Kubernetes
			}
			tasks := slices.Concat(p.scheduled(moment), p.addons(moment))
			for step := range (cluster.HopPlan{Phases: []cluster.Phase{{Tasks: tasks}}}).Steps() {
				if step.Chart != nil {
					turns = append(turns, cluster.ChartTurn{ChartStep: *step.Chart, Addon: step.AddonName(), Hop: hop.Kubernetes, Kubernetes: serving})
				}
			}
		}
	}
	return turns
}

// backupBeforeAddons is a way back from the moves that precede the hop's own backup.
func (p planner) backupBeforeAddons() []cluster.Task {
	if !slices.ContainsFunc(p.moves, func(move cluster.AddonMove) bool { return move.PrecedesBackup() && move.By == cluster.AddonMoverHelm }) {
		return nil
	}
	step := p.step(cluster.StepBackup, nil, "back up before the add-ons move")
	step.Name = cluster.BackupBeforeAddons
	return once(step)
}

// scheduled returns the schedule's moves at a moment. Each is proven before the next begins.
func (p planner) scheduled(moment cluster.Moment) []cluster.Task {
	due := func(move cluster.AddonMove) bool { return move.At == moment && move.By != cluster.AddonMoverConfig }
	moves := cluster.Filter(p.moves, due)
	var tasks []cluster.Task
	for _, move := range cluster.Filter(p.Begun, due) {
		tasks = append(tasks, p.proveBegun(move)...)
	}
	if moment == cluster.BeforeControlPlane {
		tasks = append(tasks, p.awaitUnsettled(tasks)...)
	}
	for _, move := range moves {
		steps := cluster.Map(move.ChartSteps(), func(chart cluster.ChartStep) cluster.Step { return p.chart(chart, &move) })
		if move.By == cluster.AddonMoverOperator {
			steps = []cluster.Step{p.awaitAddon(move)}
		}
		tasks = append(tasks, cluster.Task{Steps: append(steps, p.addonHealth(move))})
		tasks = append(tasks, p.proveNetwork(move)...)
	}
	return tasks
}

// proveBegun finishes a move that an earlier attempt began. Once every pod is new the schedule no longer has it, ready or not.
func (p planner) proveBegun(move cluster.AddonMove) []cluster.Task {
	if !p.Options.Makes(move) || p.Facts.Survey == nil || slices.ContainsFunc(p.moves, move.Same) {
		return nil
	}
	subjects := move.Subjects(p.Facts.Survey.Installed)
	switch {
	case len(subjects) == 0: // it has been removed, perhaps to be installed again
		return p.proveNetwork(move)
	case slices.ContainsFunc(subjects, func(addon cluster.InstalledAddon) bool { return !addon.Runs(move) }):
		return nil
	}
	return append(once(p.addonHealth(move)), p.proveNetwork(move)...)
}

// awaitUnsettled waits for a rollout that no planned task does: that of a network plugin, which the hop needs, or of an
// add-on that is about to move on. Once the hop is under way, its own cordons may be what a rollout waits for.
func (p planner) awaitUnsettled(planned []cluster.Task) (tasks []cluster.Task) {
	_, newest := p.Facts.APIServers()
	next := len(p.Route) == 0 || p.Route[0].Release == p.Hop.Release
	cordoned := slices.ContainsFunc(p.Facts.Nodes, func(node *cluster.Node) bool { return node.OurCordon })
	if p.Facts.Survey == nil || !next || cordoned || !newest.Less(p.version) {
		return nil
	}
	for _, addon := range p.Facts.Survey.Installed {
		its := func(move cluster.AddonMove) bool { return move.Addon.Key() == addon.Key() }
		awaited := slices.ContainsFunc(planned, func(task cluster.Task) bool { return task.Steps[0].Move != nil && its(*task.Steps[0].Move) })
		if addon.Pending == "" || !addon.Wanted.IsZero() || addon.Version.IsZero() || !p.Options.UpgradesAddon(addon.Name) || awaited {
			continue
		}
		needed := addon.Network
		if i := slices.IndexFunc(p.moves, its); i >= 0 {
			// Applying the same version again, or the operator's own entry, may be the very cure.
			needed = p.moves[i].From != p.moves[i].To && p.moves[i].By != cluster.AddonMoverConfig
		}
		if needed {
			stays := cluster.AddonMove{Addon: addon, From: addon.Version.Core(), To: addon.Version.Core(), Hop: p.Hop.Release, At: cluster.BeforeControlPlane}
			tasks = append(tasks, once(p.addonHealth(stays))...)
		}
	}
	return tasks
}

func (p planner) proveNetwork(move cluster.AddonMove) []cluster.Task {
	if !move.Addon.Network {
		return nil
	}
	return p.checkNetwork(stepName(move.Addon.Name))
}

func (p planner) chart(chart cluster.ChartStep, move *cluster.AddonMove) cluster.Step {
	title, estimate := "upgrade the Helm release "+chart.Release.String()+" to "+chart.Title(), usualTime(cluster.StepChart, false)
	name := stepName(chart.Release.Name, chart.Version)
	switch {
	case chart.Action == cluster.ChartPreflight:
		title, name = "run the preflight of "+chart.Title(), stepName(name, string(chart.Action))
	case chart.Action == cluster.ChartCRDs:
		title, name, estimate = "apply the CRDs of "+chart.Title(), stepName(name, string(chart.Action)), chartCRDsTime
	case move != nil && move.Addon.Kind == "DaemonSet":
		estimate += p.rolloutTime()
	}
	step := p.step(cluster.StepChart, nil, title)
	step.Name, step.Chart, step.Move, step.Estimate = name, &chart, move, estimate
	return step
}

func (p planner) awaitAddon(move cluster.AddonMove) cluster.Step {
	who := "you"
	if move.Addon.Owner != "" {
		who = string(move.Addon.Owner)
	}
	step := p.step(cluster.StepAwaitAddon, nil, "wait for "+who+" to upgrade "+move.Addon.Name+" to "+move.Needs())
	step.Name, step.Move = stepName(move.Addon.Name, move.Needs()), &move
	return step
}

// addonHealth looks at the add-on itself. A chart may hold only an operator, which is ready long before what that rolls out.
func (p planner) addonHealth(move cluster.AddonMove) cluster.Step {
	step := p.step(cluster.StepAddonHealth, nil, "wait for a healthy "+move.Addon.Name+" "+move.Needs())
	if move.By == cluster.AddonMoverOperator && move.Addon.Kind == "DaemonSet" {
		step.Estimate += p.rolloutTime()
	}
	step.Name, step.Move = stepName(move.Addon.Name, move.Needs()), &move
	return step
}

// addons returns the configuration's add-ons of a moment.
func (p planner) addons(moment cluster.Moment) (tasks []cluster.Task) {
	if moment == cluster.AfterWorkers && p.awaitsLaterRun() {
		return nil
	}
	for _, addon := range p.Options.Addons {
		if addon.At != moment || !addon.Holds(p.Hop) {
			continue
		}
		moves := cluster.Filter(slices.Concat(p.moves, p.Begun), func(move cluster.AddonMove) bool {
			return move.By == cluster.AddonMoverConfig && move.Why == addon.Name
		})
		tasks = append(tasks, once(p.configured(addon, moves))...)
		if i := slices.IndexFunc(moves, func(move cluster.AddonMove) bool { return move.Addon.Network }); i >= 0 {
			tasks = append(tasks, p.proveNetwork(moves[i])...)
		}
	}
	return tasks
}

// configured makes the step of an entry, given the recognised add-ons that it moves.
func (p planner) configured(addon cluster.AddonSource, moves []cluster.AddonMove) cluster.Step {
	var move *cluster.AddonMove
	if len(moves) > 0 {
		// The step records one of them, and a rollback must know of one that cannot go back.
		move = &moves[max(0, slices.IndexFunc(moves, func(move cluster.AddonMove) bool { return !move.Rollback }))]
	}
	step := p.step(cluster.StepAddon, nil, "apply the add-on "+addon.Name)
	if addon.Helm != nil {
		chart := *addon.Helm
		chart.Rollback = chart.Rollback && (move == nil || move.Rollback) && p.allowsDowngrade(chart.Release)
		step = p.chart(chart, move)
	}
	step.Name, step.Addon, step.Move = addon.Name, &addon, move
	return step
}

// allowsDowngrade is false for a release of a project that documents none. The schedule may have no move that says so: the pods
// may be new already, or their tag may be no version.
func (p planner) allowsDowngrade(release cluster.AddonRelease) bool {
	return p.Facts.Survey == nil || !slices.ContainsFunc(p.Facts.Survey.Installed, func(addon cluster.InstalledAddon) bool {
		its := slices.ContainsFunc(addon.Releases, func(own cluster.AddonRelease) bool { return own.String() == release.String() })
		return its && !schedule.Project(p.Options.KnownAddons, addon.Name).Rollback
	})
}

// repairReleases comes after the control planes, as it goes by what the new API server no longer serves.
func (p planner) repairReleases() (tasks []cluster.Task) {
	if !slices.Contains(p.Options.Fix, cluster.FindingHelmAPI) || p.Facts.Survey == nil || !p.Hop.TouchesNodes() || p.Hop.IsPass() {
		return nil
	}
	removed := cluster.Filter(cluster.RemovedAPIs(), func(api cluster.RemovedAPI) bool { return api.RemovedIn == p.version.Minor() })
	uses := cluster.Filter(p.Facts.Survey.HelmObjects, func(use cluster.APIUse) bool {
		return !p.Options.SinglesOut(cluster.FindingHelmAPI, use.By) &&
			slices.ContainsFunc(removed, func(api cluster.RemovedAPI) bool { return api.GroupVersion == use.GroupVersion && api.Kind == use.Kind })
	})
	for release := range cluster.Grouped(uses, func(use cluster.APIUse) string { return use.By }) {
		namespace, name, _ := strings.Cut(release, "/")
		step := p.step(cluster.StepRepairRelease, nil, "repair the stored manifest of the Helm release "+release)
		step.Name, step.Release = stepName(namespace, name), &cluster.AddonRelease{Namespace: namespace, Name: name}
		tasks = append(tasks, once(step)...)
	}
	return tasks
}

var notInStepName = regexp.MustCompile(`[^a-z0-9.]+`)

func stepName(parts ...string) string {
	return strings.Trim(notInStepName.ReplaceAllString(strings.ToLower(strings.Join(parts, "-")), "-"), "-")
}
