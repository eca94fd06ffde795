package preflight

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

var scopeMissed = check{
	id: "scope-missed", severity: cluster.Blocker, title: "An add-on or hook is for a version that the route skips",
	about: "Its `kubernetes` is another patch than the route takes in that minor, its `distribution` is one that the route " +
		"leaves out, or it waits for a drain in a step that drains no node. It would never run.",
	run: func(in Input) []finding {
		return unusedEntries(in, true, "These add-ons and hooks would never run",
			"Correct them in "+in.Options.File+", or take the route to their versions with --via, --to or --catalog.")
	},
}

var notInRoute = check{
	id: cluster.FindingNotInRoute, severity: cluster.Info, title: "An add-on or hook is left for another run",
	about: "It is for a version before or after this route, or for drains or workers that this run leaves out. " +
		"One file may serve several runs.",
	run: func(in Input) []finding {
		return unusedEntries(in, false, "This run does not use these add-ons and hooks", "Nothing, if they are meant for another run.")
	},
}

// unusedEntries reports add-ons and hooks that the route does not run: those that no other run would either, or else the rest.
func unusedEntries(in Input, neverRun bool, message, fix string) (found []finding) {
	note := func(kind, name, reason string, missed bool) {
		if missed == neverRun {
			detail := fmt.Sprintf("the %s %s %s", kind, name, reason)
			found = append(found, finding{Objects: []string{name}, Message: message, Detail: detail, Fix: fix})
		}
	}
	for _, addon := range in.Options.Addons {
		switch {
		case !slices.ContainsFunc(in.Route, addon.Holds):
			note("add-on", addon.Name, describeScope(addon.Scope, in.Route), isMissed(in, addon.Scope))
		case addon.At == cluster.AfterWorkers && addon.Holds(in.Route[len(in.Route)-1]) && leavesWorkersOut(in):
			note("add-on", addon.Name, "waits, at the last hop, for the workers that are left out", false)
		}
	}
	for _, hook := range in.Options.Hooks {
		drains := func(hop cluster.Hop) bool { return hook.Holds(hop) && hop.TouchesNodes() }
		switch {
		case !slices.ContainsFunc(in.Route, hook.Holds):
			note("hook", hook.Name, describeScope(hook.Scope, in.Route), isMissed(in, hook.Scope))
		case hook.At.NeedsDrain() && !slices.ContainsFunc(in.Route, drains):
			note("hook", hook.Name, fmt.Sprintf("is at %s, and its step drains no node", hook.At), hook.Scope != cluster.Scope{})
		}
	}
	return found
}

func describeScope(scope cluster.Scope, route []cluster.Hop) string {
	if route[0].IsPass() {
		return "is only for upgrades"
	}
	wanted := scope.Kubernetes
	if scope.Distribution != "" {
		wanted = strings.TrimPrefix(wanted+" with the distribution "+scope.Distribution, " with ")
	}
	hops := cluster.Map(route, cluster.Hop.String)
	return fmt.Sprintf("is for %s, and the route is %s", wanted, strings.Join(hops, ", "))
}

func leavesWorkersOut(in Input) bool {
	last := in.Route[len(in.Route)-1]
	return last.TouchesNodes() && slices.ContainsFunc(in.Facts.Nodes, func(node *cluster.Node) bool {
		return node.Host != nil && node.Kubelet.Less(last.Kubernetes) && !in.work.At(last, node).Drains()
	})
}

// isMissed reports whether a scope that matches no hop is a mistake, and not meant for an earlier or a later run.
// The checks run again before each hop, when the route holds only the hops that are left.
func isMissed(in Input, scope cluster.Scope) bool {
	if in.isPass() {
		return false
	}
	from, last := in.Route[0].From, in.Route[len(in.Route)-1]
	// Such a route may end short of the operator's target.
	goesOn := in.Options.Partial() || last.Finishing
	passesBy := func(wanted, from, last cluster.Version) bool {
		return from.Less(wanted) && (!last.Less(wanted) || wanted.Series() == last.Series() && !goesOn)
	}
	takesMinor := slices.ContainsFunc(in.Route, func(hop cluster.Hop) bool {
		return hop.TouchesNodes() && hop.Kubernetes.Series() == firstRelease(scope.Kubernetes).Series()
	})
	switch wanted := firstRelease(scope.Distribution); {
	case scope.Distribution == "":
		return takesMinor && passesBy(cluster.VersionOf(scope.Kubernetes), from.Kubernetes, last.Kubernetes)
	case last.Distribution == "": // there is no catalog
		return !last.Finishing && (scope.Kubernetes == "" || takesMinor)
	default:
		return wanted.IsZero() || passesBy(wanted, cluster.VersionOf(from.Distribution), cluster.VersionOf(last.Distribution))
	}
}

// firstRelease reads a version whose last numbers may be left out.
func firstRelease(typed string) cluster.Version {
	return cluster.VersionOf(typed + strings.Repeat(".0", max(0, 2-strings.Count(typed, "."))))
}
