package preflight

import "github.com/kubehop/kubehop/internal/cluster"

// runChecks documents the findings that are raised during a run, or for other checks. They have no run function.
var runChecks = []check{{
	id: cluster.FindingNotChecked, severity: cluster.Blocker, title: "A check could not run",
	severities: blockerOrWarning,
	about: "Something that a check reads could not be read in three tries, so the check was skipped. It is a blocker if that " +
		"check can block, and otherwise a warning. The objects of this finding are the IDs of the checks concerned: accept one with " +
		"`--ignore not-checked:ID`, or all on one node with `--ignore not-checked:NODE`.",
}, {
	id: cluster.FindingNoBackup, severity: cluster.Blocker, title: "The backup failed",
	about: "Raised during a run, not by `plan`: the backup before a hop could not be taken or verified. " +
		"Accepting it lets the hop go on without a backup, so kubehop cannot roll it back.",
}, {
	id: cluster.FindingNotReady, severity: cluster.Blocker, title: "Something did not come back in time",
	about: "Raised during a run: a pod, a workload or an add-on is still not ready after its node's upgrade. " +
		"Accepting it lets the run go on without that.",
}, {
	id: cluster.FindingNoDrain, severity: cluster.Blocker, title: "A rollback cannot drain a node",
	about: "For a rollback whose drain does not end, as in a cluster that is too broken to start pods. " +
		"Accepting it stops the kubelet instead, and leaves its pods where they are.",
}}

// notChecked is what a check returns when it cannot read what it needs. Missing is a clause, such as "could not read the pods".
func notChecked(missing string, nodes ...string) finding {
	return finding{
		skipped: true, Nodes: nodes,
		Message: "Not checked: " + missing,
		Fix:     "Fix the cause and check again. Or make these checks by hand, and pass --ignore not-checked:ID or not-checked:NODE.",
	}
}

// unreadParts returns a notChecked finding for each of the parts that the Survey lacks.
func unreadParts(in Input, parts ...cluster.SurveyPart) []finding {
	var found []finding
	for _, part := range parts {
		if in.Facts.Survey == nil {
			return []finding{notChecked("the API was not surveyed")}
		}
		if fault, failed := in.Facts.Survey.Faults[part]; failed {
			found = append(found, notChecked("could not read "+string(part)+": "+fault))
		}
	}
	return found
}
