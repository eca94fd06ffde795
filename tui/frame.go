package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// stage is a screen's place on the trail at the top.
type stage int

const (
	stageHosts stage = iota
	stageCluster
	stageTarget
	stagePath
	stageFindings
	stageUpgrade
	stageSummary
)

const minWidth, minHeight = 50, 14

// View draws exactly the terminal's size, since Bubble Tea drops the top of anything taller.
func (w *wizard) View() string {
	width, height := w.width-2, w.height-4
	var lines []string
	if w.width < minWidth || w.height < minHeight {
		lines = wrap(w.warn, fmt.Sprintf("kubehop needs a window of at least %dx%d. A run goes on meanwhile.", minWidth, minHeight), width)
		lines = fit(lines, w.height)
	} else {
		body := fit(w.top().draw(width, height), height)
		if w.longNotice(width) {
			notice := append([]string{w.rule("", width)}, w.marked(w.warn, "!", w.notice, width)...)
			copy(body[max(0, height-len(notice)):], notice)
		}
		lines = slices.Concat([]string{w.header(width), w.trail(width)}, body, []string{w.statusLine(width), w.helpLine(width)})
	}
	for i, line := range lines {
		lines[i] = " " + cut(line, width)
	}
	if !w.utf8 {
		return toASCII(strings.Join(lines, "\n"))
	}
	return strings.Join(lines, "\n")
}

// identity returns the cluster's name and endpoint, as far as they are known.
func (w *wizard) identity() (name, endpoint string) {
	switch {
	case w.run != nil && w.run.ClusterName != "":
		return w.run.ClusterName, w.run.Endpoint
	case w.facts != nil:
		return w.facts.Config.ClusterName, w.facts.Config.Endpoint
	}
	return "", ""
}

func (w *wizard) header(width int) string {
	name, endpoint := w.identity()
	left, right := w.title("kubehop")+"  "+w.bold(name), w.health()
	if w.config.Simulated {
		right += "  " + w.badge(" SIMULATION ")
	}
	if full := left + "  " + w.dim(endpoint); ansi.StringWidth(full+right)+2 <= width {
		left = full
	}
	return spread(left, right, width)
}

// health is on every screen of a run, so that no log or question hides it.
func (w *wizard) health() string {
	if w.run == nil || w.run.health == nil || w.run.over {
		return ""
	}
	h := w.run.health
	return w.gauge("API", h.APIServersUp, h.APIServers) + "  " + w.gauge("etcd", h.EtcdUp, h.EtcdMembers)
}

func (t theme) gauge(name string, up, total int) string {
	count := fmt.Sprintf(" %s %d/%d", name, up, total)
	switch {
	case total == 0:
		return t.warn("! " + name + " unknown")
	case up == total:
		return t.good("✓" + count)
	case up*2 > total:
		return t.warn("!" + count)
	}
	return t.bad("✗" + count)
}

func (w *wizard) trail(width int) string {
	names := []string{"Hosts", "Cluster", "Target", "Path", "Findings", "Upgrade", "Summary"}
	if w.isPass() {
		names[stageTarget], names[stagePath], names[stageUpgrade] = "", "Plan", "Maintain"
	}
	if w.isRollback() {
		names = []string{stageHosts: "Hosts", stagePath: "Preview", stageUpgrade: "Rollback", stageSummary: "Summary"}
	}
	if w.isRenewal() {
		names[stageTarget], names[stagePath], names[stageUpgrade] = "", "Plan", "Renew"
		if w.config.Renew {
			names[stageCluster] = ""
		} else {
			names = append(names, "then the "+w.afterRenewal())
		}
	}
	for i, name := range names {
		names[i] = w.dim(name)
		if stage(i) == w.top().common().stage && name != "" {
			names[i] = w.title("[" + name + "]")
		}
	}
	text := strings.Join(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" }), w.dim(" › "))
	if ansi.StringWidth(text)+4 > width {
		text = names[w.top().common().stage]
	}
	return w.rule(text, width)
}

// longNotice reports whether the notice would be cut on the status line, and so covers the end of the screen instead.
func (w *wizard) longNotice(width int) bool { return ansi.StringWidth(w.notice)+5 > width }

// statusLine says the one thing that most needs saying.
func (w *wizard) statusLine(width int) string {
	var text string
	switch question := w.waiting(); {
	case w.notice != "" && !w.longNotice(width):
		text = w.warn("! " + w.notice)
	case w.work.interrupted():
		text = w.warn(w.spinner() + " Stopping at the next safe point. Press ctrl+c again to leave now.")
	case w.held():
		text = w.accent(w.spinner() + " " + w.slowCall.label + "…")
	case question != nil && question != w.top() && w.top().common().aside:
		text = w.warn("! A decision is waiting. Press esc to see it.")
	case question == nil && w.run != nil && w.run.paused:
		text = w.warn("! Paused. Nothing is running.")
	case question == nil && w.run != nil && w.run.pausing:
		text = w.warn(w.spinner() + " Pausing at the next safe point…")
	}
	return w.rule(text, width)
}

func (w *wizard) helpLine(width int) string {
	if w.top().common().guarded() {
		return w.dim("…")
	}
	var line, more string
	if w.helpIsOffered() {
		more = w.accent("?") + " " + w.dim("keys")
	}
	for _, b := range w.available() {
		if next := line + b.draw(w.theme); !b.minor && ansi.StringWidth(next+more) <= width {
			line = next
		}
	}
	return spread(line, more, width)
}

// clusterLabel names the cluster in a sentence.
func (w *wizard) clusterLabel() string {
	name, _ := w.identity()
	return cmp.Or(name, "the cluster")
}
