// Package preflight says what will go wrong on a route, and works out the repairs that --fix asks for. It does no I/O.
//
// Start at Run and the type check. To add a check, declare a check in a file of its own, and name it in groups.
// To offer a repair, describe it in the check and put changes into its findings; cgroupDriver is a short example.
package preflight

import (
	"cmp"
	"slices"
	"sync"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/work"
)

// Input is what the checks read. Facts carries its Survey, and each host that was reached its own.
type Input struct {
	Facts   *cluster.Facts
	Route   []cluster.Hop
	Options cluster.Options

	// The rest is worked out once for all checks, by prepared.
	work       work.Route
	drains     drains
	irrelevant []string
	planes     func() (controlPlanes, []finding)
}

func (in Input) prepared() Input {
	in.work = work.Of(in.Facts, in.Route, in.Options, false)
	in.drains, in.irrelevant = drainsOf(in), irrelevantChecks(in)
	in.planes = sync.OnceValues(func() (controlPlanes, []finding) { return compareManifests(in.onNodes()) })
	return in
}

// check looks for one kind of finding, and may offer a repair. Its words make up docs/findings.md.
type check struct {
	id    string // stable: operators put it in scripts
	title string
	about string // Markdown: when it fires, and why that matters
	// severity is given to findings that set none. Where it varies, this is the gravest.
	severity cluster.Severity
	// severities lists those that its findings have, unless that is severity alone. about says when each applies.
	severities []cluster.Severity
	// needs lists the parts of the Survey without which run is not called. The check is then reported as not run.
	needs []cluster.SurveyPart
	// objectsOnly keeps --ignore ID:NODE from accepting the objects on a node.
	objectsOnly bool
	// run may return a finding for each node or object, as they are merged. It is nil for a finding that is raised elsewhere.
	run func(in Input) []finding

	// repair says what --fix does. It is empty for a check without a repair.
	repair string
	// loses says what the repair gives up or risks. With cluster.LosesNothing, the wizard takes it together with others on one key.
	loses       string
	repairOrder repairOrder
	// repairsInfo has findings of severity Info repaired without --fix. They are an installer's settings, which must be kept.
	repairsInfo bool

	groupOptions // set by allChecks
}

// The usual values of a check's severities.
var (
	blockerOrWarning = []cluster.Severity{cluster.Blocker, cluster.Warning}
	blockerOrInfo    = []cluster.Severity{cluster.Blocker, cluster.Info}
	warningOrInfo    = []cluster.Severity{cluster.Warning, cluster.Info}
	anySeverity      = []cluster.Severity{cluster.Blocker, cluster.Warning, cluster.Info}
)

// finding is what a check reports. Its exported fields are those of the cluster.Finding that it becomes.
type finding struct {
	Severity             cluster.Severity
	Nodes, Objects       []string
	Hop                  cluster.Version
	Message, Detail, Fix string
	// Repair is filled in from changes. A check sets it only for a repair that the plan makes by other means.
	Repair string
	// RepairLoses is set where it differs from what the check's repair loses.
	RepairLoses string
	Remedy      cluster.Remedy
	// changes are the edits that repair it. They hold whole files, and so perhaps secrets.
	changes []change
	// skipped marks the result of notChecked.
	skipped bool
}

// Run returns the findings for the whole route, the gravest first.
func Run(in Input) []cluster.Finding { return findings(in.prepared(), allChecks()...) }

// Drains returns the findings about draining these nodes, the gravest first. It is for drains that belong to no route.
func Drains(facts *cluster.Facts, options cluster.Options, nodes []string) []cluster.Finding {
	if len(nodes) == 0 {
		return nil
	}
	in := withoutRoute(facts, options)
	for _, node := range nodes {
		in.drains[node] = cluster.Version{}
	}
	return findings(in, drainChecks...)
}

// UnencryptedBackup runs that one check, for a backup outside an upgrade. Its findings may have been accepted.
func UnencryptedBackup(facts *cluster.Facts, options cluster.Options) []cluster.Finding {
	return findings(withoutRoute(facts, options), backupUnencrypted)
}

// withoutRoute returns an Input with one blank hop, as nothing would block an empty route.
func withoutRoute(facts *cluster.Facts, options cluster.Options) Input {
	return Input{Facts: facts, Options: options, Route: []cluster.Hop{{}}, drains: drains{}}
}

// findings runs the checks, applies the operator's options to what they find, and merges that.
func findings(in Input, checks ...check) []cluster.Finding {
	var found []cluster.Finding
	for _, c := range checks {
		for _, f := range c.inspect(in) {
			found = append(found, splitAccepted(c.complete(in, f), in.Options, c.objectsOnly)...)
		}
	}
	return merge(found)
}

// inspect runs the check, if the route concerns it and all that it needs could be read.
func (c check) inspect(in Input) []finding {
	if c.run == nil || len(in.Route) == 0 && !c.always || slices.Contains(in.irrelevant, c.id) {
		return nil
	}
	if unread := unreadParts(in, c.needs...); len(unread) > 0 {
		return unread
	}
	if c.nodeHopsOnly {
		in = in.onNodes()
		if len(in.Route) == 0 {
			return nil
		}
	}
	found := c.run(in)
	for i := range found {
		found[i].offerRepair()
	}
	return found
}

// complete adds to a finding what follows from its check and from the options.
func (c check) complete(in Input, f finding) cluster.Finding {
	whole := cluster.Finding{
		ID: c.id, Severity: cmp.Or(f.Severity, c.severity), Nodes: f.Nodes, Objects: f.Objects, Hop: f.Hop,
		Message: f.Message, Detail: f.Detail, Fix: f.Fix, Repair: f.Repair, Destructive: c.destructive,
	}
	if f.Repair != "" {
		whole.RepairLoses = cmp.Or(f.RepairLoses, c.loses)
	}
	if !in.Options.Has(f.Remedy) {
		whole.Remedy = f.Remedy
	}
	fixing := slices.Contains(in.Options.Fix, c.id)
	whole.Repairing = fixing && f.Repair != ""
	if f.skipped {
		whole.ID, whole.Objects = cluster.FindingNotChecked, []string{c.id}
		if c.severity != cluster.Blocker {
			whole.Severity = cluster.Warning
		}
		// --ignore for the check accepts whatever it might have found, unless the operator counts on its repair.
		whole.Accepted = slices.Contains(in.Options.Ignore, c.id) && !fixing
	}
	if len(in.Route) == 0 && whole.Severity == cluster.Blocker {
		whole.Severity = cluster.Warning // there is nothing to block
	}
	return whole
}
