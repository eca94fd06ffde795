package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// findingsScreen lists the findings of the preview, or those that block a hop in mid-run.
type findingsScreen struct {
	page
	findings func() []cluster.Finding
	// recheck checks again, with more findings accepted or repaired.
	recheck func(cluster.Answer)
	// exits are the keys that lead on or away.
	exits func(selected *cluster.Finding) []binding
}

func (w *wizard) showFindings() {
	s := &findingsScreen{page: page{wizard: w, stage: stageFindings}}
	s.findings = func() []cluster.Finding { return w.preview.Findings }
	s.recheck = func(more cluster.Answer) {
		options := w.options
		options.Ignore, options.Fix = slices.Concat(options.Ignore, more.Ignore), slices.Concat(options.Fix, more.Fix)
		options.BackupRecipients = slices.Concat(options.BackupRecipients, more.Recipients)
		w.replan(w.target, options, w.afterReplan(s))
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

func (s *findingsScreen) blockers() []cluster.Finding {
	return cluster.Filter(s.findings(), cluster.Finding.Blocks)
}

// reachable returns the hops before the first that is blocked, where that is only part of the route.
func (s *findingsScreen) reachable() []cluster.Hop {
	if s.asked {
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
	if hops := s.reachable(); len(hops) > 0 {
		last := hops[len(hops)-1]
		// A pin beyond the new target would be refused.
		pins := cluster.Filter(s.target.Via, func(pin string) bool {
			return slices.ContainsFunc(hops[:len(hops)-1], func(hop cluster.Hop) bool { return hop.Kubernetes == cluster.VersionOf(pin) })
		})
		keys = append(keys, bind("s", "shorten", func() {
			s.replan(cluster.Target{Kubernetes: last.Kubernetes.String(), Distribution: last.Distribution, Via: pins}, s.options, func() {
				s.back()
				s.afterReplan(s.top())()
			})
		}))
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

func (t theme) severity(f cluster.Finding) cell {
	switch {
	case f.Repairing:
		return cell{"✓ to repair", t.good}
	case f.Accepted:
		return cell{"! accepted", t.warn}
	case f.Severity == cluster.Blocker:
		return cell{"✗ blocker", t.bad}
	case f.Severity == cluster.Warning:
		return cell{"! warning", t.warn}
	}
	return cell{"· info", t.dim}
}

func (s *findingsScreen) table() table {
	rows := table{header: []string{"SEVERITY", "AT", "FINDING"}}
	for _, f := range s.findings() {
		rows.add(s.severity(f), cell{cmp.Or(f.Hop.String(), "now"), s.dim}, cell{f.Message, s.plain})
	}
	return rows
}

func (s *findingsScreen) verdict(width int) []string {
	n := len(s.blockers())
	if n == 0 {
		return s.unblocked(width)
	}
	text := cluster.Count(n, "blocker") + ". Fix it and check again, or accept the risk."
	if n > 1 {
		text = cluster.Count(n, "blocker") + ". Fix them and check again, or accept each risk."
	}
	if hops := s.reachable(); len(hops) > 0 {
		text += fmt.Sprintf("\nThe way to %s is clear: press s to go only that far.", hops[len(hops)-1].Release)
	}
	return s.marked(s.bad, "✗", text, width)
}

// unblocked is the verdict when the upgrade can go on. A blocker that was accepted is still there.
func (s *findingsScreen) unblocked(width int) []string {
	accepted := cluster.Filter(s.findings(), func(f cluster.Finding) bool { return f.Severity == cluster.Blocker && f.Accepted && !f.Repairing })
	if len(accepted) == 0 && s.rehearsalFailed() {
		return s.marked(s.plain, "·", "The checks themselves find no blocker.", width)
	}
	if len(accepted) == 0 {
		return s.marked(s.good, "✓", "Nothing blocks the "+s.procedure()+".", width)
	}
	text := "The " + s.procedure() + " goes on in spite of " + cluster.Count(len(accepted), "blocker") + " that you have accepted."
	return s.marked(s.warn, "!", text, width)
}

func (s *findingsScreen) draw(width, height int) []string {
	lines := slices.Concat([]string{""}, s.verdict(width), s.rehearsalOffer(width), []string{""})
	if len(s.findings()) == 0 {
		if s.isPass() || s.isRenewal() {
			return append(lines, wrap(s.dim, "The checks found nothing to report.\n\nNext comes the confirmation. Nothing has changed so far.", width)...)
		}
		return append(lines, wrap(s.dim, "The checks found nothing to report on the whole path. They run again before each hop.\n\n"+
			"Next comes the first hop's confirmation. Nothing has changed so far.", width)...)
	}
	lines = append(lines, s.list.draw(s.theme, s.table(), nil, width, max(4, (height-len(lines))*2/5))...)
	if s.list.cursor < 0 {
		return lines
	}
	selected := s.findings()[s.list.cursor]
	label := s.bold(selected.ID)
	if selected.Fix != "" {
		label += s.dim(" · ") + s.accent("c") + s.dim(" copies the fix")
	}
	lines = append(lines, "", s.rule(label, width))
	detail := s.describeFinding(selected, 6, width)
	if room := max(1, height-len(lines)); len(detail) > room {
		detail = append(detail[:room-1], s.accent("… press o to read it all"))
	}
	return append(lines, detail...)
}

// describeFinding names at most limit nodes and objects.
func (t theme) describeFinding(f cluster.Finding, limit, width int) []string {
	about := present.FindingEntries(f, cluster.ListUpTo(f.Nodes, limit), cluster.ListUpTo(f.Objects, limit))
	return append(wrap(t.plain, f.Message, width), t.drawEntries(width, about...)...)
}

// open shows a finding with its fix and every name in full.
func (s *findingsScreen) open(f cluster.Finding) {
	message := strings.Join(wrap(s.plain, f.Message, s.width-2), "\n")
	s.showText(f.ID, message+"\n\n"+underHeadings(present.FindingEntries(f, strings.Join(f.Nodes, "\n"), strings.Join(f.Objects, "\n"))))
}

func (s *findingsScreen) bindings() []binding {
	return s.list.bindings(s.table(), nil, func(row int) []binding {
		again := bind("r", "check again", func() { s.recheck(cluster.Answer{}) })
		if row < 0 {
			return slices.Concat(s.exits(nil), []binding{again}, s.offers())
		}
		f := s.findings()[row]
		remedies := s.offerEncryption(f)
		if f.Repair != "" && !f.Repairing {
			remedies = append(remedies, bind("f", "repair", func() { s.offerRepair(f) }))
		}
		if f.Blocks() {
			remedies = append(remedies, bind("a", "accept", func() { s.offerToAccept(f) }))
		}
		if f.Fix != "" {
			remedies = append(remedies, bind("c", "copy the fix", func() { s.copyFix(f) }).hidden())
		}
		if len(s.blockers()) > 0 {
			return slices.Concat([]binding{bind("o enter right", "open", func() { s.open(f) }), again}, remedies, s.exits(&f), s.offers())
		}
		return slices.Concat(s.exits(&f), []binding{bind("o right", "open", func() { s.open(f) }), again}, remedies, s.offers())
	})
}

// offers are the keys for what may come before the upgrade.
func (s *findingsScreen) offers() []binding {
	return slices.Concat(s.offerToSave(), s.offerToRehearse(), s.offerToDownload())
}
