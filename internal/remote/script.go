package remote

import (
	"crypto/rand"
	"net"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kubehop/kubehop/internal/script"
)

const fixedPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin"

// marker sets kubehop's output apart from whatever else a login prints. Each signal is put together on the host, so
// that a shell which echoes its commands does not give it.
type marker string

const (
	ready     = "ready"
	listening = "listening"
	connected = "connected"
	reading   = "reading"
	done      = "done"
)

func newMarker() marker { return marker("kubehop-" + rand.Text()) }

func (m marker) signal(name string) string { return "=" + string(m) + "-" + name + "=" }

func (m marker) print(name string) string { return "printf =%s-" + name + "= " + string(m) }

func (m marker) sudoPrompt() string { return m.signal("%") }

// opening is the first line of input. It is a comment, so it can be sent twice.
func (m marker) opening() string { return "#" + string(m) }

// elevation is how a shell becomes root.
type elevation struct{ password, terminal bool }

// fill replaces each ${input} of a script in one pass, so that nothing within a value is replaced.
func (m marker) fill(text string, inputs ...string) string {
	inputs = append(inputs, "${marker}", string(m), "${path}", fixedPath, "${limit}", strconv.Itoa(2*tailSize),
		"${print_ready}", m.print(ready), "${print_connected}", m.print(connected), "${print_reading}", m.print(reading), "${print_done}", m.print(done))
	return strings.NewReplacer(inputs...).Replace(text)
}

// command is the only text that the login shell sees. It must mean the same in sh, fish and tcsh, so it has no
// backslash, exclamation mark, line break or nested single quote. A nil elevation stays the login user.
func (m marker) command(e *elevation) string {
	raw, shell := "", "exec /bin/sh -s 2>/dev/null"
	if e != nil && e.terminal {
		// Raw mode passes every byte, on sudo's inner terminal too. The pipe keeps sh and pagers from seeing a terminal.
		raw, shell = "stty raw -echo -iexten", m.print(listening)+"; /bin/sh -s 2>/dev/null | cat"
	}
	login := quotedLine(m.fill(script.Remote("login"), "${raw_mode}", raw, "${start_shell}", shell))
	if e == nil {
		return "exec /bin/sh -c " + login
	}
	ask := "-n"
	if e.password {
		ask = "-S -p " + m.signal("%%")
	}
	sudo := quotedLine(m.fill(script.Remote("sudo"), "${raw_mode}", raw, "${ask}", ask))
	return "exec /bin/sh -c " + sudo + " kubehop " + login
}

// quotedLine joins the lines of a script that are not empty.
func quotedLine(text string) string {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
	return "'" + strings.Join(lines, "; ") + "'"
}

func (m marker) input(body string) string {
	return m.opening() + "\n" + m.fill(script.Remote("input"), "${body}", body) + "\n"
}

func (m marker) wrap(text string) string {
	return m.input(m.fill(script.Remote("run"), "${script}", shellescape.Quote(text)))
}

func (m marker) wrapWithInput(text string, size int64) string {
	return m.input(m.fill(script.Remote("run-with-input"), "${script}", shellescape.Quote(text), "${size}", strconv.FormatInt(size, 10)))
}

func (m marker) relay(text, addr string) string {
	host, port, _ := net.SplitHostPort(addr)
	return m.input(m.fill(text,
		"${to_addr}", shellescape.Quote(addr), "${to_host}", shellescape.Quote(host), "${to_port}", shellescape.Quote(port),
		"${bash_relay}", shellescape.Quote(script.Remote("relay-bash")), "${python_relay}", shellescape.Quote(script.PythonRelay())))
}
