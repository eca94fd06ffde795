package route

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
)

// checkReleases finds what is wrong between the releases of a catalog.
func checkReleases(entries []listed) *cluster.Problem {
	lines := map[[2]cluster.Version]int{}
	byDistribution := map[cluster.Version][]listed{}
	for _, entry := range entries {
		if entry.distribution.IsZero() != entries[0].distribution.IsZero() {
			lacking := entry
			if !entry.distribution.IsZero() {
				lacking = entries[0]
			}
			return atLine(lacking.line, "the release names no distribution version, though others do", "give every release one, or none")
		}
		key := [2]cluster.Version{entry.Kubernetes, entry.distribution}
		if first, seen := lines[key]; seen {
			return atLine(entry.line, fmt.Sprintf("%s is a duplicate of the release on line %d", entry, first), "remove one of the two")
		}
		lines[key] = entry.line
		byDistribution[entry.distribution] = append(byDistribution[entry.distribution], entry)
	}
	for _, entry := range entries {
		for i, to := range entry.upgradesTo {
			if byDistribution[to] == nil {
				return atLine(entry.edgeLines[i], fmt.Sprintf("upgradesTo names %s, which is no release's distribution version", bare(to)),
					"add that release, or remove it from the list")
			}
		}
	}
	walk := cycleWalk{byDistribution: byDistribution, open: map[cluster.Version]bool{}}
	for _, entry := range entries {
		if problem := walk.visit(entry.distribution); problem != nil {
			return problem
		}
	}
	return nil
}

// cycleWalk follows upgradesTo depth first.
type cycleWalk struct {
	byDistribution map[cluster.Version][]listed
	open           map[cluster.Version]bool // true while on the trail, false once done
	trail          []string
}

func (w *cycleWalk) visit(from cluster.Version) *cluster.Problem {
	if _, seen := w.open[from]; seen {
		return nil
	}
	w.open[from] = true
	w.trail = append(w.trail, bare(from))
	for _, entry := range w.byDistribution[from] {
		for i, to := range entry.upgradesTo {
			// A distribution version with several Kubernetes versions names itself to allow steps between them.
			if to == from && len(w.byDistribution[from]) > 1 {
				continue
			}
			if w.open[to] {
				cycle := strings.Join(w.trail[slices.Index(w.trail, bare(to)):], " -> ")
				return atLine(entry.edgeLines[i], fmt.Sprintf("upgradesTo makes a cycle: %s -> %s", cycle, bare(to)),
					"remove the step that does not lead to a newer release")
			}
			if problem := w.visit(to); problem != nil {
				return problem
			}
		}
	}
	w.open[from] = false
	w.trail = w.trail[:len(w.trail)-1]
	return nil
}

// bare writes a version without the "v" that marks Kubernetes' own.
func bare(v cluster.Version) string { return strings.TrimPrefix(v.String(), "v") }
