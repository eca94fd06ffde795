package tui

import (
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// shortcuts are the keys that settle many findings at once, or come before the upgrade. The screen lists them below its verdict.
func (s *findingsScreen) shortcuts(a agenda) (keys []binding) {
	if n := a.count(taskRepair); n > 0 {
		keys = append(keys, bind("F", "repair "+cluster.Count(n, "finding")+", which loses nothing", func() { s.repairAll(a.lossless, n) }))
	}
	if len(a.remedies) > 0 {
		parts := english.WordSeries(cluster.Map(a.remedies, present.RemedyPart), "and")
		keys = append(keys, bind("W", "also upgrade "+parts, func() { s.offerRemedies(a.remedies) }))
	}
	if hops := s.reachable(); len(hops) > 0 {
		keys = append(keys, bind("S", "shorten the path to "+hops[len(hops)-1].String()+", up to which nothing blocks", func() { s.shorten(hops) }))
	}
	if len(s.blockers()) == 0 || s.canRehearse() && s.preview.Rehearsal != nil {
		keys = append(keys, s.offerToRehearse()...)
	}
	if len(s.blockers()) == 0 {
		keys = append(keys, s.offerToDownload()...)
	}
	return keys
}

// repairAll asks no question, as it only adds to the plan, which the operator has yet to confirm.
func (s *findingsScreen) repairAll(ids []string, findings int) {
	s.afterRecheck = "1 repair is in the plan. It runs only after you confirm."
	if findings > 1 {
		s.afterRecheck = cluster.Count(findings, "repair") + " are in the plan. They run only after you confirm."
	}
	s.recheck(cluster.Answer{Fix: ids})
}

func (s *findingsScreen) offerRemedies(remedies []cluster.Remedy) {
	var about present.Entries
	for _, remedy := range remedies {
		about = append(about, entry(string(remedy), present.RemedyEffect(remedy)))
	}
	resolved := cluster.Filter(s.findings(), func(f cluster.Finding) bool { return f.IsOpen() && slices.Contains(remedies, f.Remedy) })
	var gists []string
	for _, alike := range cluster.Grouped(resolved, func(f cluster.Finding) string { return f.ID }) {
		gists = append(gists, present.Gist(alike[0]))
	}
	body := func(width int) []string {
		return paragraphs(s.drawEntries(width, about...), s.drawEntries(width, listed("Resolves", gists)),
			wrap(s.dim, "This allows no loss of data. The checks run again, and may find more to decide.", width))
	}
	add := func() {
		s.back()
		s.replan(s.target, s.options.WithRemedies(remedies...), s.afterReplan(s))
	}
	s.push(s.newDecision(body, "Add this to the "+s.procedure()+"? It runs only after you confirm.", bind("y", "add it", add), bind("n esc", "no", s.back)))
}

// shorten ends the path with the last of these hops.
func (s *findingsScreen) shorten(hops []cluster.Hop) {
	last := hops[len(hops)-1]
	// A pin beyond the new target would be refused.
	pins := cluster.Filter(s.target.Via, func(pin string) bool {
		return slices.ContainsFunc(hops[:len(hops)-1], func(hop cluster.Hop) bool { return hop.Kubernetes == cluster.VersionOf(pin) })
	})
	s.replan(cluster.Target{Kubernetes: last.Kubernetes.String(), Distribution: last.Distribution, Via: pins}, s.options, func() {
		s.back()
		s.afterReplan(s.top())()
	})
}
