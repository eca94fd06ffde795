package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubehop/kubehop/internal/cluster"
	"github.com/kubehop/kubehop/internal/present"
)

// A renewal of certificates has a preview of its own, and then the findings, confirmation and progress of an upgrade.
// Where the operator came for something else, its summary leads back to that.

// isRenewal reports whether the screen belongs to a renewal.
func (w *wizard) isRenewal() bool {
	if w.run != nil {
		return w.run.IsRenewal()
	}
	return w.config.Renew || slices.ContainsFunc(w.stack, func(s screen) bool { return s.common().renewal })
}

// afterRenewal names what the operator came for, if that is not the renewal itself.
func (w *wizard) afterRenewal() string {
	switch {
	case w.config.Renew:
		return ""
	case w.config.Rollback:
		return "rollback"
	case w.config.Maintain:
		return "maintenance"
	}
	return "upgrade"
}

func (w *wizard) secondConsent() string {
	if next := w.afterRenewal(); next != "" {
		return "The " + next + " is planned once the certificates are renewed. You then see it, and are asked again."
	}
	return ""
}

// offerRenewal stands in for the cluster's screen where expired certificates keep the API from answering.
func (w *wizard) offerRenewal(expired *cluster.ExpiredError, err error, retry func()) {
	if !expired.Renewable { // some of the reasons can be accepted on the findings' screen
		w.pushOffer(func(width int) []string { return w.explain(err, width) }, "see the findings", err, retry)
		return
	}
	hosts := w.expiredTable(expired.PKI)
	w.pushOffer(func(width int) []string {
		return paragraphs(w.marked(w.bad, "✗", "This cluster is down, because its certificates have expired.", width),
			wrap(w.plain, "kubehop can renew them over SSH, and start etcd, the API and the kubelets again. "+
				"The next screen shows how, and changes nothing. "+w.secondConsent(), width),
			hosts.draw(w.theme, width))
	}, "plan the renewal", err, retry)
}

func (w *wizard) pushOffer(body func(width int) []string, onward string, err error, retry func()) {
	d := w.newDialog(perWidth(body), bind("enter", onward, w.previewRenewal), bind("r", "try again", func() { w.back(); retry() }),
		bind("esc", "back", w.back), bind("q", "quit", w.quitWith(err)))
	d.stage, d.renewal = stageCluster, true
	w.push(d)
}

func (w *wizard) expiredTable(pki *cluster.PKI) table {
	t := table{header: []string{"HOST", "EXPIRED", "SINCE", "STOPS"}}
	for name, own := range cluster.Grouped(pki.Expired(), func(c cluster.HostCertificate) string { return c.Host.Name }) {
		first := slices.MinFunc(own, func(a, b cluster.HostCertificate) int { return a.NotAfter.Compare(b.NotAfter) })
		t.add(cell{name, w.plain}, cell{cluster.Count(len(own), "certificate"), w.plain},
			cell{first.NotAfter.UTC().Format("2006-01-02"), w.warn}, cell{present.StoppedBy(own), w.dim})
	}
	return t
}

// previewRenewal first refuses a target that the upgrade would, as the cluster would otherwise be changed for nothing.
func (w *wizard) previewRenewal() {
	session, target, options := w.session, w.config.Target, w.options
	if w.afterRenewal() != "upgrade" || target.Kubernetes == "" && target.Distribution == "" {
		w.showRenewal()
		return
	}
	load(w, "Looking for the target", func(ctx context.Context) (struct{}, error) {
		return struct{}{}, session.CheckTarget(ctx, target, options)
	},
		func(struct{}) { w.showRenewal() })
}

func (w *wizard) showRenewal() {
	w.replanRenewal(w.options, func() {
		s := &renewalScreen{page: page{wizard: w, stage: stagePath, renewal: true}}
		w.push(s)
		if present.Blocked(w.preview.Findings) != "" {
			s.showFindings() // the plan lacks what they keep from being renewed
		}
	})
}

func (w *wizard) replanRenewal(options cluster.Options, done func()) {
	session := w.session
	load(w, "Reading the certificates", func(ctx context.Context) (*cluster.Preview, error) { return session.PreviewRenewal(ctx, options) },
		func(preview *cluster.Preview) {
			w.preview, w.facts, w.options = preview, preview.Facts, options
			done()
		})
}

// renewalScreen shows which files a renewal replaces, and what it restarts.
type renewalScreen struct {
	page
	scroll scroll
	// body describes the preview drawn.
	body  func(width int) []string
	drawn *cluster.Preview
}

func (s *renewalScreen) draw(width, height int) []string {
	if s.drawn != s.preview {
		s.drawn, s.body = s.preview, perWidth(s.describe)
	}
	return s.scroll.draw(s.theme, s.body(width), height)
}

func (s *renewalScreen) describe(width int) []string {
	plan := s.preview.Plans[0]
	if len(plan.Phases) == 0 {
		if present.Blocked(s.preview.Findings) != "" {
			return append([]string{""}, s.marked(s.bad, "✗", "No certificate can be renewed. The findings say why.", width)...)
		}
		return append([]string{""}, s.marked(s.good, "✓", present.NoCertificateIsDue, width)...)
	}
	files := table{header: []string{"FILE", "UNTIL", "HOSTS"}}
	for _, row := range present.RenewedRows(plan) {
		files.add(cell{row.Path, s.plain}, cell{row.Until, s.good}, cell{row.Hosts, s.dim})
	}
	title := s.bold("Renewal of "+cluster.Count(len(plan.RenewedFiles()), "certificate")) + s.dim(" · about "+present.Roughly(plan.Estimate()))
	body := paragraphs(s.drawEntries(width,
		entry("Keeps", "Each certificate's key, names and file. No private key is made."),
		listed("Disrupts", strings.Split(present.RenewalDisruption(plan, s.preview.Facts), "\n")),
		entry("Note", strings.Join(plan.Hop.Notes, "\n")),
	), files.draw(s.theme, width), s.drawEntries(width, present.Phases(plan)))
	return append([]string{"", title, ""}, body...)
}

func (s *renewalScreen) bindings() []binding {
	var keys []binding
	plan := s.preview.Plans[0]
	switch {
	case len(s.preview.Findings) > 0:
		keys = append(keys, bind("enter", "findings", s.showFindings))
	case len(plan.Phases) > 0:
		keys = append(keys, bind("enter", "continue", s.renew))
	}
	if len(plan.Phases) > 0 {
		keys = append(keys, bind("tab", "commands", func() { s.showPlans(plan) }))
	} else {
		keys = append(keys, bind("q", "quit", s.work.leave))
	}
	return slices.Concat(keys, []binding{bind("esc", "back", s.back)}, s.scroll.bindings())
}

func (s *renewalScreen) showFindings() {
	w := s.wizard
	list := &findingsScreen{page: page{wizard: w, stage: stageFindings}}
	list.findings = func() []cluster.Finding { return w.preview.Findings }
	list.recheck = func(more cluster.Answer) {
		w.replanRenewal(w.options.With(cluster.Options{Ignore: more.Ignore, BackupRecipients: more.Recipients}), func() {})
	}
	list.exits = func(*cluster.Finding) []binding {
		back := bind("esc", "back", w.back)
		switch {
		case len(list.blockers()) > 0:
			return []binding{back, bind("q", "quit", w.quitWith(list.refusal()))}
		case len(w.preview.Plans[0].Phases) == 0:
			return []binding{back, bind("q", "quit", w.work.leave)}
		}
		return []binding{bind("enter", "continue", w.renew), back}
	}
	w.push(list)
}

func (w *wizard) renew() {
	preview, session := w.preview, w.session
	run := cluster.Run{Procedure: cluster.ProcedureRenew, Route: preview.Route(), Options: preview.Options}
	run.ClusterName, run.Endpoint = w.identity()
	w.start(newTracker(run, w.config.Now()), preview.Plans, func(ctx context.Context) (cluster.Summary, error) {
		return session.RenewCertificates(ctx, preview.Options)
	})
}

// renewInstead leaves a run that expired certificates have stopped.
func (w *wizard) renewInstead() {
	w.backToHosts()
	w.summary = nil
	w.previewRenewal()
}

func (w *wizard) backToHosts() {
	w.stack = w.stack[:slices.Index(w.stack, screen(w.connecting))+1]
	w.run, w.err, w.preview = nil, nil, nil
}

func (w *wizard) describeRenewalQuestion(q cluster.HopQuestion, warnings present.Entry) present.Entries {
	which := present.Cluster(q.Facts.Config.ClusterName, q.Facts.Config.Endpoint)
	if which.Text == "" { // only the API knows the name
		which = entry("Inventory", w.connecting.path)
	}
	return present.Entries{
		which,
		entry("Renews", present.RenewedCount(q.Plan)),
		entry("Skipped", cluster.List(q.Skipped)),
		listed("Disrupts", strings.Split(present.RenewalDisruption(q.Plan, q.Facts), "\n")),
		consentsEntry(q.Options, q.Findings),
		entry("Window", w.window(q.Plan.Estimate())),
		present.HopBackup(q.Plan, q.Options, q.BackupDir),
		warnings,
		entry("Note", strings.Join(q.Plan.Hop.Notes, "\n")),
		entry("Then", w.secondConsent()),
	}
}

func (w *wizard) showRenewed(summary cluster.Summary) {
	verdict := fmt.Sprintf("The certificates of %s are renewed. Kubernetes is still %s.", w.clusterLabel(), summary.After)
	style, mark := w.good, "✓"
	if len(summary.Done) == 0 {
		verdict = present.NothingChanged
	} else if len(summary.Skipped) > 0 {
		style, mark, verdict = w.warn, "!", verdict+" Some of the work is left to you."
	}
	keys, next := []binding{bind("q enter", "quit, leaving this summary in the terminal", w.work.leave)}, w.afterRenewal()
	if next != "" && len(summary.Done) > 0 {
		keys = []binding{bind("enter", "go on to the "+next, func() { w.goOnAfterRenewal(summary) }), bind("q", "quit here", w.work.leave)}
	}
	about := summaryEntries(&summary)
	d := w.newDialog(func(width int) []string {
		return paragraphs(w.marked(style, mark, verdict, width), w.drawEntries(width, about...))
	}, keys...)
	d.stage = stageSummary
	w.ring()
	w.push(d)
}

// goOnAfterRenewal starts from the hosts again. The renewal stays the wizard's summary until another run has begun.
func (w *wizard) goOnAfterRenewal(summary cluster.Summary) {
	w.renewed, w.config.Resume = &summary, false
	w.backToHosts()
	w.connecting.proceed()
}

// abandonRenewal leaves the wizard afterwards, so that what is left to do stays in the scrollback.
func (w *wizard) abandonRenewal() {
	load(w, "Abandoning the renewal", w.session.AbandonRenewal, func(summary cluster.Summary) {
		w.summary = &summary
		w.work.leave()
	})
}
