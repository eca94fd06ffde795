package preflight

import "github.com/kubehop/kubehop/internal/cluster"

// rehearsalChecks documents the findings that only `kubehop rehearse` raises. They have no run function.
var rehearsalChecks = []check{{
	id: cluster.FindingNoStart, severity: cluster.Blocker, title: "etcd or the API server does not start on the cluster's data",
	about: "Raised by a [rehearsal](rehearsal.md), with the program's own words. The later hops are then not tried. " +
		"A program that does not even start on empty data is reported as `target-rejects-flags`.",
}, {
	id: cluster.FindingUnreadable, severity: cluster.Blocker, title: "A hop's API server cannot read a stored object",
	about: "Raised by a rehearsal. The object is stored in an API version that the hop has removed, is encrypted with a key that is " +
		"no longer configured, or is damaged. One such object fails every list of its resource. The running API server may still " +
		"serve it from its cache, until it restarts.",
}, {
	id: cluster.FindingDropped, severity: cluster.Blocker, title: "A hop no longer serves some objects, or an API version that is turned on",
	about: "Raised by a rehearsal. The objects stay in etcd, but have no effect and can be neither read nor deleted. An API version " +
		"is named if `--runtime-config` turns it on, and the hop's API server starts without it.",
}, {
	id: cluster.FindingFailsOnCopy, severity: cluster.Blocker, title: "An add-on, a chart or a repair fails on the copy",
	about: "Raised by a rehearsal, which applies each at its place in the path, to that hop's API server. Its later steps are left out.",
}, {
	id: cluster.FindingNotRehearsed, severity: cluster.Blocker, title: "Something could not be rehearsed",
	severities: anySeverity,
	about: "A blocker if the rehearsal broke off, or had to leave out a node. A warning for objects that need a KMS or a conversion " +
		"webhook, and for a program that needs the network to start. A note for aggregated APIs, admission webhooks, Helm's hooks " +
		"and upgrades that are yours to make.",
}}

// Settle treats a rehearsal's findings as Run does its own: it applies --ignore, merges them, and puts the gravest first.
func Settle(found []cluster.Finding, options cluster.Options) []cluster.Finding {
	var parts []cluster.Finding
	for _, f := range found {
		parts = append(parts, splitAccepted(f, options, false)...)
	}
	return merge(parts)
}
