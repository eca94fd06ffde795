package remote

import (
	"crypto/rand"
	"fmt"

	"al.essio.dev/pkg/shellescape"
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

func (m marker) print(name string) string { return fmt.Sprintf("printf =%%s-%s= %s", name, m) }

func (m marker) sudoPrompt() string { return m.signal("%") }

// opening is the first line of input. It is a comment, so it can be sent twice.
func (m marker) opening() string { return "#" + string(m) }

// elevation is how a shell becomes root.
type elevation struct{ password, terminal bool }

// command is the only text that the login shell sees. It must mean the same in sh, fish and tcsh, so it has no
// backslash, exclamation mark, line break or nested single quote. A nil elevation stays the login user.
func (m marker) command(e *elevation) string {
	raw, shell := "", "exec /bin/sh -s 2>/dev/null"
	if e != nil && e.terminal {
		// Raw mode passes every byte, on sudo's inner terminal too. The pipe keeps sh and pagers from seeing a terminal.
		raw, shell = "stty raw -echo -iexten; ", m.print(listening)+"; /bin/sh -s 2>/dev/null | cat"
	}
	// Input is thrown away up to the opening line, so that a password which sudo left unread is never run.
	inner := fmt.Sprintf(`%s%s; line=; until [ "$line" = "%s" ]; do read -r line || exit; done; %s`, raw, m.print(ready), m.opening(), shell)
	if e == nil {
		return "exec /bin/sh -c '" + inner + "'"
	}
	ask := "-n"
	if e.password {
		ask = "-S -p " + m.signal("%%")
	}
	outer := `exec 2>&1; PATH=` + fixedPath + `:$PATH; LC_ALL=C; export PATH LC_ALL; ` + raw +
		`[ "$(id -u)" = 0 ] && exec /bin/sh -c "$1"; exec sudo -H ` + ask + ` -u root /bin/sh -c "$1"`
	return "exec /bin/sh -c '" + outer + "' kubehop '" + inner + "'"
}

// input is one compound command, which sh reads to its end before it runs any of it.
func (m marker) input(body string) string {
	return fmt.Sprintf("%s\n{\nPATH=%s; LC_ALL=C; export PATH LC_ALL; cd /\n%s\n}\n", m.opening(), fixedPath, body)
}

// wrap follows the script's output with a trailer: the end of its standard error, and its status on the last line.
// Those travel behind the output because a terminal has only one stream.
func (m marker) wrap(script string) string {
	return m.input(m.withTrailer(script, `(eval "$kubehop_script") </dev/null`))
}

// wrapWithInput is wrap for a script that reads size bytes. They may be sent only after the signal, as sh reads ahead. A
// terminal has no end of input, so they are counted. What the script leaves unread is read for it: sh must not run it, and
// sudo 1.9.13 spins for ever on a terminal that is closed with input waiting.
func (m marker) wrapWithInput(script string, size int64) string {
	run := fmt.Sprintf(`head -c %d | ( (eval "$kubehop_script"); status=$?; cat >/dev/null; exit $status)`, size)
	return m.input(fmt.Sprintf("%s\n%s\nexit", m.print(reading), m.withTrailer(script, run)))
}

func (m marker) withTrailer(script, run string) string {
	return fmt.Sprintf(`umask 022; kubehop_script=%s
{ kubehop_trailer=$({ %s 2>&1 >&3 3>&-; printf '\n%%s' "$?"; } | tail -c %d); } 3>&1
%s; printf %%s "$kubehop_trailer"; %[4]s`, shellescape.Quote(script), run, 2*tailSize, m.print(done))
}
