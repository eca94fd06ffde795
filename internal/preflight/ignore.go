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
func splitAccepted(f cluster.Finding, options cluster.Options, objectsOnly bool) []cluster.Finding {
	if slices.Contains(options.Ignore, f.ID) {
		f.Accepted = true
		return []cluster.Finding{f}
	}
	var parts []cluster.Finding
	accepts := func(name string) bool { return options.Accepts(f.ID, name) }
	if accepted := cluster.Filter(f.Objects, accepts); len(accepted) > 0 {
		part := f
		part.Objects, part.Accepted = accepted, true
		parts = append(parts, part)
		f.Objects = cluster.Without(f.Objects, accepted)
		if len(f.Objects) == 0 {
			return parts
		}
	}
	if accepted := cluster.Filter(f.Nodes, accepts); len(accepted) > 0 && !objectsOnly {
		part := f
		part.Nodes, part.Accepted = accepted, true
		parts = append(parts, part)
		f.Nodes = cluster.Without(f.Nodes, accepted)
		if len(f.Nodes) == 0 {
			return parts
		}
	}
	return append(parts, f)
}

// Validate refuses an --ignore or --fix that names no known finding.
func Validate(options cluster.Options) error {
	idOf := func(c check) string { return c.id }
	known, repairable := cluster.Map(allChecks(), idOf), cluster.Map(checksInRepairOrder(), idOf)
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
	return cluster.InputError(what, fix).At(flag)
}

// KubeadmIgnores returns the names for kubeadm's --ignore-preflight-errors at a hop: those of its checks that would
// refuse what the operator has accepted, or what is only a warning here.
func KubeadmIgnores(findings []cluster.Finding, hop cluster.Hop) []string {
	const system = "SystemVerification"
	theirs := map[string]string{
		idKernelTooOld: system, idKernelConfig: system, idCgroupV1: system, idCgroupV1Kept: system,
		idImageUnavailable: "ImagePull",
	}
	var names []string
	for _, f := range findings {
		name := theirs[f.ID]
		consented := f.Accepted || name == system && !f.Blocks()
		if name != "" && consented && !hop.Kubernetes.Less(f.Hop) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
