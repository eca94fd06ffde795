package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/kubehop/kubehop/internal/cluster"
)

const (
	maxLineLength = 2000
	// heading begins the lines that divide a log or a list of scripts into parts.
	heading = "## "
)

// logBuffer holds the latest lines of a log. Lines keep their numbers as older ones are dropped.
type logBuffer struct {
	lines   []string
	dropped int
}

func (b *logBuffer) add(line string, limit int) {
	if len(line) > maxLineLength {
		line = line[:maxLineLength] + "…"
	}
	b.lines = append(b.lines, line)
	b.trim(limit)
}

// trim lets a log grow a quarter beyond the limit, so that lines are seldom moved.
func (b *logBuffer) trim(limit int) {
	if excess := len(b.lines) - limit; excess > limit/4 {
		b.lines, b.dropped = slices.Delete(b.lines, 0, excess), b.dropped+excess
	}
}

func (b *logBuffer) end() int             { return b.dropped + len(b.lines) }
func (b *logBuffer) at(number int) string { return b.lines[number-b.dropped] }

// pager shows a log or a script. Long lines are folded, never cut, and only those on screen are looked at.
type pager struct {
	page
	name string
	book *logBuffer
	// top is the number of the first line shown, and lastTop that of the first line of the last page.
	top, lastTop int
	// live marks a log, which is followed while its end is in sight.
	live, follow bool
	// prose is folded between words. Commands and logs are folded at the margin, which shows every space.
	prose  bool
	found  int
	search search
	rows   int
}

func (w *wizard) showLog(name string, book *logBuffer) {
	w.pushAside(&pager{page: w.here(), name: name, book: book, live: true, follow: true, found: -1})
}

func (w *wizard) showText(name, text string) { w.pushAside(w.newPager(name, text)) }

func (w *wizard) showProse(name, text string) {
	p := w.newPager(name, text)
	p.prose = true
	w.pushAside(p)
}

func (w *wizard) newPager(name, text string) *pager {
	return &pager{page: w.here(), name: name, book: &logBuffer{lines: strings.Split(strings.TrimRight(text, "\n"), "\n")}, found: -1}
}

func (p *pager) typing() *field { return p.search.typing() }

func (p *pager) fold(number, width int) []string {
	text := p.book.at(number)
	paint, margin := p.plain, ""
	if strings.HasPrefix(text, heading) {
		paint = p.accent
	}
	if p.search.active() {
		margin = "  "
		if number == p.found {
			paint, margin = p.title, p.title("▸ ")
		} else if p.search.field.text() != "" && p.search.matches(text) {
			paint, margin = p.warn, p.warn("· ")
		}
	}
	rows := strings.Split(ansi.Hardwrap(p.plain(text), width-ansi.StringWidth(margin), true), "\n")
	if len(rows) > 1 && (p.prose || strings.HasPrefix(strings.TrimSpace(text), "#")) {
		rows = wrap(p.plain, text, width-ansi.StringWidth(margin))
	}
	return indent(margin, cluster.Map(rows, paint))
}

func (p *pager) draw(width, height int) []string {
	p.rows = height - 1
	p.lastTop = p.book.end()
	for used := 0; p.lastTop > p.book.dropped; p.lastTop-- {
		used += len(p.fold(p.lastTop-1, width))
		if used > p.rows && p.lastTop < p.book.end() {
			break
		}
	}
	if p.follow {
		p.top = p.lastTop
	}
	p.top = max(p.book.dropped, min(p.top, p.lastTop))
	var lines []string
	next := p.top
	for ; next < p.book.end() && len(lines) < p.rows; next++ {
		lines = append(lines, p.fold(next, width)...)
	}
	position := fmt.Sprintf("lines %d-%d of %d", p.top+1, next, p.book.end())
	if len(lines) == 0 {
		position = "no output yet"
	} else if p.follow {
		position = "following · " + position
	}
	return append([]string{spread(p.bold(p.name)+"  "+p.search.draw(p.theme, width/3), p.dim(position), width)}, lines...)
}

func (p *pager) move(by int) {
	p.top = max(p.book.dropped, min(p.top+by, p.lastTop))
	p.follow = p.live && p.top == p.lastTop
}

// find goes to the next match in a direction, round the end if need be.
func (p *pager) find(from, direction int) {
	size := len(p.book.lines)
	for i := range size {
		at := ((from-p.book.dropped+direction*i)%size + size) % size
		if p.search.matches(p.book.lines[at]) {
			p.found, p.follow = at+p.book.dropped, false
			p.top = p.found - 2
			return
		}
	}
	p.found, p.notice = -1, "No line matches."
}

// heading returns the number of the nearest line in a direction that begins a part, or else that of the top line.
func (p *pager) heading(direction int) int {
	for number := p.top + direction; number >= p.book.dropped && number < p.book.end() && p.lastTop > p.book.dropped; number += direction {
		if strings.HasPrefix(p.book.at(number), heading) {
			return number
		}
	}
	return p.top
}

func (p *pager) bindings() []binding {
	keys := p.search.bindings("search", func() { p.find(p.top, 1) })
	if p.search.editing {
		return keys
	}
	if p.search.active() {
		keys = append(keys, sideways("match", func() { p.find(p.found+1, 1) }, func() { p.find(p.found-1, -1) })...)
	} else {
		keys = slices.Insert(keys, 0, bind("esc", "close", p.back))
		if p.heading(1) != p.top || p.heading(-1) != p.top {
			keys = append(keys, sideways("part", func() { p.move(p.heading(1) - p.top) }, func() { p.move(p.heading(-1) - p.top) })...)
		}
	}
	if p.live && !p.follow {
		keys = append(keys, bind(".", "follow", func() { p.follow = true }))
	}
	return append(keys, movement("scroll", p.rows-1, p.move)...)
}
