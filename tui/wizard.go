package tui

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/kubehop/kubehop/internal/cluster"
)

const tickInterval = 80 * time.Millisecond

// wizard is the Bubble Tea model: a stack of screens, and what they share. Only the screen's loop touches it.
type wizard struct {
	theme
	config   Config
	work     *work
	mail     *mailbox
	terminal io.Writer

	width, height int
	ticks         int
	stack         []screen
	slowCall      *slowCall
	notice        string // shown until the next key
	// unsent is what the terminal is to get besides the frame, such as a bell.
	unsent string

	connecting *connectScreen
	session    Session
	facts      *cluster.Facts
	target     cluster.Target
	options    cluster.Options
	preview    *cluster.Preview
	lastView   *pathView
	run        *tracker // nil until a run is started

	// renewed is the renewal that the operator has gone on from.
	renewed *cluster.Summary
	summary *cluster.Summary
	err     error
}

// screen is one page of the wizard. Each embeds a page.
type screen interface {
	draw(width, height int) []string
	// bindings lists the keys that work now, the most useful first. The help line is made from it.
	bindings() []binding
	// typing returns the field that takes text now, or nil.
	typing() *field
	common() *page
}

type page struct {
	*wizard
	stage stage
	// asked marks the screen of a session's question, and aside one that is only for reading.
	asked, aside bool
	// renewal marks the screen from which on all are about a renewal of certificates.
	renewal bool
	// decision marks a screen that ignores pastes, and all keys until it has been up for guardTicks with none pressed.
	decision   bool
	quietTicks int
	// list is the cursor and the filter of a screen that has one list.
	list list
}

func (p *page) common() *page  { return p }
func (p *page) typing() *field { return p.list.search.typing() }

type (
	tickMsg struct{}
	mailMsg struct{}
)

func newWizard(ctx context.Context, config Config, theme theme) *wizard {
	if config.Now == nil {
		config.Now = time.Now
	}
	w := &wizard{theme: theme, config: config, width: 80, height: 24, terminal: io.Discard, options: cluster.DefaultOptions().With(config.Options)}
	w.mail = &mailbox{urgent: make(chan struct{}, 1)}
	w.work = &work{stopping: make(chan struct{})}
	w.work.ctx, w.work.leave = context.WithCancel(ctx)
	if config.Inventory != "" || config.Simulated {
		w.connect(config.Inventory)
	} else {
		w.push(w.newStart())
	}
	return w
}

func (w *wizard) Init() tea.Cmd { return tea.Batch(nextTick(), w.nextMail) }

func nextTick() tea.Cmd {
	return tea.Tick(tickInterval, func(time.Time) tea.Msg { return tickMsg{} })
}

func (w *wizard) nextMail() tea.Msg {
	select {
	case <-w.mail.urgent:
	case <-w.work.ctx.Done():
	}
	return mailMsg{}
}

func (w *wizard) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var next tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			w.width, w.height = msg.Width, msg.Height
		}
	case tea.KeyMsg:
		w.press(msg)
	case tickMsg:
		w.ticks++
		w.top().common().quietTicks++
		w.collect()
		next = nextTick()
	case mailMsg:
		w.collect()
		next = w.nextMail
	}
	if w.work.ctx.Err() != nil {
		return w, tea.Quit
	}
	if unsent := w.unsent; unsent != "" {
		w.unsent = ""
		next = tea.Batch(next, func() tea.Msg { fmt.Fprint(w.terminal, unsent); return nil })
	}
	return w, next
}

func (w *wizard) ring() { w.unsent += "\a" }

func (w *wizard) top() screen   { return w.stack[len(w.stack)-1] }
func (w *wizard) push(s screen) { w.stack = append(w.stack, s) }
func (w *wizard) back()         { w.remove(w.top()) }

// remove closes a screen and whatever was opened from it. The first screen stays.
func (w *wizard) remove(s screen) {
	if at := slices.Index(w.stack, s); at > 0 {
		w.stack = w.stack[:at]
		w.top().common().quietTicks = 0
	}
}

// here returns a page for a screen that belongs to the stage of the present one.
func (w *wizard) here() page { return page{wizard: w, stage: w.top().common().stage} }

// quitWith returns an action that leaves the wizard with an error, which sets the exit code.
func (w *wizard) quitWith(err error) func() {
	return func() {
		w.err = err
		w.work.leave()
	}
}
