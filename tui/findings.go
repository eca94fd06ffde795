package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
)

// findingsScreen lists the findings of the preview, or those that block a hop in mid-run.
type findingsScreen struct {
	page
	findings func() []cluster.Finding
	// recheck checks again, with more findings accepted or repaired.
	recheck func(cluster.Answer)
	// exits are the keys that lead on or away.
	exits func(selected *cluster.Finding) []binding
	// afterRecheck is the notice for when the next check has ended well.
	afterRecheck string
}

func (w *wizard) showFindings() {
	s := &findingsScreen{page: page{wizard: w, stage: stageFindings}}
	s.findings = func() []cluster.Finding { return w.preview.Findings }
	s.recheck = func(more cluster.Answer) {
		options := w.options
		options.Ignore, options.Fix = slices.Concat(options.Ignore, more.Ignore), slices.Concat(options.Fix, more.Fix)
		options.BackupRecipients = slices.Concat(options.BackupRecipients, more.Recipients)
		notice := s.afterRecheck
		s.afterRecheck = ""
		w.replan(w.target, options, func() {
			w.notice = notice
			w.afterReplan(s)()
		})
	}
	s.exits = s.previewExits
	w.push(s)
}

func (w *wizard) askFindings(q cluster.FindingsQuestion, answer reply) screen {
	return &findingsScreen{
		page:     page{wizard: w, stage: stageFindings, decision: true},
		findings: func() []cluster.Finding { return q.Findings },
		recheck:  func(more cluster.Answer) { more.Choice = cluster.Retry; answer(more) },
		exits: func(*cluster.Finding) []binding {
			if q.Hop.IsPass() || q.Hop.Renews {
				return []binding{bind("q", "stop here", w.abandon(answer))}
			}
			return []binding{bind("q", "stop before "+q.Hop.String(), w.abandon(answer))}
		},
	}
}

func (s *findingsScreen) agenda() agenda { return agendaOf(s.findings(), !s.asked && !s.isRenewal()) }

func (s *findingsScreen) blockers() []cluster.Finding {
	return cluster.Filter(s.findings(), cluster.Finding.Blocks)
}

// reachable returns the hops before the first that is blocked, where that is only part of the route.
func (s *findingsScreen) reachable() []cluster.Hop {
	if s.asked || s.isRenewal() {
		return nil
	}
	route := s.preview.Route()
	blocked := slices.IndexFunc(route, func(hop cluster.Hop) bool { return len(cluster.BlockersUpTo(s.findings(), hop.Kubernetes)) > 0 })
	return route[:max(0, blocked)]
}

func (s *findingsScreen) previewExits(selected *cluster.Finding) (keys []binding) {
	if len(s.blockers()) == 0 {
		keys = append(keys, bind("enter", "continue", s.upgrade))
	}
	if selected != nil && (selected.Accepted || selected.Repairing) {
		keys = append(keys, bind("u", "undo", func() { s.undo(selected.ID) }))
	}
	keys = append(keys, bind("esc", "back", s.back))
	if len(s.blockers()) > 0 {
		keys = append(keys, bind("q", "quit", s.quitWith(s.refusal())))
	}
	return keys
}

// refusal leaves the blockers and their fixes in the scrollback.
func (s *findingsScreen) refusal() error {
	problem := &cluster.Problem{
		Outcome: cluster.Refused, What: "the " + s.procedure() + " has " + cluster.Count(len(s.blockers()), "blocker"), State: "nothing was changed",
	}
	if s.renewed != nil {
		problem.State = "the certificates are renewed, and nothing else was changed"
	}
	for _, f := range s.blockers() {
		problem.Log = append(problem.Log, f.ID+": "+f.Message, "    fix: "+f.Fix)
	}
	return problem
}

// copyFix uses the terminal's clipboard, as selecting a folded command would put line ends into it.
func (s *findingsScreen) copyFix(f cluster.Finding) {
	s.unsent += ansi.SetSystemClipboard(cluster.Printable(f.Fix))
	s.notice = "The fix is on the clipboard, if your terminal allows that."
}

func (s *findingsScreen) undo(id string) {
	names := func(entry string) bool { return entry == id || strings.HasPrefix(entry, id+":") }
	options := s.options
	options.Ignore, options.Fix = slices.DeleteFunc(slices.Clone(options.Ignore), names), slices.DeleteFunc(slices.Clone(options.Fix), names)
	s.replan(s.target, options, s.afterReplan(s))
}

func (s *findingsScreen) bindings() []binding {
	a := s.agenda()
	return s.list.bindings(s.table(a), nil, func(row int) []binding {
		again := bind("r", "check again", func() { s.recheck(cluster.Answer{}) })
		others := slices.Concat([]binding{again}, s.offerToSave(),
			cluster.Map(slices.Concat(s.shortcuts(a), s.offerToRehearse(), s.offerToDownload()), binding.hidden))
		if row < 0 {
			return slices.Concat(s.exits(nil), others)
		}
		f := a.findings[row]
		own := s.offerEncryption(f)
		if f.Repair != "" && !f.Repairing {
			own = append(own, bind("f", "repair", func() { s.offerRepair(f) }))
		}
		if f.Blocks() {
			own = append(own, bind("a", "accept", func() { s.offerToAccept(f) }))
		}
		own = append(own, bind("o", "open", func() { s.open(f) }))
		if f.Fix != "" {
			others = append(others, bind("c", "copy the fix", func() { s.copyFix(f) }))
		}
		if len(s.blockers()) > 0 {
			return slices.Concat(own, others[:1], s.exits(&f), others[1:])
		}
		return slices.Concat(s.exits(&f), own, others)
	})
}
