package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

func (s *findingsScreen) canRehearse() bool { return !s.isPass() && !s.isRenewal() && !s.asked }

func (s *findingsScreen) rehearsalFailed() bool {
	return s.canRehearse() && s.preview.Rehearsal != nil && !s.preview.Rehearsal.Passed()
}

// offerToRehearse is the findings screen's key, which its shortcuts announce.
func (s *findingsScreen) offerToRehearse() []binding {
	if !s.canRehearse() {
		return nil
	}
	if s.preview.Rehearsal != nil {
		return []binding{bind("h", "see the rehearsal", func() { s.showRehearsal(cluster.RehearsalRequest{}) })}
	}
	return []binding{bind("h", "rehearse it first, on a copy of the cluster's data", func() { s.askToRehearse(&cluster.RehearsalRequest{}) })}
}

// rehearsalVerdict is the line below the verdict of the checks, once the path has been rehearsed.
func (s *findingsScreen) rehearsalVerdict(width int) []string {
	if !s.canRehearse() || s.preview.Rehearsal == nil {
		return nil
	}
	text := "The rehearsal " + present.RehearsalLine(s.preview.Rehearsal) + "."
	if s.rehearsalFailed() {
		return s.marked(s.bad, "✗", text, width)
	}
	return s.marked(s.good, "✓", text, width)
}

func (s *findingsScreen) askToRehearse(request *cluster.RehearsalRequest) {
	body := func(width int) []string {
		return paragraphs([]string{s.bold("Rehearse " + cluster.Count(len(s.preview.Plans), "hop") + " on a copy of the cluster's data")},
			s.drawEntries(width,
				entry("Tries", "Each hop's real kubeadm, etcd, control plane, kube-proxy and kubelet, with your settings, repairs and add-ons. "+
					"Every stored object must still be readable."),
				entry("Where", cmp.Or(request.On, "The control plane with most room")+". The copy holds every Secret and the cluster's keys, in memory only."),
				entry("Safety", "It has no network, and caps on memory and disk traffic. Nothing in the cluster changes, and only downloads stay."),
				entry("Time", "About a minute a hop, and the downloads."),
			))
	}
	choose := func() {
		prompt := s.newPrompt(s.says("Any host of the inventory will do, if it has a container runtime and the memory. It gets every Secret."),
			"Host for the copy. Leave it empty for the control plane with most room.", request.On, func(host string) {
				request.On = host
				s.back()
			}, s.back)
		prompt.optional = true
		s.push(prompt)
	}
	s.push(s.newDialog(body, bind("enter", "rehearse", func() { s.rehearse(*request) }), bind("t", "type a host", choose), bind("esc", "back", s.back)))
}

func (s *findingsScreen) rehearse(request cluster.RehearsalRequest) {
	var begun []present.Entry
	progress := s.newDialog(func(width int) []string {
		var lines []string
		for i := max(0, len(begun)-(s.height-8)); i < len(begun); i++ {
			mark := s.dim("·")
			if i == len(begun)-1 {
				mark = s.accent(s.spinner())
			}
			label := mark + " " + s.dim(fmt.Sprintf("%-9s", begun[i].Label))
			for _, line := range wrap(s.plain, begun[i].Text, width-12) {
				lines, label = append(lines, pad(label, 12)+line), ""
			}
		}
		return append([]string{s.bold("Rehearsing on a copy of the cluster's data"), ""}, lines[max(0, len(lines)-(s.height-8)):]...)
	})
	s.push(progress)
	told := request
	told.Progress = func(hop cluster.Version, doing string) {
		s.mail.post(func() { begun = append(begun, entry(cmp.Or(hop.String(), "now"), doing)) })
	}
	preview, session := s.preview, s.session
	fetch(s.wizard, "Rehearsing", func(ctx context.Context) (*cluster.Rehearsal, error) { return session.Rehearse(ctx, preview, told) },
		func(result *cluster.Rehearsal, err error) {
			s.remove(progress)
			switch {
			case errors.Is(err, context.Canceled):
				s.notice = "The rehearsal was cancelled, and its copy is gone."
			case err != nil:
				s.showProblem(err, func() { s.rehearse(request) })
			default:
				preview.Rehearsal = result
				s.afterReplan(s)()
				s.ring()
				s.showRehearsal(request)
			}
		})
}

func (s *findingsScreen) showRehearsal(request cluster.RehearsalRequest) {
	result := s.preview.Rehearsal
	body := func(width int) []string {
		verdict := s.marked(s.good, "✓", present.RehearsalVerdict(result), width)
		if !result.Passed() {
			verdict = s.marked(s.bad, "✗", present.RehearsalVerdict(result), width)
		}
		_, rows := present.RehearsedHops(result)
		hops := table{header: []string{"HOP", "RESULT", "OBJECTS READ", "TIME"}}
		for i, row := range rows {
			outcome := cell{row[1], s.good}
			if !result.Hops[i].Passed {
				outcome = cell{row[1], s.bad}
			}
			hops.add(cell{row[0], s.plain}, outcome, cell{row[2], s.plain}, cell{row[3], s.dim})
		}
		findings := cluster.Map(result.Findings, func(f cluster.Finding) []string {
			severity := s.severity(f)
			return append([]string{severity.paint(severity.text) + " " + s.bold(f.Heading())}, s.describeFinding(f, 6, width)...)
		})
		cost := wrap(s.dim, "It took "+present.RehearsalCost(result)+".", width)
		return paragraphs(slices.Concat([][]string{verdict, hops.draw(s.theme, width)}, findings, [][]string{cost})...)
	}
	s.push(s.newDialog(body, bind("enter esc", "back to the findings", s.back), bind("r", "rehearse again", func() { s.back(); s.askToRehearse(&request) })))
}

// rehearsalEntry is for the first confirmation.
func (w *wizard) rehearsalEntry(q cluster.HopQuestion) present.Entry {
	if !q.First {
		return present.Entry{}
	}
	return entry("Rehearsal", present.RehearsalLine(w.run.Rehearsal))
}
