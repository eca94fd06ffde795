package preflight

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/kubehop/kubehop/internal/cluster"
)

// splitAccepted separates the part of a finding that --ignore accepts from the rest.
func splitAccepted(finding cluster.Finding, options cluster.Options, objectsOnly bool) []cluster.Finding {
	if slices.Contains(options.Ignore, finding.ID) {
		finding.Accepted = true
		return []cluster.Finding{finding}
	}
	var parts []cluster.Finding
	if accepted, rest := partition(finding.ID, finding.Objects, options); len(accepted) > 0 {
		part := finding
		part.Objects, part.Accepted = accepted, true
		parts, finding.Objects = append(parts, part), rest
		if len(rest) == 0 {
			return parts
		}
	}
	if accepted, rest := partition(finding.ID, finding.Nodes, options); len(accepted) > 0 && !objectsOnly {
		part := finding
		part.Nodes, part.Accepted = accepted, true
		parts, finding.Nodes = append(parts, part), rest
		if len(rest) == 0 {
			return parts
		}
	}
	return append(parts, finding)
}

func partition(id string, names []string, options cluster.Options) (accepted, rest []string) {
	for _, name := range names {
		if options.Accepts(id, name) {
			accepted = append(accepted, name)
		} else {
			rest = append(rest, name)
		}
	}
	return accepted, rest
}

// Validate refuses an --ignore or --fix that names no known finding.
func Validate(options cluster.Options) error {
	var known, repairable []string
	for _, check := range allChecks() {
		known = append(known, check.id)
		if check.repair != "" {
			repairable = append(repairable, check.id)
		}
	}
	for _, entry := range options.Ignore {
		id, object, hasObject := strings.Cut(entry, ":")
		if !slices.Contains(known, id) {
			return unknownID("--ignore", id, known)
		}
		if hasObject && object == "" {
			return badOption("--ignore", fmt.Sprintf("%q names no object", entry), "write "+id+":OBJECT for one object or node, or "+id+" for all")
		}
	}
	for _, entry := range options.Fix {
		id, _, hasObject := strings.Cut(entry, ":")
		switch {
		case !slices.Contains(known, id):
			return unknownID("--fix", id, known)
		case !slices.Contains(repairable, id):
			return badOption("--fix", id+" has no repair", "follow the fix that `kubehop plan` prints, or accept it with --ignore "+id)
		case hasObject:
			return badOption("--fix", "a repair cannot be limited to one object", "write --fix "+id)
		}
	}
	return nil
}

func unknownID(flag, id string, known []string) error {
	distance := func(other string) int {
		if len(id) > 3 && strings.Contains(other, id) {
			return 1
		}
		return levenshtein.ComputeDistance(strings.ToLower(id), other)
	}
	fix := "use an ID that `kubehop plan` prints; docs/findings.md lists them all"
	nearest := slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	if distance(nearest) <= len(nearest)/2 {
		fix = "did you mean " + nearest + "? Otherwise " + fix
	}
	return badOption(flag, fmt.Sprintf("there is no finding %q", id), fix)
}

func badOption(flag, what, fix string) error {
	return &cluster.Problem{Outcome: cluster.BadInput, Where: flag, What: what, Fix: fix}
}
