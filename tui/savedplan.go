package tui

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/plan"
	"github.com/kubehop/kubehop/internal/present"
)

// followPlan takes the place of the screens on which the target and the options are chosen.
func (s *connectScreen) followPlan() {
	fetch(s.wizard, "Comparing the cluster with the saved plan", s.session.PreviewSaved, func(preview *cluster.Preview, err error) {
		if s.failure = err; err != nil {
			s.showProblem(err, s.followPlan)
			return
		}
		s.preview, s.facts, s.options = preview, preview.Facts, preview.Options
		s.showSavedPlan()
	})
}

func (w *wizard) showSavedPlan() {
	preview := w.preview
	d := w.newDialog(func(width int) []string {
		return w.marked(w.good, "✓", "Nothing to do: "+w.clusterLabel()+" is at the end of the saved plan.", width)
	}, bind("q", "quit", w.work.leave))
	d.stage = stagePath
	w.push(d)
	if len(preview.Plans) == 0 {
		return
	}
	about, rows := describeSavedPlan(preview, w.config.Ticket), present.HopRows(preview)
	d.body = func(width int) []string {
		verdict := w.marked(w.good, "✓", "The cluster and the configuration are as the saved plan has them.", width)
		hops := w.hopTable(rows, width)
		return paragraphs(verdict, w.drawEntries(width, about...), hops.draw(w.theme, width))
	}
	d.keys = slices.Insert(d.keys, 0, bind("enter", "continue", w.upgrade), bind("tab", "commands", func() { w.showPlans(preview.Plans...) }))
	if len(preview.Findings) > 0 {
		d.keys = slices.Insert(d.keys, 2, bind("o", "open the findings", w.showApprovedFindings))
	}
}

func describeSavedPlan(preview *cluster.Preview, ticket string) present.Entries {
	saved := preview.Approval.Plan
	grave := cluster.Filter(preview.Findings, func(f cluster.Finding) bool { return f.Severity != cluster.Info })
	flags := cluster.Without(present.Flags(preview.Options), present.Flags(cluster.DefaultOptions()))
	return slices.Concat(present.Entries{
		entry("Plan", present.SavedPlan(preview.Approval)),
		entry("Made", present.PlanOrigin(saved)),
		entry("Ticket", ticket),
		entry("Rehearsal", present.RehearsalLine(preview.Rehearsal)),
		entry("Left to do", "about "+present.Cost(preview)),
	}, present.Sittings(saved.Sittings), present.Entries{
		entry("Options", strings.Join(flags, " ")),
		listed("Findings", slices.Compact(cluster.Map(grave, present.Gist))),
	})
}

// showApprovedFindings is only for reading: to accept or repair one would make another plan.
func (w *wizard) showApprovedFindings() {
	w.showAside(func(width int) []string {
		return paragraphs(cluster.Map(w.preview.Findings, func(f cluster.Finding) []string {
			severity := w.severity(f)
			return append([]string{severity.paint(severity.text) + " " + w.bold(f.Heading())}, w.describeFinding(f, 6, width)...)
		})...)
	})
}

// offerToSave is the findings screen's key for a plan that somebody must approve first.
func (s *findingsScreen) offerToSave() []binding {
	if s.isPass() || s.isRenewal() || s.asked {
		return nil
	}
	return []binding{bind("w", "save the plan", s.askWindow)}
}

func (s *findingsScreen) askWindow() {
	about := s.says("A saved plan can be approved first, and carried out later with `kubehop upgrade --plan FILE`.\n\n" +
		"This one takes about " + present.Roughly(s.preview.Estimate()) + ". With a window, it is split into sittings that each fit one.")
	prompt := s.newPrompt(about, "Length of a window, such as 4h. Leave it empty for one sitting.", "", func(text string) {
		preview := *s.preview
		preview.Ticket = s.config.Ticket
		if text == "" {
			s.askPlanFile(&preview)
			return
		}
		fetch(s.wizard, "Splitting the path into sittings", func(ctx context.Context) (_ *cluster.Preview, err error) {
			if preview.Window, err = plan.ParseWindow(text); err == nil {
				preview.Sittings, err = plan.Sittings(&preview, preview.Window)
			}
			return &preview, cmp.Or(err, ctx.Err())
		}, func(split *cluster.Preview, err error) {
			if err != nil {
				s.showProblem(err, func() {})
				return
			}
			s.askPlanFile(split)
		})
	}, s.back)
	prompt.optional = true
	s.push(prompt)
}

func (s *findingsScreen) askPlanFile(preview *cluster.Preview) {
	about := s.says("The plan holds the versions, options and findings that you have seen, and no secret.")
	if len(preview.Sittings) > 0 {
		about = func(width int) []string { return s.drawEntries(width, present.Sittings(preview.Sittings)...) }
	}
	name := fmt.Sprintf("kubehop-plan-%s.json", s.config.Now().Format(time.DateOnly))
	s.push(s.newPrompt(about, "File to save the plan in", name, func(path string) {
		session := s.session
		save := func(ctx context.Context) (*cluster.Approval, error) { return session.SavePlan(ctx, preview, path) }
		load(s.wizard, "Saving the plan", save, func(saved *cluster.Approval) {
			for s.top() != screen(s) {
				s.back()
			}
			s.showSaved(saved, path)
		})
	}, s.back))
}

func (s *findingsScreen) showSaved(saved *cluster.Approval, path string) {
	flags := shellescape.QuoteCommand([]string{"--plan", path, "--plan-digest", saved.ShortDigest()})
	command := cmp.Or(s.config.UpgradeCommand, "kubehop upgrade") + " " + flags
	about := present.Entries{entry("File", saved.File), entry("Digest", saved.ShortDigest()), entry("Run it with", command)}
	if count := len(saved.Plan.Sittings); count > 1 {
		about = append(about, entry("Sittings", fmt.Sprintf("%d; that command carries out the next one each time", count)))
	}
	var blocked []string
	s.push(s.newDialog(func(width int) []string {
		if len(s.blockers()) > 0 {
			blocked = s.marked(s.warn, "!", "It cannot run until its blockers are corrected.", width)
		}
		return paragraphs(s.marked(s.good, "✓", "The plan is saved. Nothing has changed.", width), blocked, s.drawEntries(width, about...))
	}, bind("q", "quit", s.work.leave), bind("esc", "back", s.back)))
}

// describeApproval is for a hop's confirmation, which has little room.
func (w *wizard) describeApproval(q cluster.HopQuestion) present.Entries {
	var digest string
	if w.run.Approval.Binds() {
		digest = w.run.Approval.ShortDigest()
	}
	_, sitting, _ := strings.Cut(q.Sitting, "sitting ")
	return present.Entries{entry("Plan", digest), entry("Ticket", cmp.Or(w.config.Ticket, w.run.Ticket)), entry("Sitting", sitting)}
}
