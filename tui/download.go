package tui

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// offerToDownload is a key of the findings screen. Blockers do not stand in its way: there are days left to correct them.
func (s *findingsScreen) offerToDownload() []binding {
	if s.isPass() || s.asked {
		return nil
	}
	return []binding{bind("D", "download now, and upgrade later", s.askToDownload)}
}

func (s *findingsScreen) askToDownload() {
	var trust string
	if keys := s.preview.KeysToTrust(); len(keys) > 0 {
		nodes := cluster.Map(keys, func(step cluster.Step) string { return step.Node })
		trust = "The repository's key " + keys[0].Source.Fingerprint + " is trusted first, on " + cluster.List(nodes) + "."
	}
	request := cluster.DownloadRequest{TrustKeys: trust != ""}
	body := func(width int) []string {
		room := "It begins only if every node keeps 15% of its disk free."
		if request.LowDisk {
			room = "You accept less than 15% of free disk, at which a kubelet evicts pods by default."
		}
		return paragraphs([]string{s.bold("Download for " + cluster.Count(len(s.preview.Plans), "hop") + " now, and upgrade later")},
			s.drawEntries(width,
				entry("Fetches", "Every hop's programs and images, onto every node. The upgrade then only verifies them."),
				entry("Safety", "Nothing is installed or restarted. "+room),
				entry("Changes", trust),
				entry("Leaves", present.DownloadLeaves),
			))
	}
	s.push(s.newDialog(body, bind("enter", "download", func() { s.download(request) }),
		bind("a", "accept little free disk", func() { request.LowDisk = !request.LowDisk }), bind("esc", "back", s.back)))
}

func (s *findingsScreen) download(request cluster.DownloadRequest) {
	state := "No node has ended yet."
	progress := s.newDialog(func(width int) []string {
		return []string{s.bold("Downloading on every node"), "", cut(s.accent(s.spinner())+" "+state, width)}
	})
	s.push(progress)
	request.Progress = func(_ cluster.NodeDownload, ended, all int) {
		s.mail.post(func() { state = fmt.Sprintf("%d of %s ended", ended, cluster.Count(all, "node")) })
	}
	preview, session := s.preview, s.session
	fetch(s.wizard, "Downloading", func(ctx context.Context) (*cluster.Download, error) { return session.Download(ctx, preview, request) },
		func(result *cluster.Download, err error) {
			s.remove(progress)
			switch {
			case errors.Is(err, context.Canceled):
				s.notice = "Cancelled. A download that is running on a node goes on there."
			case err != nil:
				s.showProblem(err, func() { s.download(request) })
			default:
				s.afterReplan(s)()
				s.ring()
				s.showDownload(preview, result, request)
			}
		})
}

func (s *findingsScreen) showDownload(preview *cluster.Preview, result *cluster.Download, request cluster.DownloadRequest) {
	complete := len(result.Faults()) == 0
	body := func(width int) []string {
		verdict := s.marked(s.good, "✓", present.DownloadVerdict(result), width)
		if !complete {
			verdict = s.marked(s.bad, "✗", present.DownloadVerdict(result), width)
		}
		return paragraphs(verdict, s.drawEntries(width, present.DownloadFaults(result)...), s.drawEntries(width, present.DownloadAdvice(preview, result)...))
	}
	keys := []binding{bind("enter esc", "back to the findings", s.back)}
	if !complete {
		keys = append(keys, bind("r", "try again", func() { s.back(); s.download(request) }))
	}
	s.push(s.newDialog(body, keys...))
}
