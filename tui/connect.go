package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubehop/kubehop/internal/cluster"
)

// connectScreen shows each host's result as it arrives.
type connectScreen struct {
	page
	path    string
	results []cluster.Event
	// places holds each host's index in results.
	places map[string]int
	// warnings are about the inventory. The cluster's screen shows them, as this one is soon left.
	warnings []string
	failure  error
	scroll   scroll
}

func (w *wizard) connect(path string) {
	w.connecting = &connectScreen{page: page{wizard: w, stage: stageHosts}, path: path}
	w.push(w.connecting)
	w.connecting.open()
}

func (s *connectScreen) open() {
	s.closeSession()
	s.results, s.places, s.warnings, s.failure = nil, map[string]int{}, nil, nil
	fetch(s.wizard, "Connecting", func(ctx context.Context) (Session, error) {
		return s.config.Open(ctx, s.path, s.wizard, s.mail.emit)
	}, func(session Session, err error) {
		s.failure = err
		if err == nil {
			s.session = session
			s.proceed()
		}
	})
}

func (s *connectScreen) proceed() {
	if run := s.session.Unfinished(); run != nil && run.IsRenewal() {
		s.offerResume(run)
		return
	}
	if s.config.Renew {
		s.previewRenewal()
		return
	}
	if s.config.Rollback && !s.unfinishedRollback() {
		s.previewRollback()
		return
	}
	if saved := s.config.Approval; saved != nil && !s.session.Unfinished().Follows(saved) {
		s.followPlan()
		return
	}
	if run := s.session.Unfinished(); run != nil {
		s.failure = run.RefuseOtherBackup(s.config.BackupDir)
		if s.failure == nil && run.IsPass() && run.Updated.IsZero() {
			s.offerToEndPass(run)
		} else if s.failure == nil {
			s.offerResume(run)
		}
		return
	}
	if s.config.Resume {
		s.notice = "This cluster has no unfinished run."
	}
	s.showCluster()
}

func (s *connectScreen) see(event cluster.Event) {
	switch event.Type {
	case cluster.Warned:
		if !slices.Contains(s.warnings, event.Message) {
			s.warnings = append(s.warnings, event.Message)
		}
	case cluster.HostReached, cluster.HostFailed:
		if place, known := s.places[event.Node]; known {
			s.results[place] = event
			return
		}
		s.places[event.Node], s.results = len(s.results), append(s.results, event)
	}
}

// hosts draws the results, failures first, within a height.
func (s *connectScreen) hosts(width, height int) []string {
	var failed, reached [][]cell
	for _, result := range s.results {
		if result.Type == cluster.HostFailed {
			failed = append(failed, []cell{{"✗ " + result.Node, s.bad}, {result.Cause, s.plain}})
		} else {
			reached = append(reached, []cell{{"✓ " + result.Node, s.good}, {"connected", s.dim}})
		}
	}
	tally := fmt.Sprintf("%d reached, %d failed", len(reached), len(failed))
	rows := table{header: []string{"", ""}, rows: slices.Concat(failed, reached)}
	rows.rows = rows.rows[:max(0, min(len(rows.rows), height-2))]
	return paragraphs([]string{spread(s.bold("Hosts")+"  "+s.dim(s.path), "  "+s.dim(tally), width)}, rows.draw(s.theme, width))
}

func (s *connectScreen) draw(width, height int) []string {
	var why []string
	if errors.Is(s.failure, context.Canceled) {
		why = []string{s.warn("! Cancelled.")}
	} else if s.failure != nil {
		why = s.explain(s.failure, width)
	}
	lines := paragraphs(s.hosts(width, max(6, height-len(why)-2)), why)
	return s.scroll.draw(s.theme, append([]string{""}, lines...), height)
}

func (s *connectScreen) bindings() []binding {
	keys := []binding{bind("r", "connect again", s.open)}
	if s.session != nil {
		keys = slices.Insert(keys, 0, bind("enter", "continue", s.proceed))
	}
	if s.stack[0] != screen(s) {
		keys = append(keys, bind("esc", "back", func() { s.closeSession(); s.back() }))
	}
	if !errors.Is(s.failure, context.Canceled) {
		keys = append(keys, bind("q", "quit", s.quitWith(s.failure)))
	}
	return append(keys, s.scroll.bindings()...)
}

// hostsSoFar keeps the results in sight above a question that comes while connecting.
func (w *wizard) hostsSoFar(width int) []string {
	if w.session != nil || w.connecting == nil || !slices.Contains(w.stack, screen(w.connecting)) {
		return nil
	}
	return w.connecting.hosts(width, w.height/3)
}

func (w *wizard) askSecret(q cluster.TextQuestion, answer reply) screen {
	prompt := w.newPrompt(w.hostsSoFar, q.Prompt, "",
		func(text string) { answer(cluster.Answer{Choice: cluster.Yes, Text: text}) }, answer.with(cluster.No))
	prompt.input.secret = !q.Echo
	prompt.keys[1].help = "do not answer"
	return prompt
}

func (w *wizard) askHostKeys(q cluster.HostKeyQuestion, answer reply) screen {
	var keys []string
	for _, key := range q.Keys {
		keys = append(keys, w.bold(key.Host)+"  "+w.dim(key.Address+"  "+key.Type), "  "+w.plain(key.Fingerprint))
	}
	body := func(width int) []string {
		return paragraphs(w.hostsSoFar(width), w.marked(w.warn, "!", "known_hosts has no key for "+cluster.Count(len(q.Keys), "host")+".", width), keys,
			wrap(w.dim, "To compare, run on a host's console:\n  for key in /etc/ssh/ssh_host_*.pub; do ssh-keygen -lf $key; done", width))
	}
	return w.newDecision(body, "Trust these keys and remember them?",
		bind("y", "trust", answer.with(cluster.Yes)), bind("n esc", "do not connect", answer.with(cluster.No)))
}
