package tui

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/lipgloss"

	"github.com/kubehop/kubehop/internal/cluster"
)

// patience is only ever used up by a failing test.
const patience = 30 * time.Second

// operator sits at a wizard whose loop the test turns by hand.
type operator struct {
	*wizard
	t    testing.TB
	fake *fakeSession
}

func plainTheme() theme { return newTheme(lipgloss.NewRenderer(io.Discard), true) }

func sitDown(t testing.TB, fake *fakeSession, config Config) *operator {
	config.Now = noon
	if config.Open == nil {
		config.Open = func(_ context.Context, _ string, _ cluster.Asker, emit func(cluster.Event)) (Session, error) {
			fake.emit = emit
			return fake, nil
		}
	}
	o := &operator{newWizard(t.Context(), config, plainTheme()), t, fake}
	t.Cleanup(func() { _, _ = o.finish() })
	return o
}

// atCluster returns an operator who has connected.
func atCluster(t testing.TB, fake *fakeSession) *operator {
	return sitDown(t, fake, Config{Inventory: "hosts.ini"}).sees("[Cluster]")
}

func (o *operator) toFindings() *operator {
	return o.keys("enter").sees("[Target]").keys("enter").sees("[Path]").keys("enter").sees("[Findings]")
}

// inRun returns an operator whose run has been started.
func inRun(t testing.TB, fake *fakeSession) *operator {
	return atCluster(t, fake).toFindings().keys("enter").sees("[Upgrade]")
}

// until turns the loop until something holds.
func (o *operator) until(what string, holds func() bool) *operator {
	o.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Millisecond) {
		if o.Update(tickMsg{}); holds() {
			return o
		}
		if time.Now().After(deadline) {
			o.t.Fatalf("waited in vain for %s on:\n%s", what, o.View())
		}
	}
}

// sees waits until the screen shows a text and takes keys.
func (o *operator) sees(text string) *operator {
	o.t.Helper()
	return o.until(text, func() bool {
		return strings.Contains(o.View(), text) && !o.top().common().guarded() && !o.held() && !o.planning()
	})
}

// planning reports whether the screen awaits work that does not keep it from taking keys.
func (o *operator) planning() bool {
	switch s := o.top().(type) {
	case *pathScreen:
		return s.tuning.running
	case *targetScreen:
		return s.times.awaited > 0
	}
	return false
}

func (o *operator) seesNo(text string) *operator {
	o.t.Helper()
	if strings.Contains(o.View(), text) {
		o.t.Fatalf("%q is on the screen:\n%s", text, o.View())
	}
	return o
}

// keys presses named keys, and types anything else in one burst.
func (o *operator) keys(names ...string) *operator {
	special := map[string]tea.KeyType{"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "down": tea.KeyDown, "up": tea.KeyUp,
		"left": tea.KeyLeft, "right": tea.KeyRight, "ctrl+c": tea.KeyCtrlC, "backspace": tea.KeyBackspace}
	for _, name := range names {
		key := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(name)}
		if keyType, ok := special[name]; ok {
			key = tea.KeyMsg{Type: keyType}
		}
		o.Update(key)
		o.View()
	}
	return o
}

func (o *operator) pastes(text string) *operator {
	o.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(text), Paste: true})
	return o
}

// isAsked puts a question, and returns the moment it has arrived.
func (o *operator) isAsked(question cluster.Question) <-chan cluster.Answer {
	o.t.Helper()
	answers := make(chan cluster.Answer, 1)
	go func() {
		if answer, err := o.Ask(o.work.ctx, question); err == nil {
			answers <- answer
		}
	}()
	o.until("the question", func() bool { return o.waiting() != nil })
	return answers
}

func (o *operator) hopQuestion(i int) cluster.HopQuestion {
	return cluster.HopQuestion{Facts: o.fake.facts, Plan: o.fake.plan(o.fake.route[i]), BackupDir: "/state/backups", First: i == 0}
}

func failureQuestion() cluster.FailureQuestion {
	return cluster.FailureQuestion{Step: cluster.Step{Kind: cluster.StepKubelet, Node: "worker1", Title: "upgrade the kubelet"}, CanSkip: true,
		Problem: &cluster.Problem{Where: "worker1, hop to v1.33.4", What: "the package could not be installed: the disk is full",
			State: "the control plane is at v1.33.4; worker1 is drained and stays cordoned", Fix: "free some space in /var on worker1, then retry",
			Log: []string{"dpkg: error processing archive kubelet_1.33.4-1.1_amd64.deb (--unpack):", " failed to write (No space left on device)"}}}
}

func await[T any](t testing.TB, from <-chan T) T {
	t.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}
