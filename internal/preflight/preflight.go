// Package preflight says what will go wrong on a route. Every check is a pure function of facts and route.
//
// A new check is one file with a function that returns a check, its test, and a line in its group.
// One with a repair is also listed in mendables.
package preflight

import (
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/work"
)

// Input is what the checks read. Facts carries its Survey, and each host that was reached its own.
type Input struct {
	Facts   *cluster.Facts
	Route   []cluster.Hop
	Options cluster.Options

	// work is what each node needs at each hop.
	work work.Route
	// planes compares the control plane's manifests once for all the checks that need that.
	planes func() (controlPlanes, []cluster.Finding)
}

// check looks for one kind of finding. Its words make up docs/findings.md.
type check struct {
	id    string // stable: operators put it in scripts
	title string
	about string // Markdown: when it fires, and why that matters
	// severity is given to findings that set none. Where it varies, this is the gravest and about says when.
	severity cluster.Severity
	repair   string // what --fix does, if anything
	// needs lists the parts of the Survey without which run is not called. The check is then reported as not run.
	needs []cluster.SurveyPart
	// objectsOnly keeps --ignore ID:NODE from accepting the objects on a node.
	objectsOnly bool
	// run may return a finding for each node or object, as they are merged. It need not set their ID.
	// It is nil for a finding that is raised elsewhere.
	run func(in Input) []cluster.Finding
}

// group is a section of docs/findings.md.
type group struct {
	title  string
	checks []check
	// always marks checks that also run on an empty route. The others may rely on Route[0].
	always bool
	// destructive sets the field of that name in its findings.
	destructive bool
}

func groups() []group {
	return slices.Concat(
		[]group{healthChecks(), drainChecks(), apiChecks(), addonChecks()},
		hostChecks(),
		[]group{layoutChecks(), configurationChecks(), backupChecks(), manifestChecks(), runChecks()},
	)
}

// Run returns the findings for the whole route, the gravest first.
func Run(in Input) []cluster.Finding {
	var found []cluster.Finding
	in = in.withPlanes()
	for _, group := range groups() {
		if len(in.Route) == 0 && !group.always {
			continue
		}
		for _, check := range group.checks {
			for _, finding := range check.findings(in) {
				finding.Destructive = group.destructive
				found = append(found, finding)
			}
		}
	}
	return merge(found)
}

// findings runs the check and applies the operator's options to what it finds.
func (c check) findings(in Input) []cluster.Finding {
	if c.run == nil {
		return nil
	}
	raw := unreadParts(in, c.needs...)
	if len(raw) == 0 {
		raw = c.run(in)
	}
	var found []cluster.Finding
	for _, finding := range raw {
		if finding.ID == cluster.FindingNotChecked {
			finding = c.didNotRun(finding, in.Options)
		} else {
			finding.ID = c.id
		}
		if finding.Severity == "" {
			finding.Severity = c.severity
		}
		if len(in.Route) == 0 && finding.Severity == cluster.Blocker {
			finding.Severity = cluster.Warning // there is nothing to block
		}
		finding.Repairing = finding.Repair != "" && slices.Contains(in.Options.Fix, finding.ID)
		found = append(found, splitAccepted(finding, in.Options, c.objectsOnly)...)
	}
	return found
}

// hopReaching returns the first hop that brings the nodes to 1.minor or beyond, if they are not all there yet.
func (in Input) hopReaching(minor int) (cluster.Hop, bool) {
	for _, hop := range in.Route {
		crosses := hop.From.Kubernetes.Minor() < minor || hop.Finishing && hop.Kubernetes.Minor() == minor
		if crosses && hop.Kubernetes.Minor() >= minor {
			return hop, true
		}
	}
	return cluster.Hop{}, false
}

// midHop reports whether our own unfinished hop explains the state of the node.
func (in Input) midHop(node *cluster.Node) bool {
	return node.OurCordon || len(in.Route) > 0 && node.MidHop(in.Route[0].Kubernetes)
}
